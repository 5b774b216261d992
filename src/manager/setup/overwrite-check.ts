import { GangsawError } from '../../model/errors.js';
import type { Footprint } from '../../model/footprint.js';
import { overlaps, type Range } from '../../model/range.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { CommandSpec } from '../command/command-spec.js';

/** Being watched slows a work's start, and a file that every run writes shows in any two. */
const WATCHED_WORKS = 4;
/** A work with more writes one for each record, and the same record may come twice. */
const RESULTS_MAX = 16;

/**
 * For works that are not held, and whose trial was cut off before it could see their files: finds a file in
 * which each leaves its own results, in place of the others'.
 */
export class OverwriteCheck {
  readonly #watched: CommandSpec;
  readonly #journal: JobJournal | undefined;
  readonly #writers = new Map<string, Range>();
  #worksSeen = 0;

  constructor(watched: CommandSpec, journal: JobJournal | undefined) {
    this.#watched = watched;
    this.#journal = journal;
  }

  /** The job's spec with its workers watched. Unset once enough works have been seen. */
  get spec(): CommandSpec | undefined {
    return this.#worksSeen < WATCHED_WORKS ? this.#watched : undefined;
  }

  /** Throws where a work has written over another's file. A resume then starts over as one work. */
  noteDone(work: Range, { results }: Footprint): void {
    this.#worksSeen++;
    if (results.length > RESULTS_MAX) return;
    for (const name of results) {
      const other = this.#writers.get(name);
      this.#writers.set(name, work);
      if (!other || overlaps(other, work)) continue;
      const reason = `each work writes ${name} anew, so it has only one work's results`;
      this.#journal?.recordFailedCheck({ reason });
      throw new GangsawError(
        `${reason}; in the command, put {out:${name}} in its place, or run it without -j`,
      );
    }
  }
}
