import { Column } from './column';
import { constantColumns, rowWriter } from './column-rows';
import { findColumns } from './columns';
import type { Batch, Mark, RecordWriter, Selection, StoredType, Value } from './format';
import { jsonText, memberKeys } from './values';

export interface Block {
  readonly count: number;
  readonly columns: string[];
  /** The values of each column; absent for one that the settings do not use. */
  readonly data: (ArrayLike<Value> | Column | undefined)[];
  readonly storedTypes?: (StoredType | undefined)[];
  /** All records have the position of their block, and count as one line each. */
  readonly start: Mark;
  readonly end: Mark;
  readonly recordBytes: number;
}

/** Records that a binary format has decoded into typed columns. */
export class ColumnBatch implements Batch {
  readonly count: number;
  readonly columns: string[];
  readonly problems = new Map<number, string>();
  readonly end: Mark;

  constructor(private readonly block: Block) {
    this.count = block.count;
    this.columns = block.columns;
    this.end = block.end;
  }

  position(): number {
    return this.block.start.position;
  }

  line(index: number): number {
    return this.block.start.line + index;
  }

  size(): number {
    return this.block.recordBytes;
  }

  text(index: number): string {
    const valueOf = (data: ArrayLike<Value> | Column): Value =>
      data instanceof Column ? data.dictionary.value(data.numbers[index]) : data[index];
    const members = this.block.data.flatMap((data, i) => (data ? [[this.columns[i], valueOf(data)]] : []));
    return jsonText(Object.fromEntries(members));
  }

  names(): string[] {
    return this.columns;
  }

  values(columns: string[]): ArrayLike<Value>[] {
    return this.dataOf(columns).map((data) => (data instanceof Column ? data.values() : data));
  }

  storedTypes(columns: string[]): (StoredType | undefined)[] {
    return findColumns(this.columns, columns).map((column) => this.block.storedTypes?.[column]);
  }

  writer({ columns = this.columns, syntax }: Selection): RecordWriter {
    const cells = this.dataOf(columns).map((data) => {
      const { dictionary, numbers } = data instanceof Column ? data : Column.of(data);
      const { words, starts } = dictionary.writtenAs(syntax);
      return { words, starts, numbers };
    });
    if (syntax === 'csv') return rowWriter(cells, true);
    const between = constantColumns([...memberKeys(columns), '}'], this.count);
    return rowWriter([between[0], ...cells.flatMap((each, i) => [each, between[i + 1]])], false);
  }

  private dataOf(columns: string[]): (ArrayLike<Value> | Column)[] {
    return findColumns(this.columns, columns).map((column) => this.block.data[column]!);
  }
}
