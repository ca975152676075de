// One view of SageMaker's three kinds of job.
import {
  DescribeProcessingJobCommand,
  DescribeTrainingJobCommand,
  DescribeTransformJobCommand,
  paginateListProcessingJobs,
  paginateListTrainingJobs,
  paginateListTransformJobs,
  SageMakerClient,
  StopProcessingJobCommand,
  StopTrainingJobCommand,
  StopTransformJobCommand,
} from '@aws-sdk/client-sagemaker';
import type { JobKind } from '../../lib/queue/contract';
import { isUnknownJob } from '../shared/errors';
import type { JobRef } from './store/ledger';

export interface JobState {
  /** SageMaker's own word, or `Absent`. */
  readonly status: string;
  /** A training job may have several groups. */
  readonly instances: readonly { readonly InstanceType?: string; readonly InstanceCount?: number }[];
  readonly endedAt?: Date;
}

export interface SageMaker {
  describe(job: JobRef): Promise<JobState>;
  stop(job: JobRef): Promise<void>;
  /** The names that start with `prefix`, of the jobs in progress that were created after a time. */
  startedSince(kind: JobKind, prefix: string, time: number): Promise<string[]>;
}

interface Api {
  describe(name: string): Promise<JobState>;
  stop(name: string): Promise<unknown>;
  list(filter: Filter): AsyncIterable<(string | undefined)[]>;
}

interface Filter {
  readonly NameContains: string;
  readonly CreationTimeAfter: Date;
  readonly StatusEquals: 'InProgress';
  readonly MaxResults: number;
}

function apisOf(client: SageMakerClient): Record<JobKind, Api> {
  return {
    Transform: {
      async describe(TransformJobName) {
        const job = await client.send(new DescribeTransformJobCommand({ TransformJobName }));
        return { status: job.TransformJobStatus!, instances: [job.TransformResources!], endedAt: job.TransformEndTime };
      },
      stop: (TransformJobName) => client.send(new StopTransformJobCommand({ TransformJobName })),
      async *list(filter) {
        for await (const { TransformJobSummaries = [] } of paginateListTransformJobs({ client }, filter)) {
          yield TransformJobSummaries.map((job) => job.TransformJobName);
        }
      },
    },
    Training: {
      async describe(TrainingJobName) {
        const job = await client.send(new DescribeTrainingJobCommand({ TrainingJobName }));
        const { InstanceGroups = [], ...single } = job.ResourceConfig ?? {};
        const instances = InstanceGroups.length > 0 ? InstanceGroups : [single];
        return { status: job.TrainingJobStatus!, instances, endedAt: job.TrainingEndTime };
      },
      stop: (TrainingJobName) => client.send(new StopTrainingJobCommand({ TrainingJobName })),
      async *list(filter) {
        for await (const { TrainingJobSummaries = [] } of paginateListTrainingJobs({ client }, filter)) {
          yield TrainingJobSummaries.map((job) => job.TrainingJobName);
        }
      },
    },
    Processing: {
      async describe(ProcessingJobName) {
        const job = await client.send(new DescribeProcessingJobCommand({ ProcessingJobName }));
        const instances = [job.ProcessingResources!.ClusterConfig!];
        return { status: job.ProcessingJobStatus!, instances, endedAt: job.ProcessingEndTime };
      },
      stop: (ProcessingJobName) => client.send(new StopProcessingJobCommand({ ProcessingJobName })),
      async *list(filter) {
        for await (const { ProcessingJobSummaries = [] } of paginateListProcessingJobs({ client }, filter)) {
          yield ProcessingJobSummaries.map((job) => job.ProcessingJobName);
        }
      },
    },
  };
}

export function sageMakerJobs(client = new SageMakerClient({})): SageMaker {
  const apis = apisOf(client);
  return {
    async describe({ id, kind }) {
      try {
        return await apis[kind].describe(id);
      } catch (error) {
        if (isUnknownJob(error)) return { status: 'Absent', instances: [] };
        throw error;
      }
    },
    async stop({ id, kind }) {
      await apis[kind].stop(id);
    },
    async startedSince(kind, prefix, time) {
      const filter = { NameContains: prefix, CreationTimeAfter: new Date(time), MaxResults: 100 };
      const names: string[] = [];
      // SageMaker filters each page after cutting it, so an empty page is not the end.
      for await (const page of apis[kind].list({ ...filter, StatusEquals: 'InProgress' })) {
        names.push(...page.filter((name): name is string => name!.startsWith(prefix)));
      }
      return names;
    },
  };
}
