import { digestOf } from '../../input/changes/file-digest.js';
import { GangsawError } from '../../model/errors.js';
import { isLog, type Footprint } from '../../model/footprint.js';
import { overlaps, type Range } from '../../model/range.js';
import type { LastingEffect } from '../../model/verdict.js';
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
  readonly #lastingEffect: LastingEffect | undefined;
  /** The latest work that has written each file, and what it left there. */
  readonly #results = new Map<string, { readonly work: Range; readonly digest: string }>();
  #worksSeen = 0;

  constructor(
    watched: CommandSpec,
    journal: JobJournal | undefined,
    lastingEffect: LastingEffect | undefined,
  ) {
    this.#watched = watched;
    this.#journal = journal;
    this.#lastingEffect = lastingEffect;
  }

  /** The job's spec with its workers watched. Unset once enough works have been seen. */
  get spec(): CommandSpec | undefined {
    return this.#worksSeen < WATCHED_WORKS ? this.#watched : undefined;
  }

  /**
   * Throws where a work has written over another's results. A resume can then only start over as one work.
   */
  noteDone(work: Range, { results }: Footprint): void {
    this.#worksSeen++;
    if (results.length > RESULTS_MAX) return;
    for (const name of results.filter((each) => !isLog(each))) {
      const digest = digestOf(name);
      const other = this.#results.get(name);
      this.#results.set(name, { work, digest });
      if (!other || other.digest === digest || overlaps(other.work, work)) continue;
      const reason = `each work writes ${name} anew, so it has only one work's results`;
      this.#journal?.recordFailedCheck({ reason, lastingEffect: this.#lastingEffect });
      const advice = `leave out -j, or pass that name as {out:${name}}`;
      throw new GangsawError(`${reason}; ${advice}. If the file does not matter, give --split`);
    }
  }
}
