import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs `cleanUp` after `work`, also when a signal ends the process, which then exits with `code` or the signal's own. */
export async function withCleanUp<T>(
  work: () => Promise<T>,
  cleanUp: () => Promise<unknown>,
  code?: number,
): Promise<T> {
  const interrupted = (signal: NodeJS.Signals): void =>
    void cleanUp().finally(() => process.exit(code ?? 128 + constants.signals[signal]));
  for (const signal of SIGNALS) process.once(signal, interrupted);
  try {
    return await work();
  } finally {
    await cleanUp();
    for (const signal of SIGNALS) process.off(signal, interrupted);
  }
}
