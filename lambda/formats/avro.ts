import { inflateRawSync } from 'node:zlib';
import { buf as crc32 } from 'crc-32';
import { decompress as unzstd } from 'fzstd';
import { MAX_COLUMNS } from '../../lib/transform/data-contract';
import { type Field, fieldsOf, MAX_COUNT, readBytes, readLong, readMap } from './avro-values';
import { DECOMPRESSORS } from './codecs';
import { ColumnBatch } from './column-batch';
import { type Batch, type Format, FormatError, type Mark, type Range, type Source, type Value } from './format';
import { TextWindow } from './text';
import { Cursor, Malformed } from './varint';

const MAGIC = 'Obj\x01';
const SYNC_BYTES = 16;
/** A block's count and size take at most this much. */
const BLOCK_HEAD_BYTES = 20;
const MAX_HEADER_BYTES = 1 << 24;
const MAX_BLOCK_BYTES = 256e6;

const CODECS = new Map<string, (block: Buffer) => Uint8Array>([
  ['null', (block) => block],
  ['deflate', (block) => inflateRawSync(block, { maxOutputLength: MAX_BLOCK_BYTES })],
  ['snappy', unsnappy],
  // Parquet's faster decoder needs the size of the content, which a block need not state.
  ['zstandard', (block) => unzstd(block)],
]);

interface Header {
  readonly fields: Field[];
  readonly columns: string[];
  readonly decompress: (block: Buffer) => Uint8Array;
  /** The random bytes that end the header and every block. */
  readonly sync: Buffer;
  readonly end: number;
}

/** A range holds the blocks that start in it. A record's line is its number. */
export const avro: Format = {
  divisible: async () => true,

  async *read(source, range) {
    const header = await readHeader(source);
    const window = TextWindow.at(source, Math.max(range.start, header.end) - SYNC_BYTES, range.end);
    try {
      await skipSync(window, header.sync, range);
      let mark: Mark = { position: window.position, line: 1 };
      yield decode(header, Buffer.alloc(0), 0, mark, mark.position);
      while (mark.position < source.size) {
        const batch = await readBlock(window, header, mark);
        yield batch;
        window.advance(batch.end.position - mark.position);
        mark = batch.end;
      }
    } finally {
      await window.close();
    }
  },
};

async function readHeader(source: Source): Promise<Header> {
  for (let size = 1 << 14; ; size *= 32) {
    const cursor = new Cursor(await source.read(0, size), MAGIC.length);
    if (cursor.bytes.toString('latin1', 0, MAGIC.length) !== MAGIC) {
      throw new FormatError('it is not an Avro container file');
    }
    try {
      return parseHeader(cursor);
    } catch (error) {
      if (error instanceof FormatError) throw error;
      if (size >= Math.min(source.size, MAX_HEADER_BYTES)) throw damaged(error);
    }
  }
}

function parseHeader(cursor: Cursor): Header {
  const metadata = readMap(cursor, readBytes);
  const sync = cursor.bytes.subarray(cursor.take(SYNC_BYTES), cursor.at);
  const codec = String(metadata['avro.codec'] ?? 'null');
  const decompress = CODECS.get(codec);
  if (!decompress) {
    throw new FormatError(`its codec is ${JSON.stringify(codec)}; use one of ${[...CODECS.keys()].join(', ')}`);
  }
  const fields = fieldsOf(JSON.parse(String(metadata['avro.schema'])));
  if (fields.length > MAX_COLUMNS) {
    throw new FormatError(`it has ${fields.length} columns, and the limit is ${MAX_COLUMNS}`);
  }
  return { fields, columns: fields.map(({ name }) => name), decompress, sync, end: cursor.at };
}

/** Moves past the next sync marker, or to the end of the file. */
async function skipSync(window: TextWindow, sync: Buffer, range: Range): Promise<void> {
  for (;;) {
    await window.fill(2 * SYNC_BYTES);
    const bytes = window.text();
    const found = bytes.indexOf(sync);
    if (found >= 0) return window.advance(found + SYNC_BYTES);
    if (range.exact || window.ended) throw damaged(new Malformed('it is cut short'));
    window.advance(bytes.length - SYNC_BYTES + 1);
  }
}

async function readBlock(window: TextWindow, header: Header, start: Mark): Promise<Batch> {
  const attempt = <T>(read: () => T): T => {
    try {
      return read();
    } catch (error) {
      throw damaged(error, start.line);
    }
  };
  await window.fill(BLOCK_HEAD_BYTES);
  const head = new Cursor(window.text());
  const [count, size] = attempt(() => [Number(readLong(head)), Number(readLong(head))]);
  if (count > MAX_COUNT || size > MAX_BLOCK_BYTES) {
    const limits = `${MAX_COUNT} records or ${MAX_BLOCK_BYTES / 1e6} MB`;
    throw new FormatError(`its block is damaged, or over the limit of ${limits}`, start.line);
  }
  const end = head.at + size + SYNC_BYTES;
  await window.fill(end);
  return attempt(() => {
    const bytes = window.text();
    if (count < 0 || size < 0 || !bytes.subarray(end - SYNC_BYTES, end).equals(header.sync)) {
      throw new Malformed('a block is cut short, or lacks its sync marker');
    }
    const { buffer, byteOffset, length } = header.decompress(bytes.subarray(head.at, head.at + size));
    return decode(header, Buffer.from(buffer, byteOffset, length), count, start, start.position + end);
  });
}

function decode({ fields, columns }: Header, block: Buffer, count: number, start: Mark, position: number): Batch {
  const cursor = new Cursor(block);
  const data = fields.map((): Value[] => []);
  for (let row = 0; row < count; row++) {
    for (let i = 0; i < fields.length; i++) data[i].push(fields[i].read(cursor));
  }
  if (cursor.at < cursor.end) throw new Malformed('a block holds more than its records');
  return new ColumnBatch({
    count,
    columns,
    data,
    storedTypes: fields.map(({ storedType }) => storedType),
    start,
    end: { position, line: start.line + count },
    recordBytes: Math.ceil((position - start.position) / (count || 1)),
  });
}

/** Snappy blocks end with a checksum of their content. */
function unsnappy(block: Buffer): Uint8Array {
  const size = Number(new Cursor(block).varint());
  if (size > MAX_BLOCK_BYTES) throw new Malformed(`a block holds over ${MAX_BLOCK_BYTES / 1e6} MB`);
  const content = DECOMPRESSORS.SNAPPY(block.subarray(0, -4), size);
  if (crc32(content) !== block.readInt32BE(block.length - 4)) throw new Malformed('a block fails its checksum');
  return content;
}

function damaged(error: unknown, line?: number): FormatError {
  return new FormatError(`it cannot be read as Avro (${(error as Error).message})`, line);
}
