import type { ParquetParsers, SchemaElement, SchemaTree } from 'hyparquet';
import { isListLike, isMapLike } from 'hyparquet/src/schema.js';
import { Decimal, type StoredType, type Value } from './format';
import { shortestFloat } from './numbers';
import { date, timestamp } from './times';

export interface Convert {
  (value: Value): Value;
  /** Of a timestamp. */
  readonly clock?: Clock;
  /** Of a decimal: its digits after the point. */
  readonly scale?: number;
}

export interface Clock {
  readonly digits: number;
  readonly zone: string;
}

/** PostgreSQL's limit, and far above any other. */
const MAX_SCALE = 1000;
const DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const STORED_TYPES: Record<string, StoredType> = { BOOLEAN: 'bool', INT32: 'int64', INT64: 'int64', DOUBLE: 'float64' };
const text = new TextDecoder('utf-8', { ignoreBOM: true });

/** Only INT96 timestamps still reach the library's parsers, once `takeConversions` has run. */
export const PARSERS: Partial<ParquetParsers> = {
  timestampFromNanoseconds: (nanoseconds) => timestamp(nanoseconds, 9),
  jsonFromBytes: (bytes) => bytes && text.decode(bytes),
};

/**
 * The library turns decimals into doubles and timestamps into milliseconds. This removes those types from a column's
 * schema, and returns a conversion of the stored values that keeps every digit, if the column needs one.
 */
export function takeConversions(node: SchemaTree): Convert | undefined {
  const convert = node.children.length === 0 ? takeLeaf(node.element) : takeGroup(node);
  if (!convert) return undefined;
  // Lists arrive as arrays at any depth, and no stored value of a leaf or a structure is one.
  const deep: Convert = (value) => {
    if (value === null || value === undefined) return null;
    return Array.isArray(value) ? value.map(deep) : convert(value);
  };
  return Object.assign(deep, { clock: convert.clock, scale: convert.scale });
}

export function converted(values: ArrayLike<Value>, convert?: Convert): ArrayLike<Value> {
  if (!convert) return values;
  if (values instanceof Float32Array) return new Float64Array(values).map(shortestFloat);
  const result: Value[] = [];
  for (let i = 0; i < values.length; i++) result.push(convert(values[i]));
  return result;
}

/** Ask before `takeConversions`, which makes dates and decimals look like what they are stored as. */
export function storedTypeOf(node: SchemaTree): StoredType | undefined {
  const { element, children } = node;
  if (isListLike(node)) return storedTypeOf(children[0].children.length === 1 ? children[0].children[0] : children[0]);
  if (children.length > 0 || exactConversion(element)) return undefined;
  if (element.type === 'FLOAT' || element.logical_type?.type === 'FLOAT16') return 'float32';
  if (element.type === 'BYTE_ARRAY') return (element.converted_type ?? element.logical_type) ? undefined : 'bytes';
  return STORED_TYPES[element.type!];
}

function takeGroup(node: SchemaTree): Convert | undefined {
  const [repeated] = node.children;
  if (isListLike(node)) return takeConversions(repeated.children.length === 1 ? repeated.children[0] : repeated);
  const mapped = isMapLike(node) ? repeated.children.find(({ element }) => element.name === 'value') : undefined;
  const fields = new Map(
    (mapped ? [mapped] : node.children).map((child) => [child.element.name, takeConversions(child)]),
  );
  if (![...fields.values()].some(Boolean)) return undefined;
  return (value) =>
    Object.fromEntries(
      Object.entries(value as object).map(([key, member]) => {
        const convert = fields.get(mapped ? 'value' : key);
        return [key, convert ? convert(member) : member];
      }),
    );
}

function takeLeaf(element: SchemaElement): Convert | undefined {
  if (element.type === 'FLOAT') return (value) => shortestFloat(value as number);
  const convert = exactConversion(element);
  if (convert) Object.assign(element, { converted_type: undefined, logical_type: undefined });
  return convert;
}

function exactConversion({ converted_type: legacy, logical_type: logical, scale }: SchemaElement): Convert | undefined {
  if (logical?.type === 'DECIMAL' || legacy === 'DECIMAL') {
    const places = logical?.type === 'DECIMAL' ? logical.scale : (scale ?? 0);
    if (!(places >= 0 && places <= MAX_SCALE)) throw new Error(`a decimal has ${places} places`);
    return Object.assign((value: Value) => decimal(value, places), { scale: places });
  }
  if (logical?.type === 'DATE' || legacy === 'DATE') return (days) => date(days as number);
  const [kind, legacyUnit] = legacy?.split('_') ?? [];
  const time = logical?.type === 'TIMESTAMP' || logical?.type === 'TIME' ? logical : undefined;
  const digits = DIGITS[time?.unit ?? (legacyUnit as keyof typeof DIGITS)];
  if ((time?.type ?? kind) === 'TIME') return (value) => timestamp(BigInt(value as number), digits).slice(11);
  if ((time?.type ?? kind) !== 'TIMESTAMP') return undefined;
  const zone = (time?.isAdjustedToUTC ?? true) ? 'Z' : '';
  return Object.assign((value: Value) => timestamp(value as bigint, digits) + zone, { clock: { digits, zone } });
}

export function decimal(stored: Value, scale: number): Decimal {
  const unscaled = ArrayBuffer.isView(stored)
    ? BigInt.asIntN(stored.length * 8, BigInt(`0x0${Buffer.from(stored).toString('hex')}`))
    : BigInt(stored as number);
  const digits = (unscaled < 0n ? -unscaled : unscaled).toString().padStart(scale + 1, '0');
  const point = digits.length - scale;
  return new Decimal(
    `${unscaled < 0n ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`,
  );
}
