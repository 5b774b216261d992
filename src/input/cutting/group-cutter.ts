import { KiB, MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import { cutScannerFor, terminatorOf } from '../../records/formats.js';
import { Grouper, type Standing } from '../../records/grouper.js';
import { Cutter } from './cutter.js';
import { startTestOf } from './record-start.js';
import { walkRecords } from './walk.js';

/** How far before its target a cut first looks for the record that holds it. It then looks further. */
const FIRST_LOOK_BACK_BYTES = KiB;
const LOOK_BACK_GROWTH = 8;
/** How much of what a slow stream has brought is searched for the last group's start. */
const ARRIVED_BYTES_SEARCHED = MiB;

/**
 * Of the boundaries that a `Cutter` finds, gives those that part no record and no group. It reads from the
 * record before a target to the next such boundary, and nothing else.
 */
export class GroupCutter extends Cutter {
  readonly #grouping = this.format.grouping ?? {};
  readonly #startsRecord = startTestOf(this.format);

  override async next(from: number, target: number, limit: number = Infinity): Promise<number> {
    const { recordsStart } = this;
    await this.source.reach(Math.min(target, limit));
    const isPlain = target <= recordsStart || target >= Math.min(limit, this.source.size);
    if (isPlain) return super.next(from, target, limit);
    const first = Math.max(from, recordsStart);
    const start = await this.#boundaryBefore(first, target);
    return this.#walk(
      first,
      { start, end: limit },
      (standing, offset) => standing === 'newGroup' && offset >= target,
    );
  }

  /** Counts records and not groups, and goes on to the end of the last one's group. */
  afterRecords(from: number, count: number): Promise<number> {
    const start = Math.max(from, this.recordsStart);
    let counted = 0;
    return this.#walk(start, { start, end: Infinity }, (standing) => {
      if (standing === 'newGroup' && counted >= count) return true;
      if (standing !== 'sameRecord') counted += this.#grouping.isPaired ? 2 : 1;
      return false;
    });
  }

  override async lastArrived(from: number): Promise<number> {
    const end = await super.lastArrived(from);
    const searchFrom = end - ARRIVED_BYTES_SEARCHED;
    const start = searchFrom > from ? await this.#boundaryBefore(from, searchFrom) : from;
    let last = from;
    await this.#walk(from, { start, end }, (standing, offset) => {
      if (standing === 'newGroup') last = offset;
      return false;
    });
    return last;
  }

  /** One of the scanner's boundaries that lies not far before `target`, and not before `from`. */
  async #boundaryBefore(from: number, target: number): Promise<number> {
    for (let back = FIRST_LOOK_BACK_BYTES; target - back > from; back *= LOOK_BACK_GROWTH) {
      const boundary = await super.next(from, target - back, target);
      if (boundary < target) return boundary;
    }
    return from;
  }

  /** `groupStart` is an offset at or before the range at which a group is known to start. */
  #walk(
    groupStart: number,
    range: Range,
    stops: (standing: Standing, offset: number) => boolean,
  ): Promise<number> {
    const grouper = new Grouper(this.#grouping, terminatorOf(this.format), this.#startsRecord);
    return walkRecords(
      this.source,
      cutScannerFor(this.format, range.start === 0),
      range,
      (bytes, from, to, offset, isWhole) =>
        stops(grouper.judge(bytes, from, to, isWhole, offset === groupStart), offset),
      () => this.requireOpen(),
    );
  }
}
