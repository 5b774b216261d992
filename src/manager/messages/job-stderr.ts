import { KiB, MiB } from '../../model/limits.js';
import { overlaps, type Range } from '../../model/range.js';
import { AttemptStderr } from './attempt-stderr.js';

/** What a job remembers of the attempts that have ended, and the least that each of them counts for. */
const REMEMBERED_BYTES_MAX = 16 * MiB;
const ATTEMPT_BYTES_MIN = 16 * KiB;

/**
 * Keeps a job's stderr near to the serial run's, which has one traceback. An attempt does not repeat the
 * lines of earlier attempts at its range. The job's front is its earliest range that is not committed. The
 * serial run may never get to a range ahead of that, so such a range's lines come a moment late, and those
 * with which it fails wait until it is the front.
 */
export class JobStderr {
  readonly #show: (lines: Buffer) => void;
  /** The attempts that have written something, until their ranges are settled. */
  readonly #writers = new Set<AttemptStderr>();
  #front = 0;

  constructor(show: (lines: Buffer) => void) {
    this.#show = show;
  }

  forAttempt(range: Range): AttemptStderr {
    const earlier = [...this.#writers].filter((other) => other.hasEnded && overlaps(other.range, range));
    const attempt: AttemptStderr = new AttemptStderr(range, earlier, {
      show: this.#show,
      isAhead: () => range.start > this.#front,
      onFirstLine: () => this.#add(attempt),
    });
    return attempt;
  }

  /** All of the input before `offset` is committed. */
  moveFrontTo(offset: number): void {
    this.#front = offset;
    for (const attempt of this.#writers) {
      if (attempt.range.start <= offset) attempt.showHeld();
      if (attempt.hasEnded && attempt.range.end <= offset) this.#writers.delete(attempt);
    }
  }

  /** The range at `offset` has failed for good, so how later ones have failed is of no interest. */
  dropFailuresAfter(offset: number): void {
    for (const attempt of this.#writers) if (attempt.hasEnded && attempt.range.start > offset) attempt.drop();
  }

  showAllHeld(): void {
    for (const attempt of this.#writers) attempt.showHeld();
  }

  #add(attempt: AttemptStderr): void {
    let bytes = 0;
    for (const other of this.#writers) {
      bytes += Math.max(other.rememberedBytes, ATTEMPT_BYTES_MIN);
      const isSpare = other.hasEnded && !other.holdsLines;
      if (isSpare && bytes > REMEMBERED_BYTES_MAX) this.#writers.delete(other);
    }
    this.#writers.add(attempt);
  }
}
