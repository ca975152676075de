import { isUtf8 } from 'node:buffer';
import { MAX_RECORD_BYTES, MAX_STREAM_TEXT_BYTES, type RecordInput } from '../../lib/transform/data-contract';
import { Bytes, CR, LF } from './bytes';
import { type Batch, FormatError, type Range, type Source } from './format';

/** How far past its range a reader asks at first, to finish its last record. */
const OVERRUN = 1 << 18;

/** The least text that is worth a scan. The network delivers less at a time. */
const BATCH_BYTES = 1 << 17;

const OTHER_FORMATS: [magic: string, advice: string][] = [
  ['PAR1', 'it is a Parquet file; use InputFormat.parquet()'],
  ['Obj\x01', 'it is an Avro file; use InputFormat.avro()'],
  ['ARRO', 'it is an Arrow or Feather file; save it as Parquet'],
  ['PK\x03\x04', 'it is a zip archive or an Excel workbook; save it as CSV or JSON Lines'],
  ['\x28\xb5\x2f\xfd', 'it is compressed with Zstandard; use gzip or no compression'],
  ['BZh', 'it is compressed with bzip2; use gzip or no compression'],
  ['\xfd7zX', 'it is compressed with xz; use gzip or no compression'],
];

export function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

/** A byte order mark outranks the stated encoding, as it does in browsers. */
function encodingOf(head: Buffer, { encoding }: RecordInput): string {
  const mark = head.toString('hex', 0, 3);
  if (mark.startsWith('fffe')) return 'utf-16le';
  if (mark.startsWith('feff')) return 'utf-16be';
  return mark === 'efbbbf' || !encoding ? 'utf-8' : new TextDecoder(encoding).encoding;
}

/** Only plain UTF-8 can be entered in the middle. */
export async function isPlainText(source: Source, settings: RecordInput): Promise<boolean> {
  const head = await source.read(0, 3);
  return !isGzip(head) && encodingOf(head, settings) === 'utf-8';
}

/** A window that moves over UTF-8 text. The text ends with a line break, whether or not the file does. */
export class TextWindow {
  /** The window reaches the end of the text. */
  ended = false;

  private constructor(
    private readonly chunks: AsyncIterator<Buffer>,
    /** The offset of the window in the text. */
    public position: number,
    /** Offsets in the text are offsets in the file. */
    readonly plain = false,
    private readonly bytes = new Bytes(),
  ) {}

  /** Opens a plain file at an offset. */
  static at(source: Source, start: number, end: number): TextWindow {
    const bytes = new Bytes();
    const chunks = stored(source, start, end, (size) => bytes.room(size));
    return new TextWindow(chunks, start, true, bytes);
  }

  /** Opens a file at its top, unzipped, decoded and past any byte order mark. */
  static async open(source: Source, end: number, settings: RecordInput): Promise<TextWindow> {
    let window = TextWindow.at(source, 0, end);
    await window.fill(4);
    if (isGzip(window.text())) await (window = window.unzipped()).fill(4);
    const encoding = encodingOf(window.text(), settings);
    const magic = window.text().toString('latin1', 0, 4);
    if (encoding !== 'utf-8') window = new TextWindow(decode(window.rest(), encoding), 0);
    try {
      await window.fill(512);
      refuseBinary(magic, window.text().subarray(0, 512));
    } catch (error) {
      await window.close();
      throw error;
    }
    if (window.text().toString('hex', 0, 3) === 'efbbbf') window.advance(3);
    return window;
  }

  /** A window on what the rest unzips to. It takes this one's place. */
  unzipped(): TextWindow {
    return new TextWindow(gunzip(this.rest()), 0);
  }

  /** Reads until the window holds `length` bytes, or the rest of the text. */
  async fill(length: number): Promise<void> {
    while (this.bytes.length < length && !this.ended) {
      const next = await this.chunks.next();
      if (next.done) this.ended = true;
      else this.bytes.take(next.value);
    }
  }

  /** Reads on after a scan that left part of a record. Doubling keeps the rescans of a long one linear. */
  async extend(line: number): Promise<void> {
    if (this.bytes.length > MAX_RECORD_BYTES) {
      const limit = `${MAX_RECORD_BYTES / 1e6} MB`;
      throw new FormatError(`the record is longer than the limit of ${limit}; look for a quote left open`, line);
    }
    await this.fill(Math.min(Math.max(this.bytes.length * 2, BATCH_BYTES), MAX_RECORD_BYTES) + 1);
  }

  /** The window's bytes. The last line is closed with `newline`. */
  text(newline?: number): Buffer {
    let { length } = this.bytes;
    const buffer = this.bytes.reserve(1);
    if (newline && this.ended && length > 0 && buffer[length - 1] !== newline) buffer[length++] = newline;
    return buffer.subarray(0, length);
  }

  advance(bytes: number): void {
    this.bytes.drop(Math.min(bytes, this.bytes.length));
    this.position += bytes;
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }

  private async *rest(): AsyncGenerator<Buffer> {
    try {
      yield this.bytes.view();
      yield* { [Symbol.asyncIterator]: () => this.chunks };
    } finally {
      await this.close();
    }
  }
}

/** The line break of a text that starts so: CR only in files from classic Mac OS. */
export function newlineOf(head: Buffer): number {
  const firstLf = head.indexOf(LF);
  const firstCr = head.indexOf(CR);
  if (firstCr < 0 || (firstLf >= 0 && firstLf <= firstCr + 2)) return LF;
  // A CR inside the first line's quotes, or an LF inside a later line's, is the rarer one.
  const count = (byte: number): number => head.reduce((sum, each) => sum + Number(each === byte), 0);
  return count(CR) > 2 * count(LF) ? CR : LF;
}

/** Opens the range of a plain file, one byte early unless it is exact, to see whether a line starts there. */
export function openRange(source: Source, { start, end, exact }: Range): TextWindow {
  return TextWindow.at(source, exact ? start : start - 1, end);
}

/** Adds a problem for each of the batch's records that is not UTF-8. */
export function findUndecodable(text: Buffer, batch: Batch, problems: Map<number, string>, offset: number): void {
  if (isUtf8(text.subarray(0, batch.end.position - offset))) return;
  for (let i = 0; i < batch.count; i++) {
    const start = batch.position(i) - offset;
    if (!isUtf8(text.subarray(start, start + batch.size(i)))) problems.set(i, NOT_UTF8);
  }
}

export const NOT_UTF8 = "it has bytes that are not UTF-8; set `encoding` to the file's, such as windows-1252";

function refuseBinary(magic: string, head: Buffer): void {
  // One stray zero may be in a value.
  const zeros = head.indexOf(0) !== head.lastIndexOf(0);
  if (!zeros && isUtf8(head.subarray(0, 4))) return;
  const known = OTHER_FORMATS.find(([start]) => magic.startsWith(start));
  if (known) throw new FormatError(known[1]);
  if (zeros) throw new FormatError('it is not text; remove it from the input, or if it is UTF-16 set `encoding`');
}

async function* stored(
  source: Source,
  start: number,
  end: number,
  into: (bytes: number) => Buffer,
): AsyncGenerator<Buffer> {
  for (let from = start, overrun = OVERRUN; from < source.size; overrun *= 4) {
    const to = Math.min(source.size, Math.max(from, end) + overrun);
    yield* source.stream(from, to, into);
    from = to;
  }
}

/** Unzips every member of a gzip stream. */
export async function* gunzip(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const [{ createGunzip }, { pipeline }] = await Promise.all([import('node:zlib'), import('node:stream')]);
  // The pipeline reads ahead, so it needs chunks of its own.
  const copies = async function* (): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) yield Buffer.from(chunk);
  };
  let total = 0;
  try {
    for await (const chunk of pipeline(copies, createGunzip({ chunkSize: 1 << 18 }), () => {})) {
      total += chunk.length;
      if (total > MAX_STREAM_TEXT_BYTES) {
        throw new FormatError(`it unzips to over ${MAX_STREAM_TEXT_BYTES / 1e9} GB; unzip it or cut it into files`);
      }
      yield chunk;
    }
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code?.startsWith?.('Z_') ? new FormatError(`its gzip data is damaged or cut short (${message})`) : error;
  }
}

async function* decode(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const decoded = (chunk?: Buffer): Buffer => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw new FormatError(`it has bytes that are not ${encoding}; set \`encoding\` to the file's`);
    }
  };
  for await (const chunk of chunks) yield decoded(chunk);
  yield decoded();
}
