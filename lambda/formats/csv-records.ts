import { CR, QUOTE, SPACE, TAB, withRoom } from './bytes';
import type { CsvFile } from './csv-file';
import { mayBeName } from './csv-repeats';
import { fieldValue, isQuoted } from './csv-scanner';

/** Ctrl-Z, with which DOS programs end a file. */
const END_OF_FILE = 0x1a;

/** Lists in `file.rows` which rows of the last scan are records, and judges them. Rows without any value are not. */
export class CsvRecords {
  readonly count: number;
  readonly problems = new Map<number, string>();
  leftOut?: string;

  constructor(
    private readonly file: CsvFile,
    private readonly bytes: Buffer,
  ) {
    file.rows = withRoom(file.rows, file.scanner.count);
    this.count = this.findRecords();
  }

  private findRecords(): number {
    const { bytes } = this;
    const { scanner, rows, repeats } = this.file;
    const { width, columns } = this.file.head;
    let count = 0;
    for (let row = 0; row < scanner.count; row++) {
      const doubtful = width > columns.length ? row : scanner.nextDoubtful(bytes, row, width, repeats);
      count = listRows(rows, count, row, doubtful);
      row = doubtful;
      if (row < scanner.count && this.judge(row, count)) rows[count++] = row;
    }
    return count;
  }

  /** Returns whether the row is a record, and notes any problem that it has under `index`. */
  private judge(row: number, index: number): boolean {
    const { bytes } = this;
    const { scanner } = this.file;
    const { width, dialect, columns } = this.file.head;
    const start = scanner.start(row);
    const end = scanner.end(bytes, row);
    let first = start;
    while (first < end && (bytes[first] === dialect.delimiter || isSpace(bytes[first]))) first++;
    if (first === end) {
      if (scanner.fields(row) > 1) this.leftOut = 'its rows of delimiters alone, which count as blank';
      return false;
    }
    const repeated = this.repeatsHeader(row, start, first, end);
    if (repeated || scanner.fields(row) !== width || scanner.isOdd(row) || width > columns.length) {
      const problem = repeated ? 'it repeats the header' : this.problemOf(row, start, end);
      if (problem) this.problems.set(index, problem);
    }
    return true;
  }

  private repeatsHeader(row: number, start: number, first: number, end: number): boolean {
    const { scanner, repeats, head } = this.file;
    if (!repeats || end - start < repeats.shortest || end - start > repeats.shortest + repeats.slack) return false;
    return (
      mayBeName(repeats.sieve, this.bytes, first, end, head.dialect.delimiter) &&
      repeats.matches(scanner.values(this.bytes, row))
    );
  }

  private problemOf(row: number, start: number, end: number): string | undefined {
    const { bytes } = this;
    const { scanner, edges, head } = this.file;
    const fields = scanner.fields(row);
    const lines = scanner.linesBefore(row + 1) - scanner.linesBefore(row);
    const extent = lines > 1 ? `, and its quotes run over ${lines} lines` : '';
    if (fields !== head.width) {
      const late = head.spaced && bytes.subarray(start, end).includes(' "') ? ', as a quote after a space is text' : '';
      return `it has ${fields} ${fields === 1 ? 'field' : 'fields'} instead of ${head.width}${extent}${late}`;
    }
    // Among several fields, the count shows whether a CR ends a line. Here nothing does.
    if (bytes[start] === CR || (fields === 1 && bytes[start] !== QUOTE && bytes.subarray(start, end).includes(CR))) {
      return 'it has a CR outside quotes, while other lines end with LF; give the file one kind of line break';
    }
    scanner.locate(start, end, fields, edges);
    for (let i = 0; i < fields; i++) {
      const [from, to] = [edges[i] + 1, edges[i + 1]];
      const named = i >= head.margin && i < head.margin + head.columns.length;
      if (!named && fieldValue(bytes, from, to).trim()) return `field ${i + 1} has a value but no header`;
      // A quote left open, and closed by the next row's, would join two records into one.
      const broken = lines > 1 && bytes[from] === QUOTE && !isQuoted(bytes, from, to);
      if (broken && bytes.subarray(from, to).includes(head.dialect.newline)) {
        return `field ${i + 1} has text after its closing quote${extent}`;
      }
    }
    return undefined;
  }
}

/** Lists the rows from `from` up to `to` after the first `count`, and returns the new count. */
function listRows(rows: Int32Array, count: number, from: number, to: number): number {
  for (let row = from; row < to; row++) rows[count++] = row;
  return count;
}

function isSpace(byte: number): boolean {
  return byte === SPACE || byte === TAB || byte === CR || byte === END_OF_FILE;
}
