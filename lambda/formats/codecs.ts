// The index of hyparquet-compressors builds tables for codecs that Node has itself, which takes 40 ms.
import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import type { Compressors } from 'hyparquet';
import { decompressLz4, decompressLz4Raw } from 'hyparquet-compressors/src/lz4.js';
import { snappyUncompressor } from 'hysnappy';
import { ZSTDDecoder } from 'zstddec';

const zstd = new ZSTDDecoder();

/** Must come before the first use of `ZSTD`. */
export async function loadZstd(): Promise<void> {
  await zstd.init();
}

/** Each takes compressed bytes and the size of their content. */
export const DECOMPRESSORS = {
  SNAPPY: snappyUncompressor(),
  GZIP: (input) => gunzipSync(input),
  BROTLI: (input) => brotliDecompressSync(input),
  // Damage gives a result of the wrong size.
  ZSTD: (input, size) => (size === 0 ? new Uint8Array() : zstd.decode(input, size)),
  LZ4: decompressLz4,
  // The library fails on an empty page, such as the dictionary of a column of nulls.
  LZ4_RAW: (input, size) => (size === 0 ? new Uint8Array() : decompressLz4Raw(input, size)),
} satisfies Compressors;
