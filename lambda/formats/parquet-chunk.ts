import type { PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { Bytes, wordsOf } from './bytes';
import type { Source } from './format';

export interface StoredPage {
  readonly header: PageHeader;
  /** Valid until the next `fetch`. */
  readonly bytes: Buffer;
}

/** A window that moves over the pages of one column in one row group. */
export class ChunkWindow {
  private used = 0;

  /** It holds about `share` bytes of those from `at` up to `end`, and more for a larger page. */
  constructor(
    private readonly source: Pick<Source, 'stream'>,
    private at: number,
    private readonly end: number,
    private share: number,
    private readonly bytes: Bytes,
  ) {
    bytes.truncate(0);
  }

  /** The next page, or nothing if it must be fetched first. */
  next(): StoredPage | undefined {
    const rest = this.bytes.view().subarray(this.used);
    const ended = this.at === this.end;
    if (ended && rest.length === 0) throw new Error('a column has fewer values than its row group has rows');
    const reader = { view: wordsOf(rest).view, offset: 0 };
    const header = attempt(() => parquetHeader(reader), ended);
    if (header && !(header.compressed_page_size >= 0)) throw new Error('a page has no size');
    const length = header ? reader.offset + header.compressed_page_size : 2 * rest.length + 1;
    if (header && length <= rest.length) {
      this.used += length;
      return { header, bytes: rest.subarray(reader.offset, length) };
    }
    if (ended) throw new Error('a page runs past the end of its column');
    this.share = Math.max(this.share, 2 * length);
    return undefined;
  }

  /** Fills up, unless it is still half full. */
  async fetch(): Promise<void> {
    const { bytes, share } = this;
    const left = bytes.length - this.used;
    if (left * 2 > share || this.at === this.end) return;
    bytes.drop(this.used);
    this.used = 0;
    const end = Math.min(this.end, this.at + share - left);
    for await (const chunk of this.source.stream(this.at, end, (size) => bytes.room(size))) bytes.take(chunk);
    this.at = end;
  }
}

/** A header has no length, so only reading it shows whether all of it is there. */
function attempt(read: () => PageHeader, whole: boolean): PageHeader | undefined {
  try {
    return read();
  } catch (error) {
    if (whole) throw error;
    return undefined;
  }
}
