import fc from 'fast-check';
import { Bytes } from '../../lambda/formats/bytes';
import { Dictionary, type Stored } from '../../lambda/formats/column';
import { appendNumber, appendNumbers, shortestFloat } from '../../lambda/formats/numbers';
import { readRuns } from '../../lambda/formats/parquet-runs';
import { storedDecimals, storedWith } from '../../lambda/formats/parquet-text';
import { decimal } from '../../lambda/formats/parquet-values';
import { timestamp } from '../../lambda/formats/times';

const seeded = { seed: 1, numRuns: 3000 };

function textsOf(values: Float64Array | Float32Array) {
  const [out, ends] = [new Bytes(), new Int32Array(values.length)];
  appendNumbers(out, ends, values, String);
  const text = out.view().toString();
  return Array.from(ends, (end, i) => text.slice(ends[i - 1] ?? 0, end));
}

/** Doubles of every size that is written without an exponent, and some beyond. */
const anySize = fc
  .sample(fc.noBias(fc.tuple(fc.integer({ min: 2 ** 52, max: 2 ** 53 - 1 }), fc.nat(85))), { seed: 1, numRuns: 30_000 })
  .map(([digits, exponent]) => (digits % 3 === 0 ? -digits : digits) * 2 ** (exponent - 76));
const round = Array.from({ length: 100 }, (_, i) => [2 ** (i - 30), Number(`1e${(i % 33) - 10}`)]).flat();
const neighbours = round.flatMap((value) => [value * (1 - 2 ** -53), value, value * (1 + 2 ** -52)]);
const special = [0, -0, NaN, Infinity, -Infinity, Number.MIN_VALUE, -Number.MAX_VALUE];

test.each([
  ['all digits', anySize],
  ['fewer digits', anySize.map((value, i) => Number(value.toPrecision(1 + (i % 16))))],
  ['few bits, which make ties', anySize.map(Math.fround)],
  ['round ones and their neighbours', [...neighbours, ...special]],
])('doubles are written as String writes them: %s', (_, values) => {
  const texts = textsOf(Float64Array.from(values));
  expect(values.filter((value, i) => texts[i] !== String(value))).toEqual([]);
});

test('one number is written so too', () => {
  const property = fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (value) => {
    const out = new Bytes();
    appendNumber(out, value);
    return out.view().toString() === String(value);
  });
  fc.assert(property, seeded);
});

test('a float is written with the fewest digits that stand for it', () => {
  const floats = Float32Array.from([...anySize, ...neighbours, ...special]);
  const digits = (text: string) => text.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '').length;
  const fewest = (value: number) =>
    [1, 2, 3, 4, 5, 6, 7, 8, 9].find((n) => Math.fround(+value.toPrecision(n)) === value);
  const wrong = textsOf(floats).filter((text, i) => {
    const value = floats[i];
    if (!Number.isFinite(value) || value === 0) return text !== String(value);
    return Math.fround(+text) !== value || digits(text) > fewest(value)! || text !== String(shortestFloat(value));
  });
  expect(wrong).toEqual([]);
  expect([0.1, 1e-20, 3.4e38, -0].map(Math.fround).map(shortestFloat)).toEqual([0.1, 1e-20, 3.4e38, -0]);
});

test('a shortened float is the same float', () => {
  fc.assert(
    fc.property(fc.float({ noNaN: true }), (value) => Math.fround(shortestFloat(value)) === value),
    seeded,
  );
});

function firstText(stored: Stored) {
  const { words, starts } = new Dictionary(stored).writtenAs('csv');
  return Buffer.from(words.view.buffer, words.view.byteOffset).toString('latin1', starts[1], starts[2]);
}

test('decimals are written from their bytes as BigInt writes them', () => {
  const stored = fc.integer({ min: 1, max: 32 }).chain((width) => {
    const largest = 2n ** BigInt(8 * width - 1);
    const tens = fc.nat(76).map((exponent) => -(10n ** BigInt(exponent) % largest));
    return fc.tuple(fc.constant(width), fc.oneof(fc.bigInt(-largest, largest - 1n), tens));
  });
  const property = fc.property(stored, fc.nat(40), ([width, unscaled], scale) => {
    const convert = Object.assign(() => null, { scale });
    const hex = BigInt.asUintN(8 * width, unscaled).toString(16);
    const forms = [storedDecimals(Buffer.from(hex.padStart(2 * width, '0'), 'hex'), 1, width, convert)!];
    if (width <= 8) forms.push(storedWith(BigInt64Array.of(unscaled), convert));
    if (width <= 4) forms.push(storedWith(Int32Array.of(Number(unscaled)), convert));
    return forms.every((form) => firstText(form) === decimal(unscaled, scale).text);
  });
  fc.assert(property, seeded);
});

test('timestamps are written as Date writes them', () => {
  const property = fc.property(fc.integer({ min: -6e13, max: 2.5e14 }), fc.nat(999_999), (millis, nanos) => {
    const expected = new Date(millis).toISOString().slice(0, -1);
    const long = `${expected}${String(nanos).padStart(6, '0')}`;
    expect(timestamp(BigInt(millis), 3)).toBe(expected.replace(/\.0+$/, ''));
    expect(timestamp(BigInt(millis) * 1_000_000n + BigInt(nanos), 9)).toBe(long.replace(/\.0+$/, ''));
  });
  fc.assert(property, seeded);
});

test.each([1, 3, 8, 17, 25, 27, 32])(
  "Parquet's packed numbers of %d bits are read, with no padding after them",
  (width) => {
    const numbers = Array.from({ length: 13 }, (_, i) => (i * 0x2545f49) % 2 ** Math.min(width, 28));
    const bits = numbers.reduce((all, number, i) => all | (BigInt(number) << BigInt(i * width)), 0n);
    const packed = Buffer.from(bits.toString(16).padStart(2 * Math.ceil((13 * width) / 8), '0'), 'hex').reverse();
    const repeat = Buffer.concat([Buffer.of(2 << 1, 1)], 1 + Math.ceil(width / 8));
    const bytes = Buffer.concat([repeat, Buffer.of((2 << 1) | 1), packed]);
    const out = new Int32Array(15);
    expect(readRuns(bytes, width, out)).toBe(Math.max(1, ...numbers));
    expect([...out]).toEqual([1, 1, ...numbers]);
    expect(() => readRuns(bytes.subarray(0, -1), width, out)).toThrow('runs past its end');
  },
);
