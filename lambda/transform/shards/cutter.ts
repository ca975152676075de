import { nameKey } from '../../../lib/transform/data-contract';
import { type Batch, FormatError, type RecordWriter } from '../../formats';
import { LF } from '../../formats/bytes';
import { listNames } from '../../formats/columns';
import type { Records } from '../../input';
import { makeNumeric } from './numeric';
import { maxRowsOf, type Shape, shapeOf, type Shard, type ShardContext, splitsByLine } from './shard';
import type { Draft } from './store';
import { KEPT_BYTES, Uploads } from './uploads';

/** More than a buffer holds, and unlike Infinity an integer, which keeps the writers fast. */
const NO_LIMIT = 2 ** 31 - 1;

interface Writers {
  readonly batch: Batch;
  readonly send: RecordWriter;
  readonly keep?: RecordWriter;
}

/** Packs records into shards. A unit, which is a row or a group, is never cut. */
export class Cutter {
  /** The named fields that no record has had so far. */
  absent: string[];
  private readonly shape: Shape;
  private readonly uploads: Uploads;
  private readonly maxBytes: number;
  private readonly maxRows: number;
  private readonly maxWeight: number;
  private readonly numeric: boolean;
  private readonly oneLine: boolean;
  private writers?: Writers;
  private draft: Draft;
  /** How much input the draft stands for, with what the shards before it took beyond their share. */
  private weight = 0;
  private key?: string;
  /** The draft's size before its last unit. */
  private readonly before = { rows: 0, request: 0, kept: 0, weight: 0 };

  constructor(
    private readonly context: ShardContext,
    prefix: string,
    spare: Draft[],
  ) {
    const { settings, layout } = context;
    const { container, maxPayloadBytes } = settings;
    const shape = (this.shape = shapeOf(context));
    const { features = [], keep = [], groupBy = [] } = shape.input;
    this.absent = layout.head ? [] : [...new Set([...features, ...keep, ...groupBy])];
    this.uploads = new Uploads(context, shape, prefix, spare);
    this.draft = this.uploads.blank();
    this.maxBytes = maxPayloadBytes;
    this.maxRows = maxRowsOf(settings);
    this.maxWeight = layout.shardWeight ?? Infinity;
    this.numeric = container.numericOnly;
    this.oneLine = splitsByLine(settings) && shape.requestSyntax === 'csv';
  }

  async add(records: Records): Promise<void> {
    if (this.writers?.batch !== records.batch) this.writers = this.writersFor(records.batch);
    for (let index = records.from; index < records.to; await this.uploads.room()) {
      index = this.fill(records, this.writers, index);
      // The last group may yet move to the next shard.
      if (!records.keys && !this.isOverfull(this.draft)) this.uploads.storeAhead(this.draft);
      this.draft.request.settle();
      this.draft.kept.settle();
      if (this.isOverfull(this.draft)) {
        this.spill();
      } else if (index < records.to) {
        this.weight %= this.maxWeight;
        this.uploads.add(this.draft);
        this.draft = this.uploads.blank();
      }
    }
  }

  finish(): Promise<Shard[]> {
    if (this.draft.trace.rows > 0) this.uploads.add(this.draft);
    return this.uploads.finish();
  }

  /** Adds records until the shard has its share or is overfull, and returns the index of the next. */
  private fill(records: Records, writers: Writers, from: number): number {
    const { uri, batch, to, keys, reject } = records;
    const { send, keep } = writers;
    const { draft, before, maxBytes, maxWeight } = this;
    const { request, kept, trace } = draft;
    const maxRecordBytes = maxBytes - this.shape.header.length;
    const checked = this.numeric || this.oneLine;
    let index = checked || keys ? from : this.addRun(records, writers, from);
    for (; index < to && !this.isOverfull(draft); index++) {
      if (keys === undefined || keys[index] !== this.key) {
        if (this.weight >= maxWeight || kept.length >= KEPT_BYTES) break;
        this.key = keys?.[index];
        before.rows = trace.rows;
        before.request = request.length;
        before.kept = kept.length;
        before.weight = this.weight;
      }
      const start = request.length;
      send(index, index + 1, request, NO_LIMIT);
      const problem = checked || request.length - start > maxRecordBytes ? this.problemAt(start) : undefined;
      if (problem) {
        request.truncate(start);
        reject(index, problem);
        continue;
      }
      keep?.(index, index + 1, kept, NO_LIMIT);
      if (keys !== undefined && trace.rows === before.rows) trace.groupRows.push(trace.rows);
      trace.add(uri, batch.line(index));
      if (maxWeight !== Infinity) this.weight += batch.size(index);
    }
    return index;
  }

  /** Adds as many records as plainly fit, one step at a time for all of them, and returns the index of the next. */
  private addRun({ uri, batch, to }: Records, { send, keep }: Writers, from: number): number {
    const { request, stored, kept, trace } = this.draft;
    const start = request.length;
    const most = this.weigh(batch, from, Math.min(to, from + this.maxRows - trace.rows)).end;
    const room = this.maxBytes - stored;
    const sent = send(from, most, request, room);
    const end = keep ? keep(from, sent, kept, KEPT_BYTES) : sent;
    if (end < sent) {
      request.truncate(start);
      send(from, end, request, room);
    }
    this.weight = this.weigh(batch, from, end).weight;
    trace.addRun(uri, batch, from, end);
    return end;
  }

  /** Where the draft would have its share if it took these records, and its weight by then. */
  private weigh(batch: Batch, from: number, to: number): { end: number; weight: number } {
    let { weight } = this;
    if (this.maxWeight === Infinity) return { end: to, weight };
    let end = from;
    while (end < to && weight < this.maxWeight) weight += batch.size(end++);
    return { end, weight };
  }

  private isOverfull({ requestBytes, trace }: Draft): boolean {
    return requestBytes > this.maxBytes || trace.rows > this.maxRows;
  }

  /** Why the request's last record, which begins at `start`, cannot be sent. */
  private problemAt(start: number): string | undefined {
    const { request } = this.draft;
    const text = this.numeric ? makeNumeric(request, start) : undefined;
    if (text) {
      const column = listNames([this.shape.features![text.field]]);
      const fix = text.hasComma
        ? "if it has a decimal comma, set `decimalSeparator` to ','"
        : 'correct it, or leave it out of `features`';
      return `column ${column} is not a number, and the model takes only numbers; ${fix}`;
    }
    if (this.oneLine && request.view().indexOf(LF, start) < request.length - 1) {
      return 'a field has a line break, at which SageMaker would cut the record for a runtime with `singleRecord`';
    }
    const bytes = this.shape.header.length + request.length - start;
    return bytes > this.maxBytes ? `its request has ${bytes} bytes, and \`maxPayload\` is ${this.maxBytes}` : undefined;
  }

  /** Ends the shard before its last unit, which did not fit. */
  private spill(): void {
    const { draft: full, before } = this;
    const next = this.uploads.blank();
    next.request.append(full.request.view(), before.request);
    next.kept.append(full.kept.view(), before.kept);
    next.trace.copy(full.trace, before.rows, full.trace.rows, full.trace.groupRows.slice(-1));
    if (this.isOverfull(next)) {
      const limit = next.trace.rows > this.maxRows ? 'maxRecordsPerRequest' : 'maxPayload';
      const [{ line }] = next.trace.places(next.trace.rows - 1, next.trace.rows);
      throw new FormatError(`its \`groupBy\` group does not fit in one request; raise \`${limit}\``, line);
    }
    full.request.truncate(before.request);
    full.kept.truncate(before.kept);
    full.trace.truncate(before.rows);
    this.uploads.add(full);
    this.draft = next;
    this.weight -= before.weight;
    Object.assign(before, { rows: 0, request: this.shape.header.length, kept: 0, weight: 0 });
  }

  private writersFor(batch: Batch): Writers {
    const { features, keep, kept, requestSyntax, outputSyntax } = this.shape;
    if (this.absent.length > 0) {
      const names = new Set(batch.names());
      this.absent = this.absent.filter((name) => !names.has(name));
    }
    this.refuseExtraColumns(batch);
    return {
      batch,
      send: batch.writer({ columns: features, syntax: requestSyntax }),
      keep: kept === 'apart' ? batch.writer({ columns: keep, syntax: outputSyntax, asWritten: true }) : undefined,
    };
  }

  /** Where all columns are asked for, one that the first file lacks would be dropped in silence. */
  private refuseExtraColumns({ columns = [] }: Batch): void {
    const { head } = this.context.layout;
    const { input, kept } = this.shape;
    if (!head || columns.length <= head.columns.length || (input.features && (input.keep || kept === 'nowhere')))
      return;
    const known = new Set(head.columns.map(nameKey));
    const extra = listNames(columns.filter((name) => !known.has(nameKey(name))));
    throw new FormatError(
      `it has more columns than ${head.uri} (${extra}); choose among them with \`features\` and \`keep\``,
    );
  }
}
