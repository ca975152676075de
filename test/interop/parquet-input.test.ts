import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import * as path from 'node:path';
import { parse } from 'csv-parse/sync';
import { parquetMetadata } from 'hyparquet';
import { Bytes } from '../../lambda/formats/bytes';
import { ChunkWindow } from '../../lambda/formats/parquet-chunk';
import { bufferSource } from '../../lambda/input/source';
import { SMBATCH } from '../../scripts/command';
import { runTool, toolPath } from '../../scripts/tools';
import { lengths, output, sent, split } from '../data/harness';

const folder = mkdtempSync(path.join(tmpdir(), 'parquet-'));
runTool(toolPath('tables', 'python'), [path.join(__dirname, '../support/parquet_rows.py'), 'write', folder]);
afterAll(() => rmSync(folder, { recursive: true }));
const file = (name: string) => readFileSync(path.join(folder, `${name}.parquet`));
const input = { kind: 'parquet' } as const;
const row = (i: number) => `${Math.floor(i / 7)},${i % 11 ? i / 2 : ''},${i % 13 ? `w${i % 50}` : ''}\n`;
const rows = Array.from({ length: 30_000 }, (_, i) => row(i)).join('');

test('values that pyarrow wrote keep every digit', async () => {
  expect(await sent(file('exact'), { input })).toBe(
    '-9223372036854775808,18446744073709551615,-12345678901234567890.0123456789,2023-11-14T22:13:20.123456789Z,' +
      '1970-01-01T00:00:00,2022-01-08,01:02:03.000004,0.1,0.30000000000000004,"a,""é""\n",true,[1.10]\n' +
      '9007199254740993,0,0.0000000000,1969-12-31T23:59:59.999999999Z,9999-12-31T23:59:59.999999,1969-12-31,' +
      '00:00:00,NaN,-1e-7,,false,[]\n,,,,,,,,,,,\n',
  );
  const json = { ...input, sendAs: 'json-lines', features: ['INT64', 'float', 'text'] } as const;
  expect((await sent(file('exact'), { input: json as any })).split('\n')[1]).toBe(
    '{"INT64":9007199254740993,"float":null,"text":""}',
  );
});

test.each(['groups', 'plain'])('many workers read each row of %s.parquet once, and keep groups whole', async (name) => {
  expect((await sent(file(name), { input, taskBytes: 1e5 })) === rows).toBe(true);
  const run = await split(file(name), { input: { ...input, groupBy: ['key'] }, taskBytes: 2e5, instances: 2 });
  expect(run.requests.join('') === rows).toBe(true);
  expect(run.sealed.shards.slice(0, -1).map((shard) => shard.rows % 7)).toEqual(run.requests.slice(1).map(() => 0));
});

describe.each(['v1', 'zstd-v2', 'uncompressed', 'large-pages', 'encodings'])('the layout %s', (layout) => {
  // Where two texts are equally short and near, NumPy takes the even one, so floats are compared as floats.
  const single = (key: string, value: any) => (key === 'float' ? Math.fround(value) : value);
  const parsed = (lines: string) => lines.match(/.+/g)!.map((line) => JSON.parse(line, single));
  const expected = parsed(readFileSync(path.join(folder, 'layouts.jsonl'), 'utf8'));
  const firstDifference = (found: unknown[], wanted: unknown[]) => {
    const row = wanted.findIndex((each, i) => JSON.stringify(each) !== JSON.stringify(found[i]));
    expect([found.length, found[row]]).toEqual([wanted.length, wanted[row]]);
  };
  const options = { maxPayloadBytes: 700_000 };

  test('gives the JSON Lines that pyarrow does', async () => {
    const text = await sent(file(`layout-${layout}`), { ...options, input: { ...input, sendAs: 'json-lines' } });
    firstDifference(parsed(text), expected);
  });

  test('gives the same values as CSV', async () => {
    const fields = (row: any) =>
      Object.values({ ...row, money: row.money?.toFixed(2), vector: row.vector && JSON.stringify(row.vector) }).map(
        (each) => `${each ?? ''}`,
      );
    const found: string[][] = parse(await sent(file(`layout-${layout}`), { ...options, input }));
    for (const row of found) row[3] = String(Math.fround(Number(row[3])));
    firstDifference(found, expected.map(fields));
  });
});

test.each(['small-zstd', 'small-plain'])(
  'a damaged byte in %s.parquet is read, or named as bad input',
  async (name) => {
    const whole = file(name);
    const outcomes = new Set<string>();
    for (let at = 4; at < whole.length; at += 7) {
      const damaged = Buffer.from(whole);
      damaged[at] ^= [0xff, 0x01, 0x40][at % 3];
      outcomes.add(
        await split(damaged, { input }).then(
          () => 'read',
          (error) => error.name,
        ),
      );
    }
    expect([...outcomes].sort()).toEqual(['BadInput', 'read']);
  },
);

test('a window finds the same pages wherever its fetches end', async () => {
  const bytes = file('groups');
  const chunk = parquetMetadata(new Uint8Array(bytes).buffer).row_groups[0].columns[1].meta_data!;
  const start = Number(chunk.dictionary_page_offset);
  const end = start + Number(chunk.total_compressed_size);
  const pagesWith = async (share: number) => {
    const window = new ChunkWindow(bufferSource(bytes), start, end, share, new Bytes());
    const pages = [];
    for (let rows = 0; rows < chunk.num_values;) {
      const page = window.next();
      if (page) pages.push(page.bytes.toString('hex'));
      else await window.fetch();
      rows += (page?.header.data_page_header ?? page?.header.data_page_header_v2)?.num_values ?? 0;
    }
    return pages;
  };
  const whole = await pagesWith(end);
  expect(whole.length).toBeGreaterThan(3);
  // From a share that the first header does not fit in, to all that end in the later ones.
  const shares = [1, 7, ...Array.from({ length: 3000 }, (_, i) => end - start - i)];
  for (const share of shares) expect((await pagesWith(share)).join() === whole.join()).toBe(true);
});

test('a row group with too many nested values is refused, unless they are left out', async () => {
  await expect(split(file('many-nested'), { input })).rejects.toThrow('holds 71 million nested values');
  const run = await split(file('many-nested'), { input: { ...input, features: ['id'], keep: [] } });
  expect(run.sealed.shards[0].rows).toBe(71_000);
});

test.each(['v1', 'zstd-v2'])('the bundled command finds its decoders for the layout %s', async (layout) => {
  const out = path.join(folder, layout);
  const command = [SMBATCH, 'split', '--max-payload', '50MB', '--out', out];
  runTool(process.execPath, [...command, path.join(folder, `layout-${layout}.parquet`)]);
  const shard = readFileSync(path.join(out, 'shard-000000.csv'), 'utf8');
  expect(shard === (await sent(file(`layout-${layout}`), { input }))).toBe(true);
});

test('strings that are UTF-8 only when joined are refused', async () => {
  await expect(split(file('halves'), { input })).rejects.toThrow('not UTF-8');
});

test('a column of nulls is read from LZ4, where its dictionary is an empty page', async () => {
  expect(await sent(file('lz4'), { input })).toBe('1,\n2,\n');
});

test('kept columns are joined, and a fault names its row', async () => {
  const run = await split(file('exact'), { input: { ...input, features: ['date'], keep: ['flag'] } });
  expect(await output(run, lengths)).toBe('flag,prediction\ntrue,10\nfalse,10\n,2\n');
  await expect(split(file('groups'), { input, container: { numericOnly: true } })).rejects.toThrow(
    'line 2: column "word"',
  );
});

test('a file without rows makes no shard, and one that is cut short is refused', async () => {
  expect((await split(file('empty'), { input })).skipped).toEqual([{ uri: 'in/data', reason: 'it has no records' }]);
  await expect(split(file('exact').subarray(0, -9), { input })).rejects.toThrow('cannot be read as Parquet');
});
