import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { SMBATCH } from '../../scripts/command';

let cwd: string;
beforeEach(() => (cwd = mkdtempSync(path.join(tmpdir(), 'split-'))));
afterEach(() => rmSync(cwd, { recursive: true }));

function split(files: Record<string, string>, ...args: string[]) {
  for (const [name, body] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
    writeFileSync(path.join(cwd, name), body);
  }
  const command = [SMBATCH, 'split', ...args, '--out', 'out'];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { cwd, encoding: 'utf8' });
  const read = (name: string) => [name, readFileSync(path.join(cwd, 'out', name), 'utf8')];
  return { status, stdout, stderr, out: Object.fromEntries(readdirSync(path.join(cwd, 'out')).map(read)) };
}

test('smbatch split writes only the shards, in the order of its arguments', () => {
  const files = { 'b.csv': 'a,b\n1,2\n3,4\n', '.cache/a.csv': 'b;a\n6;5' };
  expect(split(files, 'b.csv', '.cache/a.csv', '--max-payload', '6B', '--header', 'repeat', '--features', 'b')).toEqual(
    {
      status: 0,
      stdout: 'Wrote 3 records in 2 shards to out\n',
      stderr: '',
      out: { 'shard-000000.csv': 'b\n2\n4\n', 'shard-000001.csv': 'b\n6\n' },
    },
  );
});

test('reads a folder, and says what it skipped and rejected', () => {
  const run = split({ '_in/a.jsonl': '{"a":1}\n{\n', '_in/_SUCCESS': '' }, '_in', '--max-bad-records', '1');
  expect(run.out).toEqual({ 'shard-000000.jsonl': '{"a":1}\n' });
  expect(run.stderr).toMatch(/^Skipped _in\/_SUCCESS: .*\nRejected _in\/a.jsonl line 2: /);
});

test('fails with the file, the line and the flag, and leaves no shard', () => {
  const run = split({ 'a.csv': '1,2\n3,4\n' }, 'a.csv');
  expect(run).toMatchObject({
    status: 1,
    out: {},
    stderr: expect.stringMatching(/a.csv line 1: .*--first-row to data/),
  });
});

test('does not mix its shards with other files', () => {
  const run = split({ 'a.csv': 'a\n1\n', 'out/mine': 'x' }, 'a.csv');
  expect(run).toMatchObject({
    status: 1,
    out: { mine: 'x' },
    stderr: expect.stringContaining('out is not an empty folder'),
  });
});
