import { invariant } from '../../model/invariant.js';
import type { Extent } from '../../model/source.js';
import { readIntoSync } from '../read.js';
import { lastAtOrBefore } from '../search.js';
import { FixedSizeSource } from './fixed-size-source.js';

/** Pieces of files that someone else holds open, read as one. With no pieces, it is the empty input. */
export class PiecedSource extends FixedSizeSource {
  readonly #pieces: readonly Extent[];
  /** The offset in this source of each piece. */
  readonly #starts: number[] = [];

  /** `start` is the offset of the first piece, for a source that holds only part of an input. */
  constructor(pieces: readonly Extent[], start: number = 0) {
    super(pieces.reduce((end, piece) => end + piece.length, start));
    this.#pieces = pieces.filter((piece) => piece.length > 0);
    let offset = start;
    for (const piece of this.#pieces) {
      this.#starts.push(offset);
      offset += piece.length;
    }
  }

  async read(into: Buffer, offset: number): Promise<Buffer> {
    return readIntoSync(this, into, offset);
  }

  locate(offset: number): Extent {
    const index = lastAtOrBefore(this.#starts, offset);
    const piece = this.#pieces[index];
    const start = this.#starts[index];
    invariant(piece !== undefined && start !== undefined, 'a read before the first piece');
    const within = offset - start;
    return { ...piece, position: piece.position + within, length: piece.length - within };
  }
}
