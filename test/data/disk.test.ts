import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { DiskStorage } from '../../lambda/shared/disk-storage';
import { splitInProcess } from '../../lambda/transform/shards/in-process';
import { type Options, settingsOf, split } from './harness';

const rows = Array.from({ length: 40_000 }, (_, i) => `${i >> 3},"${'word '.repeat(i % 23)}\n""${i}""",${i % 7}`);
const table = (lines: string[], newline = '\n') => ['key,text,n', ...lines, ''].join(newline);
const oversized = `0,${'x'.repeat(400_000)},0`;

const CASES: Record<string, [string, Options]> = {
  'rows as they are': [table(rows), { maxPayloadBytes: 1.5e6 }],
  'a header in each request': [table(rows), { maxPayloadBytes: 1.2e6, container: { requiresHeader: true } }],
  'rewritten rows': [table(rows, '\r\n'), { maxPayloadBytes: 1.3e6 }],
  'kept columns': [table(rows), { maxPayloadBytes: 1.1e6, input: { features: ['text'] } }],
  groups: [table(rows), { maxPayloadBytes: 1.1e6, input: { groupBy: ['key'] } }],
  'a limit on rows': [table(rows), { maxRecordsPerRequest: 15_000 }],
  'equal shares': [table(rows), { instances: 2 }],
  'bad records': [
    table(rows.map((row, i) => (i % 3000 === 100 ? [oversized, '1,2'][(i % 6000) >> 11] : row))),
    { maxPayloadBytes: 300_000, maxBadRecords: 20 },
  ],
};

let root: string;
beforeEach(() => (root = mkdtempSync(path.join(tmpdir(), 'disk-'))));
afterEach(() => rmSync(root, { recursive: true }));

test.each(Object.keys(CASES))('a disk, which takes requests in parts, gets the same shards: %s', async (name) => {
  const [text, options] = CASES[name];
  const storage = new DiskStorage();
  const begin = jest.spyOn(storage, 'begin');
  const uri = path.join(root, 'data');
  writeFileSync(uri, text);
  const context = { storage, folder: `${root}/`, settings: settingsOf(options) };
  const { shards } = await splitInProcess(context, [(await storage.stat(uri))!], options.instances ?? 1);

  const whole = await split(text, options);
  expect(shards).toEqual(whole.sealed.shards);
  expect(shards.length).toBeGreaterThan(1);
  expect(readdirSync(path.join(root, 'requests'))).toEqual(shards.map(({ id }) => id));
  const differing = shards.filter(({ id }, i) => readFileSync(`${root}/requests/${id}`, 'utf8') !== whole.requests[i]);
  expect(differing).toEqual([]);
  expect(begin.mock.calls.length > 0).toBe(name !== 'groups');
});
