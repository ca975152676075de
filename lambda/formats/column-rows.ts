// Turns columns of text into lines.
import { type Bytes, COMMA, endToEnd, LF, SPARE, wordsOf, type Written } from './bytes';
import { endLine } from './csv-fields';
import type { RecordWriter } from './format';
import { eachRecord } from './writers';

/** A column as text: each row has the value of its number. */
export interface TextColumn extends Written {
  readonly numbers: Int32Array;
}

/** A block of rows aims at this much text, which stays in the processor's cache, and has room for this much. */
const BLOCK_BYTES = 1 << 18;
const ROOM = 1 << 20;
const MAX_CELLS = 1 << 16;
/** Fewer rows are not worth a block. */
const MIN_ROWS = 16;
/** Above this many bytes, a call into native code copies faster than a loop. */
const LONG = 64;

/** For each text, a column that has it in all its `rows`. */
export function constantColumns(texts: string[], rows: number): TextColumn[] {
  const { words, starts } = endToEnd(texts);
  const numbers = new Int32Array(rows);
  return texts.map((_, i) => ({ words, starts: starts.subarray(i, i + 2), numbers }));
}

/** Writes the cells of each row on a line, with or without commas between them. */
export function rowWriter(columns: TextColumn[], commas: boolean): RecordWriter {
  const oneByOne = eachRecord((row, out) => {
    const lineStart = out.length;
    for (let i = 0; i < columns.length; i++) {
      if (commas && i > 0) out.byte(COMMA);
      const { words, starts, numbers } = columns[i];
      out.copy(words, starts[numbers[row]], starts[numbers[row] + 1]);
    }
    endLine(out, lineStart);
  });
  const mostRows = Math.floor(MAX_CELLS / columns.length);
  if (columns.length < 2 || mostRows < MIN_ROWS) return oneByOne;

  let rows = MIN_ROWS;
  return (from, to, out, limit) => {
    while (to - from >= MIN_ROWS) {
      const count = Math.min(rows, to - from);
      const before = out.length;
      const end =
        writeBlock(columns, Number(commas), from, count, out, limit) ?? oneByOne(from, from + count, out, limit);
      if (end < from + count) return end;
      from = end;
      rows = Math.min(mostRows, Math.max(MIN_ROWS, Math.ceil((count * BLOCK_BYTES) / (out.length - before))));
    }
    return oneByOne(from, to, out, limit);
  };
}

type BlockWriter = (
  columns: TextColumn[],
  gap: number,
  from: number,
  count: number,
  out: Bytes,
  limit: number,
) => number | undefined;

/**
 * Brings a block's text into memory that is a constant of this closure, which takes fewer checks to read and write. Like
 * a `RecordWriter`, but it returns nothing if the block has too much text.
 */
function blockWriter(): BlockWriter {
  // The columns' text comes first, and then the lines.
  const bytes = Buffer.alloc(2 * ROOM + MAX_CELLS + SPARE);
  const memory = {
    words: wordsOf(bytes).view,
    /** For each cell, row by row: where it starts in its column's text, and its length. */
    cells: new Int32Array(2 * MAX_CELLS),
    /** For each column, how far its text has moved. */
    shifts: new Int32Array(MAX_CELLS),
    /** Where the last column's cells start and end in its text, and the sum of their lengths. */
    span: new Int32Array(3),
  };

  function findCells(
    starts: Int32Array,
    numbers: Int32Array,
    from: number,
    to: number,
    at: number,
    step: number,
  ): void {
    const { cells, span } = memory;
    let low = 2 ** 31 - 1;
    let high = 0;
    let total = 0;
    for (let row = from; row < to; row++, at = (at + step) | 0) {
      const number = numbers[row];
      const start = starts[number];
      const end = starts[(number + 1) | 0];
      cells[at] = start;
      cells[at | 1] = end - start;
      if (total <= ROOM) total = (total + end - start) | 0;
      if (start < low && end > start) low = start;
      if (end > high) high = end;
    }
    span[0] = low;
    span[1] = high;
    span[2] = total;
  }

  /** For cells that lie far apart, as those of a large dictionary do. */
  function gather(text: DataView, count: number, at: number, step: number, to: number): void {
    const { cells, words } = memory;
    for (let row = 0; row < count; row++, at = (at + step) | 0) {
      const start = cells[at];
      const length = cells[at | 1];
      for (let i = 0; i < length; i += 4) words.setInt32(to + i, text.getInt32(start + i, true), true);
      cells[at] = to;
      to += length;
    }
  }

  /** Returns how many lines end within `room`, and leaves where they end in `span`. */
  function writeLines(count: number, width: number, gap: number, room: number): number {
    const { cells, shifts, span, words } = memory;
    let at = ROOM;
    let row = 0;
    for (let cell = 0; row < count; row++) {
      span[0] = at;
      for (let column = 0; column < width; column++, cell = (cell + 2) | 0) {
        let source = (cells[cell] + shifts[column]) | 0;
        const length = cells[cell | 1];
        const end = (at + length) | 0;
        if (length > LONG) bytes.copyWithin(at, source, source + length);
        else {
          for (; at < end; at = (at + 8) | 0, source = (source + 8) | 0) {
            words.setInt32(at, words.getInt32(source, true), true);
            words.setInt32((at + 4) | 0, words.getInt32((source + 4) | 0, true), true);
          }
        }
        words.setUint8(end, COMMA);
        at = (end + gap) | 0;
      }
      at = (at + 1 - gap) | 0;
      words.setUint8(at - 1, LF);
      if (at - ROOM > room) return row;
    }
    span[0] = at;
    return row;
  }

  return (columns, gap, from, count, out, limit) => {
    const { shifts, span } = memory;
    const step = 2 * columns.length;
    let used = 0;
    let text = 0;
    for (let i = 0; i < columns.length; i++) {
      const { words, starts, numbers } = columns[i];
      findCells(starts, numbers, from, from + count, 2 * i, step);
      const total = span[2];
      const spread = Math.max(span[1] - span[0], 0);
      const close = spread <= 4 * total;
      text += total;
      if (text > ROOM || used + (close ? spread : total) + SPARE > ROOM) return undefined;
      shifts[i] = close ? used - span[0] : 0;
      if (!close) gather(words.view, count, 2 * i, step, used);
      else if (spread > 0) bytes.set(new Uint8Array(words.view.buffer, words.view.byteOffset + span[0], spread), used);
      used += close ? spread : total;
    }
    const written = writeLines(count, columns.length, gap, Math.min(limit - out.length, 2 * ROOM));
    out.append(bytes, ROOM, span[0]);
    return from + written;
  };
}

const writeBlock = blockWriter();
