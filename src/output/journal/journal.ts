import { Refusal } from '../../model/errors.js';
import { reasonNotToResume, withoutWrittenFiles } from '../../input/changes/identity-changes.js';
import type { Identity } from '../../model/identity.js';
import {
  committedOf,
  type HeldWork,
  type JournalledJob,
  type JournalState,
} from '../../protocol/journal-entries.js';
import { JobJournal, type RestoredJob } from './job-journal.js';
import { JournalWriter, type JournalFiles } from './journal-writer.js';
import type { Notes } from './notes.js';

type EarlierJob = RestoredJob & { readonly identity: Identity };

/**
 * An output file's record of what is done. It matches this run's jobs, by their indexes, with earlier runs'
 * jobs.
 */
export class Journal {
  readonly writer: JournalWriter;
  readonly notes: Notes;
  /** Whether a job was refused because it differs from the earlier run's. */
  wasRefused = false;
  /** A job has read a pipe, so no run can resume this one. */
  hasReadPipe = false;
  readonly #allowChanged: boolean;
  readonly #earlierJobs = new Map<number, EarlierJob>();
  /** The earlier runs' jobs that this run has not opened. */
  readonly #unopenedJobs: Map<number, EarlierJob>;

  /** With `allowChanged`, a job may be resumed though its script or module was edited. */
  constructor(files: JournalFiles, earlier: JournalState, allowChanged: boolean) {
    this.#allowChanged = allowChanged;
    this.writer = new JournalWriter(files, earlier.notes);
    this.notes = this.writer.notes;
    for (const [index, job] of earlier.jobs) this.#earlierJobs.set(index, this.#restore(job));
    this.#unopenedJobs = new Map(this.#earlierJobs);
    const works = [...this.#earlierJobs.values()].flatMap((job) => job.works);
    files.held.keepOnly(works.filter((work) => 'blocks' in work));
  }

  /** Whether there is anything to resume from. */
  get hasProgress(): boolean {
    return this.#earlierJobs.size > 0 || this.writer.hasProgress;
  }

  /**
   * `job` is an index among the output's jobs. Throws if a different job had that index in an earlier run.
   */
  openJob(job: number, identity: Identity, hasRejectsFile: boolean): JobJournal {
    const earlier = this.#earlierJobs.get(job);
    const before = earlier && withoutWrittenFiles(earlier.identity, this.#earlierJobs.values());
    const change = before && reasonNotToResume(before, identity, this.#allowChanged);
    this.wasRefused ||= change !== undefined;
    if (change !== undefined) throw this.#refusal(change);
    const hasRejected = earlier?.works.some((work) => 'blocks' in work && work.rejected);
    if (hasRejected && !hasRejectsFile)
      throw this.#refusal('it has set records aside, so it needs --rejects');
    this.hasReadPipe ||= identity.inputs.some(({ version }) => version === undefined);
    this.#unopenedJobs.delete(job);
    return new JobJournal({
      job,
      // A resumed job's identity is written again. It may hold an allowed edit, or what was not known.
      identityEntry: { kind: earlier ? 'identity' : 'job', job, identity },
      restored: earlier ?? { works: [], passedCuts: new Set() },
      hadCompany: this.#earlierJobs.size > (earlier ? 1 : 0),
      writer: this.writer,
      refusal: (why) => this.#refusal(why),
    });
  }

  /** Throws if an earlier run had a job that this run was not given: the partial file may hold its output. */
  refuseMissingJobs(): void {
    const [missing] = this.#unopenedJobs.values();
    if (missing)
      throw this.#refusal(
        `the input ${missing.identity.inputs[0]?.name} was part of it, and is not given now`,
      );
  }

  #restore(job: JournalledJob): EarlierJob {
    const { released: _released, held: _held, firstLineBase64, ...rest } = job;
    const firstLine = firstLineBase64 === undefined ? undefined : Buffer.from(firstLineBase64, 'base64');
    return { ...rest, firstLine, works: committedOf(job, (work) => this.#isIntact(work)) };
  }

  #isIntact(work: HeldWork): boolean {
    if (this.writer.files.held.isIntact(work)) return true;
    // Later output already omits this rejected record, so losing our copy makes the run unresumable.
    if (work.rejected) throw this.#refusal('the records that it set aside are lost');
    return false;
  }

  #refusal(reason: string): Refusal {
    return new Refusal(this.writer.files.outputName, reason);
  }
}
