export const FORMAT_NAMES = ['lines', 'csv', 'tsv', 'fastq', 'fasta', 'bytes'] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

/** Where records end, with nothing left to find out. In its strings each character stands for one byte. */
export type Format =
  | { readonly kind: 'delimited'; readonly delimiter: string; readonly perRecord: number }
  /** Several separators, where the file's start fits them equally well. */
  | { readonly kind: 'csv'; readonly separators: string }
  | { readonly kind: 'fastq' | 'fasta' | 'bytes' };

export const LINES: Format = { kind: 'delimited', delimiter: '\n', perRecord: 1 };

/** What a user can say about records. The file's name and first bytes settle the rest. */
export interface RecordOptions {
  /** Default: by the file's extension, else `lines`. */
  format?: FormatName;
  /** What ends a record, in place of a newline. */
  delimiter?: string | Uint8Array;
  linesPerRecord?: number;
  /** The character between CSV fields. Default: taken from the file. */
  separator?: string;
  /** Leading records that every work needs. Default: the row of column names for CSV and TSV, else none. */
  header?: number;
}
