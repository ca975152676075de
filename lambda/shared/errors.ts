import { FINAL_ERRORS, type FinalErrorName } from '../../lib/private/contract';

/** An error that ends a run. Its message is for the user: the cause, and what to do about it. */
export class FinalError extends Error {
  constructor(
    override readonly name: FinalErrorName,
    message: string,
  ) {
    super(message);
  }
}

export function isFinal(error: unknown): error is FinalError {
  return FINAL_ERRORS.includes((error as FinalError | undefined)?.name as FinalErrorName);
}

/** SageMaker's API model promises ResourceNotFound, but the service is reported to answer ValidationException. */
export function isUnknownJob(error: unknown): boolean {
  const { name, message } = error as Error;
  return name === 'ResourceNotFound' || (name === 'ValidationException' && /could not find|not found/i.test(message));
}

/** The state that leads to a state machine's Fail state. */
export interface Failure {
  readonly next: 'fail';
  readonly error: { readonly Error: string; readonly Cause: string };
}

/** Returns a final error instead of throwing it: Lambda logs what is thrown, and the message may quote a record. */
export async function orFailure<T>(outcome: Promise<T>): Promise<T | Failure> {
  try {
    return await outcome;
  } catch (error) {
    if (!isFinal(error)) throw error;
    return { next: 'fail', error: { Error: error.name, Cause: error.message.slice(0, 16_000) } };
  }
}
