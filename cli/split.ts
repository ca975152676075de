import { renameSync } from 'node:fs';
import * as path from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { rejectedBy, selectObjects } from '../lambda/input';
import { sumOf } from '../lambda/shared/batches';
import { DiskStorage } from '../lambda/shared/disk-storage';
import { listInput } from '../lambda/shared/listing';
import type { Storage } from '../lambda/shared/storage';
import type { Sealed } from '../lambda/transform/shards';
import { splitInProcess } from '../lambda/transform/shards/in-process';
import { requestUri } from '../lambda/transform/shards/store';
import { dataProblems, type DataSettings, type RecordInput, requestSyntax } from '../lib/transform/data-contract';
import { demandEmpty } from './folders';
import { addReadingOptions, commaList, inFlags, readingOf, type ReadingOptions } from './reading-options';
import { SOURCE_KINDS, sourceKindOf } from './source-kind';
import { counted, printable, wholeNumber } from './terminal';
import { inWorkFolder } from './work-folder';

interface Options extends ReadingOptions, Pick<RecordInput, 'features' | 'groupBy' | 'sendAs'> {
  readonly out: string;
  readonly maxPayload: number;
  readonly header: 'repeat' | 'strip';
  readonly format?: RecordInput['kind'];
  readonly maxRecordsPerRequest?: number;
  readonly maxBadRecords: number;
  readonly instances: number;
}

const UNITS: Record<string, number> = { '': 1, b: 1, kb: 1e3, mb: 1e6, kib: 2 ** 10, mib: 2 ** 20 };

function size(text: string): number {
  const [, number, unit = ''] = /^([\d.]+)\s*(\w*)$/.exec(text) ?? [];
  const bytes = Math.floor(Number(number) * UNITS[unit.toLowerCase()]);
  if (bytes >= 1 && bytes <= 100 * UNITS.mib) return bytes;
  throw new InvalidArgumentError('Use a size of up to 100MB, such as 6MB or 500KB.');
}

export function define(command: Command): void {
  const choice = (flags: string, help: string, choices: string[]): Option => new Option(flags, help).choices(choices);
  const formats = SOURCE_KINDS.filter((kind) => kind !== 'images');
  command
    .argument('<file...>', 'files or folders, in the order in which to read them')
    .requiredOption('--out <dir>', 'a new or empty folder for the shards')
    .addOption(new Option('--max-payload <size>', 'the largest shard').argParser(size).default(6e6, '6MB'))
    .addOption(choice('--header <mode>', 'whether each CSV shard has the header', ['repeat', 'strip']).default('strip'))
    .option('--features <a,b>', 'the columns to send, in this order', commaList)
    .option('--group-by <a,b>', 'keep adjacent rows that agree in these columns in one shard', commaList)
    .option('--max-records-per-request <n>', 'the most records in a shard', wholeNumber)
    .option('--max-bad-records <n>', 'list up to this many bad records, instead of failing', wholeNumber, 0)
    .option('--instances <n>', 'cut equal shards for this many instances', wholeNumber, 1)
    .addOption(choice('--format <format>', "by default, the first file's", formats))
    .addOption(choice('--send-as <format>', 'what formats other than CSV become', ['csv', 'json-lines']));
  addReadingOptions(command).action((files: string[], options: Options) =>
    split(files, options).catch(inFlags(command)),
  );
}

async function split(files: string[], options: Options): Promise<void> {
  const storage = new DiskStorage();
  const selections: ReturnType<typeof selectObjects>[] = [];
  for (const file of files) selections.push(selectObjects(await listInput(storage, file)));
  const objects = selections.flatMap((selection) => selection.objects);
  const first = objects.slice(0, 1);
  const kind =
    options.format ??
    (await sourceKindOf(
      storage,
      first.map(({ uri }) => uri),
    ));
  if (kind === 'images') throw new Error('Images are not split: InputFormat.files() sends each as it is');
  const settings = settingsOf(kind, options);

  const { out, instances } = options;
  demandEmpty(out, '--out');
  const extension = requestSyntax(settings.input, settings.container) === 'csv' ? 'csv' : 'jsonl';
  await inWorkFolder(async (folder) => {
    const sealed = await splitInProcess({ storage, folder, settings, requestsOnly: true }, objects, instances);
    for (const [i, { id }] of sealed.shards.entries()) {
      renameSync(requestUri(folder, id), path.join(out, `shard-${String(i).padStart(6, '0')}.${extension}`));
    }
    await report(storage, { ...sealed, skipped: [...selections, sealed].flatMap(({ skipped }) => skipped) }, out);
  }, out);
}

function settingsOf(kind: RecordInput['kind'], options: Options): DataSettings & { input: RecordInput } {
  const { features, groupBy, sendAs, header, maxPayload, maxRecordsPerRequest, maxBadRecords } = options;
  if (kind === 'csv' && sendAs === 'json-lines') throw new Error('CSV is sent as CSV; remove --send-as');
  const settings = {
    input: { kind, features, groupBy, sendAs, ...readingOf(options) },
    // Raw responses are not joined, so no columns are kept.
    container: { requiresHeader: header === 'repeat', numericOnly: false, singleRecord: false, response: 'raw' },
    maxPayloadBytes: maxPayload,
    maxRecordsPerRequest,
    maxBadRecords,
  } as const;
  const problems = dataProblems(settings);
  if (problems.length > 0) throw new Error(problems.join('; '));
  return settings;
}

async function report(storage: Storage, { shards, tasks, skipped }: Sealed, out: string): Promise<void> {
  for (const { uri, reason } of skipped) console.error(printable(`Skipped ${uri}: ${reason}`));
  for (const task of tasks) {
    for await (const { file, line, reason } of rejectedBy(storage, task)) {
      console.error(printable(`Rejected ${file} line ${line}: ${reason}`));
    }
  }
  const rows = sumOf(shards, (shard) => shard.rows);
  console.log(printable(`Wrote ${counted(rows, 'record')} in ${counted(shards.length, 'shard')} to ${out}`));
}
