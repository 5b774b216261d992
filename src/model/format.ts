/**
 * Says where records end, with every setting settled.
 * It is plain data, since it travels to workers and agents.
 * Each format in `records/formats/` adds its own settings.
 * In the settings' strings, each character stands for one byte.
 */
export interface Format {
  readonly kind: string;
  /** Unset where a work may end at any of the format's boundaries. */
  readonly grouping?: Grouping;
}

/** What keeps neighbouring records in one work. */
export interface Grouping {
  /** A pattern. A line that does not match it is part of the record before. */
  readonly recordStart?: string;
  /** The `--group-by` field. Where there are several ways to find it, a group ends only if all agree. */
  readonly fields?: readonly Field[];
  /**
   * Reads whose names make them a pair stay together. The name is in a title line, or is SAM's or BAM's
   * field.
   */
  readonly matesBy?: MateName;
  /** The records come from two files in turn. */
  readonly isPaired?: boolean;
}

export type MateName = 'title' | 'QNAME' | 'read_name';

/** A value in a record. An index counts from 0. */
export type Field =
  | { readonly kind: 'column'; readonly index: number; readonly dialect: Dialect }
  /** One of the words of the record's first line. */
  | { readonly kind: 'word'; readonly index: number }
  /** A member of a JSON object. */
  | { readonly kind: 'member'; readonly name: string };

/** What a command needs of the records, besides that they are whole. */
export interface CommandNeeds {
  /** It tells a read's lines apart by counting them. */
  readonly countsLines?: boolean;
}

/** What a user can say about records, besides naming their format. */
export interface RecordSettings {
  /** What ends a record, in place of a newline. */
  delimiter?: string | Uint8Array;
  linesPerRecord?: number;
  /** The character between CSV fields. Default: taken from the file. */
  separator?: string;
  /** Leading records that every work needs. Default: the format's own header, if it has one. */
  header?: number;
  /** A CSV's escape character, or `"` for none. Default: a backslash, where the rows' widths show one. */
  escape?: string;
  /** A regular expression. A record begins at each line that matches it. */
  recordStart?: string;
  /** Neighbouring records with the same value in this field stay in one work. A number from 1, or a name. */
  groupBy?: string | number;
  /** Inputs are taken two at a time, and the worker gets their records in turn. */
  paired?: boolean;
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

/** A format whose records can be read only as part of a whole file. */
export type ContainerName = 'parquet' | 'bam';
