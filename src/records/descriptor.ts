import type { CommandNeeds, Dialect, Format, RecordSettings } from '../model/format.js';
import { withoutBom, type Scanner } from './scanner.js';

/** How a format is told from an input's start, where no flag or extension names it. */
export interface Recognition {
  /** Whether it is tried only on an input with no file name to go by, such as stdin. */
  readonly onlyUnnamed?: boolean;
  /** Whether the first bytes to arrive, however few, make a full sample worth waiting for. */
  isPossible(start: Buffer): boolean;
  /** Whether the sample leaves no doubt. */
  isCertain(sample: Buffer): boolean;
}

/** How a table's records are made of fields. The names have a character for each byte. */
export interface Columns {
  readonly dialect: Dialect;
  readonly names: readonly string[];
}

/**
 * For a text format whose records stand inside a frame. The frame's opening is the header. A record ends in
 * the separator, if the format has one, and the last in the frame's end.
 */
export interface Framing {
  /** How an input lays its frame out, from its first bytes, and from its last where those can be had. */
  layoutOf(start: Buffer, end: Buffer | undefined): FrameLayout;
  /** A record without the separator or the frame's end. Unset where it has neither, or more follows. */
  unframe(record: Buffer): Buffer | undefined;
  /** The error for a record that cannot be unframed. */
  readonly damageText: string;
}

/**
 * The bytes around an input's records, which every work repeats. A command that reads a framed file by lines
 * relies on them.
 */
export interface FrameLayout {
  readonly separatorBytes: number;
  /** The white space between the frame's opening and the first record. Unset for a binary format. */
  readonly indent?: Buffer;
  /** The white space between a record and its separator. */
  readonly gap: Buffer;
  /** All that follows the last record. */
  readonly ending: Buffer;
}

/** All that gangsaw knows of one record format. A sample is always the start of the input. */
export interface FormatDescriptor<Name extends string = string, Settled extends Format = Format> {
  /** The value of `--format`. */
  readonly name: Name;
  /**
   * The `kind` that `settle` gives. Formats that share a kind must agree on `content` and all below it.
   */
  readonly kind: Settled['kind'];
  /** In lower case, with no dot. */
  readonly extensions: readonly string[];
  readonly recognition?: Recognition;
  /**
   * Whether `settle` or `countHeaderRecords` looks at the sample, so that a stream is given time to fill it.
   */
  readonly needsSample?: boolean;
  settle(settings: RecordSettings & CommandNeeds, sample: Buffer): Settled;
  /** How many records the header has where `--header` is not given. Default: none. */
  countHeaderRecords?(format: Settled, sample: Buffer, includesTitles: boolean): number;
  /** The header is instead the leading lines that start with this character. */
  readonly headerMark?: string;
  /** The format demands that its records are sorted, so a command may mend an order that is not. */
  readonly isSorted?: boolean;
  /** `namesRow` is the header's last record, and is empty where there is no header. */
  columnsOf?(format: Settled, namesRow: Buffer): Columns;
  /**
   * What the records are, for commands that need one sort. `raw` bytes are not text, and may be cut anywhere.
   * `contained` records reach a command only inside a whole file: see input/containers/container.ts.
   */
  readonly content: 'text' | 'table' | 'sequences' | 'elements' | 'raw' | 'contained';
  createScanner(format: Settled, atFileStart: boolean): Scanner;
  /**
   * Whether a scan that starts at any byte finds the true boundaries. If not, it must start at a known one.
   */
  isSelfSynchronizing(format: Settled): boolean;
  /** Otherwise, some bytes may still show a boundary whatever came before them. Gives -1 if these do not. */
  findBoundary?(format: Settled, bytes: Buffer): number;
  /** How many bytes that is shown, in turn, until it finds one. Default: 4 KiB. */
  readonly probeBytes?: readonly number[];
  /** The bytes that every record but the last ends in. */
  terminator(format: Settled): string;
  /** For a scanner that may give several records as one: every record's end, from the ends that it gave. */
  recordEndsIn?(format: Settled, bytes: Buffer, scanned: readonly number[]): readonly number[];
  readonly framing?: Framing;
}

/** Whether a pattern matches the start of a sample, after any byte order mark. */
export function startMatches(sample: Buffer, pattern: RegExp): boolean {
  return pattern.test(withoutBom(sample).toString('latin1'));
}
