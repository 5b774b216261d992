import type { Join, Piece } from '../containers/format.js';
import { loadFormat } from '../containers/formats.js';
import { GangsawError } from '../model/errors.js';
import type { ContainerName } from '../model/format.js';
import { chunksIn } from '../protocol/held-part.js';
import type { Readable } from '../protocol/output-parts.js';
import { MARKED_BYTES, containerShownBy } from '../records/binary.js';
import { Obstructed } from './obstructed.js';

export function containerIn(output: Readable): ContainerName | undefined {
  return containerShownBy(output.read(0, Math.min(MARKED_BYTES, output.size)));
}

/** The bytes of some pieces, whose ranges are those of `file`. */
export function* chunksOfPieces(file: Readable, pieces: readonly Piece[]): Generator<Buffer> {
  for (const piece of pieces) yield* Buffer.isBuffer(piece) ? [piece] : chunksIn(file, piece);
}

/** Makes one file of what works write to one place, if the first of them writes a container there. */
export class ContainerJoin {
  readonly #file: string | undefined;
  /** Unset until an output has had any bytes. */
  #first: { readonly name: ContainerName; readonly join: Join } | 'other' | undefined;

  /** `file` is unset for the main output. */
  constructor(file: string | undefined) {
    this.#file = file;
  }

  get name(): ContainerName | undefined {
    return typeof this.#first === 'object' ? this.#first.name : undefined;
  }

  /**
   * What the joined file gains by the next output. Unset where the outputs are no containers. Throws
   * `Obstructed` for one that does not fit.
   */
  async add(output: Readable): Promise<Iterable<Buffer> | undefined> {
    if (this.#first === 'other') return undefined;
    if (output.size === 0) return this.#first && [];
    if (!this.#first) return this.#begin(output);
    try {
      if (containerIn(output) !== this.#first.name) throw new GangsawError('they are in different formats');
      return chunksOfPieces(output, this.#first.join.add(output));
    } catch (error) {
      if (!(error instanceof GangsawError)) throw error;
      throw new Obstructed({ kind: 'cannotJoin', file: this.#file, why: error.message });
    }
  }

  /** What the joined file ends in. Unset where the outputs are no containers. */
  end(): Buffer | undefined {
    return typeof this.#first === 'object' ? this.#first.join.end() : undefined;
  }

  async #begin(output: Readable): Promise<Iterable<Buffer> | undefined> {
    const name = containerIn(output);
    this.#first = 'other';
    if (!name) return undefined;
    const join = (await loadFormat(name)).startJoin();
    try {
      const pieces = join.add(output);
      this.#first = { name, join };
      return chunksOfPieces(output, pieces);
    } catch (error) {
      // The works print one file between them, as those of `cat` do, and this is only its start.
      if (error instanceof GangsawError) return undefined;
      throw error;
    }
  }
}
