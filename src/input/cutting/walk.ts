import { KiB, MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { nextTurn, steadyMs } from '../../model/time.js';
import type { Scanner } from '../../records/scanner.js';
import { SLICE_BYTES, scanSlice } from './slices.js';

/** Of a longer record, only this much is shown, so that a record may be as large as the file. */
const SHOWN_BYTES_MAX = MiB;
const FIRST_READ_BYTES = 8 * KiB;
/** A walk lets the event loop have a turn this often, and sizes its reads to take no longer. */
const TURN_MS = 10;

/**
 * Is shown one record as a span of `bytes`, which it must not keep, and says whether to stop there.
 * `offset` is the record's place in the input. `isWhole` is false where the span is only the record's start.
 */
export type Visit = (bytes: Buffer, from: number, to: number, offset: number, isWhole: boolean) => boolean;

/**
 * Shows the records of a range, which starts at a boundary, in order. Gives the start of the one at which
 * `visit` stopped, or else the end of the range or the input. `check` throws to give the walk up.
 */
export async function walkRecords(
  source: Source,
  scanner: Scanner,
  range: Range,
  visit: Visit,
  check: () => void = () => {},
): Promise<number> {
  const walk = new Walk(scanner, range.start, visit);
  let length = FIRST_READ_BYTES;
  let turnMs = steadyMs();
  while (walk.offset < range.end) {
    await source.reach(walk.offset + 1);
    if (walk.offset >= source.size) break;
    check();
    const beganMs = steadyMs();
    const wanted = Math.min(length, range.end - walk.offset);
    if (await scanSlice(source, walk.offset, wanted, (slice) => walk.take(slice))) return walk.recordStart;
    const nowMs = steadyMs();
    length = nowMs - beganMs < TURN_MS ? Math.min(2 * length, SLICE_BYTES) : FIRST_READ_BYTES;
    if (nowMs - turnMs < TURN_MS) continue;
    await nextTurn();
    turnMs = steadyMs();
  }
  return walk.showUnfinished() ? walk.recordStart : walk.offset;
}

class Walk {
  /** The offset of the next byte to be taken. */
  offset: number;
  recordStart: number;
  readonly #scanner: Scanner;
  readonly #visit: Visit;
  /** Copies of the start of a record that earlier slices left unfinished. */
  #kept: Buffer[] = [];
  #keptBytes = 0;

  constructor(scanner: Scanner, start: number, visit: Visit) {
    this.#scanner = scanner;
    this.#visit = visit;
    this.offset = start;
    this.recordStart = start;
  }

  /** Gives whether the walk has stopped. */
  take(slice: Buffer): boolean {
    const scanner = this.#scanner;
    let from = 0;
    for (let end = scanner.next(slice, 0, 0); end >= 0; end = scanner.next(slice, end, end + 1)) {
      if (this.#keptBytes > 0) {
        this.#keep(slice.subarray(0, end));
        if (this.#showKept(this.offset + end)) return true;
      } else if (end > from && this.#visit(slice, from, end, this.recordStart, true)) return true;
      from = end;
      this.recordStart = this.offset + end;
    }
    this.#keep(slice.subarray(from));
    this.offset += slice.length;
    return false;
  }

  /** Shows a last record whose end the scanner has not seen. Gives whether the walk has stopped at it. */
  showUnfinished(): boolean {
    return this.#keptBytes > 0 && this.#showKept(this.offset);
  }

  #keep(bytes: Buffer): void {
    const kept = bytes.subarray(0, SHOWN_BYTES_MAX - this.#keptBytes);
    if (kept.length > 0) this.#kept.push(Buffer.from(kept));
    this.#keptBytes += kept.length;
  }

  #showKept(recordEnd: number): boolean {
    const bytes = Buffer.concat(this.#kept);
    this.#kept = [];
    this.#keptBytes = 0;
    return this.#visit(
      bytes,
      0,
      bytes.length,
      this.recordStart,
      this.recordStart + bytes.length === recordEnd,
    );
  }
}
