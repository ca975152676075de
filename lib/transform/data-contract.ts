import type { ContainerContract } from '../model/contract';
import { integerProblems } from '../private/contract';

export const MAX_COLUMNS = 100_000;
/** The header must end within this many bytes of the top of the file, or of the rows that `skipRows` skips. */
export const MAX_HEADER_BYTES = 8e6;
/** SageMaker's largest request. */
export const MAX_RECORD_BYTES = 100e6;
/** The most text in a file that one worker must read alone, because it is gzipped or not UTF-8. */
export const MAX_STREAM_TEXT_BYTES = 10e9;
/** The most that the columns read from one Parquet row group may hold, uncompressed. */
export const MAX_ROW_GROUP_BYTES = 500e6;
/** A row group's lists and structures are decoded whole, at over 20 bytes a value, however small they are stored. */
export const MAX_NESTED_VALUES = 70e6;
export const MAX_INPUT_BYTES = 5e12;
export const MAX_SHARDS = 1_000_000;

/** How records are written, in requests and in the output. */
export type Syntax = 'csv' | 'json-lines';

/** How input is read. Plain JSON. */
export type InputSettings = RecordInput | FilesInput;

export interface RecordInput {
  readonly kind: 'csv' | 'json-lines' | 'parquet' | 'avro' | 'tfrecord';
  readonly features?: string[];
  readonly keep?: string[];
  readonly groupBy?: string[];
  /** Fields are taken by name even though none is listed, so a JSON record that is not an object is bad. */
  readonly namedFields?: true;
  readonly sendAs?: Syntax;
  readonly encoding?: string;
  readonly delimiter?: string;
  readonly header?: boolean;
  readonly columnNames?: string[];
  readonly skipRows?: number;
  readonly decimalSeparator?: string;
}

/** Objects that reach SageMaker untouched. */
export interface FilesInput {
  readonly kind: 'files';
  readonly contentType?: string;
  readonly splitType?: 'None' | 'Line' | 'RecordIO' | 'TFRecord';
  readonly compressionType?: 'None' | 'Gzip';
  readonly batchStrategy?: 'MultiRecord' | 'SingleRecord';
  readonly assembleWith?: 'None' | 'Line';
  readonly inputFilter?: string;
  readonly outputFilter?: string;
  readonly joinSource?: 'None' | 'Input';
}

/** All that cutting shards and joining responses depends on. */
export interface DataSettings {
  readonly input: InputSettings;
  readonly container: ContainerContract;
  /** No request is larger. */
  readonly maxPayloadBytes: number;
  readonly maxRecordsPerRequest?: number;
  readonly maxBadRecords: number;
}

type Rule = [broken: unknown, problem: string];

/** Each record of these formats names its own fields, which therefore have no order. */
function namesOwnFields({ kind }: RecordInput): boolean {
  return kind === 'json-lines' || kind === 'tfrecord';
}

/** Containers that take only numbers take them only as CSV. */
export function requestSyntax(input: RecordInput, { numericOnly }: ContainerContract): Syntax {
  return input.sendAs ?? (namesOwnFields(input) && !numericOnly ? 'json-lines' : 'csv');
}

export function outputSyntax(input: RecordInput): Syntax {
  return namesOwnFields(input) ? 'json-lines' : (input.sendAs ?? 'csv');
}

/** Names that differ only in case, surrounding space or Unicode composition are one name. */
export function nameKey(name: string): string {
  return name.trim().normalize().toLowerCase();
}

export function dataProblems(settings: DataSettings): string[] {
  const { input, container, maxPayloadBytes } = settings;
  const { maxRequestBytes = Infinity } = container;
  return [
    ...broken([
      [
        maxPayloadBytes > maxRequestBytes,
        `maxPayload (${maxPayloadBytes} bytes) is over the runtime's limit of ${maxRequestBytes} bytes; lower it`,
      ],
    ]),
    ...integerProblems('maxRecordsPerRequest', settings.maxRecordsPerRequest, 1, 100_000_000),
    ...integerProblems('maxBadRecords', settings.maxBadRecords, 0, 1_000_000),
    ...(input.kind === 'files'
      ? broken(filesRules(input, settings))
      : [...readingProblems(input), ...broken(sendingRules(input, container))]),
  ];
}

/** What is wrong with the way in which records are to be read. */
export function readingProblems(input: RecordInput): string[] {
  const { features, keep, groupBy, columnNames, delimiter, decimalSeparator, encoding, header } = input;
  const known = new Set(columnNames?.map(nameKey));
  const unknown = [features, keep, groupBy].flatMap((names = []) => names.filter((name) => !known.has(nameKey(name))));
  return [
    ...Object.entries({ features, keep, groupBy, columnNames }).flatMap(([prop, names]) => listProblems(prop, names)),
    ...integerProblems('skipRows', input.skipRows, 0, 1_000_000),
    ...broken([
      [
        delimiter !== undefined && !/^[^"\r\n\0\u0080-\uffff]$/.test(delimiter),
        `delimiter is ${JSON.stringify(delimiter)}; use one ASCII character that is not a quote or a line break`,
      ],
      [
        decimalSeparator !== undefined && !['.', ','].includes(decimalSeparator),
        `decimalSeparator is ${JSON.stringify(decimalSeparator)}; use '.' or ','`,
      ],
      [
        encoding !== undefined && !isEncoding(encoding),
        `encoding is ${JSON.stringify(encoding)}; use a WHATWG label, such as windows-1252, shift_jis or utf-16le`,
      ],
      [columnNames && header !== false, 'columnNames is for files without a header; set header to false, or remove it'],
      [
        columnNames && unknown.length > 0,
        `columnNames lacks ${JSON.stringify(unknown)}; add them, or correct the names`,
      ],
    ]),
  ];
}

function listProblems(prop: string, names?: string[]): string[] {
  const seen = new Set<string>();
  const repeated = names?.find((name) => seen.size === seen.add(name).size);
  return broken([
    [names?.length === 0 && prop !== 'keep', `${prop} is empty; name at least one column, or remove it`],
    [repeated !== undefined, `${prop} names ${JSON.stringify(repeated)} twice; name it once`],
  ]);
}

function isEncoding(label: string): boolean {
  try {
    return Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
}

function sendingRules(input: RecordInput, container: ContainerContract): Rule[] {
  const syntax = requestSyntax(input, container);
  return [
    [
      namesOwnFields(input) && syntax === 'csv' && !input.features,
      'the model gets these records as CSV, whose columns have an order; list them in features',
    ],
    [
      syntax === 'json-lines' && container.numericOnly,
      'sendAs is JSON Lines, but the runtime takes only numbers, as CSV; remove sendAs',
    ],
    [
      syntax === 'csv' && container.requiresHeader && input.header === false && !input.columnNames,
      'header is false, but the runtime requires a header in each request; set columnNames',
    ],
    [
      input.groupBy && container.singleRecord,
      'groupBy puts several records in a request, but the runtime takes only one; remove groupBy',
    ],
    [
      input.keep?.length && container.response === 'raw',
      'keep is set, but raw responses are not joined to records; remove keep, or set responseFormat',
    ],
  ];
}

/** SageMaker's subset of JSONPath: names, `*`, lists of indexes, and one range at a time. */
const FILTER = /^\$(\.(\*|[^.[\]\s*]+)|\[\s*(\*|-?\d*:-?\d*|-?\d+(\s*,\s*-?\d+)*|'[^']+'(\s*,\s*'[^']+')*)\s*\])*$/;

function filesRules(input: FilesInput, { container, maxPayloadBytes, maxRecordsPerRequest }: DataSettings): Rule[] {
  const { inputFilter, outputFilter, contentType, splitType = 'None' } = input;
  const processed = inputFilter ?? outputFilter ?? input.joinSource === 'Input';
  return [
    ...Object.entries({ inputFilter, outputFilter }).map(([prop, filter]): Rule => [
      filter !== undefined && (filter.length > 63 || !FILTER.test(filter)),
      `${prop} is ${JSON.stringify(filter)}; use at most 63 characters of JSONPath with a list of indexes or ` +
        'one range, such as $[0,2] or $[1:], or name the columns with InputFormat.csv()',
    ]),
    [
      processed && !/csv|json/i.test(contentType ?? ''),
      'SageMaker filters and joins only CSV, JSON and JSON Lines; set contentType to one of those',
    ],
    [(contentType?.length ?? 0) > 256, 'contentType is over 256 characters long; shorten it'],
    [
      input.batchStrategy && splitType === 'None',
      `batchStrategy (${input.batchStrategy}) has no effect on whole files; set splitType, or remove it`,
    ],
    [
      maxPayloadBytes === 0 && splitType !== 'None',
      `maxPayload is 0, which streams whole files, but splitType is ${splitType}; remove either one`,
    ],
    [
      container.singleRecord && input.batchStrategy === 'MultiRecord',
      'batchStrategy is MultiRecord, but the runtime takes one record in a request; remove it',
    ],
    [
      maxRecordsPerRequest !== undefined,
      'maxRecordsPerRequest does not apply to InputFormat.files(); use batchStrategy or maxPayload',
    ],
  ];
}

function broken(rules: Rule[]): string[] {
  return rules.filter(([isBroken]) => isBroken).map(([, problem]) => problem);
}
