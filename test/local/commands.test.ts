import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { S3 } from '@aws-sdk/client-s3';
import { SFN } from '@aws-sdk/client-sfn';
import { freePort } from '../../cli/local/model-server';
import { ping } from '../../local/sagemaker/container';
import { SMBATCH } from '../../scripts/command';
import { scratch } from './fixtures';
import { pipelineApp } from './pipeline';

const SERVE = ['--serve', `"${process.execPath}" "${join(__dirname, 'server.mjs')}"`];
const app = pipelineApp();

// Other test files may be using the default port.
let address: string[];
beforeEach(async () => void (address = ['--model-url', `http://127.0.0.1:${await freePort(0)}`]));

function project(files: Record<string, string>) {
  const cwd = mkdtempSync(join(scratch, 'project-'));
  for (const [name, text] of Object.entries({ 'tmp/.keep': '', ...files })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const env = { ...process.env, TMPDIR: join(cwd, 'tmp'), AWS_PROFILE: 'real', AWS_SECRET_ACCESS_KEY: 'real' };
  const read = (name: string) => readFileSync(join(cwd, name), 'utf8');
  const run = (...args: string[]) =>
    spawnSync(
      process.execPath,
      [SMBATCH, 'local', 'run', ...args, ...(args.includes('--serve') ? address : []), '--app', app, '--out', 'out'],
      {
        cwd,
        env,
        encoding: 'utf8',
      },
    );
  const expectNothingLeft = async () => {
    const { env: given } = JSON.parse(read('server.json'));
    expect(Object.values(given)).not.toContain('real');
    expect((await ping(`http://127.0.0.1:${given.SAGEMAKER_BIND_TO_PORT}`)).status).toBe(0);
    expect(readdirSync(env.TMPDIR)).toEqual(['.keep']);
  };
  return { cwd, env, read, run, expectNothingLeft };
}

describe('smbatch local run', () => {
  test("scores files and folders in the order given, with the model's environment, and leaves nothing behind", async () => {
    const many = 'b,2\n'.repeat(200_000);
    const { read, run, expectNothingLeft } = project({
      '_z/data.csv': 'id,x\na,1\n',
      'in/data.csv': `id,x\n${many}`,
      'in/sub dir/é.csv': 'id,x\nc,3\n',
      'in/_SUCCESS': '',
    });
    const { status, stdout, stderr } = run('Scoring', '_z/data.csv', 'in', ...SERVE, '--json');
    expect([status, JSON.parse(stdout)]).toEqual([0, { output: 'out', rows: 200_002, rejected: 0 }]);
    expect(read('out/part-00000.csv') === `id,prediction\na,2\n${many.replaceAll('2', '4')}c,6\n`).toBe(true);
    expect(read('out/_SUCCESS')).toBe('');
    expect(stderr).toContain('Skipped ./in/_SUCCESS: ');
    await expectNothingLeft();
  });

  test('names the local file and line of bad input, before the server is started', () => {
    const { cwd, run } = project({ 'in/bad.csv': 'id,x\na,1\nb\n' });
    const { status, stderr } = run('Scoring', 'in', ...SERVE);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/smbatch: BadInput: in\/bad\.csv.* line 3/)]);
    expect([existsSync(join(cwd, 'server.json')), readdirSync(join(cwd, 'out'))]).toEqual([false, []]);
  });

  test.each([
    ['refuses a request', 'oops', /400: not a number/],
    ['dies', '666', /ended \(exit code 1\)[^]*out of memory/],
  ])('says so when the model %s', async (_, x, message) => {
    const { run, expectNothingLeft } = project({ 'in.csv': `id,x\na,${x}\n` });
    const { status, stderr } = run('Scoring', 'in.csv', ...SERVE);
    expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
    await expectNothingLeft();
  });

  test.each([
    [['Other', 'in.csv', ...SERVE], {}, 'no construct Other; it has Test/Scoring'],
    [['Scoring', 'none.csv', ...SERVE], {}, 'no file or folder none.csv'],
    [['Scoring', 'in.csv'], {}, '--model-url <url> or --serve'],
    [['Scoring', 'in.csv', ...SERVE], { 'out/old': '' }, 'out is not an empty folder'],
    [['Scoring', 'in.csv', '--serve', 'sleep 60', '--startup-seconds', '0'], {}, '/ping did not answer 200'],
  ])('refuses %j', (args, files, message) => {
    const { status, stderr } = project({ 'in.csv': 'id,x\na,1\n', ...files }).run(...args);
    expect([status, stderr]).toEqual([1, expect.stringContaining(message)]);
  });
});

test('smbatch local up serves real SDK clients until it is interrupted', async () => {
  const { cwd, env, expectNothingLeft } = project({});
  const up = spawn(process.execPath, [SMBATCH, 'local', 'up', '--app', app, ...SERVE, ...address, '--json'], {
    cwd,
    env,
  });
  const exited = once(up, 'exit');
  try {
    const printed = JSON.parse(await once(up.stdout, 'data').then(String));
    const config = { endpoint: printed.AWS_ENDPOINT_URL, region: printed.AWS_REGION };
    const [stacks, s3, sfn] = [new CloudFormation(config), new S3(config), new SFN(config)];
    const { StackResourceSummaries } = await stacks.listStackResources({ StackName: 'Test' });
    const idOf = (pattern: RegExp) =>
      StackResourceSummaries!.find((each) => pattern.test(`${each.ResourceType} ${each.LogicalResourceId}`))!
        .PhysicalResourceId;
    const Bucket = idOf(/::Bucket .*Input/);
    await s3.putObject({ Bucket, Key: 'in.csv', Body: 'id,x\na,1\n' });
    const input = JSON.stringify({ input: `s3://${Bucket}/in.csv` });
    const { executionArn } = await sfn.startExecution({ stateMachineArn: idOf(/::StateMachine /), input });

    let run;
    while ((run = await sfn.describeExecution({ executionArn })).status === 'RUNNING') await delay(200);
    const { host, pathname } = new URL(JSON.parse(run.output!).output);
    const { Body } = await s3.getObject({ Bucket: host, Key: `${pathname.slice(1)}part-00000.csv` });
    expect(await Body!.transformToString()).toBe('id,prediction\na,3\n');
  } finally {
    up.kill('SIGINT');
  }
  expect(await exited).toEqual([0, null]);
  await expectNothingLeft();
});
