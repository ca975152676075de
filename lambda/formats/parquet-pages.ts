// The library would decode whole column chunks into JavaScript values. Page by page, memory stays small, and
// dictionaries stay dictionaries.
import type { ColumnMetaData, DecodedArray, Encoding, SchemaTree } from 'hyparquet';
import { convert, DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { decompressPage, readDataPage } from 'hyparquet/src/datapage.js';
import { MAX_ROW_GROUP_BYTES } from '../../lib/transform/data-contract';
import { Bytes, withRoom } from './bytes';
import { DECOMPRESSORS } from './codecs';
import { Column, counting, Dictionary, type Scratch, type Stored, storedAsIs } from './column';
import type { Value } from './format';
import type { ChunkWindow, StoredPage } from './parquet-chunk';
import { allOnes, readRuns } from './parquet-runs';
import { decodedStrings, storedStrings } from './parquet-strings';
import { storedDecimals, storedWith } from './parquet-text';
import { type Convert, PARSERS } from './parquet-values';

export const DECODING = {
  compressors: DECOMPRESSORS,
  parsers: { ...DEFAULT_PARSERS, ...PARSERS },
  utf8: false,
};

type ColumnDecoder = Parameters<typeof readDataPage>[2];

const BOOLEANS = new Dictionary(storedAsIs([false, true]));

/** Decodes a column that is not nested. A page is valid until the next one is decoded, since its memory is reused. */
export class PageDecoder {
  /** For the column's window. */
  readonly fetched = new Bytes();
  private readonly scratch: Record<'dictionary' | 'page', Scratch> = { dictionary: {}, page: {} };
  private numbers: Int32Array = new Int32Array(0);
  private indexes: Int32Array = new Int32Array(0);

  constructor(
    private readonly node: SchemaTree,
    private readonly conversion?: Convert,
  ) {}

  /** The chunk's pages, and nothing whenever the window must fetch more. */
  *pages(window: ChunkWindow, { type, codec, path_in_schema }: ColumnMetaData): Generator<Column | undefined> {
    const { element } = this.node;
    // With no path, the library looks for no levels before the values.
    const decoder = { ...DECODING, pathInSchema: path_in_schema, type, codec, element, schemaPath: [] };
    let dictionary = new Dictionary(storedAsIs([]));
    for (;;) {
      const page = window.next();
      if (!page) {
        yield undefined;
      } else if (page.header.dictionary_page_header) {
        const bytes = unpacked(page.bytes, page.header.uncompressed_page_size, codec);
        const stored = this.valuesIn(bytes, 'PLAIN', page.header.dictionary_page_header.num_values, decoder);
        dictionary = new Dictionary(stored, this.scratch.dictionary);
      } else if (page.header.type !== 'INDEX_PAGE') {
        yield this.decode(page, dictionary, decoder);
      }
    }
  }

  private decode(page: StoredPage, dictionary: Dictionary, decoder: ColumnDecoder): Column {
    const optional = this.node.element.repetition_type !== 'REQUIRED';
    const { rows, encoding, levels, values } = partsOf(page, optional, decoder.codec);
    const numbers = (this.numbers = withRoom(this.numbers, rows)).subarray(0, rows);
    const whole = !optional || rows === 0 || allOnes(levels, rows);
    if (!whole && readRuns(levels, 1, numbers) > 1) throw new Error('a page has a level that its column lacks');
    const count = whole ? rows : sum(numbers);

    let indexes = (this.indexes = withRoom(this.indexes, count)).subarray(0, count);
    if (encoding.endsWith('_DICTIONARY')) {
      // The first byte is their width in bits.
      const largest = readRuns(values.subarray(1), values[0], indexes, 1);
      if (count > 0 && largest > dictionary.size) throw new Error('a page refers to a value that it does not have');
    } else if (decoder.type === 'BOOLEAN') {
      dictionary = BOOLEANS;
      (libraryValues(values, encoding, count, decoder) as boolean[]).forEach(
        (value, i) => (indexes[i] = value ? 2 : 1),
      );
    } else {
      dictionary = new Dictionary(this.valuesIn(values, encoding, count, decoder), this.scratch.page);
      indexes = counting(count);
    }
    return new Column(dictionary, count === rows ? indexes : spread(indexes, numbers));
  }

  private valuesIn(bytes: Buffer, encoding: Encoding, count: number, decoder: ColumnDecoder): Stored {
    const { converted_type: legacy, logical_type: logical, type_length: width } = this.node.element;
    const isText = legacy === 'UTF8' || logical?.type === 'STRING';
    if (isText && encoding === 'PLAIN' && decoder.type === 'BYTE_ARRAY') return storedStrings(bytes, count);
    const fixed = encoding === 'PLAIN' && decoder.type === 'FIXED_LEN_BYTE_ARRAY' && width && this.conversion;
    const decimals = fixed && storedDecimals(bytes, count, width, fixed);
    if (decimals) return decimals;
    const values = libraryValues(bytes, encoding, count, decoder);
    if (!isText) return storedWith(convert(values, decoder) as ArrayLike<Value>, this.conversion);
    return decodedStrings(values as Uint8Array[]);
  }
}

interface PageParts {
  readonly rows: number;
  readonly encoding: Encoding;
  /** For each row, 0 if it is null, and then nothing is stored for it; otherwise 1. */
  readonly levels: Buffer;
  readonly values: Buffer;
}

function partsOf({ header, bytes }: StoredPage, optional: boolean, codec: ColumnMetaData['codec']): PageParts {
  const { data_page_header: first, data_page_header_v2: second, uncompressed_page_size: size } = header;
  if (!first && !second) throw new Error(`a page of type ${header.type} has no header`);
  const { num_values: rows, encoding } = (first ?? second)!;
  if (second) {
    const start = second.repetition_levels_byte_length;
    const end = start + second.definition_levels_byte_length;
    const plain = second.is_compressed === false || size === end;
    const values = unpacked(bytes.subarray(end), size - end, plain ? 'UNCOMPRESSED' : codec);
    return { rows, encoding, levels: bytes.subarray(start, end), values };
  }
  const page = unpacked(bytes, size, codec);
  const end = optional ? 4 + page.readUInt32LE() : 0;
  return { rows, encoding, levels: page.subarray(4, end), values: page.subarray(end) };
}

/** The result has memory of its own, since values may be views of it. */
function unpacked(stored: Buffer, size: number, codec: ColumnMetaData['codec']): Buffer {
  if (!(size >= 0 && size <= MAX_ROW_GROUP_BYTES)) throw new Error(`a page claims to hold ${size} bytes`);
  const page = decompressPage(codec === 'UNCOMPRESSED' ? new Uint8Array(stored) : stored, size, codec, DECOMPRESSORS);
  return Buffer.from(page.buffer, page.byteOffset, page.length);
}

function libraryValues(bytes: Buffer, encoding: Encoding, count: number, decoder: ColumnDecoder): DecodedArray {
  if (count === 0) return [];
  const header = {
    num_values: count,
    encoding,
    definition_level_encoding: 'RLE',
    repetition_level_encoding: 'RLE',
  } as const;
  return readDataPage(bytes, header, decoder).dataPage;
}

function sum(numbers: Int32Array): number {
  let total = 0;
  for (let i = 0; i < numbers.length; i++) total += numbers[i];
  return total;
}

/** Puts the indexes in place of the levels that are 1. */
function spread(indexes: Int32Array, levels: Int32Array): Int32Array {
  for (let row = 0, used = 0; used < indexes.length; row++) {
    const level = levels[row];
    levels[row] = indexes[used] & -level;
    used += level;
  }
  return levels;
}

/** Hands out a column's rows, in runs that end with its pages. */
export class PageCursor {
  private page = Column.of([]);
  private used = 0;

  constructor(
    private readonly pages: Iterator<Column | undefined>,
    readonly window?: ChunkWindow,
  ) {}

  /** How many rows can be taken at once. If none, the window must fetch more. */
  ready(): number {
    while (this.used === this.page.numbers.length) {
      const next = this.pages.next();
      if (next.done) throw new Error('a column has fewer values than its row group has rows');
      if (!next.value) return 0;
      this.page = next.value;
      this.used = 0;
    }
    return this.page.numbers.length - this.used;
  }

  take(rows: number): Column {
    return new Column(this.page.dictionary, this.page.numbers.subarray(this.used, (this.used += rows)));
  }
}
