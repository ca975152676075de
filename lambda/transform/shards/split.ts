import { type DataSettings, type InputSettings, MAX_SHARDS } from '../../../lib/transform/data-contract';
import { listNames } from '../../formats/columns';
import { firstHead, type Head, planTasks, readTask, type Redo, sealTasks, selectObjects } from '../../input';
import { type Skipped, TASK_BYTES, taskId } from '../../input';
import { sumOf } from '../../shared/batches';
import { FinalError } from '../../shared/errors';
import type { Listing } from '../../shared/listing';
import type { Storage, StoredObject } from '../../shared/storage';
import { Cutter } from './cutter';
import { copyFiles, planFiles } from './files';
import { isOpaque, maxRowsOf } from './shard';
import type { Layout, Sealed, ShardContext, SplitResult, SplitTask } from './shard';
import type { Draft } from './store';
import { MAX_SHARDS_PER_TASK, tooManyShards } from './uploads';

/** SageMaker deals whole objects to instances. With at least this many each, a slow one or an odd one matters little. */
const MIN_SHARDS_PER_INSTANCE = 4;
/** With this many each, equal shares matter less than full requests. */
const MAX_SHARDS_PER_INSTANCE = 64;

export interface SplitPlan {
  readonly layout: Layout;
  readonly tasks: SplitTask[];
  readonly skipped: Skipped[];
}

export async function planSplit(
  storage: Storage,
  listing: Listing,
  settings: DataSettings,
  instanceCount: number,
  taskBytes?: number,
): Promise<SplitPlan> {
  const { objects, skipped } = selectObjects(listing);
  return { ...(await planObjects(storage, listing.root, objects, settings, instanceCount, taskBytes)), skipped };
}

/** Plans objects that are all data. */
export async function planObjects(
  storage: Storage,
  root: string,
  objects: StoredObject[],
  settings: DataSettings,
  instanceCount: number,
  taskBytes = taskBytesOf(settings),
): Promise<Omit<SplitPlan, 'skipped'>> {
  const { maxPayloadBytes } = settings;
  const input = inputOf(settings);
  if (input.kind === 'files') return { layout: { root }, tasks: planFiles(objects) };

  const head = await firstHead(storage, objects, input);
  const weight = weightOf(objects, head);
  if (input.kind !== 'parquet' && !input.features && weight / maxPayloadBytes > MAX_SHARDS) {
    throw tooManyShards(`The input makes over ${MAX_SHARDS} requests`);
  }
  const shardWeight = instanceCount > 1 ? equalShare(weight, maxPayloadBytes, instanceCount) : undefined;
  // A task that holds a whole number of shards leaves no small one at its end.
  const whole = shardWeight && shardWeight < taskBytes ? Math.ceil(taskBytes - (taskBytes % shardWeight)) : taskBytes;
  const layout = { root, head: head && { uri: head.uri, columns: head.columns }, shardWeight };
  return { layout, tasks: await planTasks(storage, objects, input, whole) };
}

/** Where shards are small, tasks are too, so that no worker has more to write than it may. */
function taskBytesOf(settings: DataSettings): number {
  return Math.min(TASK_BYTES, MAX_SHARDS_PER_TASK * Math.min(maxRowsOf(settings) * 10, settings.maxPayloadBytes / 10));
}

/** A reader can leave out the columns that are neither sent nor kept. */
function inputOf(settings: DataSettings): InputSettings {
  const { input } = settings;
  return input.kind !== 'files' && isOpaque(settings) ? { ...input, keep: [] } : input;
}

/** The stored size of the records. */
function weightOf(objects: StoredObject[], head?: Head): number {
  const headBytes = head?.bytes ?? 0;
  return sumOf(objects, ({ size }) => (size > headBytes ? size - headBytes : size));
}

function equalShare(weight: number, maxPayloadBytes: number, instanceCount: number): number {
  // The margin is for the header, and for the record that takes a shard past its share.
  const needed = Math.ceil(weight / instanceCount / (0.95 * maxPayloadBytes));
  return weight / instanceCount / Math.min(Math.max(needed, MIN_SHARDS_PER_INSTANCE), MAX_SHARDS_PER_INSTANCE);
}

/** Tasks of one run may share `spare`, since fresh memory costs more to fill than used memory. */
export async function runSplit(context: ShardContext, task: SplitTask, spare: Draft[] = []): Promise<SplitResult> {
  const { storage, folder } = context;
  const { maxBadRecords } = context.settings;
  const input = inputOf(context.settings);
  if (input.kind === 'files') return copyFiles(context, task);
  const cutter = new Cutter(context, taskId(task), spare);
  const reading = await readTask({ storage, folder, input, maxBadRecords }, task, (records) => cutter.add(records));
  return { reading, shards: await cutter.finish(), absent: cutter.absent };
}

/** After a redo, the caller replaces those tasks and their results, and calls again. */
export async function sealSplit(
  { settings }: ShardContext,
  tasks: SplitTask[],
  results: SplitResult[],
): Promise<{ redo: Redo<SplitTask>[] } | { sealed: Sealed }> {
  const readings = results.map(({ reading }) => reading);
  const outcome = sealTasks(tasks, readings, settings.maxBadRecords);
  if ('redo' in outcome) return outcome;
  const shards = results.flatMap((result) => result.shards);
  if (shards.length > MAX_SHARDS) {
    throw tooManyShards(`The input makes ${shards.length} requests, and the limit is ${MAX_SHARDS}`);
  }
  const absent = results[0]?.absent?.filter((name) => results.every((result) => result.absent!.includes(name)));
  if (shards.length > 0 && absent?.length) {
    const fix = 'correct `features`, `keep` or `groupBy`, in which case matters';
    throw new FinalError('BadInput', `No record has the field ${listNames(absent)}; ${fix}`);
  }
  return { sealed: { ...outcome.sealed, shards } };
}
