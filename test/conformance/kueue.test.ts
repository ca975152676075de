import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import * as path from 'node:path';
import { SMBATCH } from '../../scripts/command';

const root = path.join(__dirname, '../..');
const folder = path.join(root, '../shared/conformance/kueue');
const names = readdirSync(folder).filter((name) => name.endsWith('.json'));
const files = names.map((name) => path.join(folder, name));

const asSets = ({ admitted, preempted }) => ({
  admitted: admitted.toSorted((a, b) => a.id.localeCompare(b.id)),
  preempted: preempted.toSorted(),
});

describe("smbatch queue simulate gives Kueue's result", () => {
  let lines: string[];
  beforeAll(() => {
    const command = [SMBATCH, 'queue', 'simulate', ...files, '--json'];
    lines = execFileSync(process.execPath, command, { encoding: 'utf8' }).trimEnd().split('\n');
  });

  test('in one line for each case', () => {
    expect(lines).toHaveLength(files.length);
  });

  test.each(names)('%s', (name) => {
    const scenario = JSON.parse(readFileSync(path.join(folder, name), 'utf8'));
    const result = JSON.parse(lines[names.indexOf(name)]);
    expect(asSets(result)).toEqual(asSets(scenario.expectFixedPoint ?? scenario.expect));
  });
});
