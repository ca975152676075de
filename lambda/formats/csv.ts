import type { RecordInput } from '../../lib/transform/data-contract';
import { QUOTE } from './bytes';
import { CsvBatch } from './csv-batch';
import { CsvFile } from './csv-file';
import { readHead } from './csv-head';
import { findTotals, labelledTotal, MAX_SHEET_BYTES } from './csv-totals';
import { type Format, FormatError, type Range, type Source } from './format';
import { isPlainText, openRange, TextWindow } from './text';

/** How much text a guess rests on. */
const EVIDENCE_BYTES = 1 << 16;

const SECOND_HEADER =
  'it has words above columns of numbers, like a header or a row of units; set `skipRows` to the number of lines ' +
  'above it if it is the header, or to 0 if it is a record';

export const csv: Format = {
  divisible: isPlainText,

  async *read(source, range, settings) {
    let totals: Promise<number | undefined> | undefined;
    for await (const batch of readRange(source, range, settings)) {
      const index = source.size <= MAX_SHEET_BYTES ? labelledTotal(batch) : undefined;
      if (index !== undefined) {
        totals ??= findTotals(() => readRange(source, { start: 0, end: Infinity }, settings), settings);
        if (batch.position(index) === (await totals)) batch.problems.set(index, 'it is a row of totals');
      }
      yield batch;
    }
  },
};

async function* readRange(source: Source, range: Range, settings: RecordInput): AsyncGenerator<CsvBatch> {
  let window = await TextWindow.open(source, range.start === 0 ? range.end : 0, settings);
  try {
    const head = await readHead(window, settings);
    if (!head) return;
    const file = new CsvFile(head, settings);
    if (window.plain && range.start > head.body.position) {
      await window.close();
      window = openRange(source, range);
      if (!range.exact) await skipToRecord(window, file, range.contrary);
    }
    yield* batches(window, file);
  } finally {
    await window.close();
  }
}

async function* batches(window: TextWindow, file: CsvFile): AsyncGenerator<CsvBatch> {
  const { dialect, body, secondHeader } = file.head;
  for (let { line } = body; ; await window.extend(line)) {
    const text = window.text(dialect.newline);
    const batch = new CsvBatch(file, text, { position: window.position, line });
    if (batch.count > 0 && batch.position(0) === secondHeader) batch.problems.set(0, SECOND_HEADER);
    const used = batch.end.position - window.position;
    yield batch;
    line = batch.end.line;
    if (window.ended) {
      // Rejecting it as one record would hide every row that the quote swallowed.
      if (used < text.length) throw new FormatError('a quote opens a field here and is never closed', line);
      return;
    }
    window.advance(used);
  }
}

/** Moves to the next record. Whether the first line break lies in quotes is a guess: the one that reads better. */
async function skipToRecord(window: TextWindow, file: CsvFile, contrary = false): Promise<void> {
  const { newline } = file.head.dialect;
  while (!window.text(newline).includes(newline) && !window.ended) await window.extend(1);
  window.advance(window.text(newline).indexOf(newline) + 1);
  await window.fill(EVIDENCE_BYTES + 1);
  const evidence = window.text(newline).subarray(0, EVIDENCE_BYTES);
  if (!evidence.includes(QUOTE)) return;

  const faultsFrom = (start: number): number => {
    const text = evidence.subarray(start);
    const batch = new CsvBatch(file, text, { position: 0, line: 1 });
    let faults = batch.problems.size * 4;
    for (let row = 0; row < file.scanner.count; row++) if (file.scanner.isOdd(row)) faults++;
    return faults;
  };
  const outside = faultsFrom(0);
  file.scanner.scan(evidence, true);
  if (file.scanner.count === 0) return;
  const next = file.scanner.start(1);
  const inside = Number(file.scanner.isOdd(0)) + faultsFrom(next);
  if (contrary ? inside >= outside : inside < outside) window.advance(next);
}
