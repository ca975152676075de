// Times each command as a real process against the local services, and synthesis.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { text } from 'node:stream/consumers';
import { buildSync } from 'esbuild';
import { columns } from '../../cli/terminal';
import { customersCsv, FEATURES } from '../../examples/churn/customers';
import { startServer } from '../../examples/churn/server';
import { SMBATCH } from '../../scripts/command';
import { LocalRunner } from '../../testing';
import { synthesize } from './apps';

const TRIES = 5;
const folder = mkdtempSync(path.join(tmpdir(), 'smbatch-bench-'));
const meter = path.join(folder, 'meter.cjs');
const rows = [['what', 'CPU ms', 'wall ms', 'AWS calls']];

interface Timing {
  readonly cpu: number;
  readonly wall: number;
}

async function timeNode(args: string[], env: NodeJS.ProcessEnv): Promise<Timing> {
  const start = performance.now();
  const child = spawn(process.execPath, ['-r', meter, ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const [[code], errors] = await Promise.all([once(child, 'exit'), text(child.stderr)]);
  if (code !== 0) throw new Error(`${args.join(' ')} failed: ${errors}`);
  const usage: NodeJS.ResourceUsage = JSON.parse(errors.trim().split('\n').at(-1)!);
  const cpu = (usage.userCPUTime + usage.systemCPUTime) / 1000;
  return { cpu, wall: performance.now() - start };
}

/** Adds a row with the medians. `calls` counts the AWS calls so far. */
async function measure(
  what: string,
  tries: number,
  run: (i: number) => Promise<Timing>,
  calls = () => 0,
): Promise<void> {
  const before = calls();
  const timings: Timing[] = [];
  for (let i = 0; i < tries; i++) timings.push(await run(i));
  const median = (key: keyof Timing): number => timings.map((each) => each[key]).sort((a, b) => a - b)[tries >> 1];
  const figures = [median('cpu'), median('wall'), (calls() - before) / tries];
  rows.push([what, ...figures.map((figure) => figure.toFixed(0))]);
}

async function commands(): Promise<void> {
  const server = await startServer({ modelFolder: 'examples/churn/model' });
  const local = await LocalRunner.start({ app: synthesize('queued', 1, path.join(folder, 'app')), model: server.url });
  const env = local.environment(await local.listen());
  const calls = (): number => local.calls.filter(({ caller }) => caller.kind === 'client').length;
  const command = (what: string, args: (i: number) => string[], tries = TRIES): Promise<void> =>
    measure(what, tries, (i) => timeNode([SMBATCH, ...args(i)], env), calls);
  const [small, large] = [1000, 2_000_000].map((count) => {
    const file = path.join(folder, `${count}.csv`);
    writeFileSync(file, customersCsv(count));
    return file;
  });
  try {
    await measure('node, with an empty script', TRIES, () => timeNode(['-e', ''], env));
    await command('--help', () => ['--help']);
    await command('submit, 1,000 rows', (i) => ['submit', small, '--name', `small-${i}`]);
    await local.sleep(70);
    await command('status', () => ['status', 'small-0']);
    await command('queue status', () => ['queue', 'status']);
    await command('cancel', (i) => ['cancel', `small-${i}`]);
    await command('resume', (i) => ['resume', `small-${i}`]);
    await command('submit, 2,000,000 rows', () => ['submit', large, '--name', 'large'], 1);
    await local.until(() => local.executions.every(({ status }) => status !== 'RUNNING'));
    await command('status --download, 2,000,000 rows', (i) => ['status', 'large', '--download', `${folder}/out-${i}`]);
    await command(`runs, ${local.executions.length} of them`, () => ['runs']);
    await command('logs', () => ['logs', 'large']);
    await command('queue simulate', () => ['queue', 'simulate', 'examples/quotas/reclaim.json']);
    await command('invoke, 1,000 rows', () => ['invoke', small, '--features', FEATURES.join()]);
    await command('invoke, 2,000,000 rows', () => ['invoke', large, '--features', FEATURES.join()], 1);
  } finally {
    await Promise.all([local.close(), server.close()]);
  }
}

async function synthesis(): Promise<void> {
  // Compiled first, so that the time is not the TypeScript loader's. The constructs look for bundles/ two folders up.
  const outfile = 'build/bench/synth.cjs';
  mkdirSync(path.dirname(outfile), { recursive: true });
  buildSync({
    entryPoints: ['bench/operating/synth.ts'],
    bundle: true,
    packages: 'external',
    platform: 'node',
    outfile,
  });
  for (const kind of ['plain', 'cdk-task']) {
    for (const count of [1, 50]) {
      const args = (i: number): string[] => [outfile, kind, String(count), path.join(folder, `${kind}-${count}-${i}`)];
      await measure(`synthesis, ${count} ${kind}`, 3, (i) => timeNode(args(i), { CDK_VALIDATION: 'false' }));
    }
  }
}

async function main(): Promise<void> {
  process.env.CDK_VALIDATION = 'false';
  writeFileSync(meter, "process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())));");
  try {
    await commands();
    await synthesis();
    console.log(columns(rows).join('\n'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

void main();
