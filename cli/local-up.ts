import type { Command } from 'commander';
import { LocalRunner } from '../local/runner';
import { type ModelOptions, ModelServer, withModelOptions } from './local/model-server';
import { withCleanUp } from './signals';
import { printable, wholeNumber } from './terminal';

interface Options extends ModelOptions {
  readonly port?: number;
  readonly jobSeconds: number;
  readonly json?: boolean;
}

export function define(command: Command): void {
  withModelOptions(command)
    .option('--port <n>', 'the port on 127.0.0.1 (default: a free one)', wholeNumber)
    .option('--job-seconds <n>', 'how long each job takes, besides the time of the model', wholeNumber, 0)
    .option('--json', 'print the environment as JSON')
    .action(up);
}

async function up(options: Options): Promise<void> {
  const server = options.modelUrl || options.serve ? await ModelServer.of(options) : undefined;
  const local = await LocalRunner.start({ app: options.app, model: server?.url, port: options.port });
  const { clock, subscribers, app } = local.cloud;
  const serve = async (): Promise<void> => {
    await server?.start({ ...local.environment(), SAGEMAKER_BATCH: 'true' }, (error) => clock.fail(error));
    local.onJob(() => ({ startSeconds: 0, runSeconds: options.jobSeconds, stopSeconds: 1 }));
    subscribers.add(({ source, detail }) => {
      if (source === 'aws.states') console.error(printable(`${detail.status} ${detail.executionArn}`));
    });
    clock.followRealTime();

    const url = await local.listen();
    const environment = local.environment();
    console.error(
      printable(
        `Serving ${app.constructs.map(({ path }) => path).join(', ')} at ${url} until Ctrl-C. In another shell:`,
      ),
    );
    const exports = Object.entries(environment).map(([name, value]) => `export ${name}=${value}`);
    console.log(options.json ? JSON.stringify(environment) : ['unset AWS_PROFILE', ...exports].join('\n'));
    await local.until(() => false);
  };
  await withCleanUp(serve, () => Promise.all([local.close(), server?.stop()]), 0);
}
