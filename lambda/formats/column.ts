import type { Syntax } from '../../lib/transform/data-contract';
import { Bytes, COMMA, SPARE, withRoom, wordsOf, type Written } from './bytes';
import { csvField } from './csv-fields';
import type { Value } from './format';
import { appendNumber, appendNumbers } from './numbers';
import { jsonText, plainText } from './values';

/** Values in the form in which they were stored. */
export interface Stored {
  readonly size: number;
  decode(): ArrayLike<Value>;
  /** Appends each and notes where it ends, if that is faster than decoding. Returns whether it did. */
  write?(out: Bytes, ends: Int32Array, syntax: Syntax): boolean;
}

/** Memory for text. Dictionaries that are never in use together may share it, since fresh memory is slow to fill. */
export type Scratch = Partial<Record<Syntax, { out: Bytes; starts: Int32Array }>>;

/** Values that rows refer to by number, from 1; 0 is null. Each is written as text once, however many rows have it. */
export class Dictionary {
  private readonly written: Partial<Record<Syntax, Written>> = {};
  private values?: ArrayLike<Value>;

  constructor(
    private readonly stored: Stored,
    private readonly scratch: Scratch = {},
  ) {}

  get size(): number {
    return this.stored.size;
  }

  value(number: number): Value {
    return number === 0 ? null : this.decoded()[number - 1];
  }

  writtenAs(syntax: Syntax): Written {
    return (this.written[syntax] ??= this.write(syntax));
  }

  private decoded(): ArrayLike<Value> {
    return (this.values ??= this.stored.decode());
  }

  private write(syntax: Syntax): Written {
    const memory = (this.scratch[syntax] ??= { out: new Bytes(), starts: new Int32Array(0) });
    const { out } = memory;
    const starts = (memory.starts = withRoom(memory.starts, this.size + 2));
    const ends = starts.subarray(2, this.size + 2);
    out.truncate(0);
    out.text(textOf(null, syntax));
    starts[1] = out.length;
    if (!this.stored.write?.(out, ends, syntax)) writeValues(out, ends, this.decoded(), syntax);
    return { words: wordsOf(out.reserve(SPARE)), starts };
  }
}

/** A column of consecutive rows. */
export class Column {
  constructor(
    readonly dictionary: Dictionary,
    readonly numbers: Int32Array,
  ) {}

  static of(values: ArrayLike<Value>): Column {
    return new Column(new Dictionary(storedAsIs(values)), counting(values.length));
  }

  values(): Value[] {
    const values = [];
    for (let row = 0; row < this.numbers.length; row++) values.push(this.dictionary.value(this.numbers[row]));
    return values;
  }
}

let naturals = new Int32Array(0);

/** The numbers from 1 to `count`, which nobody may change. */
export function counting(count: number): Int32Array {
  if (naturals.length < count) naturals = new Int32Array(count * 2).map((_, i) => i + 1);
  return naturals.subarray(0, count);
}

export function storedAsIs(values: ArrayLike<Value>): Stored {
  return { size: values.length, decode: () => values };
}

function textOf(value: Value, syntax: Syntax): string {
  return syntax === 'csv' ? csvField(plainText(value)) : jsonText(value);
}

// One loop for each kind of array, so that each is compiled for its kind.

function writeValues(out: Bytes, ends: Int32Array, values: ArrayLike<Value>, syntax: Syntax): void {
  if (values instanceof Int32Array) values = new Float64Array(values);
  if (values instanceof BigInt64Array) values = exactDoubles(values) ?? values;
  if (values instanceof Float64Array) writeFloats(out, ends, values, syntax);
  else writeAny(out, ends, values, syntax);
}

export function writeFloats(out: Bytes, ends: Int32Array, values: Float64Array | Float32Array, syntax: Syntax): void {
  appendNumbers(out, ends, values, (value) => textOf(value, syntax));
}

function exactDoubles(values: BigInt64Array): Float64Array | undefined {
  const halves = new Int32Array(values.buffer, values.byteOffset, values.length * 2);
  const doubles = new Float64Array(values.length);
  for (let i = 0; i < doubles.length; i++) {
    if (!(Math.abs((doubles[i] = halves[2 * i + 1] * 2 ** 32 + (halves[2 * i] >>> 0))) < 2 ** 53)) return undefined;
  }
  return doubles;
}

function writeAny(out: Bytes, ends: Int32Array, values: ArrayLike<Value>, syntax: Syntax): void {
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (Number.isFinite(value)) appendNumber(out, value as number);
    else if (Array.isArray(value) && value.length > 1 && value.every(Number.isFinite)) writeList(out, value, syntax);
    else out.text(textOf(value, syntax));
    ends[i] = out.length;
  }
}

/** Two or more finite numbers, such as an embedding. */
function writeList(out: Bytes, numbers: Value[], syntax: Syntax): void {
  out.text(syntax === 'csv' ? '"[' : '[');
  for (let i = 0; i < numbers.length; i++) {
    if (i > 0) out.byte(COMMA);
    appendNumber(out, numbers[i] as number);
  }
  out.text(syntax === 'csv' ? ']"' : ']');
}
