import { PiecedSource } from '../input/pieced-source.js';
import { chunksOf, readInto } from '../input/read.js';
import { KiB } from '../model/limits.js';
import type { Extent } from '../model/ports.js';
import { nextTurn } from '../model/time.js';
import type { Merge } from '../output/merges/merge.js';
import type { Spool } from '../output/spool.js';
import { LF } from '../records/scanner.js';

const TAB = 0x09;
/** Keys that share this long a start go to the same reducer. */
const KEY_BYTES_MAX = KiB;
const SAMPLES_PER_PARTITION = 32;

const scratch = Buffer.allocUnsafeSlow(4 * KiB);

/**
 * The map works' outputs, on disk, each sorted by key. A partition is a range of keys, and so one slice of each output:
 * nothing is copied or read line by line, and the reducers' outputs, joined in order, are sorted too.
 */
export class Shuffle {
  readonly #spools: Spool[] = [];
  /** For each input, in file order. */
  readonly #runs: PiecedSource[][] = [];

  /** Takes the map outputs of one input. */
  intake(input: number): Merge {
    const runs: PiecedSource[] = (this.#runs[input] = []);
    return {
      isProvisional: true,
      add: (output) => {
        this.#spools.push(output.retain());
        if (output.size > 0) runs.push(new PiecedSource(output.extents()));
      },
      finish: () => {},
    };
  }

  /** Keys that cut the bytes into about equal parts, a character for each byte. There are fewer where keys are few. */
  splitters(partitions: number): string[] {
    const runs = this.#runs.flat();
    const stride = runs.reduce((bytes, run) => bytes + run.size, 0) / (partitions * SAMPLES_PER_PARTITION);
    const keys: string[] = [];
    let offset = 0;
    for (const run of runs) {
      for (; offset < run.size; offset += stride)
        keys.push(keyAt(run, lineStart(run, Math.floor(offset)) % run.size));
      offset -= run.size;
    }
    keys.sort();
    const quantiles = Array.from(
      { length: partitions },
      (_, index) => keys[Math.floor((index * keys.length) / partitions)],
    );
    return [...new Set(quantiles.filter((key) => key !== undefined))].slice(1);
  }

  /** The lines of each partition, in input order. */
  async partitions(splitters: readonly string[]): Promise<PiecedSource[]> {
    const pieces = Array.from({ length: splitters.length + 1 }, (): Extent[] => []);
    for (const run of this.#runs.flat()) {
      let offset = 0;
      pieces.forEach((partition, index) => {
        const end = index < splitters.length ? firstAtOrAfter(run, splitters[index]!, offset) : run.size;
        for (; offset < end; offset += partition.at(-1)!.length) {
          const extent = run.locate(offset);
          partition.push({ ...extent, length: Math.min(extent.length, end - offset) });
        }
      });
      await nextTurn();
    }
    return pieces.map((partition) => new PiecedSource(partition));
  }

  free(): void {
    for (const spool of this.#spools.splice(0)) spool.free();
  }
}

/** Where the first line starts whose key is not below `key`. */
function firstAtOrAfter(run: PiecedSource, key: string, from: number): number {
  let [low, high] = [from, run.size];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const start = lineStart(run, middle);
    if (start < run.size && keyAt(run, start) < key) low = start + 1;
    else high = middle;
  }
  return lineStart(run, low);
}

/** The first line start at or past `offset`. */
function lineStart(run: PiecedSource, offset: number): number {
  let position = offset - 1;
  for (const chunk of offset === 0 ? [] : chunksOf(run, { start: position, end: run.size }, scratch)) {
    const index = chunk.indexOf(LF);
    if (index >= 0) return position + index + 1;
    position += chunk.length;
  }
  return offset === 0 ? 0 : run.size;
}

function keyAt(run: PiecedSource, start: number): string {
  const bytes = readInto(run, scratch.subarray(0, KEY_BYTES_MAX), start);
  const end = bytes.findIndex((byte) => byte === TAB || byte === LF);
  return bytes.toString('latin1', 0, end < 0 ? undefined : end);
}
