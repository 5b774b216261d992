/**
 * A run is a sorted piece of the map output. A partition is a range of keys, and so one slice of each run:
 * nothing is copied or read line by line, and the reducers' outputs, joined in order, are sorted too.
 */
import { PiecedSource } from '../input/sources/pieced-source.js';
import type { Extent, Source } from '../model/source.js';
import { nextTurn } from '../model/time.js';
import { keyOf } from '../trial/key-groups.js';
import { extentsOf, joined, lineAt, lineStart, searchLines } from './sorted-lines.js';

const SAMPLES_PER_PARTITION = 32;

/** How runs are sorted, and where they may be cut. */
export interface SortOrder {
  /** The part of a line that it is sorted by. */
  readonly sortKey: (line: string) => string;
  /** A value near this line's `sortKey` that does not fall among the lines of one key. */
  readonly splitterNear: (line: string) => string;
}

/** The letters and digits that a line starts with. Both have a character for each byte. */
function firstWordOf(line: string): string {
  const [word = ''] = /^[\p{L}\p{N}]*/u.exec(Buffer.from(line, 'latin1').toString()) ?? [];
  return line.slice(0, Buffer.byteLength(word));
}

export const BY_KEY: SortOrder = { sortKey: keyOf, splitterNear: keyOf };

/**
 * The order for scripts, where only the reducer knows where a key ends. A splitter can fall among one key's
 * lines only if it holds that key and its separator, so a splitter ends before any possible separator.
 */
export const BY_LINE: SortOrder = {
  sortKey: (line) => line,
  splitterNear: (line) => (line.includes('\t') ? line.slice(0, line.search(/[^!-\xff]/)) : firstWordOf(line)),
};

/**
 * Returns the splitters: the values that cut the runs into partitions of about equal size.
 * Each has a character for each byte. There are fewer of them where keys are few.
 */
export function chooseSplitters(runs: readonly Source[], order: SortOrder, partitions: number): string[] {
  const places = lineStartsAcross(runs, partitions * SAMPLES_PER_PARTITION);
  const samples = Array.from(places, ({ run, start }) => order.splitterNear(lineAt(run, start % run.size)));
  samples.sort();
  const quantiles = Array.from(
    { length: partitions },
    (_, index) => samples[Math.floor((index * samples.length) / partitions)],
  );
  return [...new Set(quantiles.filter((sample) => sample !== undefined))].slice(1);
}

/** The next line start, which may be its run's end, at each of `count` evenly spaced places. */
export function* lineStartsAcross(
  runs: readonly Source[],
  count: number,
): Generator<{ run: Source; start: number }> {
  const stride = sizeOf(runs) / count;
  let offset = 0;
  for (const run of runs) {
    for (; offset < run.size; offset += stride) yield { run, start: lineStart(run, Math.floor(offset)) };
    offset -= run.size;
  }
}

/** The lines of each partition, in the order of the runs. */
export async function partition(
  runs: readonly Source[],
  order: SortOrder,
  splitters: readonly string[],
): Promise<Source[]> {
  const partitions = Array.from({ length: splitters.length + 1 }, (): Extent[] => []);
  for (const run of runs) {
    let start = 0;
    for (const [index, extents] of partitions.entries()) {
      const splitter = splitters[index];
      const end =
        splitter === undefined ? run.size : searchLines(run, start, (line) => order.sortKey(line) < splitter);
      for (const extent of extentsOf(run, start, end)) extents.push(extent);
      start = end;
    }
    await nextTurn();
  }
  return partitions.map((extents) => new PiecedSource(extents));
}

/** All the lines, in pieces of about `bytes`. There is always at least one piece. */
export function regroup(sources: readonly Source[], bytes: number): Source[] {
  const all = joined(sources);
  const pieces: Source[] = [];
  let start = 0;
  do {
    const end = lineStart(all, Math.min(start + bytes, all.size));
    pieces.push(new PiecedSource(extentsOf(all, start, end)));
    start = end;
  } while (start < all.size);
  return pieces;
}

export function sizeOf(sources: readonly Source[]): number {
  return sources.reduce((bytes, source) => bytes + source.size, 0);
}
