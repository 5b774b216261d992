// Finds a table's columns by their names.
import type { Format } from '../model/format.js';
import { excerpt } from '../model/text.js';
import type { FormatDescriptor } from './descriptor.js';
import { boundariesIn } from './scanner.js';

const NAMES_LISTED = 100;

/** An exact match, or else one that ignores letter case, spaces around the name, and a leading `#`. */
export function indexOfName(names: readonly string[], wanted: string): number {
  const plain = (name: string): string => name.trim().replace(/^#\s*/, '').normalize().toLowerCase();
  const exact = names.indexOf(wanted);
  return exact >= 0 ? exact : names.map(plain).indexOf(plain(wanted));
}

export function lastLineOf(header: Buffer, descriptor: FormatDescriptor, format: Format): Buffer {
  const ends = [0, ...boundariesIn(descriptor.createScanner(format, true), header)];
  const rows = ends.map((start, index) => header.subarray(start, ends[index + 1]));
  return rows.findLast((row) => row.toString('latin1').trim() !== '') ?? Buffer.alloc(0);
}

/** A name as text, from a character for each byte. */
export function decoded(name: string): string {
  return Buffer.from(name, 'latin1').toString();
}

export function listed(names: readonly string[]): string {
  const rest = names.length > NAMES_LISTED ? ` and ${names.length - NAMES_LISTED} more` : '';
  const quoted = names.slice(0, NAMES_LISTED).map((name) => excerpt(name));
  return `${quoted.join(', ')}${rest}`;
}
