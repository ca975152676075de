import fc from 'fast-check';
import { Bytes, COMMA, LF, wordsOf } from '../../lambda/formats/bytes';
import { appendField, csvField } from '../../lambda/formats/csv-fields';
import { PIECE_BYTES } from '../../lambda/formats/csv-pieces';
import { CsvScanner } from '../../lambda/formats/csv-scanner';
import { KEPT_BYTES } from '../../lambda/transform/shards/uploads';
import { output, sent, split } from './harness';

const seeded = { seed: 1, numRuns: 300 };
const messy = fc.string({ unit: fc.constantFrom(...'aaaé,,""\n\r', '\r\n'), maxLength: 60, size: 'max' });

/** What a scan says of each row after the first. */
function rowsOf(text: Buffer) {
  const scanner = new CsvScanner({ delimiter: COMMA, newline: LF });
  scanner.scan(text);
  return Array.from({ length: scanner.count - 1 }, (_, i) => ({
    values: scanner.values(text, i + 1),
    odd: scanner.isOdd(i + 1),
    lines: scanner.linesBefore(i + 2),
  }));
}

test("rows read the same wherever the scanner's pieces end", () => {
  const property = fc.property(messy, fc.nat(40), (text, before) => {
    const firstRow = 'x'.repeat(PIECE_BYTES - before - 1);
    expect(rowsOf(Buffer.from(`${firstRow}\n${text}\n`))).toEqual(rowsOf(Buffer.from(`x\n${text}\n`)));
  });
  fc.assert(property, seeded);
});

/** The same, by the rules of RFC 4180 applied to one character after another. */
function rowsByRule(text: string) {
  const rows = [];
  let row = { fields: 1, odd: false, lines: 0 };
  let state = 'start';
  for (const character of text) {
    if (character === '\n') row.lines++;
    if (state === 'quoted') {
      if (character === '"') state = 'closed';
    } else if (character === '\n') {
      rows.push(row);
      [row, state] = [{ fields: 1, odd: false, lines: row.lines }, 'start'];
    } else if (character === '"' && (state === 'start' || state === 'closed')) {
      state = 'quoted';
    } else {
      row.odd ||= character === '"' || state === 'return' || (state === 'closed' && !',\r'.includes(character));
      if (character === ',') row.fields++;
      state = character === ',' ? 'start' : character === '\r' ? 'return' : 'text';
    }
  }
  return rows;
}

test('blocks of bits find the rows, lines and oddities that the rules do', () => {
  const property = fc.property(fc.array(messy, { maxLength: 4 }), (parts) => {
    const text = `x\n${parts.join('')}`;
    const found = rowsOf(Buffer.from(text)).map(({ values, odd, lines }) => ({ fields: values.length, odd, lines }));
    expect(found).toEqual(rowsByRule(text).slice(1));
  });
  fc.assert(property, { ...seeded, numRuns: 3000 });
});

test('bytes are quoted as strings are', () => {
  const mostlyPlain = fc.string({ unit: fc.constantFrom(...'abcdefghé !#+-\t,"\r\n'), maxLength: 20 });
  const property = fc.property(fc.oneof(messy, mostlyPlain), (text) => {
    const out = new Bytes(4);
    const source = Buffer.from(`",${text}",`);
    appendField(out, wordsOf(source), 2, source.length - 2);
    expect(out.view().toString()).toBe(csvField(text));
  });
  fc.assert(property, seeded);
});

test('two features may pick one field', async () => {
  const value = 'v'.repeat(2e6);
  const request = await sent(`a,b\n${value},1\n`, { input: { features: ['a', 'A'] }, maxPayloadBytes: 5e6 });
  expect(request === `${value},${value}\n`).toBe(true);
});

test('a shard that its kept columns fill has as many rows in its request', async () => {
  const rows = Array.from({ length: KEPT_BYTES / 900 }, (_, i) => `${i},${'k'.repeat(1000)}`);
  const run = await split(`id,text\n${rows.join('\n')}`, { input: { features: ['id'] } });
  expect(run.requests).toHaveLength(2);
  const expected = `id,text,prediction\n${rows.map((row, i) => `${row},${i}\n`).join('')}`;
  expect((await output(run, (request) => request)) === expected).toBe(true);
});
