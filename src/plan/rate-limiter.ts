import { Queue } from '../model/queue.js';
import type { Rate } from '../model/units.js';

/** A start that a timer has made this late is caught up on. */
const LATE_MS_MAX = 10;

/**
 * Holds the works of all jobs that have one rate to it. Starts are evenly spaced. Besides, no period may see
 * more records taken than the rate allows: workers that were slow to start take theirs all at once.
 */
export class RateLimiter {
  readonly #rate: Rate;
  #nextStartMs = -Infinity;
  /** What workers have taken in the last period, oldest first. */
  readonly #taken = new Queue<{ readonly atMs: number; readonly records: number }>();
  /** The records in `#taken`, and those that were assigned and are yet to be taken. */
  #countedRecords = 0;

  constructor(rate: Rate) {
    this.#rate = rate;
  }

  /** No work of so many records may start before then. Infinity: not before a worker has taken its own. */
  dueMs(records: number, nowMs: number): number {
    const { perMs } = this.#rate;
    while (this.#taken.first && this.#taken.first.atMs + perMs <= nowMs) {
      this.#countedRecords -= this.#taken.first.records;
      this.#taken.shift();
    }
    // A --batch may be larger than a period allows, and then keeps to the rate on average.
    const fits = this.#countedRecords === 0 || this.#countedRecords + records <= this.#rate.records;
    return fits ? this.#nextStartMs : (this.#taken.first?.atMs ?? Infinity) + perMs;
  }

  noteAssigned(records: number, nowMs: number): void {
    const spacingMs = (records * this.#rate.perMs) / this.#rate.records;
    this.#nextStartMs = Math.max(this.#nextStartMs, nowMs - LATE_MS_MAX) + spacingMs;
    this.#countedRecords += records;
  }

  noteTaken(records: number, nowMs: number): void {
    this.#taken.push({ atMs: nowMs, records });
  }
}
