import { Bytes, COMMA, copyWords, LF, QUOTE, SPACE, SPARE, type Words, wordsOf } from './bytes';
import { listNames } from './columns';
import { appendField, endLine } from './csv-fields';
import type { CsvFile } from './csv-file';
import { CsvRecords } from './csv-records';
import { type CsvScanner, fieldValue, isQuoted } from './csv-scanner';
import { hasDecimalComma, withDecimalPoint } from './decimal-commas';
import {
  type Batch,
  type Cells,
  FormatError,
  type Mark,
  type RecordWriter,
  type Selection,
  type Value,
} from './format';
import { findUndecodable } from './text';
import { asTheyAre } from './writers';

/** How a batch's records are written. */
interface Plan {
  /** The batch's text, with commas for delimiters if whole rows are copied. */
  readonly text: Buffer;
  readonly words: Words;
  readonly picks: number[];
  /** How many of a row's fields must be located. */
  readonly needed: number;
  /** Names that differ only in case may pick one field more than once. */
  readonly mostTimes: number;
  /** The fields of a row without oddities can be copied as they are. */
  readonly standard: boolean;
  /** All fields are picked, in their order. */
  readonly whole: boolean;
  readonly decimals?: string;
}

/** The complete records at the start of a text. */
export class CsvBatch implements Batch {
  readonly count: number;
  readonly columns: string[];
  readonly problems: Map<number, string>;
  readonly end: Mark;
  readonly leftOut?: string;
  private readonly scanner: CsvScanner;
  private readonly rows: Int32Array;

  constructor(
    private readonly file: CsvFile,
    private readonly bytes: Buffer,
    private readonly start: Mark,
  ) {
    const { scanner, head } = file;
    scanner.scan(bytes);
    this.scanner = scanner;
    this.columns = head.columns;
    const records = new CsvRecords(file, bytes);
    this.rows = file.rows;
    this.count = records.count;
    this.problems = records.problems;
    this.leftOut = records.leftOut;
    this.end = {
      position: start.position + scanner.start(scanner.count),
      line: start.line + scanner.linesBefore(scanner.count),
    };
    findUndecodable(bytes, this, this.problems, start.position);
  }

  position(index: number): number {
    return this.start.position + this.scanner.start(this.rows[index]);
  }

  line(index: number): number {
    return this.start.line + this.scanner.linesBefore(this.rows[index]);
  }

  size(index: number): number {
    return this.scanner.start(this.rows[index] + 1) - this.scanner.start(this.rows[index]);
  }

  text(index: number): string {
    const row = this.rows[index];
    return this.bytes.toString('utf8', this.scanner.start(row), this.scanner.end(this.bytes, row));
  }

  names(): string[] {
    return this.columns;
  }

  values(columns: string[]): Value[][] {
    return this.cells(columns, false).map(({ bytes, starts, ends }) =>
      Array.from(starts, (start, i) => (this.problems.has(i) ? null : bytes.toString('utf8', start, ends[i]))),
    );
  }

  cells(columns: string[], checkCommas = true): Cells[] {
    const { scanner, rows, bytes, count, problems } = this;
    const { edges, head, settings } = this.file;
    const picks = this.file.fieldsOf(columns);
    const cells = picks.map(() => ({ bytes, starts: new Int32Array(count), ends: new Int32Array(count) }));
    const quoted = new Uint8Array(picks.length);
    for (let i = 0; i < count; i++) {
      if (problems.size > 0 && problems.has(i)) continue;
      scanner.locate(scanner.start(rows[i]), scanner.end(bytes, rows[i]), head.width, edges);
      for (let slot = 0; slot < picks.length; slot++) {
        const start = this.fieldStart(picks[slot]);
        if (bytes[start] === QUOTE) quoted[slot] = 1;
        cells[slot].starts[i] = start;
        cells[slot].ends[i] = edges[picks[slot] + 1];
      }
    }
    if (checkCommas && settings.decimalSeparator === undefined && head.dialect.delimiter !== COMMA) {
      cells.forEach(({ starts, ends }, slot) =>
        starts.forEach((start, i) => this.refuseDecimalComma(i, picks[slot], start, ends[i])),
      );
    }
    const commas = settings.decimalSeparator === ',';
    return cells.map((fields, slot) =>
      commas || quoted[slot] ? unquoted(fields, commas, head.thousands?.[picks[slot]]) : fields,
    );
  }

  writer({ columns = this.columns, asWritten }: Selection): RecordWriter {
    const { bytes, scanner } = this;
    const { head, settings } = this.file;
    const picks = this.file.fieldsOf(columns);
    const decimals = asWritten ? '.' : settings.decimalSeparator;
    const commas = head.dialect.delimiter === COMMA;
    // Under another delimiter, only a field with a comma needs quotes that it may not have.
    const standard = decimals !== ',' && !head.spaced && (commas || !bytes.includes(COMMA));
    const whole = picks.length === head.width && picks.every((pick, i) => pick === i);
    const tidy =
      this.count === scanner.count && !scanner.hasOddities && !scanner.hasReturns && head.dialect.newline === LF;
    const text = standard && whole && !commas ? this.withCommas() : bytes;
    if (standard && whole && tidy) return asTheyAre(text, (index) => scanner.start(index));
    const plan: Plan = {
      text,
      words: wordsOf(text),
      picks,
      needed: picks.reduce((most, pick) => Math.max(most, pick + 1), 0),
      mostTimes: picks.length - new Set(picks).size + 1,
      standard,
      whole,
      decimals,
    };
    return (from, to, out, limit) => this.writeRecords(plan, from, to, out, limit);
  }

  /** Unlike a closure for each batch, a method is compiled once. */
  private writeRecords(plan: Plan, from: number, to: number, out: Bytes, limit: number): number {
    const { bytes, scanner, rows } = this;
    const { edges } = this.file;
    const { text, words, picks, needed, mostTimes, standard, whole, decimals } = plan;
    for (let index = from; index < to; index++) {
      const row = rows[index];
      const start = scanner.start(row);
      const end = scanner.end(bytes, row);
      const verbatim = standard && !scanner.isOdd(row);
      const lineStart = out.length;
      if (verbatim && whole && bytes[end] === LF) {
        out.borrow(text, start, end + 1);
      } else {
        if (!(verbatim && whole)) scanner.locate(start, end, needed, edges);
        if (!verbatim) this.rewriteFields(out, words, index, picks, decimals);
        else if (whole) out.copy(words, start, end);
        else copyFields(out, words, edges, picks, (end - start + 1) * mostTimes);
        endLine(out, lineStart);
      }
      if (out.length > limit) {
        out.truncate(lineStart);
        return index;
      }
    }
    return to;
  }

  private withCommas(): Buffer {
    const { converted } = this.file;
    converted.truncate(0);
    converted.append(this.bytes);
    this.scanner.replaceDelimiters(converted.view(), COMMA);
    return converted.view();
  }

  /** Where a field of the row that was last located starts. */
  private fieldStart(field: number): number {
    const { edges, head } = this.file;
    let start = edges[field] + 1;
    if (head.spaced) while (start < edges[field + 1] && this.bytes[start] === SPACE) start++;
    return start;
  }

  private rewriteFields(out: Bytes, words: Words, index: number, picks: number[], decimals?: string): void {
    const { bytes } = this;
    const { edges, head } = this.file;
    const doubtful = decimals === undefined && head.dialect.delimiter !== COMMA;
    for (let i = 0; i < picks.length; i++) {
      if (i > 0) out.byte(COMMA);
      const start = this.fieldStart(picks[i]);
      const end = edges[picks[i] + 1];
      const number =
        decimals === ',' ? withDecimalPoint(fieldValue(bytes, start, end), head.thousands?.[picks[i]]) : undefined;
      const quoted = isQuoted(bytes, start, end);
      if (number) out.text(number);
      else if (quoted) out.append(bytes, start, end);
      const special = !number && (quoted || appendField(out, words, start, end));
      if (special && doubtful) this.refuseDecimalComma(index, picks[i], start, end);
    }
  }

  private refuseDecimalComma(index: number, field: number, start: number, end: number): void {
    if (end - start >= 40 || !hasDecimalComma(this.bytes, start, end)) return;
    const fix = "set `decimalSeparator` to ',' if it is one, or to '.' to keep it as text";
    const column = listNames([this.columns[field - this.file.head.margin]]);
    throw new FormatError(`column ${column} seems to have a decimal comma; ${fix}`, this.line(index));
  }
}

/** The fields take at most `room` bytes, with a comma after each. */
function copyFields(out: Bytes, text: Words, edges: Int32Array, picks: number[], room: number): void {
  const target = out.reserveWords(room + SPARE);
  let at = out.length;
  for (let i = 0; i < picks.length; i++) {
    at = copyWords(text, edges[picks[i]] + 1, edges[picks[i] + 1], target, at);
    target.setUint8(at++, COMMA);
  }
  out.length = at - 1;
}

/** Narrows fields to their values, in place unless one of them must be rewritten. */
function unquoted({ bytes, starts, ends }: Cells, decimalCommas: boolean, thousands?: boolean): Cells {
  let rewrite = decimalCommas;
  for (let i = 0; i < starts.length && !rewrite; i++) {
    rewrite = ends[i] > starts[i] && bytes[starts[i]] === QUOTE && bytes.indexOf(QUOTE, starts[i] + 1) !== ends[i] - 1;
  }
  const out = new Bytes();
  for (let i = 0; i < starts.length; i++) {
    if (rewrite) {
      const value = fieldValue(bytes, starts[i], ends[i]);
      starts[i] = out.length;
      out.text((decimalCommas && withDecimalPoint(value, thousands)) || value);
      ends[i] = out.length;
    } else if (ends[i] > starts[i] && bytes[starts[i]] === QUOTE) {
      starts[i]++;
      ends[i]--;
    }
  }
  return { bytes: rewrite ? out.view() : bytes, starts, ends };
}
