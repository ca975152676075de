import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SMBATCH } from '../../scripts/command';
import { AwsError } from '../../testing';
import { csvOf, range, rehearse, synthesized } from './construct-fixtures';

const app = synthesized(() => ({ outputPrefix: 'sets' }));

function smbatch(args: string[], env = {}) {
  const command = [SMBATCH, 'dataset', ...args];
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, command, { env: { ...process.env, ...env } }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

/** A deployed dataset with the versions v10 and, later, v1. */
async function deployed() {
  const { local, versions } = await rehearse(app());
  for (const name of ['v10', 'v1']) {
    await local.run('Visits', { name });
    await local.sleep(60);
  }
  const env = local.environment(await local.listen());
  return { local, versions, cli: (...args: string[]) => smbatch(args, env) };
}

test('list finds the deployed dataset, and shows every version, oldest first', async () => {
  const { local, versions, cli } = await deployed();
  local.s3.write(`${versions}cut\x1b[2J/_claim`, 'fingerprint');
  local.s3.write(`${versions}future/manifest.json`, '{"formatVersion": 2}');
  local.s3.write(`${versions}notes/deep/manifest.json`, '{}');
  const [table, json] = await Promise.all([cli('list'), cli('list', '--json', '--in', versions.slice(0, -1))]);
  expect(table.stdout.trim().split('\n').slice(2)).toEqual(
    [
      /^cut\\x1b\[2J .* unfinished$/,
      /^future .* format version 2/,
      /^v10 +20\S+ +tfrecord +0\.0 +train \d+, eval \d+$/,
      /^v1 /,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(JSON.parse(json.stdout)[3]).toMatchObject({ name: 'v1', uri: `${versions}v1/`, status: 'finished' });
});

test('delete removes one version, and frees its name', async () => {
  const { local, versions, cli } = await deployed();
  const others = local.s3.list(`${versions}v10/`);
  expect(await cli('delete', 'v1')).toMatchObject({ code: 0, stdout: `Deleted ${versions}v1/ (files: 4)\n` });
  expect(local.s3.list(versions)).toEqual(others);
  expect((await local.run('Visits', { name: 'v1' })).output.built).toBe(true);
});

test('a deletion that is cut short leaves no readable version, and can be finished', async () => {
  const { local, versions, cli } = await deployed();
  const remove = local.intercept((call, proceed) => {
    if (call.action === 'DeleteObject' && call.input.Key.includes('Split-eval')) throw new AwsError('AccessDenied');
    return proceed();
  });
  expect((await cli('delete', 'v1')).code).toBe(1);
  remove();
  expect(local.s3.list(`${versions}v1/manifest`)).toEqual([]);
  expect((await cli('delete', 'v1')).stderr).toContain('add --unfinished');
  expect((await cli('delete', 'v1', '--unfinished')).code).toBe(0);
  expect(local.s3.list(`${versions}v1/`)).toEqual([]);
});

test('on disk, delete touches nothing that a build did not write', async () => {
  const root = mkdtempSync(join(tmpdir(), 'versions-'));
  const files = () =>
    readdirSync(root, { recursive: true, withFileTypes: true }).flatMap((entry) => (entry.isFile() ? entry.name : []));
  try {
    writeFileSync(join(root, 'in.csv'), csvOf(range(9)));
    await smbatch(['build', join(root, 'in.csv'), '--out', join(root, 'one'), '--format', 'parquet']);
    writeFileSync(join(root, 'one/notes.txt'), 'mine');
    const before = files();
    for (const [name, message] of [
      ['..', 'the version is ".."'],
      ['on', 'There is no version in'],
    ]) {
      expect((await smbatch(['delete', name, '--in', root, '--unfinished'])).stderr).toContain(message);
    }
    expect(files()).toEqual(before);
    expect((await smbatch(['delete', 'one', '--in', root])).stderr).toContain('kept notes.txt');
    expect(files().sort()).toEqual(['in.csv', 'notes.txt']);
    expect((await smbatch(['list', '--in', root])).stdout).toContain('There are no versions');
  } finally {
    rmSync(root, { recursive: true });
  }
});
