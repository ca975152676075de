// Finds rows and fields in blocks of 32 bytes, with one bit for each byte, so that speed depends little on the data.
import { CR, QUOTE } from './bytes';

export interface Dialect {
  readonly delimiter: number;
  readonly newline: number;
}

export const PIECE_BYTES = 1 << 18;
const BLOCKS = PIECE_BYTES / 32;
/** A loop that gets hot within one call is compiled twice, so a process scans its first `PIECE_BYTES` in short pieces. */
const SHORT_PIECE_BYTES = 4096;

/** The numbers for each row: where its line break is, and the delimiters and the lines up to there. */
export const ROW = 3;

/** What a piece holds. It is valid until the next one is scanned. */
export interface Piece {
  readonly length: number;
  /** The rows that end in it. */
  readonly rows: Int32Array;
  /** A bit for each delimiter outside quotes. */
  readonly delimiters: Int32Array;
  /** A bit for each departure from RFC 4180: a bare quote, text after a closing quote, or text after a CR. */
  readonly oddities: Int32Array;
  /** Whether the text up to its end has an oddity. */
  readonly odd: boolean;
  /** Whether the text up to its end has a CR that is not its line break. */
  readonly hasReturns: boolean;
}

/** A byte's marks are two bits, which lie 16 apart. A line break has both, and so has a CR until it is told apart. */
const IS_QUOTE = 1;
const IS_BREAK = 1 << 16;
const IS_LINE_BREAK = IS_QUOTE | IS_BREAK;

/** What a scan carries from piece to piece. The `WAS` bits describe the last byte. */
const DELIMITERS = 0;
const LINES = 1;
const ODD = 2;
const HAS_RETURNS = 3;
const WAS_INSIDE = 4;
const WAS_MARKED = 5;
const WAS_CLOSING = 6;
const WAS_RETURN = 7;
/** The oddities at which `markQuoted` stopped. */
const FOUND = 8;

/**
 * The shape of this code is for the compiler:
 * - Arrays that are constants of a single closure need fewer checks, if a function takes them before its loop.
 * - A short loop compiles soon and keeps its numbers in registers, and `| 0` keeps them plain integers.
 * - Code is compiled again when it first takes a branch, or when the last object of a class that it uses is collected.
 *   So these loops have few branches, and use arrays alone.
 */
function pieceScanner(): (text: Buffer, at: number, dialect: Dialect, inQuotes: boolean) => Piece {
  const bytes = new Uint8Array(PIECE_BYTES);
  const memory = {
    words: new Int32Array(bytes.buffer),
    quotes: new Int32Array(BLOCKS),
    breaks: new Int32Array(BLOCKS),
    returns: new Int32Array(BLOCKS),
    quoted: new Int32Array(BLOCKS),
    delimiters: new Int32Array(BLOCKS),
    oddities: new Int32Array(BLOCKS),
    delimitersBefore: new Int32Array(BLOCKS),
    blocksWithNewlines: new Int32Array(BLOCKS),
    rows: new Int32Array(PIECE_BYTES * ROW),
  };
  const carried = new Int32Array(FOUND + 1);
  /** The marks of each pair of bytes. */
  const pairs = new Int32Array(1 << 16);
  let pairsFor: Dialect | undefined;
  let scanned = 0;

  function setMarks(byte: number, marks: number): void {
    for (let other = 0; other < 256; other++) {
      pairs[byte | (other << 8)] = (pairs[byte | (other << 8)] & (IS_LINE_BREAK << 1)) | marks;
      pairs[other | (byte << 8)] = (pairs[other | (byte << 8)] & IS_LINE_BREAK) | (marks << 1);
    }
  }

  function setDialect(dialect: Dialect): void {
    if (pairsFor) for (const byte of [pairsFor.delimiter, pairsFor.newline]) setMarks(byte, 0);
    setMarks(CR, IS_LINE_BREAK);
    setMarks(dialect.newline, IS_LINE_BREAK);
    setMarks(dialect.delimiter, IS_BREAK);
    setMarks(QUOTE, IS_QUOTE);
    pairsFor = dialect;
  }

  const countBits = (mask: number): number => {
    const twos = (mask - ((mask >>> 1) & 0x55555555)) | 0;
    const nibbles = ((twos & 0x33333333) + ((twos >>> 2) & 0x33333333)) | 0;
    return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  };

  const fourBytes = (word: number): number => (pairs[word & 0xffff] + (pairs[word >>> 16] << 2)) | 0;
  const eightBytes = (low: number, high: number): number => fourBytes(low) | (fourBytes(high) << 4);

  function markBytes(blocks: number): void {
    const { words, quotes, breaks } = memory;
    for (let block = 0, end = blocks & 0xffff; block < end; block++) {
      const p = block << 3;
      const low = eightBytes(words[p], words[p + 1]) | (eightBytes(words[p + 2], words[p + 3]) << 8);
      const high = eightBytes(words[p + 4], words[p + 5]) | (eightBytes(words[p + 6], words[p + 7]) << 8);
      quotes[block] = (low & 0xffff) | (high << 16);
      breaks[block] = (low >>> 16) | (high & ~0xffff);
    }
  }

  /** Moves the marks of CRs to `returns`. */
  function markReturns(blocks: number): void {
    const { quotes, breaks, returns } = memory;
    for (let block = 0; block < blocks; block++) {
      let found = 0;
      for (let left = quotes[block] & breaks[block]; left !== 0;) {
        const bit = 31 - Math.clz32(left);
        found |= (((bytes[(block << 5) | bit] ^ CR) - 1) >>> 31) << bit;
        left ^= 1 << bit;
      }
      returns[block] = found;
      quotes[block] ^= found;
      breaks[block] ^= found;
    }
  }

  /**
   * Marks what lies in quotes, and returns `blocks`. It stops early at a block with a bare quote or with text after a
   * closing quote, and returns that block.
   */
  function markQuoted(from: number, blocks: number): number {
    const { quotes, breaks, returns, quoted, oddities } = memory;
    let wasInside = carried[WAS_INSIDE];
    let wasMarked = carried[WAS_MARKED];
    let wasClosing = carried[WAS_CLOSING];
    let found = 0;
    let block = from & 0xffff;
    for (const end = blocks & 0xffff; block < end; block++) {
      const marked = quotes[block] | breaks[block];
      const real = marked ^ breaks[block];
      // Each bit that has an odd number of quotes at or below it.
      let inside = real ^ (real << 1);
      inside ^= inside << 2;
      inside ^= inside << 4;
      inside ^= inside << 8;
      inside ^= (inside << 16) ^ wasInside;
      const closing = real & ~inside;
      const bare = real & inside & ~((marked << 1) | wasMarked);
      const trailing = ((closing << 1) | wasClosing) & ~(marked | returns[block]);
      if ((found = (bare | trailing) & ~oddities[block]) !== 0) break;
      quoted[block] = inside;
      wasInside = inside >> 31;
      wasMarked = marked >>> 31;
      wasClosing = closing >>> 31;
    }
    carried[FOUND] = found;
    carried[WAS_INSIDE] = wasInside;
    carried[WAS_MARKED] = wasMarked;
    carried[WAS_CLOSING] = wasClosing;
    return block;
  }

  /** A quote opens a field only at the field's start; anywhere else outside quotes it is text. */
  function noteOddity(block: number): void {
    const { quotes, oddities } = memory;
    // A bare quote changes what every later one means, so only the first oddity is certain.
    const first = carried[FOUND] & ~((carried[FOUND] - 1) | 0);
    quotes[block] &= ~first;
    oddities[block] |= first;
    carried[ODD] = 1;
  }

  /** Outside quotes, only a line break may follow a CR. */
  function markBareReturns(blocks: number): void {
    const { quotes, breaks, returns, quoted, oddities } = memory;
    let wasReturn = carried[WAS_RETURN];
    let odd = carried[ODD];
    for (let block = 0; block < blocks; block++) {
      const outside = returns[block] & ~quoted[block];
      odd |= oddities[block] |= ((outside << 1) | wasReturn) & ~(quotes[block] & breaks[block]);
      wasReturn = outside >>> 31;
    }
    carried[WAS_RETURN] = wasReturn;
    carried[ODD] = odd;
  }

  /** Returns how many blocks have line breaks. */
  function countDelimiters(blocks: number): number {
    const { quotes, breaks, quoted, delimiters, delimitersBefore, blocksWithNewlines } = memory;
    let count = carried[DELIMITERS];
    let listed = 0;
    for (let block = 0, end = blocks & 0xffff; block < end; block++) {
      const both = breaks[block];
      const newlines = quotes[block] & both;
      delimitersBefore[block] = count;
      count = (count + countBits((delimiters[block] = both & ~(newlines | quoted[block])))) | 0;
      // A branch here would often be guessed wrong, which costs more than a needless write.
      blocksWithNewlines[listed] = block;
      listed = (listed + ((newlines | (0 - newlines)) >>> 31)) | 0;
    }
    carried[DELIMITERS] = count;
    return listed;
  }

  /** Returns how much of `rows` it used. */
  function findRows(listed: number, position: number): number {
    const { quotes, breaks, quoted, delimiters, delimitersBefore, blocksWithNewlines, rows } = memory;
    const lastOfFirstBlock = (position + 31) | 0;
    let lines = carried[LINES];
    let used = 0;
    for (let i = 0; i < listed;) {
      const block = blocksWithNewlines[i];
      const left = quotes[block] & breaks[block];
      const through = left ^ ((left - 1) | 0);
      lines = (lines + 1) | 0;
      if ((left & through & quoted[block]) === 0) {
        rows[used] = lastOfFirstBlock + (block << 5) - Math.clz32(through);
        rows[used + 1] = delimitersBefore[block] + countBits(delimiters[block] & through);
        rows[used + 2] = lines;
        used = (used + ROW) | 0;
      }
      if ((breaks[block] = left & ~through) === 0) i++;
    }
    carried[LINES] = lines;
    return used;
  }

  return (text, at, dialect, inQuotes) => {
    const { quotes, breaks, returns, quoted, delimiters, oddities, rows } = memory;
    if (at === 0) {
      if (dialect.delimiter !== pairsFor?.delimiter || dialect.newline !== pairsFor.newline) setDialect(dialect);
      carried.fill(0);
      carried[WAS_INSIDE] = inQuotes ? -1 : 0;
      carried[WAS_MARKED] = 1;
    }
    const piece = text.subarray(at, at + (scanned < PIECE_BYTES ? SHORT_PIECE_BYTES : PIECE_BYTES));
    scanned += piece.length;
    const blocks = (piece.length + 31) >> 5;
    bytes.set(piece);
    bytes.fill(0, piece.length, blocks * 32);
    markBytes(blocks);

    const hasReturns = carried[HAS_RETURNS] !== 0 || (dialect.newline !== CR && piece.includes(CR));
    carried[HAS_RETURNS] = Number(hasReturns);
    if (hasReturns) markReturns(blocks);
    else returns.fill(0, 0, blocks);
    oddities.fill(0, 0, blocks);
    // A closing quote that ends the text is followed by nothing, rather than by the zeros here.
    const padding = ~(-1 >>> (-piece.length & 31));
    oddities[blocks - 1] = padding;
    if (carried[WAS_INSIDE] !== 0 || carried[WAS_CLOSING] !== 0 || piece.includes(QUOTE)) {
      for (let block = 0; (block = markQuoted(block, blocks)) < blocks;) noteOddity(block);
    } else {
      quoted.fill(0, 0, blocks);
      carried[WAS_MARKED] = (quotes[blocks - 1] | breaks[blocks - 1]) >>> 31;
    }
    oddities[blocks - 1] &= ~padding;
    if (hasReturns) markBareReturns(blocks);

    const used = findRows(countDelimiters(blocks), at);
    return {
      length: piece.length,
      rows: rows.subarray(0, used),
      delimiters: delimiters.subarray(0, blocks),
      oddities: oddities.subarray(0, blocks),
      odd: carried[ODD] !== 0,
      hasReturns,
    };
  };
}

/** Scans the piece of a text that starts `at`. A text's pieces must be scanned in order, with no other in between. */
export const scanPiece = pieceScanner();
