// Races `smbatch dataset build` against other builders, and watches its memory. Arguments name the parts to run.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SMBATCH } from '../../scripts/command';
import { runTool, toolPath } from '../../scripts/tools';
import { SENSORS, type Table, TRIPS, writeCsv } from './tables';

interface Cost {
  readonly cpu: number;
  readonly wall: number;
  readonly kibibytes: number;
}

const REPORT_USAGE = 'data:text/javascript,process.on("exit",()=>console.log(JSON.stringify(process.resourceUsage())))';
const ENVIRONMENTS = { loop: 'tensorflow', tfx: 'tfx' } as const;
const TARGET = 5;

const folder = mkdtempSync(join(tmpdir(), 'bench-dataset-'));
let builds = 0;

function lastJson<T>(output: string): T {
  return JSON.parse(output.trim().split('\n').at(-1)!);
}

/** The whole process counts, from its start and with all its threads. */
function ours(file: string, out: string, ...flags: string[]): Cost {
  const args = ['--import', REPORT_USAGE, SMBATCH, 'dataset', 'build', file, '--out', out, ...flags];
  const started = performance.now();
  const usage = lastJson<NodeJS.ResourceUsage>(
    execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' }),
  );
  const wall = (performance.now() - started) / 1000;
  return { cpu: (usage.userCPUTime + usage.systemCPUTime) / 1e6, wall, kibibytes: usage.maxRSS };
}

function rivals<T>(environment: 'tensorflow' | 'tfx', ...args: string[]): T {
  return lastJson(runTool(toolPath(environment, 'python'), [join(__dirname, 'rivals.py'), ...args]));
}

function record(input: string, builder: string, build: (out: string) => Cost): Cost & { out: string } {
  const out = join(folder, String(builds++));
  const cost = build(out);
  const files = readdirSync(out, { recursive: true, encoding: 'utf8' }).map((name) => statSync(join(out, name)));
  const megabytes = files.reduce((sum, { size }) => sum + size, 0) / 1e6;
  const time = `${cost.cpu.toFixed(1)} s of CPU in ${cost.wall.toFixed(1)} s`;
  console.log(`${input}, ${builder}: ${time}, peak ${cost.kibibytes >> 10} MiB, wrote ${megabytes.toFixed(1)} MB`);
  return { ...cost, out };
}

function generate(name: string, table: Table, rows: number): { file: string; input: string } {
  const file = join(folder, `${name}-${rows}.csv`);
  writeCsv(file, table, rows);
  return { file, input: `${rows} ${name} (${Math.round(statSync(file).size / 1e6)} MB)` };
}

/** Returns how many times our CPU time the rival takes. */
function race(rival: keyof typeof ENVIRONMENTS, name: string, table: Table, rows: number): number {
  const { file, input } = generate(name, table, rows);
  const own = record(input, 'smbatch', (out) => ours(file, out));
  const other = record(input, rival, (out) => rivals(ENVIRONMENTS[rival], rival, file, out));
  const [ownDigests, otherDigests] = rivals<string[][]>('tensorflow', 'digest', own.out, other.out);
  if (String(ownDigests) !== String(otherDigests)) throw new Error(`${rival} splits ${input} differently`);
  console.log(`${input}: ${rival} takes ${(other.cpu / own.cpu).toFixed(1)} times the CPU, for the same splits`);
  return other.cpu / own.cpu;
}

function loop(): void {
  const ratios = [race('loop', 'trips', TRIPS, 300_000), race('loop', 'sensors', SENSORS, 50_000)];
  if (Math.min(...ratios) < TARGET) throw new Error(`The target of ${TARGET} times was missed`);
}

function memory(): void {
  for (const rows of [150_000, 1_500_000]) {
    const { file, input } = generate('trips', TRIPS, rows);
    for (const flags of [[], ['--shuffle-seed', '1'], ['--format', 'parquet']]) {
      rmSync(record(input, ['smbatch', ...flags].join(' '), (out) => ours(file, out, ...flags)).out, {
        recursive: true,
      });
    }
  }
}

const PARTS: Record<string, () => unknown> = { loop, memory, tfx: () => race('tfx', 'trips', TRIPS, 50_000) };

try {
  // TFX is left out unless it is named, since installing it takes minutes and gigabytes.
  for (const part of process.argv.length > 2 ? process.argv.slice(2) : ['loop', 'memory']) {
    if (!PARTS[part]) throw new Error(`There is no part ${part}; choose from ${Object.keys(PARTS).join(', ')}`);
    PARTS[part]();
  }
} finally {
  rmSync(folder, { recursive: true });
}
