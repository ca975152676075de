// The bundler turns these into literals, which tight loops need, only while this file imports nothing.
export const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const OPEN_ARRAY = 0x5b;
export const BACKSLASH = 0x5c;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;

/** Below this many bytes, a loop is faster than a call into native code. */
const SHORT = 40;
/** The same for a loop that takes eight bytes at a time. */
const MEDIUM = 400;

/** The room that `copyWords` needs after what it copies. */
export const SPARE = 8;

/** A growing buffer. */
export class Bytes {
  /** Counts borrowed bytes too. Code that writes into `reserve`'s buffer moves it on. */
  length = 0;
  private buffer: Buffer;
  private words: DataView;
  private lender: Buffer | undefined = undefined;
  private loanStart = 0;
  private loanEnd = 0;

  constructor(capacity = 1024) {
    this.buffer = Buffer.allocUnsafe(capacity);
    this.words = wordsOf(this.buffer).view;
  }

  /** Appends lazily, so that adjacent ranges are copied at once. Call `settle` before `source` changes. */
  borrow(source: Buffer, start: number, end: number): void {
    if (source !== this.lender || start !== this.loanEnd) {
      this.settle();
      this.lender = source;
      this.loanStart = start;
    }
    this.loanEnd = end;
    this.length += end - start;
  }

  settle(): void {
    const { lender } = this;
    if (lender === undefined) return;
    this.lender = undefined;
    this.length -= this.loanEnd - this.loanStart;
    this.append(lender, this.loanStart, this.loanEnd);
  }

  /** Hands the bytes to `take`, borrowed ones without a copy, and becomes empty. */
  drain(take: (bytes: Buffer) => void): void {
    const loan = this.lender?.subarray(this.loanStart, this.loanEnd);
    const own = this.length - (loan?.length ?? 0);
    if (own > 0) take(this.buffer.subarray(0, own));
    if (loan) take(loan);
    this.lender = undefined;
    this.length = 0;
  }

  /** The buffer, with room for `bytes` more at `length`. */
  reserve(bytes: number): Buffer {
    if (this.lender !== undefined) this.settle();
    if (this.length + bytes > this.buffer.length) this.grow(this.length + bytes);
    return this.buffer;
  }

  /** The same, for writing several bytes at once. */
  reserveWords(bytes: number): DataView {
    this.reserve(bytes);
    return this.words;
  }

  /** For a field or a row, this is faster than `append`. */
  copy(source: Words, start: number, end: number): void {
    this.length = copyWords(source, start, end, this.reserveWords(end - start + SPARE), this.length);
  }

  append(source: Buffer, start = 0, end = source.length): void {
    const buffer = this.reserve(end - start);
    if (end - start > SHORT) source.copy(buffer, this.length, start, end);
    else for (let from = start, to = this.length; from < end; from++, to++) buffer[to] = source[from];
    this.length += end - start;
  }

  /** The memory that the next `bytes` will go in. Reserving more spares the copy of growing right after. */
  room(bytes: number): Buffer {
    return this.reserve(2 * bytes).subarray(this.length, this.length + bytes);
  }

  /** Appends `chunk`, without a copy if it was written into `room`. */
  take(chunk: Buffer): void {
    const { buffer, length } = this;
    const inPlace = chunk.buffer === buffer.buffer && chunk.byteOffset === buffer.byteOffset + length;
    if (inPlace && length + chunk.length <= buffer.length) this.length += chunk.length;
    else this.append(chunk);
  }

  byte(value: number): void {
    this.reserve(1)[this.length++] = value;
  }

  text(value: string): void {
    const buffer = this.reserve(value.length * 3);
    let ascii = 0;
    if (value.length <= SHORT) {
      for (let code; ascii < value.length && (code = value.charCodeAt(ascii)) < 0x80; ascii++) {
        buffer[this.length + ascii] = code;
      }
    }
    this.length += ascii === value.length ? ascii : buffer.write(value, this.length);
  }

  truncate(length: number): void {
    this.settle();
    this.length = length;
  }

  /** Forgets the first `count` bytes. */
  drop(count: number): void {
    this.view().copyWithin(0, count);
    this.length -= count;
  }

  /** The bytes so far, without a copy. */
  view(): Buffer {
    return this.reserve(0).subarray(0, this.length);
  }

  private grow(capacity: number): void {
    const larger = Buffer.allocUnsafe(Math.max(capacity, this.buffer.length * 2));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
    this.words = wordsOf(larger).view;
  }
}

/** Bytes to `copy` from. Asking a DataView for its length is slow. */
export interface Words {
  readonly view: DataView;
  readonly length: number;
}

export function wordsOf({ buffer, byteOffset, length }: Uint8Array): Words {
  return { view: new DataView(buffer, byteOffset, length), length };
}

/** Texts end to end. Text `i` lies from `starts[i]` up to `starts[i + 1]`. */
export interface Written {
  readonly words: Words;
  readonly starts: Int32Array;
}

export function endToEnd(texts: string[]): Written {
  const starts = new Int32Array(texts.length + 1);
  texts.forEach((text, i) => (starts[i + 1] = starts[i] + Buffer.byteLength(text)));
  return { words: wordsOf(Buffer.from(texts.join('') + ' '.repeat(SPARE))), starts };
}

/** Which of a word's bytes is the first to have a bit set. */
export function firstByte(bits: number): number {
  return (31 - Math.clz32(bits & (0 - bits))) >> 3;
}

export function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}

/** Copies eight bytes at a time to `at`, and returns where the copy ends. */
export function copyWords(source: Words, start: number, end: number, target: DataView, at: number): number {
  const { view } = source;
  if (end - start > MEDIUM || end + SPARE > source.length) {
    bytesOf(target, at, end - start).set(bytesOf(view, start, end - start));
  } else {
    for (let from = start, to = at; from < end; from = (from + 8) | 0, to = (to + 8) | 0) {
      target.setInt32(to, view.getInt32(from, true), true);
      target.setInt32((to + 4) | 0, view.getInt32((from + 4) | 0, true), true);
    }
  }
  return (at + end - start) | 0;
}

function bytesOf(view: DataView, start: number, length: number): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset + start, length);
}

/** `numbers` if it holds `length` of them, and otherwise a larger copy. */
export function withRoom(numbers: Int32Array, length: number): Int32Array {
  if (length <= numbers.length) return numbers;
  const larger = new Int32Array(Math.max(length, numbers.length * 2));
  larger.set(numbers);
  return larger;
}

/** Whether `source` holds exactly `expected` from `start` up to `end`. */
export function holds(source: Buffer, start: number, end: number, expected: Uint8Array): boolean {
  if (end - start !== expected.length) return false;
  for (let i = 0; i < expected.length; i++) if (source[start + i] !== expected[i]) return false;
  return true;
}
