import type { Failure } from '../model/failure.js';
import type { Range } from '../model/range.js';
import type { Committed } from '../plan/facts.js';
import { ContainerJoin, containerIn } from './container-join.js';
import { AccountedRanges, type JobAccount } from './directory/job-account.js';
import type { FurtherOutputs } from './further-outputs.js';
import type { Stripper } from './header.js';
import { JobWriter, type JobWriterOptions } from './job-writer.js';
import type { WrittenWork } from './journal/job-journal.js';
import type { Merge } from './merges/merge.js';
import type { FailedRecords } from './failed-records.js';
import { Obstructed, cutTrailer } from './obstructed.js';
import type { OwnFiles } from './own-files/own-files.js';
import type { Rejects } from './rejects.js';
import { Spool, type SpoolStore, type SpoolView } from './spool.js';
import { UnreleasedWorks, type TakenWork } from './unreleased-works.js';

const NO_BYTES: Buffer = Buffer.alloc(0);

export interface JobOutputOptions extends JobWriterOptions {
  /** Set where each work's bytes also hold the outputs of `{out:FILE}`. */
  readonly further?: FurtherOutputs;
  /** Set where each work's bytes end with the files that the command has written by itself. */
  readonly ownFiles?: OwnFiles;
  /** What each work's output ends in, and the job's only once. It may be all that a work is to print. */
  readonly trailer?: { readonly bytes: Buffer; readonly isAll: boolean };
  readonly store: SpoolStore;
  readonly stripper?: Stripper;
  /** The job is split and has no merge but `concat`, so outputs that are containers must be joined. */
  readonly joinsContainers?: boolean;
  /** Other jobs may write to the destination between this one's works. */
  readonly isUnordered?: boolean;
  /** With no merge, the works' outputs are written one after another. */
  readonly merge?: Merge;
  /** Called before the merge's result is written. Throws if that result cannot be trusted. */
  readonly verifyMerge?: () => void;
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
 * next in order. A released work goes one way: its header is stripped, it is merged, and the result is
 * written.
 */
export class JobOutput {
  /** All of the job's output is written, or is in the held file for a resumed run to write. */
  isFinished = false;
  /** It has been given no work's output yet, so another could still take its place. */
  isEmpty = true;
  hasReleased = false;
  /** It has written a bad record to the --rejects file. */
  hasRejected = false;
  readonly #further: FurtherOutputs | undefined;
  readonly #options: JobOutputOptions;
  readonly #unreleased: UnreleasedWorks;
  readonly #writer: JobWriter;
  readonly #containers: ContainerJoin | undefined;
  readonly #accounted: AccountedRanges | undefined;
  /** The works given to the merge. The journal records them as written once the merge's result is. */
  readonly #mergedWorks: WrittenWork[] = [];
  /** What the command prints for the input's header alone. */
  #headerOutput = NO_BYTES;
  /** The output of a work that starts after this input offset is dropped. */
  #lastOffset: number;
  /** Once one work could not be written, no later one may be, so that the output has no gap. */
  #isHalted = false;
  /** What the command printed in the attempt with which the job is to fail. */
  #lastWord: Spool | undefined;
  #closingMerge: Promise<void> | undefined;
  /** A container's start, where it is not to be written before its end. */
  #withheld: Spool | undefined;

  constructor(options: JobOutputOptions) {
    this.#options = options;
    this.#further = options.further;
    if (this.#hasFiles) options.journal?.keepWorksHeld();
    this.#unreleased = new UnreleasedWorks(options.journal);
    this.#accounted = options.onAccount ? new AccountedRanges() : undefined;
    this.#writer = new JobWriter(options);
    this.#containers = options.joinsContainers ? new ContainerJoin(undefined) : undefined;
    this.#lastOffset = options.journal?.lastOffset ?? Infinity;
  }

  /** The lines and words for the job's summary, where the job counts them. */
  get counts(): Record<string, number> | undefined {
    const { journal, merge } = this.#options;
    return journal?.restored.counts ?? merge?.counts;
  }

  /** An earlier run has written all of the job's output. */
  get wasFinishedEarlier(): boolean {
    return this.#options.journal?.restored.counts !== undefined;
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
    return new Spool(this.#options.store, this.#options.merge?.outputLimit);
  }

  setHeaderOutput(output: SpoolView): void {
    this.#headerOutput = this.#further?.takeHeaderOutputs(output) ?? output.read();
  }

  /** The serial run stops printing at this offset of the input, so the output of later works is dropped. */
  endOutputAt(offset: number): void {
    if (offset >= this.#lastOffset) return;
    this.#lastOffset = offset;
    this.#options.journal?.recordLastOffset(offset);
  }

  /** Takes ownership of `spool`, which holds the work's output or, for a rejected work, its bad record. */
  commit(work: Committed, spool: Spool, failure?: Failure): void {
    this.isEmpty = false;
    if (failure && this.#options.failed) return this.#options.failed.add(work, spool, failure);
    this.#options.written?.dropWorks();
    // `work.output` is the plan's number for the output, and is unset where there is none to keep.
    if (work.output === undefined) return spool.free();
    const isContainer = this.#containers && this.#options.journal && containerIn(spool);
    this.#unreleased.add(work.output, work, spool);
    // None of these is journalled on release, so a resume needs a held copy.
    if (work.rejected || this.#options.merge || this.#hasFiles || isContainer)
      this.#unreleased.hold(work.output);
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
        if (this.#isHalted || work.output === undefined) continue;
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
      this.#isHalted = true;
      throw error;
    }
  }

  /** Writes the merge's result, and then the job's summary line if it has one. */
  async finish(summaryLine: () => Buffer | undefined): Promise<void> {
    const { terminator, onAccount, failed } = this.#options;
    failed?.requireNone();
    this.isFinished = this.wasFinishedEarlier || this.#mustWaitForResume;
    if (!this.isFinished) await this.#writeResult(summaryLine);
    const ranges = this.#accounted?.all;
    if (ranges) onAccount?.({ ranges, terminator: terminator.toString('latin1'), counts: this.counts });
  }

  async #writeResult(summaryLine: () => Buffer | undefined): Promise<void> {
    const { destination, journal, merge, verifyMerge, store } = this.#options;
    const result = new Spool(store);
    try {
      if (!this.#isHalted) await this.#endOutputs(result);
      await merge?.finish(result);
      if (this.#isHalted) return;
      if (merge) verifyMerge?.();
      if (merge?.failure) {
        // The stages' own failure is the one to report.
        await this.#writer.writeLastWord(result, 0).catch(() => {});
        throw merge.failure;
      }
      result.append(summaryLine() ?? NO_BYTES);
      await this.#writer.write(result, 0, () => {
        // A resumed map/reduce must feed such a merge again, so it is never recorded as finished.
        if (!merge?.feedsNextPhase) journal?.recordFinished(this.#mergedWorks, merge?.counts ?? {});
      });
      this.#options.earlyLines?.requireWhole();
      // An abandoned destination drops what it is given, unless it has a journal.
      this.isFinished = !destination.isAbandoned || journal !== undefined;
    } finally {
      result.free();
    }
  }

  /** Ends a failed job's output with the last word, which is of `range`. All before it has been released. */
  async finishWithLastWord(range: Range): Promise<void> {
    const lastWord = this.#lastWord;
    if (!lastWord || this.#isHalted || this.#mustWaitForResume || this.#options.merge?.feedsNextPhase) return;
    const { ownFiles, journal } = this.#options;
    const filesError = await ownFiles?.add(lastWord, true).catch((error: unknown) => ({ error }));
    // Under a journal the files wait for a resume, as the output does.
    if (!journal && !filesError) await ownFiles?.putInPlace();
    await this.#further?.write(range, lastWord, true);
    await this.#passOnLastWord(range, lastWord);
    if (filesError) throw filesError.error;
  }

  /** Writes nothing more, and ends a merge command that may be holding up a write. */
  halt(): void {
    this.#isHalted = true;
    void this.#closeMerge();
  }

  /** Call it last, whether or not the job finished. */
  async close(): Promise<void> {
    this.#unreleased.close();
    this.#options.failed?.close();
    this.#options.ownFiles?.close();
    this.#withheld?.free();
    this.#lastWord?.free();
    this.#lastWord = undefined;
    await this.#closeMerge();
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

  async #passOn(work: Committed, { output, held }: TakenWork): Promise<void> {
    const { merge, rejects, terminator, ownFiles, trailer } = this.#options;
    if (work.rejected) {
      this.hasRejected = true;
      this.#accounted?.addRejected(work, output);
      return rejects?.write(output, terminator);
    }
    // A merge that counts is still fed, because the job's summary reports its counts.
    if (this.#mustWaitForResume && !merge?.counts) return;
    await ownFiles?.add(output);
    await this.#further?.write(work, output);
    if (trailer) cutTrailer(output, trailer.bytes, undefined);
    if (trailer?.isAll && output.size > 0) throw new Obstructed({ kind: 'cannotJoin', file: undefined });
    const joined = await this.#containers?.add(output);
    await (joined ? this.#passOnJoined(work, joined) : this.#passOnMain(work, { output, held }));
  }

  /** `chunks` are what a work adds to the job's container. */
  async #passOnJoined(work: Committed, chunks: Iterable<Buffer>): Promise<void> {
    const { journal, store, destination, written, merge, earlyLines, isUnordered } = this.#options;
    // A container's end is made from all its parts, so a resumed run must join them again.
    journal?.keepWorksHeld();
    // A Parquet file is of no use to its reader before its end, so none is printed that may prove wrong.
    const couldNotBeTakenBack = written !== undefined && !(await destination.sink).cutBack;
    const mustWait = isUnordered || (couldNotBeTakenBack && this.#containers?.name === 'parquet');
    if (mustWait && !merge && !earlyLines) {
      this.#withheld ??= new Spool(store);
      for (const chunk of chunks) this.#withheld.append(chunk);
      return;
    }
    const output = Spool.from(store, chunks);
    await this.#passOnMain(work, { output }, 0).finally(() => output.free());
  }

  /** The files come first, since a pipeline's last stages may read them once their input has ended. */
  async #endOutputs(result: Spool): Promise<void> {
    const { ownFiles, trailer, merge, store } = this.#options;
    await ownFiles?.putInPlace();
    await this.#further?.writeTrailers();
    if (this.#withheld) result.takeOver(this.#withheld);
    const ending = this.#containers?.end() ?? trailer?.bytes;
    if (!ending?.length) return;
    if (!merge) return result.append(ending);
    const last = Spool.from(store, [ending]);
    await Promise.resolve(merge.add(last, 0, NO_BYTES)).finally(() => last.free());
  }

  /** `start` is set where the output has no header to lose. */
  async #passOnMain(work: Committed, { output, held }: TakenWork, start?: number): Promise<void> {
    const { journal, merge } = this.#options;
    if (merge && this.wasFinishedEarlier && !merge.feedsNextPhase) return;
    const from = start ?? this.#bytesToSkip(work, output);
    if (merge) {
      if (journal) this.#mergedWorks.push({ range: work, held });
      await merge.add(output, from, this.#repeatedHeaderOutput(work));
      // A journal records a merge's result only as a whole.
      return journal ? undefined : this.#writeReady(merge);
    }
    const firstLine = this.#options.stripper?.firstLine;
    return this.#writer.write(output, from, () => journal?.recordWritten({ range: work, held }, firstLine));
  }

  /** Writes the part of a merge's result that is final, so that it need not lie in TMPDIR until the end. */
  async #writeReady(merge: Merge): Promise<void> {
    if (!merge.takeReady) return;
    const ready = new Spool(this.#options.store);
    try {
      merge.takeReady(ready);
      await this.#writer.write(ready);
    } finally {
      ready.free();
    }
  }

  /** In the serial run, the stages after a failed one still get all that it has printed. */
  async #passOnLastWord(range: Range, output: SpoolView): Promise<void> {
    const { merge, store } = this.#options;
    // A failed work's container is not whole. The job's is left with no end, so that no reader takes it for
    // one.
    const isUnjoinable = range.start > 0 && (this.#containers?.name ?? containerIn(output)) !== undefined;
    const from = isUnjoinable ? output.size : this.#bytesToSkip(range, output);
    if (!merge) return this.#writer.writeLastWord(output, from);
    const result = new Spool(store);
    try {
      await merge.add(output, from, this.#repeatedHeaderOutput(range));
      await merge.finish(result);
      if (!this.#isHalted) await this.#writer.writeLastWord(result, 0);
    } finally {
      result.free();
    }
  }

  #repeatedHeaderOutput({ start }: Range): Buffer {
    return start === 0 ? NO_BYTES : this.#headerOutput;
  }

  #bytesToSkip(work: Range, output: SpoolView): number {
    const { merge } = this.#options;
    if (work.start > this.#lastOffset) return output.size;
    const headerOutput = merge?.subtractsHeaderOutput ? NO_BYTES : this.#headerOutput;
    return this.#options.stripper?.bytesToStrip(output, work.start === 0, headerOutput) ?? 0;
  }

  #closeMerge(): Promise<void> {
    this.#closingMerge ??= Promise.resolve(this.#options.merge?.close?.());
    return this.#closingMerge;
  }
}
