import { chunksOfSync, extentAt, readIntoSync } from '../input/read.js';
import { PiecedSource } from '../input/sources/pieced-source.js';
import { KiB } from '../model/limits.js';
import type { Extent, Source } from '../model/source.js';
import { LF } from '../records/scanner.js';

/** Keys that share this long a start go to the same reducer. */
export const KEY_BYTES_MAX = KiB;

const scratch = Buffer.allocUnsafeSlow(4 * KiB);

/** Where these bytes of a source lie. */
export function extentsOf(source: Source, start: number, end: number): Extent[] {
  const extents: Extent[] = [];
  for (let offset = start; offset < end;) {
    const extent = extentAt(source, offset);
    const length = Math.min(extent.length, end - offset);
    extents.push({ ...extent, length });
    offset += length;
  }
  return extents;
}

export function joined(sources: readonly Source[]): Source {
  return new PiecedSource(sources.flatMap((source) => extentsOf(source, 0, source.size)));
}

/** The first line start at or past `offset`. */
export function lineStart(source: Source, offset: number): number {
  if (offset === 0) return 0;
  let position = offset - 1;
  for (const chunk of chunksOfSync(source, { start: position, end: source.size }, scratch)) {
    const index = chunk.indexOf(LF);
    if (index >= 0) return position + index + 1;
    position += chunk.length;
  }
  return source.size;
}

/** The line at `start`, cut to `KEY_BYTES_MAX`, with a character for each byte. */
export function lineAt(source: Source, start: number): string {
  const bytes = readIntoSync(source, scratch.subarray(0, KEY_BYTES_MAX), start);
  const end = bytes.indexOf(LF);
  return bytes.toString('latin1', 0, end < 0 ? undefined : end);
}

/** Binary search: the start of the first line for which `isBefore` is false. */
export function searchLines(source: Source, from: number, isBefore: (line: string) => boolean): number {
  let low = from;
  let high = source.size;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const start = lineStart(source, middle);
    if (start < source.size && isBefore(lineAt(source, start))) low = start + 1;
    else high = middle;
  }
  return lineStart(source, low);
}
