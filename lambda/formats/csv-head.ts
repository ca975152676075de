import { isUtf8 } from 'node:buffer';
import { MAX_COLUMNS, MAX_HEADER_BYTES, nameKey, type RecordInput } from '../../lib/transform/data-contract';
import { COMMA, CR, isDigit, LF, QUOTE } from './bytes';
import { listNames } from './columns';
import { Row } from './csv-row';
import { CsvScanner, type Dialect } from './csv-scanner';
import { groupsThousands } from './decimal-commas';
import { FormatError, type Mark } from './format';
import { newlineOf, NOT_UTF8, type TextWindow } from './text';

/** What the top of a CSV file says about the rest. */
export interface CsvHead {
  readonly dialect: Dialect;
  readonly columns: string[];
  /** The fields in a row, and how many come before the columns. Spreadsheets may add empty ones on either side. */
  readonly width: number;
  readonly margin: number;
  readonly headerRow?: Buffer;
  /** A space follows each delimiter, and is no part of the value. */
  readonly spaced: boolean;
  /** With decimal commas: for each field, whether its dots group thousands. */
  readonly thousands?: boolean[];
  /** Where the records start. */
  readonly body: Mark;
  /** The offset of a first record that reads like a second header. */
  readonly secondHeader?: number;
}

/** The first rows that are not blank, under one delimiter. */
interface Reading {
  readonly dialect: Dialect;
  readonly rows: Row[];
}

const DELIMITERS = [...Buffer.from(',;\t|')];
const SAMPLE_ROWS = 20;
const ONE_NAME_SHORT =
  '. If it is a header that lacks the name of the first column, as R writes it, add one; if there is one column, with ' +
  "commas in its values, set `delimiter` to ';'";
const NUMBER_OR_DATE =
  /^\s*([-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([T ][\d:.+Z-]+)?)\s*$/i;
/** What programs and people write where a number is missing. */
const NO_NUMBER = /^[\s.?*-]*(n\/?a|nan|nat|null|nil|none|missing|unknown|undefined|inf(inity)?|\\N|#.+)?$/i;

/** Reads the head, and leaves the window at the first record. A file of blank lines has no head. */
export async function readHead(window: TextWindow, settings: RecordInput): Promise<CsvHead | undefined> {
  const newline = await findNewline(window);
  let skipped = await skipLines(window, settings.skipRows ?? 0, newline);
  // Excel's way of naming the delimiter.
  const stated = /^sep=(.)[\r\n]/i.exec(window.text().toString('latin1', 0, 6))?.[1];
  if (stated) skipped += await skipLines(window, 1, newline);
  const delimiter = settings.delimiter ?? stated;
  if (/^\s*\{\s*"[^"]*"\s*:/.test(window.text().toString('latin1', 0, 256))) {
    throw new FormatError('it looks like JSON; use InputFormat.jsonLines()', skipped + 1);
  }

  // The sample depends on the file alone, so that every reader of the file finds the same head.
  for (let size = 2048; ; size *= 8) {
    await window.fill(size + 1);
    const whole = window.text().length <= size;
    // The head outlives the window's bytes.
    const sample = Buffer.from(whole ? window.text(newline) : window.text().subarray(0, size));
    const candidates = delimiter
      ? [delimiter.charCodeAt(0)]
      : DELIMITERS.filter((each) => each === COMMA || sample.includes(each));
    const readings = candidates.map((each) => readingOf(sample, { delimiter: each, newline }));
    const most = Math.max(...readings.map(({ rows }) => rows.length));
    if (!whole && most < SAMPLE_ROWS && size < MAX_HEADER_BYTES) continue;
    if (most === 0) {
      if (whole && !sample.includes('"')) return undefined;
      const limit = `${MAX_HEADER_BYTES / 1e6} MB`;
      throw new FormatError(`the first row leaves a quote open, or is over the limit of ${limit}`, skipped + 1);
    }
    const usable = readings.filter(({ rows }) => rows.length > 0);
    const reading = named(usable, settings) ?? unnamed(usable, settings, skipped);
    const head = headOf(reading, settings, skipped);
    const doubted = head.headerRow && settings.skipRows === undefined && hasSecondHeader(reading);
    const secondHeader = doubted ? window.position + reading.rows[1].before.position : undefined;
    window.advance(head.body.position);
    return { ...head, secondHeader, body: { position: window.position, line: skipped + head.body.line + 1 } };
  }
}

/** Line breaks in quotes say nothing: Excel for the Mac ends rows with CR, and lines in a cell with LF. */
async function findNewline(window: TextWindow): Promise<number> {
  for (let size = 4096; ; size *= 8) {
    await window.fill(size + 1);
    const sample = window.text().subarray(0, size);
    if (!sample.includes(CR) && sample.includes(LF) && !sample.includes(QUOTE)) return LF;
    const outside = sample.toString('latin1').replace(/(?<![^,;\t|\r\n"])"[^"]*("|$)/g, '""');
    // A CR at the very end may be half of a CRLF.
    const whole = window.text().length <= size;
    if ((whole ? /[\r\n]/ : /\n|\r[^]{2}/).test(outside)) return newlineOf(Buffer.from(outside, 'latin1'));
    if (whole || size >= MAX_HEADER_BYTES) return newlineOf(sample);
  }
}

async function skipLines(window: TextWindow, count: number, newline: number): Promise<number> {
  for (let skipped = 0; skipped < count;) {
    const lineBreak = window.text(newline).indexOf(newline);
    if (lineBreak >= 0) {
      window.advance(lineBreak + 1);
      skipped++;
    } else if (window.ended) break;
    else await window.extend(skipped + 1);
  }
  await window.fill(8);
  return count;
}

function readingOf(sample: Buffer, dialect: Dialect): Reading {
  const scanner = new CsvScanner(dialect);
  scanner.scan(sample);
  const rows: Row[] = [];
  for (let index = 0; index < scanner.count && rows.length < SAMPLE_ROWS; index++) {
    const row = new Row(scanner, sample, index);
    if (!row.isBlank) rows.push(row);
  }
  return { dialect, rows };
}

/** The reading from the first row that names all the features. Rows above it are a title. */
function named(readings: Reading[], { features, header }: RecordInput): Reading | undefined {
  if (!features || header === false) return undefined;
  const wanted = features.map(nameKey);
  const matches = ({ fields }: Row): number => {
    const names = new Set(fields.map((field) => nameKey(nameIn(field))));
    return wanted.filter((name) => names.has(name)).length;
  };
  let best: Reading | undefined;
  let mostMatches = 0;
  for (const { dialect, rows } of readings) {
    for (let i = 0; i < rows.length && mostMatches < wanted.length; i++) {
      const count = matches(rows[i]);
      if (count > mostMatches) [best, mostMatches] = [{ dialect, rows: rows.slice(i) }, count];
    }
  }
  if (best && mostMatches < wanted.length) {
    const fields = best.rows[0].fields.map(nameIn);
    const missing = features.filter((name) => !fields.some((field) => nameKey(field) === nameKey(name)));
    const cause = isUtf8(best.rows[0].bytes) ? `its columns are ${listNames(fields)}` : NOT_UTF8;
    throw new FormatError(`it has no column ${listNames(missing)}; ${cause}`);
  }
  return best;
}

/** The reading that the shape of the first rows leaves no doubt about. */
function unnamed(readings: Reading[], settings: RecordInput, skipped: number): Reading {
  const agreeing = ({ rows }: Reading): number => rows.filter(({ width }) => width === rows[0].width).length;
  const divided = readings.filter(({ rows }) => rows[0].width > 1).sort((a, b) => agreeing(b) - agreeing(a));
  const reading = divided[0] ?? readings[0];
  const [first] = reading.rows;
  const line = skipped + first.before.line + 1;

  if (divided.length > 1 && agreeing(divided[0]) === agreeing(divided[1])) {
    const both = listNames(divided.map(({ dialect }) => String.fromCharCode(dialect.delimiter)));
    throw new FormatError(`its fields could be separated by any of ${both}; set \`delimiter\``, line);
  }
  // A title need not have the delimiter of the table below it.
  const suspects = divided.length > 0 && agreeing(reading) > reading.rows.length / 2 ? [reading] : readings;
  if (settings.skipRows === undefined && settings.header !== false && suspects.some(startsWithTitle)) {
    const fix = 'set `skipRows` to the number of lines above the header (0 if none), or name the `features`';
    const short = reading.rows.at(-1)!.width === first.width + 1 ? ONE_NAME_SHORT : '';
    throw new FormatError(`it looks like a title, as the rows below have more fields; ${fix}${short}`, line);
  }
  if (settings.header === undefined && startsWithRecord(reading)) {
    const fix = 'set `header` to false if it is a record, or to true if it names the columns';
    throw new FormatError(`the first row looks like data rather than a header; ${fix}`, line);
  }
  return reading;
}

/** A header has no number or date. Above rows of words alone, most of its names do not come again as values. */
function startsWithRecord({ rows: [first, ...below] }: Reading): boolean {
  const hasNumber = ({ fields }: Row): boolean => fields.some((field) => NUMBER_OR_DATE.test(field));
  if (hasNumber(first)) return true;
  if (first.width === 1 || below.some(hasNumber)) return false;
  const others = below.filter(({ bytes }) => !bytes.includes(first.bytes));
  const recurring = first.fields.filter((field, i) => field.trim() && others.some((row) => row.fields[i] === field));
  return recurring.length * 2 > first.width;
}

/** Units, or the header below a title as wide as the table: no number, and words above columns of numbers. */
function hasSecondHeader({ rows: [first, second, ...below] }: Reading): boolean {
  // Most files show by their first byte that there is no need to decode the row.
  if (second?.width !== first.width || isDigit(second.bytes[0])) return false;
  if (second.fields.some((field) => /^\W*\d/.test(field))) return false;
  const headsNumbers = (field: string, i: number): boolean => {
    if (NO_NUMBER.test(field.trim())) return false;
    const values = below.map(({ fields }) => fields[i] ?? '').filter((value) => !NO_NUMBER.test(value.trim()));
    return values.length >= 2 && values.every((value) => NUMBER_OR_DATE.test(value));
  };
  const heads = second.fields.filter(headsNumbers).length;
  return heads >= 2 || (heads === 1 && first.width > 1 && second.fields.filter((field) => field.trim()).length === 1);
}

function startsWithTitle({ rows }: Reading): boolean {
  const [first, ...below] = rows;
  const filled = ({ fields }: Row): number => fields.findLastIndex((field) => field.trim() !== '') + 1;
  const [top, width] = [filled(first), below.at(-1)?.width ?? 0];
  const table = width > top ? below.filter((row) => row.width === width && filled(row) > top) : [];
  return table.length >= 2 && table.length > below.length / 2;
}

/** After a space, a quote opens no field, so the name in `a, "b"` still has its quotes. */
function nameIn(field: string): string {
  return field.replace(/^ +"(.*)" *$/, '$1').trim();
}

/** A field that is empty or needs quotes may lack the space. */
function isSpaced(rows: Row[]): boolean {
  const spaced = ({ fields }: Row): boolean => fields.every((field, i) => i === 0 || /^ |^$|[",;|\n]/.test(field));
  return rows[0].width > 1 && rows[0].fields[1].startsWith(' ') && rows.every(spaced);
}

function headOf({ dialect, rows }: Reading, settings: RecordInput, skipped: number): CsvHead {
  const { header, columnNames, delimiter, decimalSeparator } = settings;
  const [{ fields, bytes, before, after }] = rows;
  const line = skipped + before.line + 1;
  if (fields.length > MAX_COLUMNS) {
    throw new FormatError(`it has ${fields.length} columns, and the limit is ${MAX_COLUMNS}`, line);
  }
  const spaced = delimiter === undefined && isSpaced(rows);
  const thousands =
    decimalSeparator === ','
      ? fields.map((_, i) => groupsThousands(rows.map((row) => row.fields[i] ?? '')))
      : undefined;
  if (header === false) {
    const columns = columnNames ?? fields.map((_, i) => `column_${i + 1}`);
    return { dialect, columns, width: columns.length, margin: 0, spaced, thousands, body: before };
  }
  if (!isUtf8(bytes)) throw new FormatError(NOT_UTF8, line);
  const used = fields.map((_, i) => rows.some((row) => row.fields[i]?.trim()));
  const margin = used.indexOf(true);
  const columns = fields.slice(margin, used.lastIndexOf(true) + 1).map(nameIn);
  return { dialect, columns, width: fields.length, margin, spaced, thousands, headerRow: bytes, body: after };
}
