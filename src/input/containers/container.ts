import type { Piece } from '../../containers/format.js';
import type { ContainerName } from '../../model/format.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';

/**
 * An input whose records a command can read only as a whole file. The engine cuts, samples and checks
 * `records`, which are a header and then one record after another, and knows no more of the format. Only on
 * its way to a worker are some of them made into a file again.
 */
export interface Container {
  readonly name: ContainerName;
  /** The file as it is, which a run on all the records gets. */
  readonly file: Source;
  /** Closing it closes the file. */
  readonly records: Source;
  /** Set where works are cut only between groups of records: the first such place at or past `offset`. */
  groupEndAt?(offset: number): number;
  /** A valid file of the records in a range that has arrived. Ranges among the pieces are those of `file`. */
  piecesOf(range: Range, header: Buffer): Promise<Piece[]>;
  /** A valid file of the header and any records in any order. One that is cut short is left out. */
  fileOf(records: Buffer): Promise<Buffer>;
  /** How many bytes of `records` there are, about, for each of `file`. */
  expansion(): number;
}
