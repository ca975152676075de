import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { withCleanUp } from './signals';

/** A path as storage names it. */
export function uriOf(file: string): string {
  return path.resolve(file).replaceAll(path.sep, '/');
}

/** Lends a temporary folder, whose name ends in a slash. It may grow large, so Ctrl-C or a closed pipe removes it too. */
export async function inWorkFolder<T>(run: (folder: string) => Promise<T>, parent = tmpdir()): Promise<T> {
  const folder = mkdtempSync(path.join(parent, 'smbatch-'));
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.once('exit', remove);
  return withCleanUp(
    () => run(`${uriOf(folder)}/`),
    async () => {
      process.off('exit', remove);
      remove();
    },
  );
}
