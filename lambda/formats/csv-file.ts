import type { RecordInput } from '../../lib/transform/data-contract';
import { Bytes } from './bytes';
import { findColumns } from './columns';
import type { CsvHead } from './csv-head';
import { HeaderRepeats } from './csv-repeats';
import { CsvScanner } from './csv-scanner';

/** What the batches of one file share. */
export class CsvFile {
  readonly scanner: CsvScanner;
  /** The scanner's row for each record of the current batch. */
  rows: Int32Array = new Int32Array(16);
  readonly edges: Int32Array;
  /** The current batch with commas for delimiters. */
  readonly converted = new Bytes();
  /** In one column, a value may well be the column's name. */
  readonly repeats?: HeaderRepeats;
  private readonly known = new WeakMap<string[], number[]>();

  constructor(
    readonly head: CsvHead,
    readonly settings: RecordInput,
  ) {
    this.scanner = new CsvScanner(head.dialect);
    if (head.headerRow && head.width > 1)
      this.repeats = HeaderRepeats.of(head.columns, head.headerRow, head.dialect.delimiter);
    this.edges = new Int32Array(head.width + 1);
  }

  /** The index of each column's field. Every batch asks for the same few lists. */
  fieldsOf(columns: string[]): number[] {
    const { margin } = this.head;
    if (!this.known.has(columns))
      this.known.set(
        columns,
        findColumns(this.head.columns, columns).map((i) => i + margin),
      );
    return this.known.get(columns)!;
  }
}
