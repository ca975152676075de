import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { play } from '../../cli/simulation/player';
import { parseScenario } from '../../cli/simulation/scenario';
import { decideSnapshot } from '../../cli/simulation/snapshot';
import { SMBATCH } from '../../scripts/command';
import { CPU, ids, quota, RECLAIMS, team } from './fixtures';

const root = path.join(__dirname, '../..');
const example = path.join(root, 'examples/quotas/reclaim.json');
const folder = mkdtempSync(path.join(tmpdir(), 'simulate-'));
afterAll(() => rmSync(folder, { recursive: true }));

const simulate = (...args: string[]) =>
  spawnSync(process.execPath, [SMBATCH, 'queue', 'simulate', ...args], {
    encoding: 'utf8',
  });
const saved = (name: string, content: string | Buffer) => {
  writeFileSync(path.join(folder, name), content);
  return path.join(folder, name);
};
const parsed = (file: object) => parseScenario(JSON.stringify(file));

const request = { id: 'wants', queue: 'a', count: 2 };
const snapshot = {
  clusterQueues: [team('a', 2, RECLAIMS), team('b', 0), team('c', 1, { cohort: undefined })],
  running: [{ id: 'borrows', queue: 'b', instanceType: CPU, count: 2 }],
  pending: [request, { id: 'fits', queue: 'c', count: 1 }],
};

describe('the command', () => {
  test('prints a line for each file, also one saved on Windows', () => {
    const windows = `\uFEFF${JSON.stringify(snapshot, null, 2).replaceAll('\n', '\r\n')}`;
    const line = '{"admitted":[{"id":"fits","instanceType":"ml.m5.xlarge","count":1}],"preempted":["borrows"]}\n';
    const { stdout, status } = simulate(saved('a.json', JSON.stringify(snapshot)), saved('b.json', windows), '--json');
    expect({ stdout, status }).toEqual({ stdout: line + line, status: 0 });
  });

  test('explains a snapshot, and keeps control characters from the terminal', () => {
    const { stdout } = simulate(
      saved('c.json', JSON.stringify({ ...snapshot, pending: [{ ...request, id: '\x1b[2J' }] })),
    );
    expect(stdout).toMatch(/preempted +borrows +Preempted for job \\x1b\[2J of team a/);
    expect(stdout).toMatch(/waiting .* once the jobs that were told to stop have done so/);
  });

  test('plays a trace', () => {
    expect(JSON.parse(simulate(example, '--json').stdout)).toMatchObject({
      admitted: [
        { id: 'embed', admittedAt: 0, endedAt: 3000 },
        { id: 'backfill', admittedAt: 300, endedAt: 1260, stoppedFor: 'InCohortReclamation' },
        { id: 'score', admittedAt: 1260, endedAt: 2100 },
        { id: 'backfill', admittedAt: 2100, endedAt: 3600 },
      ],
      preempted: ['backfill'],
      summary: { seconds: 3600, finished: 3, maxWaitSeconds: 840, utilization: expect.closeTo(19_200 / 21_600) },
    });
  });

  test('draws the timeline that the manual shows', () => {
    const timeline = simulate(example).stdout.replace(`${example}\n`, '');
    expect(timeline).toMatch(/backfill +\| {5}#{15}x\.{14}#{25}\|/);
    expect(readFileSync(path.join(root, 'docs/simulation.md'), 'utf8')).toContain(timeline);
  });

  test.each([
    ['missing.json', undefined, 'no such file'],
    ['cut.json', '{"clusterQueues": [', 'is not JSON'],
    ['wide.json', Buffer.from('\uFEFF{}', 'utf16le'), 'not valid for encoding utf-8'],
  ])('names %s and prints no result', (name, content, cause) => {
    const file = content ? saved(name, content) : path.join(folder, name);
    const { stdout, stderr, status } = simulate(example, file, '--json');
    expect({ stdout, status }).toEqual({ stdout: '', status: 1 });
    expect(stderr).toContain(`${file}: `);
    expect(stderr).toContain(cause);
  });
});

describe('a scenario file', () => {
  const withTeam = (more) => ({ clusterQueues: [team('a', 2, more)], running: [], pending: [] });

  test.each([
    [{ pending: undefined }, 'pending is missing'],
    [{ pending: [{ ...request, count: '2' }] }, 'pending[0].count is "2"'],
    [{ pending: [{ ...request, count: 0 }] }, 'pending[0].count is 0'],
    [{ pending: [{ ...request, minCount: 3 }] }, 'minCount (3) exceeds count (2)'],
    [{ pending: [{ ...request, queue: 'z' }] }, "queue is 'z'; use one of a, b, c"],
    [{ pending: [request, request] }, "job 'wants' is listed more than once"],
    [{ pending: [{ ...request, duration: 60 }] }, "job 'borrows' has no duration"],
    [withTeam({ strategy: 'FIFO' }), 'BestEffortFIFO'],
    [withTeam({ quotas: [quota(1, { borowingLimit: 1 })] }), 'borowingLimit'],
    [{ cohorts: [{ name: 'All ' }] }, "cohort 'all' is also spelled 'All '"],
    [{ pending: [{ ...request, instanceTypes: [CPU.toUpperCase()] }] }, "is also spelled 'ML.M5.XLARGE'"],
    [{ fair_sharing: true }, "write 'fairSharing'"],
    [{ fairShairing: true }, "write 'fairSharing'"],
    [{ cohorts: [{ name: 'all', parent: 'all' }] }, 'its own ancestor'],
    [{ pending: Array.from({ length: 25 }, () => ({ ...request, count: -1 })) }, 'and 15 more'],
  ])('is refused with the cause: %#', (change, cause) => {
    expect(() => parsed({ ...snapshot, ...change })).toThrow(cause);
  });

  test('may have notes, and null for what is not set', () => {
    const file = { ...withTeam({ quotas: [quota(2, { borrowingLimit: null })] }), pending: [request], note: 'why' };
    expect(ids(decideSnapshot(parsed(file)).admissions)).toEqual(['wants']);
  });

  test('without durations has times that only order its jobs', () => {
    const running = [{ id: 'old', queue: 'a', instanceType: CPU, count: 1, admittedAt: 1e9 }];
    const pending = [request, { id: 'small', queue: 'a', count: 1, submittedAt: 1 }];
    expect(ids(decideSnapshot(parsed({ ...withTeam({}), running, pending })).admissions)).toEqual(['small']);
  });
});

describe('in a trace', () => {
  const spans = (file) =>
    play(parsed(file)).runs.map(({ holder, endedAt }) => `${holder.id} ${holder.admittedAt / 1000}-${endedAt / 1000}`);
  const alone = (more, ...pending) => ({ clusterQueues: [team('a', 2, more)], pending });

  test('a preempted job starts over unless it resumes, and the minimum run time delays that', () => {
    const clusterQueues = [team('a', 2, RECLAIMS), team('b', 0, { minRunSeconds: 120 })];
    const running = [{ ...snapshot.running[0], duration: 600 }];
    const pending = [{ ...request, submittedAt: 10, duration: 100 }];
    expect(spans({ clusterQueues, running, pending })).toEqual(['borrows 0-120', 'wants 120-220', 'borrows 220-820']);
  });

  test('a job on fewer instances takes longer', () => {
    expect(spans(alone({}, { ...request, count: 4, minCount: 1, duration: 100 }))).toEqual(['wants 0-200']);
  });

  test('a job that runs out of time does not return', () => {
    expect(spans(alone({ maxRunSeconds: 60 }, { ...request, duration: 100 }))).toEqual(['wants 0-60']);
  });

  test('jobs that never run are reported', () => {
    const file = alone(
      { stopPolicy: 'Hold' },
      { ...request, duration: 1 },
      { id: 'huge', queue: 'a', count: 9, duration: 1 },
    );
    expect(play(parsed(file))).toMatchObject({ runs: [], refusals: [{ id: 'huge' }], stranded: [{ id: 'wants' }] });
  });
});
