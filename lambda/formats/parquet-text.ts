// Writes floats, timestamps and decimals as text straight from their stored bytes, without an object for each.
import type { Syntax } from '../../lib/transform/data-contract';
import { type Bytes, MINUS, POINT, ZERO } from './bytes';
import { type Stored, writeFloats } from './column';
import type { Value } from './format';
import { type Clock, type Convert, converted } from './parquet-values';
import { putAscii, putTimestamp, TIMESTAMP_BYTES } from './times';

/** Longer decimals, of over 76 digits, are left to BigInt. */
const MAX_DECIMAL_BYTES = 32;
/** A limb times 256 is still a small integer. */
const LIMB = 1e6;
const LIMB_DIGITS = 6;
/** A decimal in base `LIMB`, from its last digits to its first. */
const limbs = new Int32Array(13);

/** Integers of `width` bytes each, end to end. */
interface Integers {
  readonly bytes: Uint8Array;
  readonly width: number;
  readonly bigEndian: boolean;
}

export function storedWith(values: ArrayLike<Value>, convert?: Convert): Stored {
  return {
    size: values.length,
    decode: () => converted(values, convert),
    write(out, ends, syntax) {
      if (values instanceof Float32Array) writeFloats(out, ends, values, syntax);
      else if (values instanceof BigInt64Array && convert?.clock)
        writeTimestamps(out, ends, values, convert.clock, syntax);
      else if ((values instanceof BigInt64Array || values instanceof Int32Array) && convert?.scale !== undefined) {
        const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
        writeDecimals(out, ends, { bytes, width: values.BYTES_PER_ELEMENT, bigEndian: false }, convert.scale);
      } else return false;
      return true;
    },
  };
}

/** Decimals of a fixed `width`, if they can be written from their bytes. */
export function storedDecimals(bytes: Buffer, size: number, width: number, convert: Convert): Stored | undefined {
  const { scale } = convert;
  if (scale === undefined || width > MAX_DECIMAL_BYTES) return undefined;
  if (size * width > bytes.length) throw new Error('a decimal runs past the end of its page');
  return {
    size,
    decode: () => Array.from({ length: size }, (_, i) => convert(bytes.subarray(i * width, (i + 1) * width))),
    write(out, ends) {
      writeDecimals(out, ends, { bytes, width, bigEndian: true }, scale);
      return true;
    },
  };
}

function writeTimestamps(out: Bytes, ends: Int32Array, values: BigInt64Array, clock: Clock, syntax: Syntax): void {
  const opening = syntax === 'csv' ? '' : '"';
  const closing = clock.zone + opening;
  const text = out.reserve(values.length * TIMESTAMP_BYTES);
  let at = out.length;
  for (let i = 0; i < values.length; i++) {
    ends[i] = at = putAscii(text, putTimestamp(text, putAscii(text, at, opening), values[i], clock.digits), closing);
  }
  out.length = at;
}

function writeDecimals(out: Bytes, ends: Int32Array, { bytes, width, bigEndian }: Integers, scale: number): void {
  const text = out.reserve(ends.length * (3 + Math.max(3 * width, scale)));
  const step = bigEndian ? 1 : -1;
  let at = out.length;
  for (let i = 0; i < ends.length; i++) {
    const first = i * width + (bigEndian ? 0 : width - 1);
    text[at] = MINUS;
    ends[i] = at = putLimbs(text, at + (bytes[first] >> 7), readLimbs(bytes, first, step, width), scale);
  }
  out.length = at;
}

/** Puts the size of an integer in `limbs`, and returns how many it takes. `first` is its most significant byte. */
function readLimbs(bytes: Uint8Array, first: number, step: number, width: number): number {
  // The size of a negative number is its inverse, plus one.
  const negative = bytes[first] >> 7;
  const inverse = negative * 0xff;
  let count = 0;
  for (let left = width, at = first; left > 0; left--, at += step) {
    let carry = (bytes[at] ^ inverse) + (left === 1 ? negative : 0);
    for (let limb = 0; limb < count; limb++) {
      const sum = limbs[limb] * 256 + carry;
      carry = (sum / LIMB) | 0;
      limbs[limb] = sum - carry * LIMB;
    }
    if (carry !== 0) limbs[count++] = carry;
  }
  return count;
}

/** Writes `count` limbs with `scale` digits after the point, from right to left, and returns where they end. */
function putLimbs(text: Buffer, at: number, count: number, scale: number): number {
  let digits = Math.max(count - 1, 0) * LIMB_DIGITS;
  for (let top = count > 0 ? limbs[count - 1] : 0; top > 0; top = (top / 10) | 0) digits++;
  digits = Math.max(digits, scale + 1);
  const end = at + digits + (scale > 0 ? 1 : 0);
  for (let digit = 0, to = end, next = 0, rest = 0; digit < digits; digit++, rest = (rest / 10) | 0) {
    if (digit === next * LIMB_DIGITS) rest = next < count ? limbs[next++] : 0;
    if (digit === scale && scale > 0) text[--to] = POINT;
    text[--to] = ZERO + (rest % 10);
  }
  return end;
}
