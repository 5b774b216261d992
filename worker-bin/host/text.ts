/**
 * Bytes to text and back, with no loss. A byte that is not part of UTF-8 becomes the lone surrogate U+DC00
 * plus its value, as under Python's `surrogateescape`.
 */
import { isUtf8 } from 'node:buffer';
import { excerpt } from '../../src/model/text.js';

const ESCAPE_BASE = 0xdc00;
/** The well-formed UTF-8 sequences of each length, as patterns over Latin-1 text. */
const TWO_BYTES = String.raw`[\xc2-\xdf][\x80-\xbf]`;
const THREE_BYTES = String.raw`(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]`;
const FOUR_BYTES = String.raw`(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}`;
/** A run of such sequences, or else one stray byte. */
const NOT_ASCII = new RegExp(
  String.raw`((?:${TWO_BYTES}|${THREE_BYTES}|${FOUR_BYTES}){1,1000})|[\x80-\xff]`,
  'g',
);
const LONE_SURROGATES = /\p{Surrogate}/gu;

/** The bytes that this work's input had outside UTF-8. Any other lone surrogate is half of a character. */
const strayBytes = new Set<number>();

export function forgetStrayBytes(): void {
  strayBytes.clear();
}

export function decode(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(NOT_ASCII, (match: string, sequences: string | undefined) => {
    if (sequences !== undefined) return Buffer.from(sequences, 'latin1').toString();
    const byte = match.charCodeAt(0);
    strayBytes.add(byte);
    return String.fromCharCode(ESCAPE_BASE + byte);
  });
}

export function encode(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  const bytes = Buffer.allocUnsafe(Buffer.byteLength(text));
  let length = 0;
  let from = 0;
  for (const { index } of text.matchAll(LONE_SURROGATES)) {
    const byte = text.charCodeAt(index) - ESCAPE_BASE;
    if (!strayBytes.has(byte)) throw halfCharacterError(text, index);
    length += bytes.write(text.slice(from, index), length);
    bytes[length++] = byte;
    from = index + 1;
  }
  length += bytes.write(text.slice(from), length);
  return bytes.subarray(0, length);
}

/** Undoes JSON's escaping of stray bytes, so that `encode` writes them as the bytes they were. */
export function withStrayBytes(json: string): string {
  if (strayBytes.size === 0) return json;
  return json.replace(/\\\\|\\udc([89a-f][\da-f])/g, (match: string, hex: string | undefined) => {
    const byte = Number.parseInt(hex ?? '', 16);
    return strayBytes.has(byte) ? String.fromCharCode(ESCAPE_BASE + byte) : match;
  });
}

function halfCharacterError(text: string, index: number): TypeError {
  const unit = text.charCodeAt(index).toString(16).toUpperCase();
  const line = text.slice(text.lastIndexOf('\n', index) + 1, index);
  return new TypeError(
    `the output has half of a character (U+${unit}) after ${excerpt(line)}; ` +
      'cut text with [...text], which keeps characters whole',
  );
}
