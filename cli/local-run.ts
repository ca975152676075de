import type { Command } from 'commander';
import type { Skipped } from '../lambda/input/task';
import type { RunResult } from '../lib/transform/contract';
import { LocalRunner } from '../local/runner';
import { containerEnvironment, TRANSFORM_LOG_GROUP } from '../local/sagemaker/transform';
import type { LocalExecution } from '../local/states/execution';
import { demandEmpty } from './folders';
import { save, stage } from './local/files';
import { type ModelOptions, ModelServer, withModelOptions } from './local/model-server';
import { showProgress } from './local/progress';
import { withCleanUp } from './signals';
import { printable, printableJson, withCommas } from './terminal';

const SHOWN_LINES = 5;

interface Options extends ModelOptions {
  readonly out: string;
  readonly json?: boolean;
}

export function define(command: Command): void {
  withModelOptions(command)
    .argument('<construct>', "the BatchTransform's id or path")
    .argument('<input...>', 'files and folders, in the order that the output should have')
    .requiredOption('--out <folder>', 'a new or empty folder for the output')
    .option('--json', 'print the result as JSON')
    .action(run);
}

async function run(id: string, inputs: string[], options: Options): Promise<void> {
  const server = await ModelServer.of(options);
  const local = await LocalRunner.start({ app: options.app, model: server.url, constructs: [id] });
  const endProgress = showProgress(local);
  const score = async (): Promise<void> => {
    const { kind, path, input } = local.construct(id);
    if (kind !== 'BatchTransform') throw new Error(`${path} is not a BatchTransform`);
    rehearseOneRun(local, server);
    const { request, skipped: unlisted, localize } = stage(local.s3, input, inputs);
    demandEmpty(options.out, '--out');

    const execution = await local.run(id, request);
    if (execution.status !== 'SUCCEEDED') {
      await server.demandAlive();
      throw new Error(localize(explain(local, execution, server)));
    }
    const { output, report, rows, rejected }: RunResult = execution.output;
    await save(local.s3, output, options.out);
    const skipped: Skipped[] = [...unlisted, ...JSON.parse(String(local.s3.read(report))).skipped];
    for (const { uri, reason } of skipped.slice(0, SHOWN_LINES))
      console.error(printable(localize(`Skipped ${uri}: ${reason}`)));
    if (skipped.length > SHOWN_LINES) console.error(`Skipped ${withCommas(skipped.length - SHOWN_LINES)} more`);
    const summary = `Scored ${withCommas(rows)} and rejected ${withCommas(rejected)}; the output is in ${options.out}`;
    console.log(options.json ? printableJson({ output: options.out, rows, rejected }) : printable(summary));
  };
  await withCleanUp(score, () => {
    endProgress();
    return Promise.all([local.close(), server.stop()]);
  });
}

/** Makes jobs take no time of their own, keeps triggers from starting other runs, and has the server ready for the first job. */
function rehearseOneRun(local: LocalRunner, server: ModelServer): void {
  const { cloud } = local;
  let started: Promise<void> | undefined;
  local.onJob(() => ({ startSeconds: 0, runSeconds: 0 }));
  local.intercept(async ({ action, input }, proceed) => {
    if (action === 'StartExecution') return {};
    if (action === 'CreateTransformJob') {
      const container = containerEnvironment(input, cloud.find('AWS::SageMaker::Model', input.ModelName));
      started ??= server.start({ ...local.environment(), ...container }, (error) => cloud.clock.fail(error));
      await cloud.clock.during(started);
    }
    return proceed();
  });
}

/** The run's own account of its failure, and what on AWS would be in the job's log. */
function explain(local: LocalRunner, { status, error, cause }: LocalExecution, server: ModelServer): string {
  const logged = local.logs.filter(
    ({ group, line }) => group === TRANSFORM_LOG_GROUP && !line.startsWith('MaxConcurrent'),
  );
  const lines = [...new Set(logged.map(({ line }) => line.replace(/^\S+: /, '')))].slice(0, SHOWN_LINES);
  const log = lines.length > 0 ? `\nThe job's log says:\n  ${lines.join('\n  ')}${server.lastWords}` : '';
  return `${error ?? status}: ${messageIn(cause ?? 'The run did not finish')}${log}`;
}

/** The cause of an error that a function threw is JSON. */
function messageIn(cause: string): string {
  return cause.startsWith('{"errorType"') ? JSON.parse(cause).errorMessage : cause;
}
