/**
 * What a command takes its input to be made of. `nuls` are records that end in a NUL byte. `jsonElements` are
 * JSON Lines, or else the elements of one array. `fastq` are reads, whose lines it tells apart by counting
 * them.
 */
export type RecordKind = 'lines' | 'nuls' | 'jsonLines' | 'jsonElements' | 'table' | 'sequences' | 'fastq';

/** How one use of a command may be split. */
export interface Splitting {
  /** Whether the works' outputs are joined, added up, or merged by `sort -m`. */
  readonly merge: 'concat' | 'sum' | 'sorted';
  /** The option that calls for the merge, such as grep's `-c`, for use in messages. */
  readonly mergeOption?: string;
  /** The records that a cut must not tear. Unset, the input may be cut at any byte. */
  readonly reads?: RecordKind;
  /** The command prints its input unchanged. */
  readonly copiesInput?: boolean;
  /** The command's output may end mid-line, so a later stage would see other lines than in the serial run. */
  readonly joinsLines?: boolean;
  /** The same, for records that end in a NUL byte. */
  readonly joinsNulRecords?: boolean;
  /** The command's output unpacks to the serial run's, but is not the same bytes. */
  readonly compresses?: boolean;
  /** The command prints nothing once it has read a NUL byte. Until then it prints lines, or parts of them. */
  readonly stopsAtNul?: 'printingLines' | 'printingParts';
  /** How many lines of column names the command prints before its first record. */
  readonly outputHeader?: number;
}

/** Which command's line numbers a merge prints. */
export interface Numbering {
  readonly as: 'nl' | 'cat';
  readonly skipsEmpty: boolean;
}
