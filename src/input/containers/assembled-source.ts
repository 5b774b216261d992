import type { Piece } from '../../containers/format.js';
import { lengthOf } from '../../model/range.js';
import type { Extent, Source } from '../../model/source.js';
import { lastAtOrBefore } from '../search.js';
import { FixedSizeSource } from '../sources/fixed-size-source.js';

/** The file that one work gets, whose first byte has the offset at which the work starts in the input. */
export class AssembledSource extends FixedSizeSource {
  readonly #file: Source;
  readonly #pieces: readonly Piece[];
  /** The offset of each piece. */
  readonly #starts: number[] = [];

  constructor(file: Source, pieces: readonly Piece[], start: number) {
    super(pieces.reduce((end, piece) => end + bytesIn(piece), start));
    this.#file = file;
    this.#pieces = pieces.filter((piece) => bytesIn(piece) > 0);
    let offset = start;
    for (const piece of this.#pieces) {
      this.#starts.push(offset);
      offset += bytesIn(piece);
    }
  }

  async read(into: Buffer, offset: number): Promise<Buffer> {
    let filled = 0;
    while (filled < into.length && offset + filled < this.size) {
      const piece = this.#restOfPieceAt(offset + filled);
      const room = into.subarray(filled, filled + bytesIn(piece));
      if (Buffer.isBuffer(piece)) piece.copy(room);
      else await this.#file.read(room, piece.start);
      filled += room.length;
    }
    return into.subarray(0, filled);
  }

  partAt(offset: number): Extent | Buffer | undefined {
    const piece = this.#restOfPieceAt(offset);
    if (Buffer.isBuffer(piece)) return piece;
    const extent = this.#file.locate?.(piece.start);
    return extent && { ...extent, length: Math.min(extent.length, lengthOf(piece)) };
  }

  override verify(): void {
    this.#file.verify();
  }

  #restOfPieceAt(offset: number): Piece {
    const index = lastAtOrBefore(this.#starts, offset);
    const piece = this.#pieces[index]!;
    const within = offset - this.#starts[index]!;
    return Buffer.isBuffer(piece) ? piece.subarray(within) : { start: piece.start + within, end: piece.end };
  }
}

function bytesIn(piece: Piece): number {
  return Buffer.isBuffer(piece) ? piece.length : lengthOf(piece);
}
