import type { Failure } from '../model/failure.js';
import type { Range } from '../model/range.js';
import type { Committed } from '../plan/facts.js';
import { AccountedRanges, type JobAccount } from './directory/job-account.js';
import type { FailedRecords } from './failed-records.js';
import type { FurtherOutputs } from './further-outputs.js';
import { MainOutput, type MainOutputOptions } from './main-output.js';
import type { OwnFiles } from './own-files/own-files.js';
import type { Rejects } from './rejects.js';
import { Spool, type SpoolView } from './spool.js';
import { UnreleasedWorks, type TakenWork } from './unreleased-works.js';

export interface JobOutputOptions extends MainOutputOptions {
  /** Set where each work's bytes also hold the outputs of `{out:FILE}`. */
  readonly further?: FurtherOutputs;
  /** Set where each work's bytes end with the files that the command has written by itself. */
  readonly ownFiles?: OwnFiles;
  readonly rejects?: Rejects;
  /** Set under --each. */
  readonly failed?: FailedRecords;
  /** What the input's records end in. */
  readonly terminator: Buffer;
  /** Is given the ranges that were done and rejected, and the counts, once the output is finished. */
  readonly onAccount?: (account: JobAccount) => void;
}

/**
 * One job's output. The plan commits a work when an attempt at it has succeeded, and releases it when it is
 * next in order. A released work is then taken apart: into its files, its further outputs and its main one.
 */
export class JobOutput {
  /** All of the job's output is written, or is in the held file for a resumed run to write. */
  isFinished = false;
  /** It has been given no work's output yet, so another could still take its place. */
  isEmpty = true;
  hasReleased = false;
  /** It has written a bad record to the --rejects file. */
  hasRejected = false;
  readonly #options: JobOutputOptions;
  readonly #unreleased: UnreleasedWorks;
  readonly #main: MainOutput;
  readonly #accounted: AccountedRanges | undefined;
  /** What the command printed in the attempt with which the job is to fail. */
  #lastWord: Spool | undefined;

  constructor(options: JobOutputOptions) {
    this.#options = options;
    if (this.#hasFiles) options.journal?.keepWorksHeld();
    this.#unreleased = new UnreleasedWorks(options.journal);
    this.#main = new MainOutput(options);
    this.#accounted = options.onAccount ? new AccountedRanges() : undefined;
  }

  /** The lines and words for the job's summary, where the job counts them. */
  get counts(): Record<string, number> | undefined {
    const { journal, merge } = this.#options;
    return journal?.restored.counts ?? merge?.counts;
  }

  /** An earlier run has written all of the job's output. */
  get wasFinishedEarlier(): boolean {
    return this.#main.wasFinishedEarlier;
  }

  /** The merge's own exit status for "no result", as grep has 1. */
  get noResult(): number | undefined {
    return this.#options.merge?.noResult;
  }

  /** Returns the works that earlier runs committed. */
  restore(): Committed[] {
    return this.#unreleased.restore();
  }

  /** The output of one of those, by its `Committed.output`, until it is released. */
  viewRestored(output: number): SpoolView | undefined {
    return this.#unreleased.viewRestored(output);
  }

  /** For an attempt's output. */
  newSpool(): Spool {
    const { store, merge, further, ownFiles } = this.#options;
    // A work's files follow its stdout in the spool, and a merge's limit is not for those.
    return new Spool(store, (further ?? ownFiles) ? undefined : merge?.outputLimit);
  }

  setHeaderOutput(output: SpoolView): void {
    this.#main.headerOutput = this.#options.further?.takeHeaderOutputs(output) ?? output.read();
  }

  /** The serial run stops printing at this offset of the input, so the output of later works is dropped. */
  endOutputAt(offset: number): void {
    this.#main.endAt(offset);
  }

  /** Takes ownership of `spool`, which holds the work's output or, for a rejected work, its bad record. */
  commit(work: Committed, spool: Spool, failure?: Failure): void {
    this.isEmpty = false;
    if (failure && this.#options.failed) return this.#options.failed.add(work, spool, failure);
    this.#options.written?.dropWorks();
    // `work.output` is the plan's number for the output, and is unset where there is none to keep.
    if (work.output === undefined) return spool.free();
    // None of these is journalled on release, so a resume needs a held copy.
    const needsHeldCopy = work.rejected || this.#hasFiles || this.#main.isJournalledAtEnd(spool);
    this.#unreleased.add(work.output, work, spool);
    if (needsHeldCopy) this.#unreleased.hold(work.output);
  }

  /** Drops the output of committed works that have not been released. */
  supersede(works: readonly Committed[]): void {
    for (const { output } of works) if (output !== undefined) this.#unreleased.drop(output);
  }

  /** Takes ownership of a failed attempt's output, in place of any that it was given before. */
  keepLastWord(spool: Spool): void {
    this.isEmpty = false;
    this.#lastWord?.free();
    this.#lastWord = spool;
  }

  async release(works: readonly Committed[]): Promise<void> {
    this.hasReleased = true;
    try {
      for (const work of works) {
        if (!work.rejected) this.#accounted?.add(work);
        // A work with no output was written by an earlier run.
        if (this.#main.isHalted || work.output === undefined) continue;
        if (work.rejected) this.#passOnFailed(work);
        if (this.#mustWaitForResume) this.#unreleased.hold(work.output);
        const taken = this.#unreleased.take(work.output);
        if (!taken) continue;
        try {
          await this.#passOn(work, taken);
        } finally {
          taken.output.free();
        }
      }
    } catch (error) {
      this.#main.isHalted = true;
      throw error;
    }
  }

  /** Writes the merge's result, and then the job's summary line if it has one. */
  async finish(summaryLine: () => Buffer | undefined): Promise<void> {
    const { terminator, onAccount, failed } = this.#options;
    failed?.requireNone();
    this.isFinished = this.wasFinishedEarlier || this.#mustWaitForResume;
    if (!this.isFinished) this.isFinished = await this.#endOutputs(summaryLine);
    const ranges = this.#accounted?.all;
    if (ranges) onAccount?.({ ranges, terminator: terminator.toString('latin1'), counts: this.counts });
  }

  /** Ends a failed job's output with the last word, which is of `range`. All before it has been released. */
  async finishWithLastWord(range: Range): Promise<void> {
    const lastWord = this.#lastWord;
    const { ownFiles, further, journal, merge } = this.#options;
    if (!lastWord || this.#main.isHalted || this.#mustWaitForResume || merge?.feedsNextPhase) return;
    const filesError = await ownFiles?.add(lastWord, true).catch((error: unknown) => ({ error }));
    // Under a journal the files wait for a resume, as the output does.
    if (!journal && !filesError) await ownFiles?.putInPlace();
    await further?.write(range, lastWord, true);
    await this.#main.finishWithLastWord(range, lastWord);
    if (filesError) throw filesError.error;
  }

  /** Writes nothing more, and ends a merge command that may be holding up a write. */
  halt(): void {
    this.#main.halt();
  }

  /** Call it last, whether or not the job finished. */
  async close(): Promise<void> {
    this.#unreleased.close();
    this.#options.failed?.close();
    this.#options.ownFiles?.close();
    this.#lastWord?.free();
    this.#lastWord = undefined;
    await this.#main.close();
  }

  get #hasFiles(): boolean {
    return (this.#options.further ?? this.#options.ownFiles) !== undefined;
  }

  /**
   * A resume will append the rest of an unfinished job to the partial file. The output of the jobs after that
   * one has to follow it, and so stays in the held file. So does what follows a failed record.
   */
  get #mustWaitForResume(): boolean {
    const { destination, journal, failed } = this.#options;
    return journal !== undefined && (destination.hasUnfinishedJob || failed?.hasAny === true);
  }

  #passOnFailed(work: Committed): void {
    const { failed, rejects, terminator } = this.#options;
    const record = failed?.release(work);
    try {
      if (record) rejects?.write(record, terminator);
    } finally {
      record?.free();
    }
  }

  async #passOn(work: Committed, taken: TakenWork): Promise<void> {
    const { merge, rejects, terminator, ownFiles, further } = this.#options;
    const { output } = taken;
    if (work.rejected) {
      this.hasRejected = true;
      this.#accounted?.addRejected(work, output);
      return rejects?.write(output, terminator);
    }
    // A merge that counts is still fed, because the job's summary reports its counts.
    if (this.#mustWaitForResume && !merge?.counts) return;
    await ownFiles?.add(output);
    await further?.write(work, output);
    await this.#main.add(work, taken);
  }

  /** The files come first, since a pipeline's last stages may read them once their input has ended. */
  async #endOutputs(summaryLine: () => Buffer | undefined): Promise<boolean> {
    const { ownFiles, further } = this.#options;
    if (!this.#main.isHalted) {
      await ownFiles?.putInPlace();
      await further?.writeTrailers();
    }
    return this.#main.finish(summaryLine);
  }
}
