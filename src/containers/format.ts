import type { Edges } from '../model/edges.js';
import type { Range } from '../model/range.js';
import type { Readable } from '../protocol/output-parts.js';

/** A part of a file that is being put together: new bytes, or a range of another file. */
export type Piece = Buffer | Range;

/** What is done with the files that a command writes in a container's format. */
export interface ContainerFormat {
  /**
   * The ends of a file's records as text, a line for each, by which outputs are compared. Each end has about
   * `bytes` of it, or all.
   */
  edgesOf(file: Buffer, bytes: number): Edges;
  startJoin(): Join;
  /** The ranges of the whole files that lie end to end in `files`. */
  filesIn(files: Readable): Range[];
}

/** Makes one file of several. */
export interface Join {
  /** What the joined file gains by its next part. Throws a clause that says why, where that does not fit. */
  add(file: Readable): Piece[];
  /** What the joined file ends in. */
  end(): Buffer;
}
