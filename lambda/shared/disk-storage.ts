import * as fs from 'node:fs';
import * as path from 'node:path';
import { FinalError } from './errors';
import type { Piece, ReadOptions, Storage, StoredObject, Unfinished } from './storage';

/** Large enough that the work for each chunk is slight, and small enough to stay in the processor's cache. */
const CHUNK_BYTES = 1 << 20;

/** Linux caches writes of 2 MiB in huge pages, which a virtual machine is slow to supply. */
const WRITE_BYTES = 1.5 * CHUNK_BYTES;

function appendTo(name: string, body: Uint8Array | string): void {
  const bytes = typeof body === 'string' ? Buffer.from(body) : body;
  const file = fs.openSync(name, 'a');
  try {
    for (let at = 0; at < bytes.length;) at += fs.writeSync(file, bytes, at, Math.min(bytes.length - at, WRITE_BYTES));
  } finally {
    fs.closeSync(file);
  }
}

/** A hidden name in the same folder, which this creates. */
function draftOf(uri: string): string {
  fs.mkdirSync(path.dirname(uri), { recursive: true });
  return path.join(path.dirname(uri), `.${process.pid}-${Math.random().toString(36).slice(2)}`);
}

function etagOf({ ino, size, mtimeMs }: fs.Stats): string {
  return `${ino}-${size}-${mtimeMs}`;
}

function unless<T>(codes: string[], attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

function statOf(uri: string): StoredObject | undefined {
  const stats = unless(['ENOENT', 'ENOTDIR'], () => fs.statSync(uri));
  return stats?.isFile() ? { uri, size: stats.size, etag: etagOf(stats) } : undefined;
}

function* chunksOf(
  uri: string,
  { start = 0, end = Infinity, etag, into = Buffer.allocUnsafe }: ReadOptions,
  most: number,
): Generator<Buffer> {
  const file = fs.openSync(uri, 'r');
  try {
    const stats = fs.fstatSync(file);
    const changed = (): FinalError => new FinalError('InputChanged', `${uri} changed while it was being read`);
    if (etag && etagOf(stats) !== etag) throw changed();
    for (let at = start, left; (left = Math.min(end, stats.size) - at) > 0;) {
      const buffer = into(Math.min(most, left));
      const length = fs.readSync(file, buffer, 0, buffer.length, at);
      if (length === 0) throw changed();
      at += length;
      yield buffer.subarray(0, length);
    }
  } finally {
    fs.closeSync(file);
  }
}

/**
 * Local files, for commands. Only the writing of streams is left to other threads: for the rest, handing over costs more
 * than the call. Replacing a file by `writeIf` is not atomic between processes; creating one is.
 */
export class DiskStorage implements Storage {
  async *list(prefix: string): AsyncIterable<StoredObject> {
    const folder = prefix.slice(0, prefix.lastIndexOf('/') + 1);
    const options = { recursive: true, encoding: 'utf8' } as const;
    const names = unless(['ENOENT', 'ENOTDIR'], () => fs.readdirSync(folder || '.', options)) ?? [];
    // As Latin-1, strings sort by their bytes.
    const keys = names.map((name) => Buffer.from(folder + name.replaceAll(path.sep, '/')).toString('latin1')).sort();
    for (const uri of keys.map((key) => Buffer.from(key, 'latin1').toString())) {
      const object = uri.startsWith(prefix) && statOf(uri);
      if (object) yield object;
    }
  }

  async stat(uri: string): Promise<StoredObject | undefined> {
    return statOf(uri);
  }

  async read(uri: string, options: ReadOptions = {}): Promise<Buffer> {
    const chunks = [...chunksOf(uri, options, 2 ** 30)];
    return chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
  }

  async *stream(uri: string, options: ReadOptions = {}): AsyncIterable<Buffer> {
    for (const chunk of chunksOf(uri, options, CHUNK_BYTES)) {
      yield chunk;
      // Reading never waits, so signals and work in the background would never get their turn.
      await new Promise(setImmediate);
    }
  }

  write(uri: string, body: Uint8Array | string): Promise<void> {
    return this.place(uri, (draft) => appendTo(draft, body), fs.renameSync);
  }

  begin(uri: string): Unfinished {
    const draft = draftOf(uri);
    return { append: (bytes) => appendTo(draft, bytes), finish: () => fs.renameSync(draft, uri) };
  }

  writeStream(uri: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
    return this.place(uri, (draft) => fs.promises.writeFile(draft, chunks), fs.renameSync);
  }

  async writeIf(uri: string, body: string, etag?: string): Promise<boolean> {
    const move = (draft: string): boolean => {
      if (etag && statOf(uri)?.etag !== etag) return false;
      (etag ? fs.renameSync : fs.linkSync)(draft, uri);
      return true;
    };
    return this.place(
      uri,
      (draft) => appendTo(draft, body),
      (draft) => unless(['EEXIST'], () => move(draft)) ?? false,
    );
  }

  concat(uri: string, pieces: Piece[]): Promise<void> {
    return this.writeStream(uri, this.joined(pieces));
  }

  async delete(uris: string[]): Promise<void> {
    for (const uri of uris) fs.rmSync(uri, { force: true });
  }

  private async *joined(pieces: Piece[]): AsyncIterable<Uint8Array> {
    for (const piece of pieces) yield* 'uri' in piece ? this.stream(piece.uri, piece) : [piece];
  }

  private async place<T>(
    uri: string,
    fill: (draft: string) => Promise<void> | void,
    move: (draft: string, uri: string) => T,
  ): Promise<T> {
    const draft = draftOf(uri);
    try {
      await fill(draft);
      return move(draft, uri);
    } finally {
      if (fs.existsSync(draft)) fs.unlinkSync(draft);
    }
  }
}
