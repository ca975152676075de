// Dates and times as ISO 8601.
import { COLON, POINT, ZERO } from './bytes';

const DAYS_IN_400_YEARS = 146_097;
const dates = new Map<number, string>();

export function date(days: number): string {
  let known = dates.get(days);
  if (known === undefined) {
    // The calendar repeats every 400 years, which reaches dates that `Date` cannot hold.
    const cycles = Math.floor(days / DAYS_IN_400_YEARS);
    const near = new Date((days - cycles * DAYS_IN_400_YEARS) * 86_400_000).toISOString();
    const year = Number(near.slice(0, 4)) + cycles * 400;
    known = `${year < 0 ? '-' : ''}${String(Math.abs(year)).padStart(4, '0')}${near.slice(4, 10)}`;
    if (dates.size < 100_000) dates.set(days, known);
  }
  return known;
}

const T = 0x54;
const TICKS_IN_SECOND = Array.from({ length: 10 }, (_, digits) => 10 ** digits);
const TICKS_IN_DAY = TICKS_IN_SECOND.map((ticks) => BigInt(86_400 * ticks));
/** The room for a timestamp of any year, with a zone and quotes. */
export const TIMESTAMP_BYTES = 48;
const scratch = Buffer.alloc(TIMESTAMP_BYTES);

/** From ticks of 10^-digits seconds since 1970. A whole second has no fraction. */
export function timestamp(ticks: bigint, digits: number): string {
  return scratch.toString('latin1', 0, putTimestamp(scratch, 0, ticks, digits));
}

/** Writes the same at `at`, and returns where it ends. */
export function putTimestamp(text: Buffer, at: number, ticks: bigint, digits: number): number {
  const rest = Number(ticks % TICKS_IN_DAY[digits]);
  const days = Number(ticks / TICKS_IN_DAY[digits]) - (rest < 0 ? 1 : 0);
  const perSecond = TICKS_IN_SECOND[digits];
  const ofDay = rest < 0 ? rest + 86_400 * perSecond : rest;
  const seconds = Math.floor(ofDay / perSecond) | 0;
  const fraction = (ofDay - seconds * perSecond) | 0;
  at = putPart(text, putAscii(text, at, date(days)), T, (seconds / 3600) | 0, 2);
  at = putPart(text, at, COLON, ((seconds / 60) | 0) % 60, 2);
  at = putPart(text, at, COLON, seconds % 60, 2);
  return fraction === 0 ? at : putPart(text, at, POINT, fraction, digits);
}

export function putAscii(text: Buffer, at: number, ascii: string): number {
  for (let i = 0; i < ascii.length; i++) text[at + i] = ascii.charCodeAt(i);
  return at + ascii.length;
}

/** Writes a separator and then a number of so many digits, and returns where they end. */
function putPart(text: Buffer, at: number, separator: number, number: number, digits: number): number {
  text[at] = separator;
  for (let i = digits; i > 0; i--, number = (number / 10) | 0) text[at + i] = ZERO + (number % 10);
  return at + 1 + digits;
}
