// Parquet's mix of repeats and packed bits, which holds levels and dictionary indexes. The library takes it bit by bit.
import { Bytes } from './bytes';
import { Cursor, Malformed } from './varint';

/** No dictionary has this many values. */
const TOO_LARGE = 2 ** 29;

const padded = new Bytes();

/** Whether the numbers of one bit in `bytes` begin with one run of `count` ones. */
export function allOnes(bytes: Buffer, count: number): boolean {
  const cursor = new Cursor(bytes);
  return cursor.varint() === count * 2 && bytes[cursor.at] === 1;
}

/** Fills `out` with the numbers of `width` bits in `bytes`, each plus `base`, and returns the largest. */
export function readRuns(bytes: Buffer, width: number, out: Int32Array, base = 0): number {
  if (width > 32) throw new Malformed(`a dictionary has indexes of ${width} bits`);
  if (width === 0) {
    // Without bits, every number is 0.
    out.fill(base);
    return base;
  }
  const cursor = new Cursor(bytes);
  // Words are read whole, so the last one needs bytes after it.
  padded.truncate(0);
  padded.append(bytes);
  const words = padded.reserveWords(5);
  let largest = 0;
  for (let at = 0; at < out.length;) {
    const header = Number(cursor.varint());
    const packed = header % 2 === 1;
    const end = Math.min(out.length, at + (packed ? (header - 1) * 4 : header / 2));
    if (packed) {
      // Some writers leave out the padding of the last run.
      const start = cursor.take(Math.ceil(((end - at) * width) / 8));
      largest = Math.max(largest, unpack(words, start, width, out, at, end, base));
    } else {
      const size = (width + 7) >> 3;
      const value = bytes.readUIntLE(cursor.take(size), size);
      out.fill(value + base, at, end);
      if (end > at) largest = Math.max(largest, value + base);
    }
    at = end;
  }
  return largest;
}

function unpack(
  words: DataView,
  start: number,
  width: number,
  out: Int32Array,
  from: number,
  to: number,
  base: number,
): number {
  const mask = (-1 >>> (32 - width)) | 0;
  let largest = 0;
  for (let at = from, bit = 0; at < to; at++, bit = (bit + width) | 0) {
    const byte = (start + (bit >>> 3)) | 0;
    let bits = words.getInt32(byte, true) >> (bit & 7);
    if (width > 25) bits = (bits & (-1 >>> (bit & 7))) | ((words.getUint8(byte + 4) << 24) << (8 - (bit & 7)));
    const number = Math.min((bits & mask) >>> 0, TOO_LARGE) + base;
    out[at] = number;
    if (number > largest) largest = number;
  }
  return largest;
}
