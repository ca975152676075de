import { MAX_SHARDS } from '../../../lib/transform/data-contract';
import { FinalError } from '../../shared/errors';
import { IO_CONCURRENCY } from '../../shared/storage';
import type { Shape, Shard, ShardContext } from './shard';
import { Draft } from './store';

/** A shard ends once its kept columns are this large, so that a few features of a wide table do not fill the memory. */
export const KEPT_BYTES = 16e6;
/** Room for the record that takes a shard past its limit, and for its trace. */
const SLACK_BYTES = 1e6;
/** Enough to keep the network busy while the next shards are cut. */
const BYTES_IN_FLIGHT = 16e6;
const AHEAD_BYTES = 1 << 16;
/** What one worker can write in a few minutes. */
export const MAX_SHARDS_PER_TASK = MAX_SHARDS / 10;

export function tooManyShards(count: string): FinalError {
  return new FinalError('LimitExceeded', `${count}; raise maxPayload or maxRecordsPerRequest, or run it in parts`);
}

/** Stores shards in the background, and reuses their memory. */
export class Uploads {
  private readonly shards: Shard[] = [];
  private readonly running = new Set<Promise<void>>();
  private bytes = 0;
  private error: unknown;

  constructor(
    private readonly context: ShardContext,
    private readonly shape: Shape,
    private readonly prefix: string,
    private readonly spare: Draft[],
  ) {}

  blank(): Draft {
    const request = this.context.settings.maxPayloadBytes + SLACK_BYTES;
    return this.spare.pop() ?? new Draft(this.shape, { request, kept: KEPT_BYTES + SLACK_BYTES });
  }

  /** Stores what there is of the next shard's request, if that is worth a write. No record of it may be taken back. */
  storeAhead(draft: Draft): void {
    if (draft.request.length >= AHEAD_BYTES) draft.storeAhead(this.context, this.nextId());
  }

  add(draft: Draft): void {
    if (this.shards.length === MAX_SHARDS_PER_TASK) {
      throw tooManyShards(`One worker's share of the input makes over ${MAX_SHARDS_PER_TASK} requests`);
    }
    const id = this.nextId();
    const bytes = draft.request.length + draft.kept.length;
    this.shards.push(draft.describe(id));
    this.bytes += bytes;
    const finish = (): void => {
      this.running.delete(upload);
      this.bytes -= bytes;
    };
    const reuse = (): void => {
      draft.clear();
      this.spare.push(draft);
    };
    const upload = draft
      .store(this.context, id)
      .then(reuse, (error) => void (this.error ??= error))
      .finally(finish);
    this.running.add(upload);
  }

  /** Waits until there is room for another. */
  async room(): Promise<void> {
    const crowded = (): boolean => this.bytes > BYTES_IN_FLIGHT || this.running.size >= IO_CONCURRENCY / 2;
    while (this.running.size > 1 && crowded()) await Promise.race(this.running);
    if (this.error) throw this.error;
  }

  async finish(): Promise<Shard[]> {
    await Promise.all(this.running);
    if (this.error) throw this.error;
    return this.shards;
  }

  private nextId(): string {
    return `${this.prefix}-${String(this.shards.length).padStart(5, '0')}`;
  }
}
