import type { Range } from '../model/range.js';
import { ContainerJoin, containerIn } from './container-join.js';
import type { Stripper } from './header.js';
import { JobWriter, type JobWriterOptions } from './job-writer.js';
import type { WrittenWork } from './journal/job-journal.js';
import type { Merge } from './merges/merge.js';
import { Obstructed, cutTrailer } from './obstructed.js';
import { Spool, type SpoolStore, type SpoolView } from './spool.js';
import type { TakenWork } from './unreleased-works.js';

const NO_BYTES: Buffer = Buffer.alloc(0);

export interface MainOutputOptions extends JobWriterOptions {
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
}

/** What a job's works have printed, on its one way: each is stripped, then merged, and the result written. */
export class MainOutput {
  /** What the command prints for the input's header alone. */
  headerOutput = NO_BYTES;
  /** Once one work could not be written, no later one may be, so that the output has no gap. */
  isHalted = false;
  readonly #options: MainOutputOptions;
  readonly #writer: JobWriter;
  readonly #containers: ContainerJoin | undefined;
  /** The works given to the merge. The journal records them as written once the merge's result is. */
  readonly #mergedWorks: WrittenWork[] = [];
  /** The output of a work that starts after this input offset is dropped. */
  #lastOffset: number;
  #closingMerge: Promise<void> | undefined;
  /** A container's start, where it is not to be written before its end. */
  #withheld: Spool | undefined;

  constructor(options: MainOutputOptions) {
    this.#options = options;
    this.#writer = new JobWriter(options);
    this.#containers = options.joinsContainers ? new ContainerJoin(undefined) : undefined;
    this.#lastOffset = options.journal?.lastOffset ?? Infinity;
  }

  get wasFinishedEarlier(): boolean {
    return this.#options.journal?.restored.counts !== undefined;
  }

  /** Whether a journal will hear of this work's output only with the job's whole result. */
  isJournalledAtEnd(output: SpoolView): boolean {
    const { journal, merge } = this.#options;
    if (!journal) return false;
    return merge !== undefined || (this.#containers !== undefined && containerIn(output) !== undefined);
  }

  endAt(offset: number): void {
    if (offset >= this.#lastOffset) return;
    this.#lastOffset = offset;
    this.#options.journal?.recordLastOffset(offset);
  }

  /** Takes the next work in order. The caller frees its output. */
  async add(work: Range, taken: TakenWork): Promise<void> {
    const { trailer } = this.#options;
    const { output } = taken;
    if (trailer) cutTrailer(output, trailer.bytes, undefined);
    if (trailer?.isAll && output.size > 0) throw new Obstructed({ kind: 'cannotJoin', file: undefined });
    const joined = await this.#containers?.add(output);
    await (joined ? this.#passOnJoined(work, joined) : this.#passOn(work, taken));
  }

  /** Writes the merge's result and the summary line. Returns whether the destination has taken them. */
  async finish(summaryLine: () => Buffer | undefined): Promise<boolean> {
    const { destination, journal, merge, verifyMerge, store } = this.#options;
    const result = new Spool(store);
    try {
      if (!this.isHalted) await this.#addEnding(result);
      await merge?.finish(result);
      if (this.isHalted) return false;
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
      return !destination.isAbandoned || journal !== undefined;
    } finally {
      result.free();
    }
  }

  /** In the serial run, the stages after a failed one still get all that it has printed. */
  async finishWithLastWord(range: Range, output: SpoolView): Promise<void> {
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
      if (!this.isHalted) await this.#writer.writeLastWord(result, 0);
    } finally {
      result.free();
    }
  }

  halt(): void {
    this.isHalted = true;
    void this.#closeMerge();
  }

  close(): Promise<void> {
    this.#withheld?.free();
    return this.#closeMerge();
  }

  /** `chunks` are what a work adds to the job's container. */
  async #passOnJoined(work: Range, chunks: Iterable<Buffer>): Promise<void> {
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
    await this.#passOn(work, { output }, 0).finally(() => output.free());
  }

  /** A container's end, or the trailer, follows the last work. */
  async #addEnding(result: Spool): Promise<void> {
    const { trailer, merge, store } = this.#options;
    if (this.#withheld) result.takeOver(this.#withheld);
    const ending = this.#containers?.end() ?? trailer?.bytes;
    if (!ending?.length) return;
    if (!merge) return result.append(ending);
    const last = Spool.from(store, [ending]);
    await Promise.resolve(merge.add(last, 0, NO_BYTES)).finally(() => last.free());
  }

  /** `start` is set where the output has no header to lose. */
  async #passOn(work: Range, { output, held }: TakenWork, start?: number): Promise<void> {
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

  #repeatedHeaderOutput({ start }: Range): Buffer {
    return start === 0 ? NO_BYTES : this.headerOutput;
  }

  #bytesToSkip(work: Range, output: SpoolView): number {
    const { merge } = this.#options;
    if (work.start > this.#lastOffset) return output.size;
    const headerOutput = merge?.subtractsHeaderOutput ? NO_BYTES : this.headerOutput;
    return this.#options.stripper?.bytesToStrip(output, work.start === 0, headerOutput) ?? 0;
  }

  #closeMerge(): Promise<void> {
    this.#closingMerge ??= Promise.resolve(this.#options.merge?.close?.());
    return this.#closingMerge;
  }
}
