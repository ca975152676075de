import { isUtf8 } from 'node:buffer';
import { type Bytes, type Words, wordsOf } from './bytes';
import { type Stored, storedAsIs } from './column';
import { appendField } from './csv-fields';
import { FormatError } from './format';
import { Cursor } from './varint';

/** Strings that are still UTF-8, since CSV need not decode them. Each follows its length in four bytes. */
export function storedStrings(bytes: Buffer, size: number): Stored {
  const words = wordsOf(bytes);
  const starts = startsOfStrings(words.view, size);
  if (starts[size] > bytes.length) throw new Error('a string runs past the end of its page');
  return {
    size,
    decode: () => Array.from({ length: size }, (_, i) => stringAt(bytes, starts[i] + 4, starts[i + 1])),
    write(out, ends, syntax) {
      if (syntax !== 'csv') return false;
      writeFields(out, ends, words, starts);
      return true;
    },
  };
}

/** Strings that another encoding has laid out one by one. */
export function decodedStrings(strings: Uint8Array[]): Stored {
  return storedAsIs(
    strings.map(({ buffer, byteOffset, length }) => stringAt(Buffer.from(buffer, byteOffset, length), 0, length)),
  );
}

function startsOfStrings(page: DataView, size: number): Float64Array {
  const starts = new Float64Array(size + 1);
  for (let i = 0; i < size; i++) starts[i + 1] = starts[i] + 4 + page.getUint32(starts[i], true);
  return starts;
}

function stringAt(bytes: Buffer, start: number, end: number): string {
  const text = new Cursor(bytes, start).textOrBytes(end - start);
  if (typeof text !== 'string') throw notUtf8();
  return text;
}

function notUtf8(): FormatError {
  return new FormatError('a column of strings has bytes that are not UTF-8; write it as binary, or correct it');
}

function writeFields(out: Bytes, ends: Int32Array, page: Words, starts: Float64Array): void {
  for (let i = 0; i < ends.length; i++) {
    const start = (starts[i] + 4) | 0;
    // The values are checked end to end, where the rest of a character would make good the one before it.
    if (start < starts[i + 1] && page.view.getUint8(start) >> 6 === 2) throw notUtf8();
    appendField(out, page, start, starts[i + 1] | 0);
    ends[i] = out.length;
  }
  if (!isUtf8(out.view())) throw notUtf8();
}
