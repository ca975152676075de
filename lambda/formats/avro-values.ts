import type { StoredType, Value } from './format';
import { shortestFloat } from './numbers';
import { decimal } from './parquet-values';
import { date, timestamp } from './times';
import { type Cursor, Malformed, narrowed } from './varint';

export type Schema = string | Schema[] | Definition;

interface Definition {
  readonly type: Schema;
  readonly name?: string;
  readonly namespace?: string;
  readonly logicalType?: string;
  readonly fields?: { readonly name: string; readonly type: Schema }[];
  readonly symbols?: string[];
  readonly items?: Schema;
  readonly values?: Schema;
  readonly size?: number;
  readonly scale?: number;
}

type Read = (cursor: Cursor) => Value;

export interface Field {
  readonly name: string;
  readonly read: Read;
  readonly storedType?: StoredType;
}

/** Nulls take no bytes, so the size of a block does not bound how many it may claim to hold. */
export const MAX_COUNT = 2 ** 24;

const DIGITS: Record<string, number> = { millis: 3, micros: 6, nanos: 9 };

const STORED_TYPES = new Map<Schema, StoredType>([
  ['int', 'int64'],
  ['long', 'int64'],
  ['float', 'float32'],
  ['double', 'float64'],
  ['boolean', 'bool'],
  ['bytes', 'bytes'],
]);

export function readLong(cursor: Cursor): number | bigint {
  const zigzag = cursor.varint();
  if (typeof zigzag === 'bigint') return narrowed((zigzag >> 1n) ^ -(zigzag & 1n));
  return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
}

export function readBytes(cursor: Cursor): Buffer {
  return cursor.bytes.subarray(cursor.take(Number(readLong(cursor))), cursor.at);
}

function readString(cursor: Cursor): string | Buffer {
  return cursor.textOrBytes(Number(readLong(cursor)));
}

function readBlocks<T>(cursor: Cursor, readItem: (cursor: Cursor) => T): T[] {
  const items: T[] = [];
  for (let count; (count = Number(readLong(cursor))) !== 0;) {
    // A negative count is followed by the block's size in bytes.
    if (count < 0) readLong(cursor);
    if (items.length + Math.abs(count) > MAX_COUNT) throw new Malformed(`a list has over ${MAX_COUNT} items`);
    for (let i = Math.abs(count); i > 0; i--) items.push(readItem(cursor));
  }
  return items;
}

export function readMap<T>(cursor: Cursor, readValue: (cursor: Cursor) => T): Record<string, T> {
  return Object.fromEntries(readBlocks(cursor, () => [String(readString(cursor)), readValue(cursor)]));
}

function choose<T>(cursor: Cursor, choices: T[]): T {
  const choice = choices[Number(readLong(cursor))];
  if (choice === undefined) throw new Malformed('a value is not one that its schema allows');
  return choice;
}

const PRIMITIVES: [string, Read][] = [
  ['null', () => null],
  ['boolean', (cursor) => cursor.bytes[cursor.take(1)] !== 0],
  ['int', readLong],
  ['long', readLong],
  ['float', (cursor) => shortestFloat(cursor.bytes.readFloatLE(cursor.take(4)))],
  ['double', (cursor) => cursor.bytes.readDoubleLE(cursor.take(8))],
  ['bytes', readBytes],
  ['string', readString],
];

/** The columns of a file with this schema: the fields of a record, or else one that is named `value`. */
export function fieldsOf(schema: Schema): Field[] {
  const compiler = new Compiler();
  const read = compiler.compile(schema, '');
  return compiler.fields.get(schema) ?? [{ name: 'value', read, storedType: storedTypeOf(schema) }];
}

class Compiler {
  readonly fields = new Map<Schema, Field[]>();
  private readonly named = new Map(PRIMITIVES);

  compile(schema: Schema, namespace: string): Read {
    if (typeof schema === 'string') {
      const read = this.named.get(`${namespace}.${schema}`) ?? this.named.get(schema);
      if (!read) throw new Malformed(`its schema uses the unknown type ${JSON.stringify(schema)}`);
      return read;
    }
    if (Array.isArray(schema)) {
      const branches = schema.map((branch) => this.compile(branch, namespace));
      return (cursor) => choose(cursor, branches)(cursor);
    }
    const space = schema.namespace ?? namespace;
    const fullName = schema.name?.includes('.') || !space ? schema.name : schema.name && `${space}.${schema.name}`;
    // A record may refer to itself, so its name is known before its reader.
    if (fullName) this.named.set(fullName, (cursor) => read(cursor));
    const stored = this.compileStored(schema, fullName?.split('.').slice(0, -1).join('.') ?? namespace);
    const convert = conversionOf(schema);
    const read: Read = convert ? (cursor) => convert(stored(cursor)) : stored;
    return read;
  }

  private compileStored(schema: Definition, namespace: string): Read {
    switch (schema.type) {
      case 'record':
      case 'error': {
        const fields = schema.fields!.map(({ name, type }) => ({
          name,
          read: this.compile(type, namespace),
          storedType: storedTypeOf(type),
        }));
        this.fields.set(schema, fields);
        return (cursor) => Object.fromEntries(fields.map(({ name, read }) => [name, read(cursor)]));
      }
      case 'array': {
        const readItem = this.compile(schema.items!, namespace);
        return (cursor) => readBlocks(cursor, readItem);
      }
      case 'map': {
        const readValue = this.compile(schema.values!, namespace);
        return (cursor) => readMap(cursor, readValue);
      }
      case 'enum':
        return (cursor) => choose(cursor, schema.symbols!);
      case 'fixed':
        return (cursor) => cursor.bytes.subarray(cursor.take(schema.size!), cursor.at);
      default:
        return this.compile(schema.type, namespace);
    }
  }
}

/** Decimals and times read as they do from Parquet. The specification says to ignore unknown logical types. */
function conversionOf({ logicalType = '', scale = 0 }: Definition): ((value: Value) => Value) | undefined {
  if (logicalType === 'decimal') return (value) => decimal(value, scale);
  if (logicalType === 'date') return (days) => date(days as number);
  const [, kind, unit] = /^(time|timestamp|local-timestamp)-(millis|micros|nanos)$/.exec(logicalType) ?? [];
  if (!kind) return undefined;
  const [start, zone] = [kind === 'time' ? 11 : 0, kind === 'timestamp' ? 'Z' : ''];
  return (ticks) => timestamp(BigInt(ticks as number), DIGITS[unit]).slice(start) + zone;
}

function storedTypeOf(schema: Schema): StoredType | undefined {
  if (typeof schema === 'string') return STORED_TYPES.get(schema);
  if (!Array.isArray(schema)) return conversionOf(schema) ? undefined : storedTypeOf(schema.items ?? schema.type);
  const types = new Set(schema.filter((branch) => branch !== 'null').map(storedTypeOf));
  return types.size === 1 ? [...types][0] : undefined;
}
