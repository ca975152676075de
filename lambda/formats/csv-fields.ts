import { type Bytes, COMMA, CR, firstByte, LF, QUOTE, type Words } from './bytes';

const NEEDS_QUOTES = /[",\r\n]/;

export function csvField(value: string): string {
  return NEEDS_QUOTES.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
}

export function csvLine(values: string[]): string {
  return `${values.map(csvField).join(',') || '""'}\n`;
}

/** Appends text as one field, and returns whether it needed quotes. */
export function appendField(out: Bytes, text: Words, start: number, end: number): boolean {
  const { view } = text;
  if (!needsQuotes(view, start, end)) {
    out.copy(text, start, end);
    return false;
  }
  const target = out.reserveWords(2 * (end - start) + 2);
  let to = out.length;
  target.setUint8(to++, QUOTE);
  let from = start;
  while (from + 4 <= end) {
    const word = view.getInt32(from, true);
    target.setInt32(to, word, true);
    const quotes = matches(word, QUOTE);
    if (quotes === 0) {
      from = (from + 4) | 0;
      to = (to + 4) | 0;
    } else {
      // Only the first match is certain.
      const through = firstByte(quotes) + 1;
      from += through;
      to += through;
      target.setUint8(to++, QUOTE);
    }
  }
  for (; from < end; from++) {
    const byte = view.getUint8(from);
    target.setUint8(to++, byte);
    if (byte === QUOTE) target.setUint8(to++, QUOTE);
  }
  target.setUint8(to, QUOTE);
  out.length = to + 1;
  return true;
}

function needsQuotes(text: DataView, start: number, end: number): boolean {
  let at = start;
  for (; at + 4 <= end; at += 4) if (isSpecial(text.getInt32(at, true))) return true;
  for (; at < end; at++) if (isSpecial(text.getUint8(at))) return true;
  return false;
}

function isSpecial(word: number): boolean {
  return (matches(word, QUOTE) | matches(word, COMMA) | matches(word, CR) | matches(word, LF)) !== 0;
}

/** Not zero if one of the word's four bytes is `byte`. */
function matches(word: number, byte: number): number {
  const difference = word ^ (byte * 0x01010101);
  return (difference - 0x01010101) & ~difference & 0x80808080;
}

/** Ends the line that began at `start`. Servers drop blank lines, so a lone empty field gets quotes. */
export function endLine(out: Bytes, start: number): void {
  if (out.length === start) out.text('""');
  out.byte(LF);
}
