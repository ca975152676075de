// Races the Python reader against the usual ways to read the same files, and counts the bytes that it fetches.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { SMBATCH } from '../../scripts/command';
import { runTool, toolPath } from '../../scripts/tools';

const root = join(__dirname, '../..');
const folder = mkdtempSync(join(tmpdir(), 'reader-bench-'));
const env = { PYTHONPATH: [join(root, 'python/src'), join(root, 'test/interop/reader')].join(delimiter) };
const python = (name: 'pytorch' | 'tensorflow', task: string): string =>
  runTool(toolPath(name, 'python'), [join(__dirname, 'race.py'), task, folder], { env, stdio: 'inherit' });

try {
  python('pytorch', 'table');
  for (const format of ['tfrecord', 'parquet']) {
    const options = ['--out', join(folder, format), '--format', format, '--splits', 'train:1'];
    const build = ['dataset', 'build', join(folder, 'table.csv'), ...options];
    execFileSync(process.execPath, [SMBATCH, ...build], { stdio: 'inherit' });
  }
  python('pytorch', 'pytorch');
  python('tensorflow', 'tensorflow');
  python('pytorch', 'bytes');
} finally {
  rmSync(folder, { recursive: true });
}
