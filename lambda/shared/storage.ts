/** An object's address is an `s3://bucket/key` URI, or a path on disk. Neither is escaped. */
export interface StoredObject {
  readonly uri: string;
  readonly size: number;
  /** Changes whenever the content does. */
  readonly etag: string;
}

export interface ReadOptions {
  readonly start?: number;
  /** Exclusive, and may lie past the end of the object. */
  readonly end?: number;
  /** Fails with `InputChanged` unless the object is still this version. */
  readonly etag?: string;
  /** Memory that a stream may use for its next chunk, to spare the caller a copy. */
  readonly into?: (bytes: number) => Buffer;
}

/** Bytes to write, or a range of a stored object to copy. */
export type Piece = Uint8Array | (StoredObject & { readonly start?: number });

/** An object that does not appear until it is finished. */
export interface Unfinished {
  /** The bytes' memory is free again when this returns. */
  append(bytes: Uint8Array): void;
  finish(): void;
}

/** What cores read and write through. A write appears whole or not at all. */
export interface Storage {
  /** The objects whose URIs start with `prefix`, in the bytewise order of their URIs. */
  list(prefix: string): AsyncIterable<StoredObject>;
  stat(uri: string): Promise<StoredObject | undefined>;
  read(uri: string, options?: ReadOptions): Promise<Buffer>;
  /** Chunks are the caller's to keep. Stopping early ends the transfer. */
  stream(uri: string, options?: ReadOptions): AsyncIterable<Buffer>;
  write(uri: string, body: Uint8Array | string): Promise<void>;
  /** Begins an object whose bytes come bit by bit, where that costs less than to gather them for `write`. */
  begin?(uri: string): Unfinished;
  writeStream(uri: string, chunks: AsyncIterable<Uint8Array>): Promise<void>;
  /** Writes only if the object has this `etag`, or without one, only if it is absent. Returns whether it wrote. */
  writeIf(uri: string, body: string, etag?: string): Promise<boolean>;
  /** Joins the pieces into one object, on the server where it can. */
  concat(uri: string, pieces: Piece[]): Promise<void>;
  delete(uris: string[]): Promise<void>;
}

/** How many small requests one invocation keeps in flight; the SDK's pool has 50 sockets. */
export const IO_CONCURRENCY = 32;

export async function readJson<T>(storage: Storage, uri: string): Promise<T> {
  return JSON.parse((await storage.read(uri)).toString()) as T;
}

export async function readJsonIfPresent<T>(storage: Storage, uri: string): Promise<T | undefined> {
  try {
    return await readJson<T>(storage, uri);
  } catch (error) {
    const { name, code } = error as NodeJS.ErrnoException;
    if (name === 'NoSuchKey' || code === 'ENOENT') return undefined;
    throw error;
  }
}

export function writeJson(storage: Storage, uri: string, value: unknown): Promise<void> {
  return storage.write(uri, JSON.stringify(value));
}

export async function listAll(storage: Storage, prefix: string): Promise<StoredObject[]> {
  const objects: StoredObject[] = [];
  for await (const object of storage.list(prefix)) objects.push(object);
  return objects;
}
