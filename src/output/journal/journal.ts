import { Refusal } from '../../model/errors.js';
import { reasonNotToResume, type Identity } from '../../model/identity.js';
import {
  committedOf,
  type HeldWork,
  type JournalledJob,
  type JournalState,
} from '../../protocol/journal-entries.js';
import { JobJournal, type RestoredJob } from './job-journal.js';
import { JournalWriter, type JournalFiles } from './journal-writer.js';
import { Notes } from './notes.js';

const NOTHING_RESTORED: RestoredJob = { works: [] };

interface EarlierJob {
  readonly identity: Identity;
  readonly restored: RestoredJob;
}

/**
 * An output file's record of what is done. It matches this run's jobs, by their indexes, with earlier runs'
 * jobs.
 */
export class Journal {
  readonly notes: Notes;
  /** Whether a job was refused because it differs from the earlier run's. */
  wasRefused = false;
  readonly #files: JournalFiles;
  readonly #writer: JournalWriter;
  readonly #allowChanged: boolean;
  readonly #earlierJobs = new Map<number, EarlierJob>();
  /** The earlier runs' jobs that this run has not opened. */
  readonly #unopenedJobs: Map<number, EarlierJob>;

  /** With `allowChanged`, a job may be resumed though its script or module was edited. */
  constructor(files: JournalFiles, earlier: JournalState, allowChanged: boolean) {
    this.#files = files;
    this.#allowChanged = allowChanged;
    this.#writer = new JournalWriter(files);
    this.notes = new Notes(earlier.notes, this.#writer);
    for (const [index, job] of earlier.jobs)
      this.#earlierJobs.set(index, { identity: job.identity, restored: this.#restore(job) });
    this.#unopenedJobs = new Map(this.#earlierJobs);
    const works = [...this.#earlierJobs.values()].flatMap(({ restored }) => restored.works);
    files.held.keepOnly(works.filter((work) => 'blocks' in work));
  }

  /** Whether there is anything to resume from. */
  get hasProgress(): boolean {
    return this.#earlierJobs.size > 0 || this.#writer.hasProgress;
  }

  /**
   * `job` is an index among the output's jobs. Throws if a different job had that index in an earlier run.
   */
  openJob(job: number, identity: Identity, hasRejectsFile: boolean): JobJournal {
    const earlier = this.#earlierJobs.get(job);
    if (earlier) this.#refuseIfChanged(earlier.identity, identity);
    const resumed = earlier?.restored;
    const hasRejected = resumed?.works.some((work) => 'blocks' in work && work.rejected);
    if (hasRejected && !hasRejectsFile)
      throw this.#refusal('it has set records aside, so it needs --rejects');
    this.#unopenedJobs.delete(job);
    return new JobJournal({
      job,
      // A resumed job's identity is written again. It may hold an allowed edit, or what was not known.
      identityEntry: { kind: resumed ? 'identity' : 'job', job, identity },
      restored: resumed ?? NOTHING_RESTORED,
      writer: this.#writer,
      heldFile: this.#files.held,
      notes: this.notes,
      refusal: (why) => this.#refusal(why),
    });
  }

  throwIfBroken(): void {
    this.#writer.throwIfBroken();
  }

  /** Throws if an earlier run had a job that this run was not given: the partial file may hold its output. */
  refuseMissingJobs(): void {
    const [missing] = this.#unopenedJobs.values();
    if (missing)
      throw this.#refusal(
        `the input ${missing.identity.inputs[0]?.name} was part of it, and is not given now`,
      );
  }

  /** Ends the journalling. With `syncFirst`, the entries that are still queued are written. */
  async stop(syncFirst: boolean): Promise<void> {
    await this.#writer.stop();
    if (syncFirst) await this.#writer.sync();
  }

  #restore(job: JournalledJob): RestoredJob {
    return {
      plan: job.plan,
      sample: job.sample,
      works: committedOf(job, (work) => this.#isIntact(work)),
      size: job.size,
      firstLine: job.firstLineBase64 === undefined ? undefined : Buffer.from(job.firstLineBase64, 'base64'),
      counts: job.counts,
    };
  }

  #isIntact(work: HeldWork): boolean {
    if (this.#files.held.isIntact(work)) return true;
    // Later output already omits this rejected record, so losing our copy makes the run unresumable.
    if (work.rejected) throw this.#refusal('the records that it set aside are lost');
    return false;
  }

  #refuseIfChanged(before: Identity, now: Identity): void {
    const reason = reasonNotToResume(before, now, this.#allowChanged);
    if (reason === undefined) return;
    this.wasRefused = true;
    throw this.#refusal(reason);
  }

  #refusal(reason: string): Refusal {
    return new Refusal(this.#files.outputName, reason);
  }
}
