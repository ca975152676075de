import { gzipSync } from 'node:zlib';
import { requestSettings } from '../../lambda/transform/shards';
import { type Files, lengths, type Options, output, rejected, sent, settingsOf, split } from './harness';

const CLEAN = 'id,name,price\n1,café,1.5\n2,tea,20\n';
const RECORDS = '1,café,1.5\n2,tea,20\n';
const features = ['id', 'name', 'price'];
const jsonLines = { kind: 'json-lines' } as const;
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');

describe('the model gets the same records from', () => {
  test.each<[string, Files, Options['input']?]>([
    ['a byte order mark', `\ufeff${CLEAN}`],
    ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['CR CR LF', CLEAN.replaceAll('\n', '\r\r\n')],
    ['a space after each comma', CLEAN.replaceAll(',', ', ')],
    ['quoted names after spaces', `"id", "name", "price"\n${RECORDS.replaceAll(',', ', ')}`, { features }],
    ['no final newline', CLEAN.trimEnd()],
    ['blank rows', '\n\nid,name,price\n\n1,café,1.5\n,,\n \r\n2,tea,20\n\n\n'],
    ['semicolons', CLEAN.replaceAll(',', ';')],
    ['tabs', CLEAN.replaceAll(',', '\t')],
    ["Excel's sep= line", `sep=|\n${CLEAN.replaceAll(',', '|')}`],
    ['an empty column at the end', CLEAN.replaceAll('\n', ',\n')],
    ['an empty column at the start', `,,,\n${CLEAN.replace(/^(?=.)/gm, ',')}`],
    ['UTF-16 with tabs', utf16(CLEAN.replaceAll(',', '\t'))],
    ['a stated encoding', Buffer.from(CLEAN, 'latin1'), { encoding: 'windows-1252' }],
    ['stated decimal commas', 'id;name;price\n1;café;1,5\n2;tea;20\n', { decimalSeparator: ',' }],
    ['names in another case, with spaces', CLEAN.replace('id,name,price', 'ID , Name,PRICE '), { features }],
    ['a title, when features are named', `Sales, by day\n"Q1"\n\n${CLEAN}`, { features }],
    ['skipped rows', `Sales "Q1\n\n${CLEAN}`, { skipRows: 2 }],
    ['no header', RECORDS, { header: false }],
    ['gzip of several members', Buffer.concat([gzipSync(CLEAN.slice(0, 20)), gzipSync(CLEAN.slice(20))])],
    [
      'files in other orders and dialects',
      { a: 'id,name,price\n1,café,1.5', 'b.gz': gzipSync('Price;id;name\r\n20;2;tea') },
    ],
  ])('%s', async (...[, files, input]) => {
    expect(await sent(files, { input })).toBe(RECORDS);
  });

  test.each<[string, Files]>([
    ['a byte order mark, CRLF and blank lines', '\ufeff{"a":1}\r\n\r\n  {"a":"é"} '],
    ['UTF-16', utf16('{"a":1}\r\n{"a":"é"}\r\n')],
    ['gzip', gzipSync('{"a":1}\n{"a":"é"}\n')],
  ])('JSON Lines with %s', async (_, files) => {
    expect(await sent(files, { input: jsonLines })).toBe('{"a":1}\n{"a":"é"}\n');
  });
});

test('bare quotes are text, and reach the model as RFC 4180', async () => {
  expect(await sent('a,b\n1,5" disk\n2,say "hi"\n3,"Al" Y\n')).toBe('1,"5"" disk"\n2,"say ""hi"""\n3,"""Al"" Y"\n');
});

test('JSON features keep every digit, and are null where a record lacks them', async () => {
  const file = '{"b":"x,\\u00e9","a":12345678901234567890.10}\n{"c":1,"\\u0061":[1, 2]}\n';
  const input = { ...jsonLines, features: ['a', 'b'] };
  expect(await sent(file, { input })).toBe('{"a":12345678901234567890.10,"b":"x,\\u00e9"}\n{"a":[1, 2],"b":null}\n');
  expect(await sent(file, { input: { ...input, sendAs: 'csv' } })).toBe('12345678901234567890.10,"x,é"\n"[1, 2]",\n');
});

test('decimal commas change for the model only', async () => {
  const run = await split('id;price\n1;1.234,5\n', { input: { decimalSeparator: ',' } });
  expect(run.requests).toEqual(['1,1234.5\n']);
  expect(await output(run, lengths)).toBe('id,price,prediction\n1,"1.234,5",8\n');
});

test('with decimal commas, dots stay in a column where they do not group thousands', async () => {
  const file = 'ip;lat;count;price\n192.168.100.200;48.137;1.234;1.234\n;11.57;192.168.100.200;1,5\n';
  expect(await sent(file, { input: { decimalSeparator: ',' } })).toBe(
    '192.168.100.200,48.137,1234,1234\n,11.57,192168100200,1.5\n',
  );
});

test('spaces stay in values unless they follow every delimiter, and it was not stated', async () => {
  expect(await sent('a, b\n1, x\n2,y \n')).toBe('1, x\n2,y \n');
  expect(await sent('a, b\n1, x\n', { input: { delimiter: ',' } })).toBe('1, x\n');
  expect(await sent('a, b\n1, "x"\n2,\n3,"y, z"\n')).toBe('1,"x"\n2,\n3,"y, z"\n');
});

test('a header stays one although a name is also a value', async () => {
  expect(await sent('text,spam\nbuy,spam\nhi,ham\n')).toBe('buy,spam\nhi,ham\n');
});

describe('a closing row called Total', () => {
  const shops = Array.from({ length: 50 }, (_, i) => `shop ${i},2,1.5,0.5\n`).join('');
  const sheet = `shop,units,sales,rate\n${shops}Total,100,"$75.00",0.5\n,,,\n`;

  test.each<[string, Files, Options?]>([
    ['in a small file', sheet],
    ['in a later range', sheet, { taskBytes: 100 }],
    ['in gzip', gzipSync(sheet)],
  ])('is a bad record if it adds up the rows above, %s', async (...[, file, options]) => {
    const run = await split(file, { ...options, maxBadRecords: 1 });
    expect(run.requests.join('')).toBe(shops);
    expect(await rejected(run)).toMatchObject([{ line: 52, reason: 'it is a row of totals' }]);
  });

  test.each([
    'Shell,2\nBP,3\nTotal,7\n',
    'Shell,2\nTotal,2\n',
    'a,2\nb,3\nTotal,5\nc,1\n',
    'Spring,2\nFall,3\nSummer,5\n',
  ])('is a record in %j', async (records) => {
    expect(await sent(`name,sales\n${records}`, { taskBytes: 8 })).toBe(records);
  });

  test('is a record where it cannot be added up', async () => {
    expect(await sent('a,a\nTotal,5\n')).toBe('Total,5\n');
  });
});

test("a response's byte order mark is no part of the first prediction", async () => {
  expect(await output(await split('a\nx\n'), () => '\ufeff1\n')).toBe('a,prediction\nx,1\n');
});

test('a numbers-only runtime gets numbers that float() takes', async () => {
  const container = { numericOnly: true };
  expect(await sent('a,b,c\n"1","-2.5e3",""\n 1 ,NaN,.5\n', { container })).toBe('1,-2.5e3,\n1,NaN,.5\n');
  expect(await sent('a,b\n,x\n', { container, input: { features: ['a'] } })).toBe('nan\n');
});

test('what is not data is skipped and reported, and small files share a shard', async () => {
  const junk = ['.part-0.csv.crc', '_SUCCESS', '_temporary/0/a.csv', 'a/', 'a_$folder$', 'blank.csv', 'empty.csv'];
  const files = Object.fromEntries(junk.map((name) => [name, /^(empty.csv|a\/)$/.test(name) ? '' : '\0']));
  const data = { '_2024.csv': CLEAN, '_day=1/é b.csv': CLEAN, 'blank.csv': 'id,name,price\n\n' };
  const run = await split({ ...files, ...data });
  expect(run.requests).toEqual([RECORDS + RECORDS]);
  expect(run.skipped.map(({ uri }) => uri.slice('in/'.length)).sort()).toEqual(junk);
});

test('rows that end in CR may have LFs in quotes, and a long header', async () => {
  const cells = 'addr,name\r"a\nb",Al\r"c\n""d""\n",Bo\r';
  expect(await sent(cells, { input: { features: ['addr'] } })).toBe('"a\nb"\n"c\n""d""\n"\n');
  const names = Array.from({ length: 600 }, (_, i) => `column${i}`).join();
  const row = `${'1,'.repeat(599)}1`;
  expect(await sent(`${names}\r${row}\r${row}\r`)).toBe(`${row}\n${row}\n`);
});

test('a CRLF may straddle the end of the text that the kind of line break is found in', async () => {
  for (const length of [4093, 4094, 4095, 4096]) expect(await sent(`${'a'.repeat(length)}\r\nx\r\n`)).toBe('x\n');
});

test('Ctrl-Z after the last line is no record', async () => {
  expect(await sent('a\r\nx\r\n\x1a')).toBe('x\n');
});

test('a record may have some of the names in the header', async () => {
  expect(await sent('to,from\n1,2\nto,to\nfrom,tom\n', { input: { header: true } })).toBe('1,2\nto,to\nfrom,tom\n');
});

describe('words in the first record', () => {
  const below = 'x,1,2\ny,3,4\n';
  const table = (first: string) => `id,w,h\n${first}\n${below}`;

  test.each(['a,NA,null', 'a,-,?', 'a,#DIV/0!,\\N', 'a,,kg', 'a,<5,low', '7,low,high'])(
    'are values in %s',
    async (first) => {
      expect(await sent(table(first))).toBe(`${first}\n${below}`);
    },
  );

  test('are settled by skipRows, or set aside within the budget', async () => {
    expect(await sent(table('a,kg,cm'), { input: { skipRows: 0 } })).toBe(`a,kg,cm\n${below}`);
    expect(await sent(table('a,kg,cm'), { input: { skipRows: 1 } })).toBe(below);
    const run = await split(table('a,kg,cm'), { maxBadRecords: 1, taskBytes: 4 });
    expect(run.requests.join('')).toBe(below);
    expect(await rejected(run)).toMatchObject([{ line: 2, record: 'a,kg,cm' }]);
  });
});

test('rows that have only delimiters are reported', async () => {
  const { skipped } = await split(`${CLEAN},,\n,,\n`);
  expect(skipped).toEqual([{ uri: 'in/data', reason: expect.stringContaining('delimiters alone') }]);
});

test.each<Files>(['', '\n\n', 'id,name\n', { _SUCCESS: '' }])('%j makes no shard', async (files) => {
  expect((await split(files)).requests).toEqual([]);
});

describe('the run fails, naming the cause and the prop, for', () => {
  const numbers = { container: { numericOnly: true } };
  test.each<[string, Files, RegExp, Options?]>([
    ['bytes that are not UTF-8', Buffer.from(CLEAN, 'latin1'), /^in\/data line 2: .*not UTF-8.*`encoding`/],
    [
      'bytes that are not the encoding',
      Buffer.from('a\n\x81\n', 'latin1'),
      /not shift_jis/,
      { input: { encoding: 'shift_jis' } },
    ],
    ['decimal commas', 'a;b\n1;2\n3;1,5\n4;2,5\n5;3,5\n', /line 3: column "b".*`decimalSeparator`/],
    ['decimal commas in quotes', 'a,b\n1,"1,5"\n', /line 2: column "b".*`decimalSeparator`/, numbers],
    ['a title', `Sales\n${CLEAN}`, /line 1: .*title.*`skipRows`/],
    ['a title above one record', 'Sales\n\nid,name\n1,a\n', /line 1: .*title.*`skipRows`/],
    ['a title that a spreadsheet padded', `Sales,,\n${CLEAN}`, /line 1: .*title.*`skipRows`/],
    [
      'a title as wide as the table',
      'Sales,North,Draft\nid,a,b\nx,1,2\ny,3,4\n',
      /line 2: .*like a header.*`skipRows`/,
    ],
    [
      'a row of units',
      'id,w,h\n\n,kg,%\nx,1,2\ny,NA,4\nz,5,6\n',
      /line 3: .*row of units/,
      { input: { features: ['w'] } },
    ],
    ['a row with one unit', 'id,name,price\n,,$\n1,a,2\n2,b,3\n', /line 2: .*row of units/],
    ['a first row of data', RECORDS, /line 1: .*looks like data.*`header`/],
    ['a first row with a local date', 'x,31/01/2024\ny,01/02/2024\n', /line 1: .*looks like data/],
    ['a first row of words that come again', 'red,small\nred,large\nblue,small\n', /line 1: .*looks like data/],
    ['a row of totals', 'a;b\nx;1,5\ny;2\nSumme;3,5\n', /line 4: .*totals/, { input: { decimalSeparator: ',' } }],
    ['a quote after a space', 'a, b\n1, x\n2, "y, z"\n', /line 3: .*quote after a space/],
    ['a header repeated with its byte order mark', `\ufeff${CLEAN}`.repeat(2), /line 4: it repeats the header/],
    ['two possible delimiters', 'a,b;c\nd,e;f\n', /`delimiter`/],
    ['text for a numbers-only runtime', CLEAN, /line 2: column "name" is not a number.*`features`/, numbers],
    ['a wrong field count', 'a,b\n1,2\n3\n4,5\n', /line 3: it has 1 field instead of 2.*`maxBadRecords`/],
    ['a repeated header', CLEAN + CLEAN, /line 4: it repeats the header/],
    ['a header repeated in quotes', 'a,b\n1,2\n"a","b"\n3,4\n', /line 3: it repeats the header/],
    ['a header repeated in another order and case', 'Été,b c\n1,2\nB C, été\n3,4\n', /line 3: it repeats the header/],
    ['a header repeated with an unnamed column', ',a,b\n0,1,2\n,a,b\n', /line 3: it repeats the header/],
    [
      'a header that lacks its first name',
      '"a","b"\n"1",1,2\n"2",3,4\n',
      /line 1: .*lacks the name of the first column/,
    ],
    ['one column with two kinds of line break', 'a\nx\ry\rz\n', /line 2: it has a CR outside quotes/],
    ['lines that end in LF CR', 'a,b\n\r1,2\n\r', /line 2: it has a CR outside quotes/],
    ['a quote left open', 'a,b\n1,"x\n2,y\n', /line 2: .*never closed/, { maxBadRecords: 9 }],
    ['a quote closed by the next row', 'a,b\n1,"x\n2,"y\n', /line 2: field 2 has text after its closing quote/],
    ['an oversized record', 'a\n1\n123456\n', /line 3: .*7 bytes.*`maxPayload` is 6/, { maxPayloadBytes: 6 }],
    [
      'an oversized group',
      'a\n1\n1\n1\n',
      /line 4: .*`groupBy`.*`maxPayload`/,
      { maxPayloadBytes: 5, input: { groupBy: ['a'] } },
    ],
    ['a missing feature', CLEAN, /no column "cost"; its columns are "id"/, { input: { features: ['id', 'cost'] } }],
    ['a missing kept column', CLEAN, /no column "cost"/, { input: { keep: ['cost'] } }],
    ['a file that lacks a column', { a: CLEAN, b: 'id,name\n1,a\n' }, /^in\/b: it has no column "price"/],
    ['a file with another column', { a: 'id,name\n1,a\n', b: CLEAN }, /^in\/b: .*more columns than in\/a \("price"\)/],
    ['a feature that two columns match', 'a,a\n1,2\n', /2 columns are named "a"/, { input: { features: ['a'] } }],
    ['Parquet as CSV', 'PAR1\0\0', /InputFormat.parquet/],
    ['Avro as CSV', 'Obj\x01\0\0', /InputFormat.avro/],
    ['bzip2', 'BZh9\0\0', /bzip2; use gzip/],
    ['a stray archive', { a: CLEAN, 'model.tar.gz': gzipSync('model\0\0') }, /model.tar.gz: it is not text/],
    ['gzip cut short', gzipSync(CLEAN).subarray(0, -9), /gzip data is damaged or cut short/],
    ['CSV as Parquet', CLEAN, /cannot be read as Parquet/, { input: { kind: 'parquet' } }],
    ['JSON Lines as CSV', '{"a":1,"b":2}\n{"a":3,"b":4}\n', /InputFormat.jsonLines/],
    ['broken JSON', '{"a":1}\n{"a":\n', /line 2: it is not one valid JSON value/, { input: jsonLines }],
    ['NaN in JSON', '{"a":NaN}\n', /line 1: it has NaN or Infinity/, { input: jsonLines }],
    ['one JSON document', '[{"a":1},{"a":2}]\n', /one JSON document/, { input: jsonLines }],
    [
      'a field that no record has',
      '{"Age":1}\n',
      /No record has the field "age"/,
      { input: { ...jsonLines, features: ['age'] } },
    ],
    [
      'too many bad records',
      'a,b\n1\n2\n3\n',
      /more bad records than `maxBadRecords` \(2\).*line 2/,
      { maxBadRecords: 2 },
    ],
    ['too many columns', `${'a,'.repeat(100_000)}a\n`, /100001 columns, and the limit is 100000/],
  ])('%s', async (...[, files, message, options]) => {
    await expect(split(files, options)).rejects.toMatchObject({
      name: 'BadInput',
      message: expect.stringMatching(message),
    });
  });
});

test('within the budget, bad records are set aside whole', async () => {
  const run = await split('a,b\n1,2\n3\n4,555555\n6,7\n', { maxBadRecords: 2, maxPayloadBytes: 8 });
  expect(run.requests).toEqual(['1,2\n6,7\n']);
  expect(await rejected(run)).toEqual([
    { file: 'in/data', line: 3, reason: 'it has 1 field instead of 2', record: '3' },
    { file: 'in/data', line: 4, reason: expect.stringContaining('maxPayload'), record: '4,555555' },
  ]);
});

describe('requests', () => {
  test('hold at most maxRecordsPerRequest records, each with the header', async () => {
    const run = await split('a\n1\n2\n3\n', { maxRecordsPerRequest: 2, container: { requiresHeader: true } });
    expect(run.requests).toEqual(['a\n1\n2\n', 'a\n3\n']);
  });

  test('hold one record and the header for a runtime that needs both', async () => {
    const container = { requiresHeader: true, singleRecord: true };
    expect((await split('inputs\nhi\n"b\nye"\n', { container })).requests).toEqual([
      'inputs\nhi\n',
      'inputs\n"b\nye"\n',
    ]);
    expect(requestSettings(settingsOf({ container })).splitType).toBe('None');
  });

  test('are cut by SageMaker for any other runtime that takes one record, so a line break is a bad record', async () => {
    const container = { singleRecord: true };
    const cut = { splitType: 'Line', batchStrategy: 'SingleRecord', assembleWith: 'Line' };
    expect(requestSettings(settingsOf({ container }))).toMatchObject(cut);
    expect((await split('a\nhi\nbye\n', { container })).requests).toEqual(['hi\nbye\n']);
    await expect(split('a\nhi\n"b\nye"\n', { container })).rejects.toThrow('line 3: a field has a line break');
  });
});
