// Times the data path beside its peers. Usage: npm run bench -- [--repeat N] [--only smbatch,qsv] [WORD...]
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import * as path from 'node:path';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { SMBATCH } from '../../scripts/command';
import { runTool, toolPath } from '../../scripts/tools';
import { CACHE, cached, SHAPES, textFile, tinyFiles } from './inputs';

const MB = 1e6;
const SLOW_SECONDS = 4;
const OUT = path.join(CACHE, 'out');
const FEATURES = 'c7,c2,c11,c3,c15';
const STAGES = path.join(CACHE, 'stages.js');
const [python, qsv] = [toolPath('tables', 'python'), toolPath('qsv', 'qsv')];

type Command = string[];
type Race = Partial<Record<'smbatch' | 'qsv' | 'pyarrow' | 'pandas', Command>>;

const peer = (...args: string[]): Command => [python, path.join(__dirname, 'peers.py'), ...args];
const stage = (...args: string[]): Command => [process.execPath, STAGES, ...args];
// Node parses any extra certificates as it starts, which is the machine's cost and not ours.
const run = ([program, ...args]: Command): string =>
  runTool(program, args, { env: { NODE_EXTRA_CA_CERTS: undefined } });
const split = (...args: string[]): Command => {
  return [process.execPath, SMBATCH, 'split', ...args, '--out', OUT];
};

const numeric = (): string => textFile('numeric.csv', SHAPES.numeric, 200 * MB);
const multiLine = (): string => textFile('multi-line.csv', SHAPES.multiLine, 200 * MB);
const allQuoted = (): string => textFile('all-quoted.csv', SHAPES.allQuoted, 200 * MB);
const jsonLines = (): string => textFile('records.jsonl', SHAPES.jsonLines, 200 * MB);
const answered = (file: string): string =>
  cached(`${path.basename(file)}.work`, (draft) => run(stage('prepare', file, draft)));

function csv(file: string, arrowTask: string): Race {
  return {
    smbatch: split(file),
    qsv: [qsv, 'split', OUT, '--size', '40000', '--jobs', '1', '--quiet', file],
    pyarrow: peer(arrowTask, file, OUT),
    pandas: peer('pandas_csv', file, OUT),
  };
}

function parquet(source: string): Race {
  const file = cached(`${path.parse(source).name}.parquet`, (draft) => run(peer('make_parquet', source, draft)));
  return { smbatch: split(file), pyarrow: peer('arrow_parquet', file, OUT) };
}

const RACES: Record<string, () => Race> = {
  'CSV, numeric': () => csv(numeric(), 'arrow_csv'),
  'CSV, multi-line': () => csv(multiLine(), 'arrow_quoted'),
  'CSV, all quoted': () => csv(allQuoted(), 'arrow_quoted'),
  'CSV, numeric, CRLF': () => {
    const file = cached('crlf.csv', (draft) => run([qsv, 'fmt', '--crlf', '-o', draft, numeric()]));
    return { ...csv(file, 'arrow_csv'), pandas: undefined };
  },
  'CSV, numeric, 2 GB': () => ({ smbatch: split(textFile('large.csv', SHAPES.numeric, 2000 * MB)) }),
  'TSV to CSV': () => {
    const file = cached('numeric.tsv', (draft) => run([qsv, 'fmt', '--out-delimiter', '\t', '-o', draft, numeric()]));
    return { smbatch: split(file), qsv: [qsv, 'select', '1-', file, '--output', `${OUT}/all.csv`] };
  },
  '5 features of 20': () => ({
    smbatch: split(numeric(), '--features', FEATURES),
    qsv: [qsv, 'select', FEATURES, numeric(), '--output', `${OUT}/features.csv`],
    pyarrow: peer('arrow_csv', numeric(), OUT, FEATURES),
  }),
  '5 features checked as numbers, all 20 kept': () => ({ smbatch: stage('xgboost', numeric(), OUT, FEATURES) }),
  'Join, CSV': () => ({
    smbatch: stage('join', numeric(), answered(numeric()), OUT),
    qsv: [qsv, 'cat', 'columns', numeric(), `${answered(numeric())}/predictions.csv`, '--output', `${OUT}/part.csv`],
    pyarrow: peer('arrow_join', numeric(), OUT, `${answered(numeric())}/predictions.csv`),
  }),
  'Join, JSON Lines': () => ({ smbatch: stage('join', jsonLines(), answered(jsonLines()), OUT) }),
  'JSON Lines': () => ({ smbatch: split(jsonLines()), pyarrow: peer('arrow_json', jsonLines(), OUT) }),
  'JSON Lines, 3 features': () => ({ smbatch: split(jsonLines(), '--features', 'c7,text,c2') }),
  'Gzipped CSV': () => {
    const file = cached('numeric.csv.gz', (draft) => writeFileSync(draft, gzipSync(readFileSync(numeric()))));
    return { smbatch: split(file), pyarrow: peer('arrow_csv', file, OUT) };
  },
  'Parquet, numeric': () => parquet(numeric()),
  'Parquet, text': () => parquet(multiLine()),
  'Parquet, computed features': () => {
    const file = cached('features.parquet', (draft) => run(peer('make_features', '1000000', draft)));
    return { smbatch: split(file), pyarrow: peer('arrow_parquet', file, OUT) };
  },
  '10,000 files of 10 rows': () => {
    const folder = tinyFiles('tiny', 10_000);
    const files = readdirSync(folder).map((name) => path.join(folder, name));
    return {
      smbatch: split(folder),
      qsv: [qsv, 'cat', 'rows', ...files, '--output', `${OUT}/all.csv`],
      pyarrow: peer('arrow_folder', folder, OUT),
    };
  },
  '10 rows': () => csv(textFile('ten-rows.csv', SHAPES.numeric, 100), 'arrow_csv'),
};

function measure(command: Command): { seconds: number; bytes: number } {
  rmSync(OUT, { recursive: true, force: true });
  mkdirSync(OUT, { recursive: true });
  const usage = JSON.parse(run(peer('measure', ...command)));
  if (readdirSync(OUT).length === 0) throw new Error(`${command.slice(0, 3).join(' ')} wrote nothing`);
  return usage;
}

const TOOLS = ['smbatch', 'qsv', 'pyarrow', 'pandas'] as const;
const { values, positionals } = parseArgs({
  options: { repeat: { type: 'string', default: '5' }, only: { type: 'string', default: TOOLS.join() } },
  allowPositionals: true,
});
// Minified, as the handlers are, since that also turns constants into literals.
buildSync({
  entryPoints: [path.join(__dirname, 'stages.ts')],
  bundle: true,
  minify: true,
  platform: 'node',
  outfile: STAGES,
});

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
console.log(`Whole-process CPU seconds, best of ${values.repeat} (once if over ${SLOW_SECONDS} s)\n`);
console.log(`| Input | ${TOOLS.join(' | ')} | smbatch peak memory |\n|${' --- |'.repeat(TOOLS.length + 2)}`);
for (const [name, prepare] of Object.entries(RACES)) {
  if (positionals.length > 0 && !positionals.some((word) => name.includes(word))) continue;
  const race = prepare();
  const runs = TOOLS.map((): ReturnType<typeof measure>[] => []);
  // Turn by turn, so that a busy moment on the machine falls on all alike.
  for (let turn = 0; turn < Number(values.repeat); turn++) {
    TOOLS.forEach((tool, i) => {
      const slow = runs[i].some(({ seconds }) => seconds > SLOW_SECONDS);
      if (race[tool] && values.only.includes(tool) && !slow) runs[i].push(measure(race[tool]));
    });
  }
  const best = runs.map((each) => (each.length > 0 ? Math.min(...each.map(({ seconds }) => seconds)).toFixed(2) : ''));
  const peak = Math.max(0, ...runs[0].map(({ bytes }) => bytes)) / MB;
  console.log(`| ${name} | ${best.join(' | ')} | ${peak.toFixed(0)} MB |`);
}
rmSync(OUT, { recursive: true, force: true });
