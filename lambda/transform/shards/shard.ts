import {
  type DataSettings,
  outputSyntax,
  type RecordInput,
  requestSyntax,
  type Syntax,
} from '../../../lib/transform/data-contract';
import { csvLine } from '../../formats/csv-fields';
import type { ReadTask, Reading, SealedInput } from '../../input';
import type { Storage } from '../../shared/storage';

/** One request. It is stored at `requests/<id>`; its kept columns and its trace are at `rows/<id>`. */
export interface Shard {
  /** Sorts in input order, and starts with the number of the task that cut it. */
  readonly id: string;
  readonly rows: number;
  readonly bytes: number;
  /** The rows, or the groups: the most pieces that it can be cut into. */
  readonly units: number;
  /** The size of the columns that go beside its predictions. */
  readonly sourceBytes: number;
  /** The file that it is a copy of, if it was passed through. */
  readonly uri?: string;
}

/** What planning found out about the whole input. */
export interface Layout {
  readonly root: string;
  /** The first file's columns, in which order all files are written. JSON Lines has none. */
  readonly head?: { readonly uri: string; readonly columns: string[] };
  /** With several instances: how much of the input makes a shard, if its request is not full before. */
  readonly shardWeight?: number;
}

export interface ShardContext {
  readonly storage: Storage;
  /** Ends in a slash. */
  readonly folder: string;
  readonly settings: DataSettings;
  readonly layout: Layout;
  /** Nothing will be joined or traced, so splitting stores only the requests. */
  readonly requestsOnly?: boolean;
}

export type SplitTask = ReadTask;

export interface SplitResult {
  readonly reading: Reading;
  readonly shards: Shard[];
  /** The named fields that none of the task's records has. */
  readonly absent?: string[];
}

export interface Sealed extends SealedInput {
  readonly shards: Shard[];
}

/** What is written of each record. */
export interface Shape {
  readonly input: RecordInput;
  readonly requestSyntax: Syntax;
  readonly outputSyntax: Syntax;
  /** The line that starts each request, which may be empty. */
  readonly header: Buffer;
  /** Absent for whole JSON records. */
  readonly features?: string[];
  readonly keep?: string[];
  /** Where the columns beside the predictions are stored. */
  readonly kept: 'nowhere' | 'in-request' | 'apart';
}

export function shapeOf({ settings, layout }: ShardContext): Shape {
  const { container } = settings;
  const input = settings.input as RecordInput;
  const { features = layout.head?.columns, keep = layout.head?.columns } = input;
  const syntax = { requestSyntax: requestSyntax(input, container), outputSyntax: outputSyntax(input) };
  const headed = container.requiresHeader && syntax.requestSyntax === 'csv';
  const alike =
    syntax.requestSyntax === syntax.outputSyntax &&
    input.decimalSeparator !== ',' &&
    JSON.stringify(features) === JSON.stringify(keep);
  const nothing = isOpaque(settings) || keep?.length === 0;
  return {
    input,
    ...syntax,
    header: Buffer.from(headed && features ? csvLine(features) : ''),
    features,
    keep,
    kept: nothing ? 'nowhere' : alike ? 'in-request' : 'apart',
  };
}

/** Responses are copied to the output as they are, and neither counted nor joined. */
export function isOpaque({ input, container }: DataSettings): boolean {
  return input.kind === 'files' || container.response === 'raw';
}

/** The name of an opaque response in the output. */
export function opaqueName({ layout }: ShardContext, { id, uri }: Shard): string {
  return `${uri?.slice(layout.root.length) ?? `part-${id}`}.out`;
}

/** Whether SageMaker cuts each shard into one request a line. It cannot where a request or a response has a header. */
export function splitsByLine({ input, container }: DataSettings): boolean {
  if (input.kind === 'files' || !container.singleRecord || container.response === 'csv-with-header') return false;
  return !container.requiresHeader || requestSyntax(input, container) !== 'csv';
}

export function maxRowsOf(settings: DataSettings): number {
  if (splitsByLine(settings)) return Infinity;
  return settings.container.singleRecord ? 1 : (settings.maxRecordsPerRequest ?? Infinity);
}

export interface RequestSettings {
  readonly contentType?: string;
  readonly accept?: string;
  readonly splitType: 'None' | 'Line' | 'RecordIO' | 'TFRecord';
  readonly compressionType: 'None' | 'Gzip';
  readonly batchStrategy?: 'MultiRecord' | 'SingleRecord';
  readonly assembleWith: 'None' | 'Line';
}

/** How a job is to send the shards. */
export function requestSettings(settings: DataSettings): RequestSettings {
  const { input, container } = settings;
  if (input.kind === 'files') {
    const { contentType, splitType = 'None', compressionType = 'None' } = input;
    const single = container.singleRecord && splitType !== 'None';
    return {
      contentType,
      // SageMaker joins a record to its prediction only when both have one type.
      accept: input.joinSource === 'Input' ? contentType : container.accept,
      splitType,
      compressionType,
      batchStrategy: single ? 'SingleRecord' : input.batchStrategy,
      assembleWith: input.assembleWith ?? (splitType === 'Line' ? 'Line' : 'None'),
    };
  }
  const { accept, jsonLinesContentType = 'application/jsonlines' } = container;
  const contentType = requestSyntax(input, container) === 'csv' ? 'text/csv' : jsonLinesContentType;
  const common = { contentType, accept, compressionType: 'None' } as const;
  return splitsByLine(settings)
    ? { ...common, splitType: 'Line', batchStrategy: 'SingleRecord', assembleWith: 'Line' }
    : { ...common, splitType: 'None', assembleWith: 'None' };
}
