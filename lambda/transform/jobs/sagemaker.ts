import {
  DescribeTransformJobCommand,
  type DescribeTransformJobResponse,
  SageMakerClient,
  StopTransformJobCommand,
} from '@aws-sdk/client-sagemaker';
import { isUnknownJob } from '../../shared/errors';

/** The state machine does the patient retrying, at no cost in Lambda time. */
export const sageMaker = new SageMakerClient({ maxAttempts: 3 });

export type Job = DescribeTransformJobResponse;

export async function describeJob(TransformJobName: string, client = sageMaker): Promise<Job | undefined> {
  try {
    return await client.send(new DescribeTransformJobCommand({ TransformJobName }));
  } catch (error) {
    if (isUnknownJob(error)) return undefined;
    throw error;
  }
}

/** The instance-seconds of a job that has ended. */
export function billedFor({ TransformStartTime: start, TransformEndTime: end, TransformResources }: Job): number {
  const at = end?.getTime() ?? Date.now();
  return Math.ceil((at - (start?.getTime() ?? at)) / 1000) * TransformResources!.InstanceCount!;
}

export async function stopJob(TransformJobName: string): Promise<void> {
  try {
    await sageMaker.send(new StopTransformJobCommand({ TransformJobName }));
  } catch (error) {
    // It ended by itself in the meantime.
    if ((error as Error).name !== 'ValidationException') throw error;
  }
}
