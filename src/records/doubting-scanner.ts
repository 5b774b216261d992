import type { Dialect } from '../model/format.js';
import { RowReader, rowsIn } from './csv-readings.js';
import { CsvScanner } from './csv-scanner.js';
import { BACKSLASH, MAY_OPEN, QUOTE } from './quoting.js';
import { CR, LF, type Scanner } from './scanner.js';

const TAB = 0x09;
/** A reading wins once it has found this many rows of the right width inside another reading's one row. */
const ROWS_TO_WIN = 8;

/** What a table's start left open. */
export interface Doubt {
  /** Other dialects that read the start equally well. */
  readonly rivals: readonly Dialect[];
  /** How many fields a row has. */
  readonly width: number;
}

/**
 * Scans a table by its dialect, up to a byte that a rival would read otherwise. From there it follows every
 * reading, and the next boundary is where they agree or where the rows' widths leave only one.
 */
export class DoubtingScanner implements Scanner {
  readonly #dialect: Dialect;
  readonly #doubt: Doubt;
  readonly #scanner: CsvScanner;
  readonly #searches: DoubtfulByteSearch[];
  #contest: Contest | undefined;
  /** Where the last call stopped. Only a call that goes on from there is in the same bytes. */
  #stoppedAt = -1;

  constructor(dialect: Dialect, doubt: Doubt, atFileStart: boolean) {
    this.#dialect = dialect;
    this.#doubt = doubt;
    this.#scanner = new CsvScanner(dialect, atFileStart);
    this.#searches = doubt.rivals.map((rival) => new DoubtfulByteSearch(rival));
  }

  next(bytes: Buffer, from: number, target: number): number {
    if (from !== this.#stoppedAt) for (const search of this.#searches) search.forget();
    this.#stoppedAt = this.#scan(bytes, from, target);
    return this.#stoppedAt;
  }

  #scan(bytes: Buffer, from: number, target: number): number {
    for (let index = from; ;) {
      if (this.#contest) {
        index = this.#contest.run(bytes, index);
        if (index < 0) return -1;
        this.#contest = undefined;
        this.#scanner.state = MAY_OPEN;
        if (index >= target) return index;
      }
      let doubtful = bytes.length;
      for (const search of this.#searches) doubtful = Math.min(doubtful, search.next(bytes, index));
      const isLast = doubtful === bytes.length;
      const end = this.#scanner.next(isLast ? bytes : bytes.subarray(0, doubtful), index, target);
      if (end >= 0 || isLast) return end;
      this.#contest = new Contest(
        [this.#dialect, ...this.#doubt.rivals],
        this.#doubt.width,
        this.#scanner.state,
      );
      index = doubtful;
    }
  }
}

/**
 * The end of every row, from the ends that a `DoubtingScanner` gave. One of its records is several rows where
 * the readings took that long to settle.
 */
export function rowEndsIn(
  bytes: Buffer,
  scanned: readonly number[],
  dialect: Dialect,
  doubt: Doubt,
): readonly number[] {
  if (!doubt.rivals.some(({ isUnquoted }) => bytes.includes(isUnquoted ? QUOTE : BACKSLASH))) return scanned;
  return scanned.flatMap((end, index) => {
    const start = scanned[index - 1] ?? 0;
    return rowEndsInRecord(bytes.subarray(start, end), dialect, doubt).map((within) => start + within);
  });
}

function rowEndsInRecord(record: Buffer, dialect: Dialect, { rivals, width }: Doubt): number[] {
  const firstLineEnd = record.indexOf(LF) + 1;
  if (firstLineEnd === 0 || firstLineEnd === record.length) return [record.length];
  const ended = record.at(-1) === LF ? record : Buffer.concat([record, Buffer.of(LF)]);
  const readings = [dialect, ...rivals].map((reading) => rowsIn(ended, reading));
  const fitting = readings.find(
    (rows) =>
      rows.at(-1)?.end === ended.length && rows.every((row) => row.width === width || row.width === 0),
  );
  const ends = (fitting ?? readings[0] ?? []).map(({ end }) => end).filter((end) => end < record.length);
  return [...ends, record.length];
}

/** Finds the bytes at which one rival may part from the usual dialect. It searches each stretch once. */
class DoubtfulByteSearch {
  readonly #byte: number;
  readonly #escapable: readonly number[];
  #found = -1;

  constructor({ isUnquoted, separators }: Dialect) {
    this.#byte = isUnquoted ? QUOTE : BACKSLASH;
    this.#escapable = [QUOTE, LF, CR, BACKSLASH, ...Buffer.from(separators, 'latin1')];
  }

  /** Gives the length of `bytes` where there is none. */
  next(bytes: Buffer, from: number): number {
    if (this.#found >= from) return this.#found;
    let index = bytes.indexOf(this.#byte, from);
    while (index >= 0 && !this.#matters(bytes, index)) index = bytes.indexOf(this.#byte, index + 1);
    this.#found = index < 0 ? bytes.length : index;
    return this.#found;
  }

  forget(): void {
    this.#found = -1;
  }

  #matters(bytes: Buffer, index: number): boolean {
    const neighbour = bytes[this.#byte === QUOTE ? index - 1 : index + 1];
    if (neighbour === undefined) return true;
    return this.#byte === QUOTE ? neighbour === TAB || neighbour === LF : this.#escapable.includes(neighbour);
  }
}

interface Contestant {
  readonly reader: RowReader;
  /** Rows that it has ended. The first began before the contest did, so its width is not known. */
  rows: number;
  isRefuted: boolean;
  endsHere: boolean;
}

/** Several readings of the same bytes, from the middle of a row to a newline that is safe to cut at. */
class Contest {
  readonly #contestants: Contestant[];
  readonly #width: number;

  /** The first dialect is the usual one, which decides where no reading fits. */
  constructor(dialects: readonly Dialect[], width: number, state: number) {
    this.#width = width;
    this.#contestants = dialects.map((dialect) => ({
      reader: new RowReader(dialect, dialect.isUnquoted ? 0 : state),
      rows: 0,
      isRefuted: false,
      endsHere: false,
    }));
  }

  /** Gives the boundary, or -1 where `bytes` run out first. */
  run(bytes: Buffer, from: number): number {
    for (let index = from; index < bytes.length;) {
      const end = bytes.indexOf(LF, index) + 1 || bytes.length;
      for (const contestant of this.#contestants) this.#readLine(contestant, bytes, index, end);
      if (this.#isSettled()) return end;
      index = end;
    }
    return -1;
  }

  #readLine(contestant: Contestant, bytes: Buffer, from: number, to: number): void {
    const { reader } = contestant;
    let width: number | undefined;
    for (let index = from; index < to; index++) width = reader.read(bytes[index]!);
    contestant.endsHere = width !== undefined;
    if (width === undefined) contestant.isRefuted ||= reader.isMalformed || reader.fields > this.#width;
    else if (width !== 0 || contestant.rows === 0) {
      const isTooNarrow = contestant.rows > 0 && width < this.#width;
      contestant.isRefuted ||= width < 0 || width > this.#width || isTooNarrow;
      contestant.rows++;
    }
  }

  #isSettled(): boolean {
    const standing = this.#contestants.filter(({ isRefuted }) => !isRefuted);
    if (standing.length === 0) return this.#contestants[0]?.endsHere === true;
    return (
      standing.every(({ endsHere }) => endsHere) ||
      standing.some(({ endsHere, rows }) => endsHere && rows > ROWS_TO_WIN)
    );
  }
}
