import { CR, QUOTE, SPACE, withRoom } from './bytes';
import { type Dialect, ROW, scanPiece } from './csv-pieces';
import { type HeaderRepeats, mayBeName } from './csv-repeats';

export type { Dialect };

/** The rows and fields of a text. */
export class CsvScanner {
  /** The complete rows that the last scan found, blank ones included. */
  count = 0;
  /** Whether any of them is odd. */
  hasOddities = false;
  /** Whether the text has a CR that is not the dialect's line break. */
  hasReturns = false;
  /** Their numbers, after those of an imagined row that ends before the text. */
  private rows: Int32Array = Int32Array.of(-1, 0, 0);
  private delimiters: Int32Array = new Int32Array(16);
  private oddities: Int32Array = new Int32Array(16);

  constructor(readonly dialect: Dialect) {}

  /** Where the row starts; for `count`, where the unfinished rest does. */
  start(row: number): number {
    return this.rows[row * ROW] + 1;
  }

  /** Where the row's text ends, before its line break. */
  end(text: Buffer, row: number): number {
    const lineBreak = this.rows[(row + 1) * ROW];
    if (!this.hasReturns || lineBreak === 0 || text[lineBreak - 1] !== CR) return lineBreak;
    // On Windows, Python's csv module ends rows with CR CR LF unless the file is opened with newline=''.
    return lineBreak > 1 && text[lineBreak - 2] === CR ? lineBreak - 2 : lineBreak - 1;
  }

  fields(row: number): number {
    return this.rows[(row + 1) * ROW + 1] - this.rows[row * ROW + 1] + 1;
  }

  linesBefore(row: number): number {
    return this.rows[row * ROW + 2];
  }

  /** The row departs from RFC 4180: it has a bare quote, text after a closing quote, or a bare CR. */
  isOdd(row: number): boolean {
    return this.hasOddities && nextBit(this.oddities, this.start(row), this.start(row + 1)) < this.start(row + 1);
  }

  /** The next row that may be blank, is odd, has not `width` fields, or may repeat `header`; otherwise `count`. */
  nextDoubtful(text: Buffer, from: number, width: number, header?: HeaderRepeats): number {
    const { rows, count } = this;
    const { delimiter } = this.dialect;
    const { sieve, shortest = -1, slack = 0 } = header ?? {};
    if (!this.hasOddities) return nextUnusual(text, rows, from, count, width, delimiter, sieve, shortest, slack);
    let row = from;
    while (row < count && !this.isOdd(row)) {
      if (nextUnusual(text, rows, row, row + 1, width, delimiter, sieve, shortest, slack) === row) break;
      row++;
    }
    return row;
  }

  /** Locates a row's first `count` fields: field `i` lies between `edges[i]` and `edges[i + 1]`, both excluded. */
  locate(start: number, end: number, count: number, edges: Int32Array): void {
    const { delimiters } = this;
    edges[0] = start - 1;
    let block = start >> 5;
    let mask = delimiters[block] & (-1 << (start & 31));
    for (let field = 1; field <= count; field++) {
      while (mask === 0 && (block + 1) << 5 < end) mask = delimiters[++block];
      const at = mask === 0 ? end : (block << 5) + 31 - Math.clz32(mask & -mask);
      edges[field] = at < end ? at : end;
      mask &= mask - 1;
    }
  }

  /** `text` starts a row, or lies in a quoted field. */
  scan(text: Buffer, inQuotes = false): void {
    this.delimiters = withRoom(this.delimiters, (text.length + 31) >> 5);
    this.oddities = withRoom(this.oddities, this.delimiters.length);
    let used = ROW;
    let odd = false;
    this.hasReturns = false;
    for (let at = 0; at < text.length;) {
      const piece = scanPiece(text, at, this.dialect, inQuotes);
      const { rows, delimiters, oddities } = piece;
      this.delimiters.set(delimiters, at >> 5);
      this.oddities.set(oddities, at >> 5);
      (this.rows = withRoom(this.rows, used + rows.length)).set(rows, used);
      used += rows.length;
      at += piece.length;
      ({ odd, hasReturns: this.hasReturns } = piece);
    }
    this.count = used / ROW - 1;
    const end = this.start(this.count);
    this.hasOddities = odd && nextBit(this.oddities, 0, end) < end;
  }

  /** Puts `byte` in place of each delimiter in a copy of the last scan's text. */
  replaceDelimiters(copy: Buffer, byte: number): void {
    const { delimiters } = this;
    for (let block = 0, blocks = (copy.length + 31) >> 5; block < blocks; block++) {
      for (let mask = delimiters[block]; mask !== 0; mask &= mask - 1) {
        copy[(block << 5) | (31 - Math.clz32(mask & -mask))] = byte;
      }
    }
  }

  /** The values of a row of the last scan. */
  values(text: Buffer, row: number): string[] {
    const line = text.toString('utf8', this.start(row), this.end(text, row));
    // One call to decode a row costs far less than one for each field.
    if (!line.includes('"')) return line.split(String.fromCharCode(this.dialect.delimiter));
    const edges = new Int32Array(this.fields(row) + 1);
    this.locate(this.start(row), this.end(text, row), this.fields(row), edges);
    const values = [];
    for (let i = 1; i < edges.length; i++) values.push(fieldValue(text, edges[i - 1] + 1, edges[i]));
    return values;
  }
}

/**
 * The first row before `to` that may be blank, has not `width` fields, or may repeat the header; otherwise `to`. It takes
 * arrays and numbers alone, for the reason that csv-pieces.ts gives.
 */
function nextUnusual(
  text: Buffer,
  rows: Int32Array,
  from: number,
  to: number,
  width: number,
  delimiter: number,
  sieve: Uint8Array | undefined,
  shortest: number,
  slack: number,
): number {
  let row = from;
  for (let at = from * ROW; row < to; row++, at += ROW) {
    const start = rows[at] + 1;
    const end = rows[at + ROW];
    if (text[start] <= SPACE || text[start] === delimiter || rows[at + ROW + 1] - rows[at + 1] + 1 !== width) break;
    if (end - start >= shortest && end - start - shortest <= slack && mayBeName(sieve!, text, start, end, delimiter))
      break;
  }
  return row;
}

/** The first bit that is set from `start` on. If there is none before `end`, it returns `end` or more. */
function nextBit(bits: Int32Array, start: number, end: number): number {
  let block = start >> 5;
  let mask = bits[block] & (-1 << (start & 31));
  while (mask === 0 && (block + 1) << 5 < end) mask = bits[++block];
  return mask === 0 ? end : (block << 5) + 31 - Math.clz32(mask & -mask);
}

/** `text` with its last line closed. */
export function closed(text: Buffer, newline: number): Buffer {
  return text.length === 0 || text.at(-1) === newline ? text : Buffer.concat([text, Buffer.of(newline)]);
}

/** Whether the field is in quotes from end to end, with every quote between them doubled. */
export function isQuoted(text: Buffer, start: number, end: number): boolean {
  if (end - start < 2 || text[start] !== QUOTE || text[end - 1] !== QUOTE) return false;
  for (let at = start + 1; at < end - 1; at++) {
    if (text[at] === QUOTE && (++at === end - 1 || text[at] !== QUOTE)) return false;
  }
  return true;
}

/** A field that only starts with a quoted part, such as `"Weird Al" Yankovic`, is text as it stands. */
export function fieldValue(text: Buffer, start: number, end: number): string {
  if (!isQuoted(text, start, end)) return text.toString('utf8', start, end);
  return text.toString('utf8', start + 1, end - 1).replaceAll('""', '"');
}
