import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { customersCsv, FEATURES } from '../../examples/churn/customers';
import { BatchTransform, InputFormat, Model, ModelArtifact, ModelEndpoint, MultiModelEndpoint } from '../../lib';
import { SMBATCH } from '../../scripts/command';
import { AwsError } from '../../testing';
import { CHURN_MODEL, featuresOf } from '../churn/fixtures';
import { folderWith } from '../model/fixtures';
import { xgboost } from './fixtures';
import { rehearse, synthesize, versionWith } from './rehearsal';

const other = versionWith(5);
const { app, targetModel } = synthesize((stack) => {
  const artifact = ModelArtifact.fromAsset(CHURN_MODEL);
  const model = new Model(stack, 'Model', { runtime: xgboost, artifact });
  new BatchTransform(stack, 'Batch', {
    model,
    inputFormat: InputFormat.csv({ features: FEATURES, keep: ['customer_id'] }),
  });
  new ModelEndpoint(stack, 'Single', { model });
  const fleet = new MultiModelEndpoint(stack, 'Fleet', { runtime: xgboost });
  fleet.addModel('churn', artifact);
  return fleet.addModel('other', other.artifact);
});

const customers = customersCsv(3);
const rows = featuresOf(customers);
const OTHER = ['--construct', 'Fleet', '--model', 'other'];
const COLUMNS = ['--features', FEATURES.join(), '--keep', 'customer_id'];
const expected = `customer_id,prediction\n${other
  .predict(rows)
  .map((p, i) => `C000000${i + 1},${p}\n`)
  .join('')}`;
const file = (name: string, content: string | Buffer) => join(folderWith({ [name]: content }), name);
const scratch = folderWith({});

let stage: Awaited<ReturnType<typeof rehearse>>;
beforeEach(async () => {
  stage = await rehearse(app);
  await stage.local.listen();
});
afterEach(async () => {
  await stage.close();
  expect(readdirSync(scratch)).toEqual([]);
});

function invoke(args: string[], input = '') {
  const command = [SMBATCH, 'invoke', ...args];
  const env = { ...process.env, ...stage.local.environment(), TMPDIR: scratch };
  const running = promisify(execFile)(process.execPath, command, { env });
  running.child.stdin!.on('error', () => {}).end(input);
  const ended = running.then(
    (output) => ({ failed: false, ...output }),
    ({ stdout, stderr }) => ({ failed: true, stdout, stderr }),
  );
  return Object.assign(ended, { child: running.child });
}

const requests = () => stage.local.calls.filter(({ action }) => action === 'InvokeEndpoint');

/** Gives the runtime's first answers. */
function answerFirst(count: number, answer: () => unknown) {
  stage.local.intercept(({ action }, proceed) => (action === 'InvokeEndpoint' && count-- > 0 ? answer() : proceed()));
}

function notReady(): never {
  throw new AwsError('ModelNotReadyException', 'Model is not ready for inference yet.', 429);
}

test('one artifact gives the same bytes in batch, on its own endpoint and among other models', async () => {
  const { local } = stage;
  const many = customersCsv(2500, { seed: 9 });
  const input = `s3://${local.resource('Batch/Input').name}/customers.csv`;
  local.s3.write(input, many);
  const run = await local.run('Batch', { input });
  const parts = local.s3.list(run.output.output).filter((uri) => uri.includes('/part-'));
  expect(parts).toHaveLength(1);
  const batch = local.s3.read(parts[0]).toString();
  expect(batch).toMatch(/^customer_id,prediction\n(C\d{7},0\.\d+\n){2500}$/);

  const path = file('customers.csv', many);
  const succeeded = { failed: false, stdout: batch, stderr: '' };
  expect(await invoke([path, '--construct', 'Single', ...COLUMNS])).toEqual(succeeded);
  expect(await invoke([path, '--construct', 'Fleet', '--model', 'churn', ...COLUMNS])).toEqual(succeeded);
  expect(requests()).toHaveLength(6);
});

test.each([
  ['excel.CSV', Buffer.from(`\ufeff${customers.replaceAll(',', ';').replaceAll('\n', '\r\n')}`)],
  ['customers.csv.gz', gzipSync(customers)],
])('reads %s as a batch run would', async (name, content) => {
  expect((await invoke([file(name, content), ...OTHER, ...COLUMNS])).stdout).toBe(expected);
});

test('scores JSON Lines, and CSV without a header', async () => {
  const record = Object.fromEntries(FEATURES.map((name) => [name, 1]));
  const [prediction] = other.predict('1,1,1,1,1,1');
  const lines = await invoke([file('a.jsonl', JSON.stringify({ customer_id: 7, ...record })), ...OTHER, ...COLUMNS]);
  expect(lines.stdout).toBe(`{"customer_id":7,"prediction":${prediction}}\n`);
  const bare = await invoke([file('a.csv', rows), ...OTHER, '--first-row', 'data', '--keep', '']);
  expect(bare.stdout).toBe(`prediction\n${other.predict(rows).join('\n')}\n`);
});

test("keeps a class's probabilities together when predictions come joined by commas", async () => {
  answerFirst(1, () => ({ Body: Buffer.from('[0.1, 0.9],[0.2, 0.8],[0.3, 0.7]') }));
  const { stdout } = await invoke([file('a.csv', customers), ...OTHER, ...COLUMNS]);
  expect(stdout.split('\n').slice(1, 3)).toEqual(['C0000001,"[0.1, 0.9]"', 'C0000002,"[0.2, 0.8]"']);
});

test('with --content-type, passes the request and the response through', async () => {
  const raw = ['--construct', 'Fleet', '--model', targetModel, '--content-type', 'text/csv'];
  expect((await invoke(raw, rows)).stdout).toBe(other.predict(rows).join(','));
  const json = await invoke([file('rows', rows), ...raw, '--accept', 'application/json']);
  expect(json.stdout).toBe(`[${other.predict(rows).join(', ')}]`);
});

test('waits out ModelNotReadyException for longer than the SDK does, but not for ever', async () => {
  const args = [file('a.csv', customers), ...OTHER, ...COLUMNS];
  answerFirst(4, notReady);
  expect(await invoke(args)).toEqual({
    failed: false,
    stdout: expected,
    stderr: 'The model is still loading; waiting for it.\n',
  });
  answerFirst(Infinity, notReady);
  expect(await invoke([...args, '--wait', '0'])).toMatchObject({
    failed: true,
    stderr: expect.stringContaining('raise --wait'),
  });
});

test('fails if a response is short, naming the records', async () => {
  answerFirst(1, () => ({ Body: Buffer.from('0.1,0.2') }));
  const { failed, stdout, stderr } = await invoke([file('a.csv', customers), ...OTHER, ...COLUMNS]);
  expect([failed, stdout]).toEqual([true, '']);
  expect(stderr).toMatch(/a\.csv lines 2-4: the response has 2 predictions for 3 records/);
});

test('sets bad records aside if it may', async () => {
  const path = file('a.csv', `${customers}C4,1\n`);
  const { stdout, stderr } = await invoke([path, ...OTHER, ...COLUMNS, '--max-bad-records', '1']);
  expect(stdout).toBe(expected);
  expect(stderr).toMatch(/^Rejected .*a\.csv line 5: it has 2 fields/);
});

test('ends quietly and leaves no files when its reader goes away', async () => {
  const running = invoke([file('a.csv', customers), ...OTHER, ...COLUMNS]);
  running.child.stdout!.destroy();
  expect(await running).toEqual({ failed: false, stdout: '', stderr: '' });
  expect(requests()).toHaveLength(1);
});

const good = file('a.csv', customers);

test.each<[string, string[], string?]>([
  ['more than one endpoint', [good]],
  ['serves several models; name one', [good, '--construct', 'Fleet']],
  ['serves one model; leave out --model', [good, '--construct', 'Single', '--model', 'other']],
  ['has no model "othr"', [good, '--construct', 'Fleet', '--model', 'othr']],
  ['line 2.*customer_id', [good, ...OTHER]],
  ['looks like data.*--first-row', [file('a.csv', rows), ...OTHER]],
  ['has no records', [file('a.csv', customersCsv(0)), ...OTHER, ...COLUMNS]],
  ['absent.csv is not a file', ['absent.csv', ...OTHER]],
  ['send it as it is', [file('a.png', 'PNG'), ...OTHER]],
  ['cannot be used with', [good, ...OTHER, '--content-type', 'text/csv', '--keep', 'a']],
  ['Name a file', OTHER],
  ['at most 6 MiB', [...OTHER, '--content-type', 'text/csv'], '1'.repeat(7e6)],
])('refuses before any request: %s', async (message, args, input = '') => {
  expect(await invoke(args, input)).toEqual({ failed: true, stdout: '', stderr: expect.stringMatching(message) });
  expect(requests()).toEqual([]);
});
