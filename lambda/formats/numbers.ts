// Writes numbers as `String` does, several times faster.
import { type Bytes, MINUS, POINT, SPARE, wordsOf, ZERO } from './bytes';

/** How many numbers are written at a time, and the most bytes that one takes. */
const RUN = 1024;
const NUMBER_BYTES = 32;
const ZEROS = 0x30303030;
/** More than the rounding errors in `putLong`, and so little that few numbers come this close to a limit. */
const DOUBT = 1e-6;

interface Numbers {
  /** Appends each value and notes where it ends. A 32-bit float gets its fewest digits. */
  appendNumbers(
    out: Bytes,
    ends: Int32Array,
    values: Float64Array | Float32Array,
    nonFinite: (value: number) => string,
  ): void;
  /** Appends a finite number. */
  appendNumber(out: Bytes, value: number): void;
  /** The double with the fewest digits that stands for the same 32-bit float: 0.1 rather than 0.10000000149011612. */
  shortestFloat(value: number): number;
}

/**
 * The shape of this code is for the compiler. Arrays that are constants of a closure need fewer checks, and a double
 * that is passed to a function is put on the heap, so they get its index. Signs and digits are random, and a branch
 * that is guessed wrong costs more than a needless write. Math.round has one.
 */
function numbers(): Numbers {
  /** The powers of ten that a double holds exactly. */
  const powers = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
  /** For each number below 10,000, its four digits. */
  const quads = new Int32Array(10_000).map(
    (_, n) => ZEROS | (n / 1000) | (((n / 100) % 10) << 8) | (((n / 10) % 10) << 16) | ((n % 10) << 24),
  );
  /** Half the gap between doubles, for each stored exponent from 1000 on. */
  const halfGaps = new Float64Array(80).map((_, i) => 2 ** (i - 76));
  const input = new Float64Array(RUN);
  const halves = new Int32Array(input.buffer);
  const text = Buffer.alloc(RUN * NUMBER_BYTES + SPARE);
  const textWords = wordsOf(text);
  const words = textWords.view;

  const exponentOf = (i: number): number => (halves[(i << 1) | 1] >> 20) & 0x7ff;
  /** The digits before the point, or one more; below 0.1, minus the zeros after it. 78913 / 2^18 is log10(2). */
  const digitsAtMost = (i: number): number => (Math.imul(exponentOf(i) - 1022, 78913) >> 18) + 1;
  const zerosAtEnd = (quad: number): number => Math.clz32(quad ^ ZEROS) >> 3;
  const highHalf = (value: number): number => value * 134217729 - (value * 134217729 - value);

  /** Writes an input at `at` and returns where it ends, or -1 if `String` must do it. */
  function put(i: number, at: number): number {
    const size = Math.abs(input[i]);
    const millionths = Math.floor(size * 1e6 + 0.5);
    words.setUint8(at, MINUS);
    if (size !== 0) at = (at + (halves[(i << 1) | 1] >>> 31)) | 0;
    if (!(size < 1e8 && millionths / 1e6 === size)) return putLong(i, at);

    const whole = size | 0;
    const top = whole < 1e4 ? whole : (whole / 1e4) | 0;
    const padding = ((top - 10) >>> 31) + ((top - 100) >>> 31) + ((top - 1000) >>> 31);
    words.setInt32(at, quads[top] >> (padding << 3), true);
    let point = (at + 4 - padding) | 0;
    if (whole >= 1e4) words.setInt32((point += 4) - 4, quads[whole - top * 1e4], true);
    const fraction = (millionths - whole * 1e6) | 0;
    if (fraction === 0) return point;
    const high = (fraction / 100) | 0;
    const low = fraction - high * 100;
    words.setUint8(point, POINT);
    words.setInt32(point + 1, quads[high], true);
    if (low === 0) return point + 5 - zerosAtEnd(quads[high]);
    words.setInt32(point + 5, quads[low * 100], true);
    return point + 9 - zerosAtEnd(quads[low * 100]);
  }

  /**
   * Scales a number to 17 digits before the point, with no error, and rounds it to the fewest that are nearer to it
   * than to any other double. It gives up on one that needs an exponent, and if the choice is close.
   */
  function putLong(i: number, at: number): number {
    const size = Math.abs(input[i]);
    if (!(size >= 2e-6 && size < 1e16)) return -1;
    const atMost = digitsAtMost(i);
    const whole = atMost - +(size * powers[17 - atMost] < 1e16);
    const power = powers[17 - whole];
    const scaled = size * power;
    // What the product lost, by Dekker's method: halves of doubles multiply exactly.
    const a = highHalf(size);
    const b = highHalf(power);
    const lost = a * b - scaled + a * (power - b) + (size - a) * b + (size - a) * (power - b);
    const high = Math.floor(scaled * 1e-8);
    const exact = scaled - high * 1e8 + lost;

    const reach = halfGaps[exponentOf(i) - 1000] * power;
    const hundreds = Math.floor(exact * 0.01 + 0.5) * 100;
    const tens = Math.floor(exact * 0.1 + 0.5) * 10;
    const ones = Math.floor(exact + 0.5);
    const offHundreds = Math.abs(exact - hundreds);
    const offTens = Math.abs(exact - tens);
    if (Math.abs(offHundreds - reach) < DOUBT || Math.abs(offTens - reach) < DOUBT) return -1;
    let low = ones + +(offTens < reach) * (tens - ones);
    if (offHundreds < reach) low = hundreds;
    else if (Math.abs(offTens - 5) < DOUBT || Math.abs(exact - ones) > 0.5 - DOUBT) return -1;
    // Below a power of two, doubles lie twice as close.
    if ((halves[i << 1] | (halves[(i << 1) | 1] << 12)) === 0 && low !== exact) return -1;

    const carry = Math.floor((low + 0.5) * 1e-8);
    const first = high + carry;
    return first >= 1e8 && first < 1e9 ? putDigits(at, first | 0, (low - carry * 1e8) | 0, whole) : -1;
  }

  /** Like `put`, for a 32-bit float, which needs at most nine digits. */
  function putSingle(i: number, at: number): number {
    shorten(i);
    const size = Math.abs(input[i]);
    if (!(size >= 2e-6 && size < 1e8)) return put(i, at);
    const atMost = digitsAtMost(i);
    const whole = atMost - +(size * powers[9 - atMost] < 99_999_999.5);
    words.setUint8(at, MINUS);
    return putDigits((at + (halves[(i << 1) | 1] >>> 31)) | 0, (size * powers[9 - whole] + 0.5) | 0, 0, whole);
  }

  /** Writes the nine digits of `high` and the eight of `low`, with `whole` of them before the point. */
  function putDigits(at: number, high: number, low: number, whole: number): number {
    words.setInt32(at, ZEROS, true);
    words.setInt32(at + 4, ZEROS, true);
    const start = at + 1 + Math.max(1 - whole, 0);
    const first = ((high | 0) / 1e4) | 0;
    const leading = (first / 1e4) | 0;
    const third = ((low | 0) / 1e4) | 0;
    words.setUint8(start, ZERO + leading);
    words.setInt32(start + 1, quads[first - leading * 1e4], true);
    words.setInt32(start + 5, quads[high - first * 1e4], true);
    words.setInt32(start + 9, quads[third], true);
    words.setInt32(start + 13, quads[low - third * 1e4], true);
    let end = low === 0 ? start + 9 : start + 17;
    for (let zeros = 4; zeros === 4 && end > start + 1; end -= zeros) zeros = zerosAtEnd(words.getInt32(end - 4, true));
    for (let i = 0; i < whole; i++) words.setUint8(at + i, words.getUint8(start + i));
    const point = at + Math.max(whole, 1);
    words.setUint8(point, POINT);
    return end > point + 1 ? end : point;
  }

  /** Gives an input that is a 32-bit float its fewest digits. */
  function shorten(i: number): void {
    const value = input[i];
    if (Math.abs(value) > 1e-12 && Math.abs(value) < 1e22) {
      // No two numbers of six digits are the same float, so there is no need to try fewer.
      for (let places = 6 - digitsAtMost(i); places < powers.length; places++) {
        const power = powers[Math.abs(places)];
        input[i] = places < 0 ? Math.floor(value / power + 0.5) * power : Math.floor(value * power + 0.5) / power;
        if (Math.fround(input[i]) === value) return;
      }
    }
    // As text, -0 would lose its sign.
    for (let digits = 1; digits <= 9 && value !== 0; digits++) {
      input[i] = Number(value.toPrecision(digits));
      if (Math.fround(input[i]) === value) return;
    }
    input[i] = value;
  }

  function putRun(
    count: number,
    single: boolean,
    ends: Int32Array,
    before: number,
    nonFinite: (value: number) => string,
  ): number {
    let at = 0;
    for (let i = 0; i < count; i++) {
      const end = single ? putSingle(i, at) : put(i, at);
      at = end >= 0 ? end : at + text.write((Number.isFinite(input[i]) ? String : nonFinite)(input[i]), at, 'latin1');
      ends[i] = before + at;
    }
    return at;
  }

  return {
    appendNumbers(out, ends, values, nonFinite) {
      for (let from = 0; from < values.length; from += RUN) {
        const run = values.subarray(from, from + RUN);
        input.set(run);
        out.append(
          text,
          0,
          putRun(run.length, values instanceof Float32Array, ends.subarray(from), out.length, nonFinite),
        );
      }
    },
    appendNumber(out, value) {
      input[0] = value;
      const end = put(0, 0);
      if (end < 0) out.text(String(value));
      else out.copy(textWords, 0, end);
    },
    shortestFloat(value) {
      input[0] = value;
      shorten(0);
      return input[0];
    },
  };
}

export const { appendNumbers, appendNumber, shortestFloat } = numbers();
