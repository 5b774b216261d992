import type { Grouping, MateName } from '../model/format.js';
import { KiB } from '../model/limits.js';
import { readNameOf } from './bam-records.js';
import { trackerOf, type KeyTracker } from './group-key.js';
import { areMates, nameOf, queryNameOf } from './mates.js';
import { CR, LF, UTF8_BOM } from './scanner.js';

/** How much of a line `--record-start` sees. */
const MATCHED_BYTES_MAX = 16 * KiB;

const NAME_READERS: Record<MateName, (bytes: Buffer, from: number, to: number) => string | undefined> = {
  title: nameOf,
  QNAME: queryNameOf,
  read_name: readNameOf,
};

/** Whether a line, without its terminator, starts a record. */
export type StartTest = (line: string) => boolean;

/** How a piece that the scanner found stands to the one before. Only a new group may start a work. */
export type Standing = 'sameRecord' | 'sameGroup' | 'newGroup';

/**
 * Says which of a format's boundaries may be cut at. It is shown the scanner's pieces in order, from any
 * boundary on. Where it has seen too little to tell, it keeps a piece with the one before.
 */
export class Grouper {
  readonly #grouping: Grouping;
  readonly #startsRecord: StartTest | undefined;
  readonly #terminator: string;
  readonly #trackers: KeyTracker[];
  /** The last bytes shown. Where each is one character, a line is a slice of their text, which is quicker. */
  #decoded: { readonly bytes: Buffer; readonly text: string } | undefined;
  #lastName: string | undefined;

  /** `startsRecord` is the grouping's `recordStart`, compiled. */
  constructor(grouping: Grouping, terminator: string, startsRecord: StartTest | undefined) {
    this.#grouping = grouping;
    this.#terminator = terminator;
    this.#startsRecord = startsRecord;
    this.#trackers = (grouping.fields ?? []).map(trackerOf);
  }

  /** `isWhole` is false where only the piece's start is shown. `isFirst`: it is known to start a record. */
  judge(bytes: Buffer, start: number, to: number, isWhole: boolean, isFirst: boolean): Standing {
    const hasBom = bytes[start] === UTF8_BOM[0] && UTF8_BOM.equals(bytes.subarray(start, start + 3));
    const from = hasBom ? start + UTF8_BOM.length : start;
    if (!isFirst && this.#startsRecord?.(this.#lineOf(bytes, from, to, isWhole)) === false)
      return 'sameRecord';
    let isNew = this.#isNewFragment(bytes, from, to);
    for (const changes of this.#trackers) isNew = changes(bytes, from, to, isWhole) && isNew;
    return isNew ? 'newGroup' : 'sameGroup';
  }

  #isNewFragment(bytes: Buffer, from: number, to: number): boolean {
    const { matesBy } = this.#grouping;
    if (matesBy === undefined) return true;
    const name = NAME_READERS[matesBy](bytes, from, to);
    const last = this.#lastName;
    this.#lastName = name ?? '*';
    return name === undefined || (last !== undefined && !areMates(last, name));
  }

  #lineOf(bytes: Buffer, from: number, to: number, isWhole: boolean): string {
    const terminator = this.#terminator;
    let end = to;
    const isEnded = isWhole && bytes[to - 1] === terminator.charCodeAt(terminator.length - 1);
    if (isEnded) end = Math.max(from, to - terminator.length);
    if (end > from && bytes[end] === LF && bytes[end - 1] === CR) end--;
    end = Math.min(end, from + MATCHED_BYTES_MAX);
    if (this.#decoded?.bytes !== bytes) this.#decoded = { bytes, text: bytes.toString() };
    const { text } = this.#decoded;
    return text.length === bytes.length ? text.slice(from, end) : bytes.toString('utf8', from, end);
  }
}
