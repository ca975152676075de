import { type AsyncBuffer, type FileMetaData, type RowGroup, type SchemaTree } from 'hyparquet';
import { parquetMetadataAsync, parquetScan, parquetSchema } from 'hyparquet';
import pMap from 'p-map';
import {
  MAX_COLUMNS,
  MAX_NESTED_VALUES,
  MAX_ROW_GROUP_BYTES,
  type RecordInput,
} from '../../lib/transform/data-contract';
import { sumOf } from '../shared/batches';
import { loadZstd } from './codecs';
import { Column } from './column';
import { ColumnBatch } from './column-batch';
import { findColumns } from './columns';
import { type Batch, type Format, FormatError, type Mark, type Range, type Source, type Value } from './format';
import { ChunkWindow } from './parquet-chunk';
import { DECODING, PageCursor, PageDecoder } from './parquet-pages';
import { type Convert, converted, storedTypeOf, takeConversions } from './parquet-values';

/** The most values in a batch. */
const BATCH_VALUES = 250_000;
/** How much of a row group is fetched at a time, and the least for a column, which is worth a request. */
const WINDOW_BYTES = 16e6;
const MIN_FETCH_BYTES = 1e6;
const FETCHES = 16;

/** A row group, with the mark of its first row and that of the next group's. */
interface Group {
  readonly meta: RowGroup;
  readonly start: Mark;
  readonly end: Mark;
}

/** A range holds the row groups that start in it. A record's line is its row number. */
export const parquet: Format = {
  divisible: async () => true,

  async *read(source, range, settings) {
    const file = new RemoteFile(source);
    try {
      yield* batches(file, range, settings);
    } catch (error) {
      if (error instanceof FormatError || error === file.failure) throw error;
      throw new FormatError(`it cannot be read as Parquet (${(error as Error).message})`);
    }
  },
};

async function* batches(file: RemoteFile, range: Range, settings: RecordInput): AsyncGenerator<Batch> {
  const metadata = await parquetMetadataAsync(file, { geoparquet: false });
  const { children } = parquetSchema(metadata);
  const columns = children.map(({ element }) => element.name);
  if (columns.length > MAX_COLUMNS) {
    throw new FormatError(`it has ${columns.length} columns, and the limit is ${MAX_COLUMNS}`);
  }
  if (new Set(columns).size < columns.length) throw new FormatError('two of its columns have one name; rename one');
  const { features, keep, groupBy = [] } = settings;
  const picks = features && keep ? findColumns(columns, [...features, ...keep, ...groupBy]) : [...columns.keys()];
  const used = new Set(picks.map((pick) => columns[pick]));
  const storedTypes = children.map(storedTypeOf);
  const conversions = children.map(takeConversions);
  const decoders = children.map((child, i) => new PageDecoder(child, conversions[i]));
  const groups = groupsOf(metadata, file.byteLength);
  const nested = new Set(columns.filter((column, i) => used.has(column) && isNested(children[i])));
  for (const group of groups) refuseLarge(group, used, nested);

  const mine = groups.filter(({ start }) => start.position >= range.start);
  const first = mine[0]?.start ?? groups.at(-1)?.end ?? { position: file.byteLength, line: 1 };
  yield new ColumnBatch({ count: 0, columns, data: columns.map(() => []), start: first, end: first, recordBytes: 0 });

  if (mine.some(({ meta }) => meta.columns.some(({ meta_data }) => meta_data!.codec === 'ZSTD'))) await loadZstd();
  const scan = await parquetScan({ file, metadata, ...DECODING, useOffsetIndex: false });
  for (const { meta, start, end } of mine) {
    if (start.position >= range.end && !settings.groupBy) return;
    const chunks = new Map(meta.columns.map(({ meta_data }) => [meta_data!.path_in_schema[0], meta_data!]));
    const groupBytes = sumOver(meta, used, 'total_compressed_size');
    const nestedValues = sumOver(meta, nested, 'num_values');
    const open = async (column: string, i: number): Promise<PageCursor | undefined> => {
      if (!used.has(column)) return undefined;
      if (nested.has(column)) {
        const rows = await scan.readColumn({ column, rowStart: start.line - 1, rowEnd: end.line - 1 });
        return new PageCursor(slicesOf(rows as Value[], nestedValues, conversions[i]));
      }
      const chunk = chunks.get(column)!;
      const offset = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
      const size = Number(chunk.total_compressed_size);
      // Shares by size let the columns run out together, and be fetched side by side.
      const share = Math.max(MIN_FETCH_BYTES, Math.ceil((WINDOW_BYTES * size) / groupBytes));
      const chunkEnd = Math.min(offset + size, file.byteLength);
      const window = new ChunkWindow(file, offset, chunkEnd, share, decoders[i].fetched);
      await window.fetch();
      return new PageCursor(decoders[i].pages(window, chunk), window);
    };
    const cursors = await pMap(columns, open, { concurrency: FETCHES });
    const recordBytes = (end.position - start.position) / (end.line - start.line);
    for (let { line } = start; line < end.line;) {
      const most = Math.min(end.line - line, Math.ceil(BATCH_VALUES / used.size));
      const count = cursors.reduce((rows, cursor) => Math.min(rows, cursor?.ready() ?? rows), most);
      if (count === 0) {
        await pMap(cursors, (cursor) => cursor?.window?.fetch(), { concurrency: FETCHES });
        continue;
      }
      const data = cursors.map((cursor) => cursor?.take(count));
      const from = { position: start.position, line };
      line += count;
      const to = line === end.line ? end : { position: start.position, line };
      yield new ColumnBatch({ count, columns, data, storedTypes, start: from, end: to, recordBytes });
    }
  }
}

/** Converted values and their text take several times the memory of a nested column, so they are made bit by bit. */
function* slicesOf(rows: Value[], values: number, convert?: Convert): Generator<Column> {
  const step = Math.ceil((rows.length * BATCH_VALUES) / Math.max(values, 1));
  for (let at = 0; at < rows.length; at += step) yield Column.of(converted(rows.slice(at, at + step), convert));
}

function isNested({ children, element }: SchemaTree): boolean {
  return children.length > 0 || element.repetition_type === 'REPEATED';
}

/** Adds up a figure over all the lists and fields of these columns. */
function sumOver(
  group: RowGroup,
  columns: Set<string>,
  figure: 'num_values' | `total_${'' | 'un'}compressed_size`,
): number {
  const chunks = group.columns
    .map(({ meta_data }) => meta_data!)
    .filter((chunk) => columns.has(chunk.path_in_schema[0]));
  return sumOf(chunks, (chunk) => Number(chunk[figure]));
}

/** Positions share out the file's size by the groups' sizes, since writers disagree about what stored offsets mean. */
function groupsOf(metadata: FileMetaData, size: number): Group[] {
  const filled = metadata.row_groups.filter(({ num_rows }) => num_rows > 0);
  const bytesOf = ({ columns }: RowGroup): number =>
    sumOf(columns, ({ meta_data }) => Number(meta_data!.total_compressed_size));
  const scale = size / sumOf(filled, bytesOf);
  let end: Mark = { position: 0, line: 1 };
  return filled.map((meta) => {
    const start = end;
    end = { position: start.position + Math.floor(bytesOf(meta) * scale), line: start.line + Number(meta.num_rows) };
    return { meta, start, end };
  });
}

function refuseLarge({ meta, start }: Group, used: Set<string>, nested: Set<string>): void {
  const refuse = (amount: number, limit: number, unit: string): void => {
    if (amount <= limit) return;
    const sizes = `${Math.ceil(amount / 1e6)} ${unit}, and the limit is ${limit / 1e6} ${unit}`;
    const fix = 'write smaller ones, or name `features` and `keep`';
    throw new FormatError(`its row group holds ${sizes}; ${fix}`, start.line);
  };
  refuse(sumOver(meta, used, 'total_uncompressed_size'), MAX_ROW_GROUP_BYTES, 'MB');
  refuse(sumOver(meta, nested, 'num_values'), MAX_NESTED_VALUES, 'million nested values');
}

class RemoteFile implements AsyncBuffer {
  readonly byteLength: number;
  /** What the source threw, which says nothing about the file's content. */
  failure: unknown;

  constructor(private readonly source: Source) {
    this.byteLength = source.size;
  }

  async slice(start: number, end = this.byteLength): Promise<ArrayBuffer> {
    try {
      const bytes = await this.source.read(start, end);
      return (bytes.length === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes)).buffer as ArrayBuffer;
    } catch (error) {
      throw (this.failure ??= error);
    }
  }

  async *stream(...range: Parameters<Source['stream']>): AsyncIterable<Buffer> {
    try {
      yield* this.source.stream(...range);
    } catch (error) {
      throw (this.failure ??= error);
    }
  }
}
