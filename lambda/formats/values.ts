import { isUtf8 } from 'node:buffer';
import { type Bytes, endToEnd } from './bytes';
import { Decimal, type Value } from './format';

/** Bytes that are UTF-8 are text, which many writers store unmarked. Others take TensorFlow Serving's form. */
function fromBytes(bytes: Uint8Array): Value {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return isUtf8(buffer) ? buffer.toString() : { b64: buffer.toString('base64') };
}

/** A value as JSON, with every digit. JSON has no NaN or infinity, so those are null. */
export function jsonText(value: Value | undefined): string {
  if (value === null || value === undefined) return 'null';
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object') return JSON.stringify(value);
  if (value instanceof Decimal) return value.text;
  if (value instanceof Uint8Array) return jsonText(fromBytes(value));
  if (Array.isArray(value)) return `[${value.map(jsonText).join(',')}]`;
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${jsonText(member)}`);
  return `{${members.join(',')}}`;
}

/** A value as the content of a CSV field. Lists and structures are JSON. */
export function plainText(value: Value | undefined): string {
  if (value === null || value === undefined) return '';
  if (value instanceof Uint8Array) return plainText(fromBytes(value));
  return typeof value === 'object' ? jsonText(value) : String(value);
}

/** What comes before the value of each of an object's members: `{"a":`, `,"b":` and so on. */
export function memberKeys(names: string[], opening = '{'): string[] {
  return names.map((name, i) => `${i === 0 ? opening : ','}${JSON.stringify(name)}:`);
}

/** Appends one of those. */
export function keyWriter(names: string[], opening = '{'): (out: Bytes, member: number) => void {
  const { words, starts } = endToEnd(memberKeys(names, opening));
  return (out, member) => out.copy(words, starts[member], starts[member + 1]);
}
