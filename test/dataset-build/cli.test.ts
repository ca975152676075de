import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { sourceKindOf } from '../../cli/source-kind';
import { SMBATCH } from '../../scripts/command';
import { encode, folderWith, frame, ints, numbered, storage } from './harness';

function smbatch(cwd: string, ...args: string[]) {
  const env = { ...process.env, TMPDIR: folderWith() };
  const run = spawnSync(process.execPath, [SMBATCH, 'dataset', 'build', ...args], { cwd, env, encoding: 'utf8' });
  expect(readdirSync(env.TMPDIR)).toEqual([]);
  return run;
}

test('builds a version once, and then finds it up to date', () => {
  const cwd = folderWith({ 'a.csv': numbered(40), 'b.csv': 'id,group,score\n007,g,1\n' });
  const args = ['a.csv', 'b.csv', '--out', 'v1', '--format', 'parquet', '--splits', 'a:3,b:1', '--shuffle-seed', '0'];
  expect(smbatch(cwd, ...args)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Built v1\n {2}a: \d+ rows in 1 file\n {2}b: \d+ rows in 1 file\n$/),
    stderr: 'Note: column "id" is kept as text, because it has values such as "007"\n',
  });
  expect(readdirSync(`${cwd}v1/Split-b`)).toEqual(['data_parquet-00000-of-00001.parquet']);
  expect(JSON.parse(readFileSync(`${cwd}v1/manifest.json`, 'utf8')).settings.shuffleSeed).toBe(0);
  expect(smbatch(cwd, ...args).stdout).toContain('v1 is up to date');
  expect(smbatch(cwd, ...args.slice(1))).toMatchObject({ status: 1, stderr: expect.stringContaining('never change') });
});

test.each([
  [
    ['ragged.csv'],
    'ragged.csv line 3: it has 1 field instead of 2. To set such records aside and go on, set --max-bad-records',
  ],
  [['absent.csv'], 'There is no object at'],
  [['ragged.csv', '--splits', 'train=2'], 'Write it as train:2,eval:1'],
])('%j fails, and writes nothing', (args, message) => {
  const cwd = folderWith({ 'ragged.csv': 'a,b\n1,2\n3\n' });
  expect(smbatch(cwd, ...args, '--out', 'v1')).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  expect(readdirSync(cwd)).toEqual(['ragged.csv']);
});

describe('the kind of a source', () => {
  const records = frame([encode({ id: ints(1) })]);

  test.each([
    ['csv', { part: 'a,b\n', _SUCCESS: '' }],
    ['json-lines', { part: gzipSync('\ufeff{"a":1}\n') }],
    ['parquet', { part: 'PAR1' }],
    ['avro', { part: 'Obj\x01' }],
    ['tfrecord', { plain: records, zipped: gzipSync(records) }],
    ['images', { 'cat/1.jpg': 'x', 'dog/1.png': 'x', 'labels.csv': 'a,b\n' }],
  ])('is %s', async (kind, files) => expect(await sourceKindOf(storage, [folderWith(files)])).toBe(kind));

  test('is not guessed for a mixture', () =>
    expect(sourceKindOf(storage, [folderWith({ a: 'PAR1', b: 'a,b\n' })])).rejects.toThrow('give files of one kind'));
});
