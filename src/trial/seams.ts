// Whether an output for the records around some cuts is made of the real outputs' ends. Text has a character
// for each byte.
import type { Difference } from '../model/verdict.js';
import { differenceAt, linesOf } from './lines.js';

/** So many characters are compared at once. */
const STRIDE = 256;

/** What the works on the two sides of a cut have printed next to it. */
export interface Seam {
  readonly before: string;
  readonly after: string;
}

/** The part of `printed` that each side of each seam accounts for. Unset where they leave some of it over. */
export function matchSeams(printed: string, seams: readonly Seam[]): Seam[] | undefined {
  let rest = printed;
  const take = (length: number): string => {
    const taken = rest.slice(0, length);
    rest = rest.slice(length);
    return taken;
  };
  const matches = seams.map((seam) => {
    const overlap = rest.slice(0, overlapOf(seam.before, rest));
    const before = take(isEndOfOneLine(seam.before, overlap) ? 0 : overlap.length);
    return { before, after: take(commonLinesOf(seam.after, rest)) };
  });
  return rest === '' ? matches : undefined;
}

/** Where `whole` does not start with all of `part`. With `isCutShort`, `whole` goes on unseen. */
export function differenceAtStart(whole: string, part: string, isCutShort: boolean): Difference | undefined {
  if (whole.startsWith(part) || (isCutShort && part.startsWith(whole))) return undefined;
  return firstDifferenceOf(textLinesOf(whole), textLinesOf(part));
}

/** The same for their ends. */
export function differenceAtEnd(whole: string, part: string, isCutShort: boolean): Difference | undefined {
  const endsWithPart = whole.endsWith(part) && !isEndOfOneLine(whole, part);
  if (endsWithPart || (isCutShort && part.endsWith(whole))) return undefined;
  return firstDifferenceOf(textLinesOf(whole).reverse(), textLinesOf(part).reverse());
}

function textLinesOf(text: string): string[] {
  return linesOf(Buffer.from(text, 'latin1'));
}

function firstDifferenceOf(whole: readonly string[], part: readonly string[]): Difference {
  const index = part.findIndex((line, at) => line !== whole[at]);
  return differenceAt(index, whole[index], part[index]);
}

/**
 * Whether `end`, with which `whole` ends, is less than its last line. A mark in front of it would go unseen.
 */
function isEndOfOneLine(whole: string, end: string): boolean {
  const isOneLine = end !== '' && end.indexOf('\n') === end.length - 1;
  return isOneLine && whole.length > end.length && whole.at(-end.length - 1) !== '\n';
}

/**
 * How much of the start of `rest` is that of `after`. A line that only begins alike is the next seam's, and
 * its start may be just what differs there.
 */
function commonLinesOf(after: string, rest: string): number {
  let length = 0;
  while (
    length + STRIDE <= after.length &&
    rest.slice(length, length + STRIDE) === after.slice(length, length + STRIDE)
  )
    length += STRIDE;
  while (length < after.length && after.charCodeAt(length) === rest.charCodeAt(length)) length++;
  if (length === rest.length || length === 0) return length;
  return Math.max(rest.lastIndexOf('\n', length - 1), rest.lastIndexOf('\0', length - 1)) + 1;
}

/** The longest end of `one` with which `other` starts. */
function overlapOf(one: string, other: string): number {
  if (other.length < STRIDE) return searchOverlap(one, other);
  // Mostly the start of `other` is in `one` only once, where the runtime's own search is far quicker.
  const first = one.indexOf(other.slice(0, STRIDE));
  if (first >= 0 && other.startsWith(one.slice(first))) return one.length - first;
  return searchOverlap(one.slice(first < 0 ? -STRIDE : first), other);
}

/** Knuth, Morris and Pratt's search, which is linear however the lines repeat. */
function searchOverlap(one: string, other: string): number {
  const pattern = other.slice(0, one.length);
  const borders = new Int32Array(pattern.length);
  const extended = (matched: number, byte: number): number => {
    let length = matched;
    while (length > 0 && pattern.charCodeAt(length) !== byte) length = borders[length - 1]!;
    return pattern.charCodeAt(length) === byte ? length + 1 : 0;
  };
  for (let index = 1; index < pattern.length; index++)
    borders[index] = extended(borders[index - 1]!, pattern.charCodeAt(index));
  let overlap = 0;
  for (let index = one.length - pattern.length; index < one.length; index++)
    overlap = extended(overlap, one.charCodeAt(index));
  return overlap;
}
