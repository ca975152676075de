// Files that were joined end to end repeat their header, perhaps in other quotes, another case or another order.
import { nameKey } from '../../lib/transform/data-contract';
import { QUOTE, SPACE } from './bytes';

const BOM_START = 0xef;
const HASHES = 2048;

let last: { key: string; repeats: HeaderRepeats } | undefined;

/** Tells which rows hold the header's names and nothing else. */
export class HeaderRepeats {
  /** No such row is shorter, or longer by more than `slack`. */
  readonly shortest: number;
  readonly slack: number;
  /** For `mayBeName`: a mark for the first byte of each name, and then one for its hash. */
  readonly sieve = new Uint8Array(256 + HASHES);
  private readonly keys: string[];
  private readonly known: Set<string>;

  /** The files of one input mostly have one header. */
  static of(columns: string[], headerRow: Buffer, delimiter: number): HeaderRepeats {
    const key = `${delimiter} ${headerRow.toString('latin1')}`;
    if (last?.key !== key) last = { key, repeats: new HeaderRepeats(columns, headerRow, delimiter) };
    return last.repeats;
  }

  private constructor(columns: string[], headerRow: Buffer, delimiter: number) {
    const names = columns.filter((name) => name !== '');
    this.keys = names.map(nameKey).sort();
    this.known = new Set(this.keys);
    this.shortest = names.length - 1;
    for (const name of names) {
      const bytes = Buffer.from(name);
      this.shortest += bytes.length;
      this.sieve[initialOf(bytes[0])] = 1;
      this.sieve[256 + hashOf(bytes, 0, bytes.length, delimiter)] = 1;
    }
    // Each name may gain quotes and spaces, and the row a byte order mark and two CRs.
    this.slack = headerRow.length - this.shortest + 4 * columns.length + 5;
  }

  matches(values: string[]): boolean {
    const keys = [];
    for (const value of values) {
      const key = nameKey(value.trim().replace(/^"(.*)"$/, '$1'));
      if (key === '') continue;
      if (!this.known.has(key)) return false;
      keys.push(key);
    }
    return keys.length === this.keys.length && keys.sort().every((key, i) => key === this.keys[i]);
  }
}

/** False for most rows whose first field is none of the names. */
export function mayBeName(sieve: Uint8Array, text: Buffer, start: number, end: number, delimiter: number): boolean {
  const first = text[start] === QUOTE ? text[start + 1] : text[start];
  if (first === BOM_START || first <= QUOTE || first === delimiter) return true;
  return sieve[initialOf(first)] === 1 && sieve[256 + hashOf(text, start, end, delimiter)] === 1;
}

function initialOf(byte: number): number {
  return Math.min(byte | SPACE, 0x80);
}

/** Of the ASCII letters, digits and signs before a delimiter, whatever their case. */
function hashOf(text: Buffer, start: number, end: number, delimiter: number): number {
  let hash = 0;
  for (let at = start; at < end && text[at] !== delimiter; at++) {
    if (text[at] > QUOTE && text[at] < 0x80) hash = (hash * 31 + (text[at] | SPACE)) & (HASHES - 1);
  }
  return hash;
}
