import type { StoredObject } from '../../shared/storage';
import type { Layout, Sealed, ShardContext, SplitResult } from './shard';
import { planObjects, runSplit, sealSplit } from './split';
import type { Draft } from './store';

/** Plans, splits and seals, one task after another. The objects are all data: see `selectObjects`. */
export async function splitInProcess(
  given: Omit<ShardContext, 'layout'>,
  objects: StoredObject[],
  instanceCount: number,
): Promise<Sealed & { layout: Layout }> {
  const { layout, tasks } = await planObjects(given.storage, '', objects, given.settings, instanceCount);
  const context = { ...given, layout };
  const results: SplitResult[] = [];
  const spare: Draft[] = [];
  for (let due = tasks.map((task, index) => ({ task, index })); ;) {
    for (const { task, index } of due) {
      tasks[index] = task;
      results[index] = await runSplit(context, task, spare);
    }
    const outcome = await sealSplit(context, tasks, results);
    if ('sealed' in outcome) return { ...outcome.sealed, layout };
    due = outcome.redo;
  }
}
