import type { Batch } from '../../formats';
import { Bytes } from '../../formats/bytes';

interface Anchor {
  readonly row: number;
  readonly uri: string;
  readonly line: number;
}

/** Finding a row's line adds up at most this many steps. */
const ANCHOR_ROWS = 1024;
/** A step is stored as one of the characters from `0` to `Z`, which JSON does not escape. */
const ZERO = 0x30;
const MAX_STEP = 42;

/** Where a shard's rows came from, in about a byte each. */
export class Trace {
  /** The first row of each group, if there are groups. */
  groupRows: number[] = [];
  private anchors: Anchor[] = [];
  /** For each row, how many lines it is below the row before. */
  private readonly steps = new Bytes();
  private uri = '';
  private line = 0;

  static parse(text: Buffer): Trace {
    const { anchors, steps, groupRows } = JSON.parse(text.toString());
    const trace = new Trace();
    trace.anchors = anchors;
    trace.groupRows = groupRows;
    trace.steps.append(Buffer.from(steps));
    return trace;
  }

  get rows(): number {
    return this.steps.length;
  }

  serialize(): Buffer {
    const { anchors, steps, groupRows } = this;
    return Buffer.from(JSON.stringify({ anchors, steps: steps.view().toString('latin1'), groupRows }));
  }

  add(uri: string, line: number): void {
    const { anchors, steps } = this;
    const step = line - this.line;
    const anchored = steps.length % ANCHOR_ROWS === 0 || step > MAX_STEP || uri !== this.uri;
    if (anchored) anchors.push({ row: steps.length, uri, line });
    steps.byte(ZERO + (anchored ? 0 : step));
    this.uri = uri;
    this.line = line;
  }

  /** Adds a batch's records from `from` up to `to`. */
  addRun(uri: string, batch: Batch, from: number, to: number): void {
    for (let index = from; index < to;) {
      this.add(uri, batch.line(index++));
      const room = ANCHOR_ROWS - 1 - ((this.rows - 1) % ANCHOR_ROWS);
      const added = writeSteps(batch, index, Math.min(to, index + room), this.steps.reserve(room), this.rows);
      this.steps.length += added;
      index += added;
      this.line = batch.line(index - 1);
    }
  }

  /** The file and line of each row from `from` up to `to`. */
  *places(from: number, to: number): Generator<{ uri: string; line: number }> {
    const { anchors } = this;
    const steps = this.steps.view();
    let next = anchors.findLastIndex(({ row }) => row <= from) + 1;
    let { uri, line } = anchors[next - 1];
    line += steps.subarray(anchors[next - 1].row, from).reduce((lines, step) => lines + step - ZERO, 0);
    for (let row = from; row < to; row++) {
      if (anchors[next]?.row === row) ({ uri, line } = anchors[next++]);
      line += steps[row] - ZERO;
      yield { uri, line };
    }
  }

  /** Becomes the trace of another's rows from `from` up to `to`, whose groups begin at `groupRows`. */
  copy(other: Trace, from: number, to: number, groupRows: number[]): void {
    for (const { uri, line } of other.places(from, to)) this.add(uri, line);
    this.groupRows = groupRows.map((row) => row - from);
  }

  /** Drops the last rows. No more can be added, unless none is left. */
  truncate(rows: number): void {
    this.steps.truncate(rows);
    this.anchors = this.anchors.filter(({ row }) => row < rows);
    this.groupRows = this.groupRows.filter((row) => row < rows);
  }
}

/** Writes the records' steps at `at`, up to one that is too long, and returns how many it wrote. */
function writeSteps(batch: Batch, from: number, to: number, steps: Buffer, at: number): number {
  // Lines only rise, so if these add up, each is one below the last.
  if (batch.line(to - 1) - batch.line(from - 1) === to - from) {
    steps.fill(ZERO + 1, at, at + to - from);
    return to - from;
  }
  let index = from;
  for (let before = batch.line(from - 1); index < to; index++) {
    const line = batch.line(index);
    if (line - before > MAX_STEP) break;
    steps[at++] = ZERO + line - before;
    before = line;
  }
  return index - from;
}
