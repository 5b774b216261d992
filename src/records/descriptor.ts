import type { Format, RecordSettings } from '../model/format.js';
import type { Scanner } from './scanner.js';

/** How much of an input's start is searched for the pattern that shows a format. */
const RECOGNITION_BYTES = 4096;

/** How a format is told from an input's start, where no flag or extension names it. */
export interface Recognition {
  /** Whether it is tried only on an input with no file name to go by, such as stdin. */
  readonly onlyUnnamed?: boolean;
  /** Whether the first bytes to arrive, however few, make a full sample worth waiting for. */
  isPossible(start: Buffer): boolean;
  /** Whether the sample leaves no doubt. */
  isCertain(sample: Buffer): boolean;
}

/** All that gangsaw knows of one record format. A sample is always the start of the input. */
export interface FormatDescriptor<Name extends string = string, Settled extends Format = Format> {
  /** The value of `--format`. */
  readonly name: Name;
  /**
   * The `kind` that `settle` gives. Formats that share a kind must agree on all that follows `settle` here.
   */
  readonly kind: Settled['kind'];
  /** In lower case, with no dot. */
  readonly extensions: readonly string[];
  readonly recognition?: Recognition;
  /**
   * Whether `settle` or `countHeaderRecords` looks at the sample, so that a stream is given time to fill it.
   */
  readonly needsSample?: boolean;
  settle(settings: RecordSettings, sample: Buffer): Settled;
  /**
   * What the records are, for commands that need one sort. `raw` bytes are not text, and may be cut anywhere.
   */
  readonly content: 'text' | 'table' | 'sequences' | 'raw';
  createScanner(format: Settled, atFileStart: boolean): Scanner;
  /**
   * Whether a scan that starts at any byte finds the true boundaries. If not, it must start at a known one.
   */
  isSelfSynchronizing(format: Settled): boolean;
  /** The bytes that every record but the last ends in. */
  terminator(format: Settled): string;
  /** How many records the header has where `--header` is not given. Default: none. */
  countHeaderRecords?(format: Settled, sample: Buffer, includesTitles: boolean): number;
}

/** Whether a pattern matches the start of a sample, read with a character for each byte. */
export function startMatches(sample: Buffer, pattern: RegExp): boolean {
  return pattern.test(sample.toString('latin1', 0, RECOGNITION_BYTES));
}
