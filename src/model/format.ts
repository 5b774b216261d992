/**
 * Says where records end, with every setting settled.
 * It is plain data, since it travels to workers and agents.
 * Each format in `records/formats/` adds its own settings.
 * In the settings' strings, each character stands for one byte.
 */
export interface Format {
  readonly kind: string;
}

/** What a user can say about records, besides naming their format. */
export interface RecordSettings {
  /** What ends a record, in place of a newline. */
  delimiter?: string | Uint8Array;
  linesPerRecord?: number;
  /** The character between CSV fields. Default: taken from the file. */
  separator?: string;
  /** Leading records that every work needs. Default: the row of column names for CSV and TSV, else none. */
  header?: number;
}

/** How a table's fields are written. In its strings, each character stands for one byte. */
export interface Dialect {
  /** There are several, and four at most, where the file's start fits them equally well. */
  readonly separators: string;
  /** The byte after this character is plain text, even a quote, a separator or a newline. */
  readonly escape?: string;
  /** Quotes are plain text. */
  readonly isUnquoted?: boolean;
}
