import type { Syntax } from '../../../lib/transform/data-contract';
import { Bytes, COMMA, LF, QUOTE, type Words, wordsOf } from '../../formats/bytes';
import { CsvScanner } from '../../formats/csv-scanner';
import type { Unfinished } from '../../shared/storage';
import type { Shape, Shard, ShardContext } from './shard';
import { Trace } from './trace';

/** A shard in memory. */
export class Draft {
  /** The request, after any bytes of it that are `stored` already. */
  readonly request: Bytes;
  stored = 0;
  /** Stays empty unless the kept columns are stored apart. */
  readonly kept: Bytes;
  readonly trace = new Trace();
  private unfinished?: Unfinished;

  /** Memory that is reserved costs nothing until it is written to, and spares the copies of growing. */
  constructor(
    private readonly shape: Shape,
    reserved?: { request: number; kept: number },
  ) {
    this.request = new Bytes(reserved?.request);
    this.kept = new Bytes(shape.kept === 'apart' ? reserved?.kept : undefined);
    this.request.append(shape.header);
  }

  /** Empties it, and keeps its memory. */
  clear(): void {
    this.request.truncate(0);
    this.request.append(this.shape.header);
    this.stored = 0;
    this.unfinished = undefined;
    this.kept.truncate(0);
    this.trace.truncate(0);
  }

  get requestBytes(): number {
    return this.stored + this.request.length;
  }

  /** Stores the request so far, if the storage can take it in parts. That spares a copy, and the cache. */
  storeAhead({ storage, folder }: ShardContext, id: string): void {
    if (!storage.begin) return;
    const unfinished = (this.unfinished ??= storage.begin(requestUri(folder, id)));
    this.stored += this.request.length;
    this.request.drain((bytes) => unfinished.append(bytes));
  }

  describe(id: string): Shard {
    const { requestBytes: bytes, kept, trace } = this;
    const { rows, groupRows } = trace;
    const sourceBytes = this.shape.kept === 'in-request' ? bytes : kept.length;
    return { id, rows, bytes, units: groupRows.length || rows, sourceBytes };
  }

  /** The draft must be cleared before it is used again. */
  async store({ storage, folder, requestsOnly }: ShardContext, id: string): Promise<void> {
    const { request, kept, trace, unfinished } = this;
    unfinished?.append(request.view());
    if (!requestsOnly) kept.append(trace.serialize());
    await Promise.all([
      unfinished ? unfinished.finish() : storage.write(requestUri(folder, id), request.view()),
      requestsOnly || storage.write(`${folder}rows/${id}`, kept.view()),
    ]);
  }
}

export function requestUri(folder: string, id: string): string {
  return `${folder}requests/${id}`;
}

/** Lines that we wrote ourselves. Row `i` lies from `starts[i]` up to `starts[i + 1]`, with its newline. */
export interface Lines {
  readonly text: Buffer;
  readonly words: Words;
  readonly starts: Int32Array;
}

export async function readRequest({ storage, folder }: ShardContext, shape: Shape, shard: Shard): Promise<Lines> {
  const text = await storage.read(requestUri(folder, shard.id), { start: shape.header.length });
  return linesOf(text, shape.requestSyntax, shard.rows);
}

export async function readKept(context: ShardContext, shape: Shape, shard: Shard): Promise<Lines | undefined> {
  if (shape.kept !== 'apart') return shape.kept === 'nowhere' ? undefined : readRequest(context, shape, shard);
  const text = await context.storage.read(`${context.folder}rows/${shard.id}`, { end: shard.sourceBytes });
  return linesOf(text, shape.outputSyntax, shard.rows);
}

export async function readTrace({ storage, folder }: ShardContext, shape: Shape, shard: Shard): Promise<Trace> {
  const start = shape.kept === 'apart' ? shard.sourceBytes : 0;
  return Trace.parse(await storage.read(`${folder}rows/${shard.id}`, { start }));
}

function linesOf(text: Buffer, syntax: Syntax, rows: number): Lines {
  const starts = new Int32Array(rows + 1);
  if (syntax === 'csv' && text.includes(QUOTE)) {
    const scanner = new CsvScanner({ delimiter: COMMA, newline: LF });
    scanner.scan(text);
    for (let row = 1; row <= Math.min(rows, scanner.count); row++) starts[row] = scanner.start(row);
  } else {
    for (let row = 1; row <= rows; row++) starts[row] = text.indexOf(LF, starts[row - 1]) + 1;
  }
  if (starts[rows] !== text.length) throw new Error(`A stored shard does not have its ${rows} rows`);
  return { text, words: wordsOf(text), starts };
}
