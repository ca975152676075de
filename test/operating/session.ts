import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { text } from 'node:stream/consumers';
import { SMBATCH } from '../../scripts/command';
import { rehearse } from '../transform/rehearsal';

const folders: string[] = [];
afterEach(() => folders.splice(0).forEach((folder) => rmSync(folder, { recursive: true })));

/** A local app, and `smbatch` as a real process that talks to it from an empty folder. */
export async function session(app: string, options?: Parameters<typeof rehearse>[1]) {
  const stage = await rehearse(app, options);
  const { local } = stage;
  const cwd = mkdtempSync(path.join(tmpdir(), 'smbatch-test-'));
  folders.push(cwd);
  const environment = local.environment(await local.listen());

  const launch = (args: string[], env: Record<string, string | undefined> = environment) => {
    const child = spawn(process.execPath, [SMBATCH, ...args], { cwd, env });
    const ended = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
    return { child, result: ended.then(([[code], out, err]) => ({ code, out, err })) };
  };
  /** Time stands still while it runs. */
  const smbatch = (...args: string[]) => launch(args).result;
  const json = async (...args: string[]) => JSON.parse((await smbatch(...args, '--json')).out);

  /** Lets the latest run get on by `seconds` each time that the command looks at it. */
  const following = async (args: string[], seconds = 1000) => {
    const remove = local.intercept(async ({ caller, action }, proceed) => {
      if (caller.kind === 'client' && action === 'DescribeExecution') await local.sleep(seconds);
      return proceed();
    });
    return smbatch(...args).finally(remove);
  };
  return { ...stage, cwd, environment, launch, smbatch, json, following };
}
