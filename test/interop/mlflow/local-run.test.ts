import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { parse } from 'csv-parse/sync';
import { BatchTransform, InputFormat, Model, ResponseFormat, ServingRuntime } from '../../../lib';
import { SMBATCH } from '../../../scripts/command';
import { runTool, toolEnv, toolPath } from '../../../scripts/tools';
import { freePorts } from '../../../scripts/tools/servers';

const python = toolPath('models', 'python');
const folder = mkdtempSync(join(tmpdir(), 'mlflow-'));
afterAll(() => rmSync(folder, { recursive: true }));

const PLANS = ['basic', '"plus, annual"', '"two\nlines"', '"the ""max"" plan"', 'économique'];
const ids = Array.from({ length: 5000 }, (_, i) => `00${i}`);
const rows = ids.map((id, i) => `${((i * 37) % 997) + 0.25},${id},${PLANS[i % PLANS.length]},${i % 72}\r\n`);
const customers = `\uFEFFcharges,id,plan,tenure\r\n${rows.join('')}`;

function synthesize() {
  const app = new App({ outdir: join(folder, 'cdk.out') });
  const stack = new Stack(app, 'Mlflow');
  const runtime = ServingRuntime.fromImageUri('123456789012.dkr.ecr.us-east-1.amazonaws.com/mlflow:1', {
    requiresHeader: true,
    responseFormat: ResponseFormat.PREDICTIONS,
  });
  new BatchTransform(stack, 'Scoring', {
    model: new Model(stack, 'Model', { runtime }),
    inputFormat: InputFormat.csv({ features: ['tenure', 'plan', 'charges'], keep: ['id'] }),
    instanceCount: 2,
    maxRecordsPerRequest: 200,
  });
  app.synth();
}

test("MLflow's server scores a CSV of many shards as scikit-learn scores it whole", async () => {
  const printed = runTool(python, [join(__dirname, 'train.py'), 'model'], { cwd: folder, input: customers });
  const expected = printed.trim().split('\n').map(Number);
  writeFileSync(join(folder, 'customers.csv'), customers);
  synthesize();

  const [port] = await freePorts(1);
  const serve = `mlflow models serve --model-uri model --env-manager local --host 127.0.0.1 --port ${port}`;
  const server = ['--serve', serve, '--model-url', `http://127.0.0.1:${port}`, '--startup-seconds', '600'];
  const args = [SMBATCH, 'local', 'run', 'Scoring', 'customers.csv', '--out', 'scores', ...server];
  runTool(process.execPath, args, { cwd: folder, env: toolEnv(python) });

  const read = (name) => readFileSync(join(folder, 'scores', name), 'utf8');
  const parts = readdirSync(join(folder, 'scores')).filter((name) => name.startsWith('part-'));
  const scored = parts.sort().flatMap((name) => parse<any>(read(name), { columns: true }));
  expect(JSON.parse(read('report.json')).shards).toBeGreaterThanOrEqual(25);
  expect(new Set(expected).size).toBeGreaterThan(1000);
  expect(scored.map(({ id, prediction }) => [id, Number(prediction)])).toEqual(ids.map((id, i) => [id, expected[i]]));
}, 1_200_000);
