import type { Extent, Source } from '../model/source.js';

/** Pieces of files that someone else holds open, read as one. With no pieces, it is the empty input. */
export class PiecedSource implements Source {
  readonly size: number;
  readonly available: number;
  readonly #pieces: readonly Extent[];
  readonly #starts: number[] = [];

  /** `start` is the offset of the first piece, for a source that holds only part of an input. */
  constructor(pieces: readonly Extent[], start: number = 0) {
    this.#pieces = pieces.filter((piece) => piece.length > 0);
    this.size = this.available = this.#pieces.reduce((offset, piece) => {
      this.#starts.push(offset);
      return offset + piece.length;
    }, start);
  }

  locate(offset: number): Extent {
    const index = lastAtOrBefore(this.#starts, offset);
    const { fd, position, length } = this.#pieces[index]!;
    const within = offset - this.#starts[index]!;
    return { fd, position: position + within, length: length - within };
  }

  reach(): Promise<void> {
    return Promise.resolve();
  }

  verify(): void {}

  drop(): void {}

  close(): void {}
}

/** The index of the last number in `sorted` that is no greater than `limit`, or -1. */
export function lastAtOrBefore(sorted: readonly number[], limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
