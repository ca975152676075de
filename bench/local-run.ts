// Times `smbatch local run` on the example app, against a model that costs next to nothing.
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { columns } from '../cli/terminal';
import { customersCsv } from '../examples/churn/customers';
import { SMBATCH } from '../scripts/command';

const BLOCK_ROWS = 5000;
const BLOCKS = [1, 350, 3500];
const REPORT_USAGE = 'data:text/javascript,process.on("exit",()=>console.log(JSON.stringify(process.resourceUsage())))';

async function main(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'bench-local-'));
  const [app, input] = [join(folder, 'app'), join(folder, 'input.csv')];
  execFileSync('npx', ['tsx', 'bin/app.ts'], { env: { ...process.env, CDK_OUTDIR: app, CDK_VALIDATION: 'false' } });
  const model = createServer((request, response) => {
    void text(request).then((rows) => response.end('0.512345\n'.repeat(rows.split('\n').length - 1)));
  });
  await once(model.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(model.address() as AddressInfo).port}`;

  const csv = customersCsv(BLOCK_ROWS);
  const table = [['Rows', 'MB', 'CPU s', 'Wall s', 'Peak MB']];
  for (const blocks of BLOCKS) {
    writeFileSync(input, csv);
    for (let i = 1; i < blocks; i++) appendFileSync(input, csv.slice(csv.indexOf('\n') + 1));
    const command = [
      'local',
      'run',
      'Marketing',
      input,
      '--app',
      app,
      '--model-url',
      url,
      '--out',
      join(folder, `${blocks}`),
    ];
    const began = performance.now();
    const { stdout } = await promisify(execFile)('node', ['--import', REPORT_USAGE, SMBATCH, ...command]);
    const usage: NodeJS.ResourceUsage = JSON.parse(stdout.trim().split('\n').at(-1)!);
    const figures = [
      statSync(input).size / 1e6,
      (usage.userCPUTime + usage.systemCPUTime) / 1e6,
      (performance.now() - began) / 1e3,
      usage.maxRSS / 1e3,
    ];
    table.push([String(blocks * BLOCK_ROWS), ...figures.map((figure) => figure.toFixed(1))]);
  }
  console.log(columns(table).join('\n'));
  model.close();
  rmSync(folder, { recursive: true });
}

void main();
