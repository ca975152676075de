import { BACKSLASH, COLON, COMMA, CR, LF, MINUS, OPEN_ARRAY, OPEN_OBJECT, POINT, QUOTE } from './bytes';
import { firstByte, isDigit, SPACE, TAB, withRoom, type Words, wordsOf, ZERO } from './bytes';

const MAX_DEPTH = 500;

/** What a scan returns for text that is not JSON. */
export const INVALID = -1;

/** The numbers kept for each child: the start and end of its key, quotes included, and those of its value. */
export const CHILD = 4;

/** Python writes these into JSON. */
export const NON_FINITE = ['NaN', 'Infinity', '-Infinity'];

const WORDS = ['true', 'false', 'null'];
const ESCAPES = new Uint8Array(256).map((_, byte) => Number('"\\/bfnrt'.includes(String.fromCharCode(byte))));

/** Checks JSON and finds its parts without building values, which is faster and keeps every digit of a number. */
export class JsonScanner {
  /** The members or items of each outermost value that was scanned. */
  children: Int32Array = new Int32Array(16);
  used = 0;
  private readonly words: string[];
  private text: Buffer = Buffer.alloc(0);
  private source = wordsOf(this.text);

  /** `moreWords` are accepted as values too. */
  constructor(moreWords: string[] = []) {
    this.words = [...WORDS, ...moreWords];
  }

  /** The end of the value that starts at `at`. */
  scan(text: Buffer, at: number, depth = 0): number {
    if (text !== this.text) this.source = wordsOf((this.text = text));
    return this.endOfValue(text, this.source, at, depth);
  }

  private endOfValue(text: Buffer, source: Words, at: number, depth: number): number {
    const first = text[at];
    if (first === QUOTE) return endOfString(text, source, at);
    if (first === OPEN_OBJECT || first === OPEN_ARRAY) return this.endOfContainer(text, source, at, depth);
    const end = endOfNumber(text, source, at);
    return end === INVALID ? this.endOfWord(text, at) : end;
  }

  private endOfContainer(text: Buffer, source: Words, start: number, depth: number): number {
    if (depth > MAX_DEPTH) return INVALID;
    const keyed = text[start] === OPEN_OBJECT;
    const close = text[start] + 2;
    let at = skipSpace(text, start + 1);
    if (text[at] === close) return at + 1;
    for (;;) {
      const keyStart = at;
      let keyEnd = at;
      if (keyed) {
        if (text[at] !== QUOTE || (keyEnd = endOfString(text, source, at)) === INVALID) return INVALID;
        at = skipSpace(text, keyEnd);
        if (text[at] !== COLON) return INVALID;
        at = skipSpace(text, at + 1);
      }
      const end = this.endOfValue(text, source, at, depth + 1);
      if (end === INVALID) return INVALID;
      if (depth === 0) this.addChild(keyStart, keyEnd, at, end);
      at = skipSpace(text, end);
      if (text[at] !== COMMA) return text[at] === close ? at + 1 : INVALID;
      at = skipSpace(text, at + 1);
    }
  }

  private addChild(keyStart: number, keyEnd: number, start: number, end: number): void {
    const { used } = this;
    if (used === this.children.length) this.children = withRoom(this.children, used + CHILD);
    const { children } = this;
    children[used] = keyStart;
    children[used + 1] = keyEnd;
    children[used + 2] = start;
    children[used + 3] = end;
    this.used = used + CHILD;
  }

  private endOfWord(text: Buffer, at: number): number {
    for (const word of this.words) {
      let same = 0;
      while (same < word.length && text[at + same] === word.charCodeAt(same)) same++;
      if (same === word.length) return at + same;
    }
    return INVALID;
  }
}

export function skipSpace(text: Buffer, at: number): number {
  let byte = text[at];
  while (byte <= SPACE && (byte === SPACE || byte === LF || byte === CR || byte === TAB)) byte = text[++at];
  return at;
}

/** The value of the string from `start` up to `end`, quotes included. */
export function stringAt(text: Buffer, start: number, end: number): string {
  const raw = text.toString('utf8', start + 1, end - 1);
  return raw.includes('\\') ? JSON.parse(`"${raw}"`) : raw;
}

function endOfString(text: Buffer, source: Words, at: number): number {
  for (;;) {
    at = endOfPlain(source, at + 1);
    if (text[at] === QUOTE) return at + 1;
    if (text[at] !== BACKSLASH) return INVALID;
    if (ESCAPES[text[++at]] !== 1 && !isUnicodeEscape(text, at)) return INVALID;
  }
}

function isUnicodeEscape(text: Buffer, at: number): boolean {
  for (let i = 1; i <= 4; i++) {
    const letter = text[at + i] | 0x20;
    if (!isDigit(text[at + i]) && !(letter >= 0x61 && letter <= 0x66)) return false;
  }
  return text[at] === 0x75;
}

function endOfDigits(source: Words, start: number): number {
  for (let at = start; ; at += 4) {
    const values = wordAt(source, at) ^ 0x30303030;
    const others = ((values + 0x76767676) | values) & 0x80808080;
    if (others !== 0) return at + firstByte(others) === start ? INVALID : at + firstByte(others);
  }
}

/** The next quote, backslash or control character. */
function endOfPlain(source: Words, start: number): number {
  for (let at = start; ; at += 4) {
    const word = wordAt(source, at);
    // Flipping one bit makes a quote 0x20, and keeps the control characters below it.
    const stops = (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080;
    if (stops !== 0) return at + firstByte(stops);
  }
}

/** Four bytes, with zeros past the end. */
function wordAt({ view, length }: Words, at: number): number {
  if (at + 4 <= length) return view.getInt32(at, true);
  let word = 0;
  for (let last = length - 1; last >= at; last--) word = (word << 8) | view.getUint8(last);
  return word;
}

function endOfNumber(text: Buffer, source: Words, at: number): number {
  if (text[at] === MINUS) at++;
  at = text[at] === ZERO ? at + 1 : endOfDigits(source, at);
  if (at !== INVALID && text[at] === POINT) at = endOfDigits(source, at + 1);
  if (at === INVALID || (text[at] | 0x20) !== 0x65) return at;
  return endOfDigits(source, text[at + 1] === MINUS || text[at + 1] === 0x2b ? at + 2 : at + 1);
}
