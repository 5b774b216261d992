import type { Committed } from '../plan/facts.js';
import type { Destination } from './destination.js';
import type { HeaderStripper } from './header.js';
import type { Journal, Restored } from './journal.js';
import type { Merge } from './merges/merge.js';
import type { Rejects } from './rejects.js';
import { Spool, type SpoolStore } from './spool.js';

export interface Route {
  readonly destination: Destination;
  /** The job's place among the destination's. */
  readonly place: number;
  readonly store: SpoolStore;
  readonly journal?: Journal;
  readonly restored?: Restored;
  readonly merge?: Merge;
  /** Throws where what the merge has made cannot be trusted. */
  readonly verifyMerge?: () => void;
  readonly stripper?: HeaderStripper;
  readonly rejects?: Rejects;
  /** What the input's records end in. */
  readonly terminator: Buffer;
}

/** One job's output, from each commit to the destination. */
export class Delivery {
  /** All of the job's output has been dealt with. */
  isFinished = false;
  readonly #route: Route;
  /** By the number that the plan knows them by. */
  readonly #spools = new Map<number, Spool>();
  /** Given to the merge. Under a journal they stay in its held file until the merged output is written. */
  readonly #merged: { range: Committed; spool?: Spool }[] = [];
  /** Once one work could not be written, no later one may be: the output stays a clean prefix. */
  #halted = false;
  #lastOffset: number;
  #mergeClosed: Promise<void> | undefined;

  constructor(route: Route) {
    this.#route = route;
    this.#lastOffset = Number(route.journal?.noted(this.#lastOffsetNote) ?? Infinity);
  }

  /** The command stops printing at this offset of the input, so the output of later works is dropped. */
  endOutputAt(offset: number): void {
    if (offset >= this.#lastOffset) return;
    this.#lastOffset = offset;
    this.#route.journal?.note(this.#lastOffsetNote, offset);
  }

  get #lastOffsetNote(): string {
    return `last offset of job ${this.#route.place}`;
  }

  get counts(): Record<string, number> | undefined {
    return this.#route.restored?.counts ?? this.#route.merge?.counts;
  }

  /** What an earlier run committed, as the plan wants it. */
  restore(): Committed[] {
    return (this.#route.restored?.works ?? []).map(({ spool, ...work }, index) => {
      if (!spool) return { ...work, outputBytes: 0 };
      this.#spools.set(-1 - index, spool);
      return { ...work, output: -1 - index, outputBytes: spool.size, endsMidLine: true };
    });
  }

  commit(work: Committed, spool: Spool): void {
    const { journal, place, merge } = this.#route;
    this.#spools.set(work.output!, spool);
    journal?.keep(place, work, spool, merge !== undefined || work.rejected === true);
  }

  spoolOf(chunks: Iterable<Buffer>): Spool {
    const spool = new Spool(this.#route.store);
    for (const chunk of chunks) spool.append(chunk);
    spool.seal();
    return spool;
  }

  learnHeader(spool: Spool): void {
    const { merge, stripper } = this.#route;
    if (merge?.learnHeader) merge.learnHeader(spool.read());
    else stripper?.learn(spool.read());
  }

  async release(works: readonly Committed[]): Promise<void> {
    try {
      for (const work of works) {
        const spool = work.output === undefined ? undefined : this.#spools.get(work.output);
        if (!spool || this.#halted) continue;
        await this.#releaseOne(work, spool);
        this.#spools.delete(work.output!);
        spool.free();
      }
    } catch (error) {
      this.#halted = true;
      throw error;
    }
  }

  /** Writes what the merge makes, and then `lastWords`. */
  async finish(lastWords: () => Buffer | undefined): Promise<void> {
    const { destination, journal, place, merge, restored, store } = this.#route;
    this.isFinished = restored?.counts !== undefined || journal?.blocked === true;
    if (this.isFinished) return;
    const result = new Spool(store);
    try {
      await merge?.finish(result);
      if (this.#halted) return;
      if (merge) this.#route.verifyMerge?.();
      const words = lastWords();
      if (words) result.append(words);
      await destination.inTurn(async () => {
        for (const batch of result.batches()) await destination.write(batch);
        this.isFinished = !destination.isAbandoned || journal !== undefined;
        if (merge?.isProvisional) return;
        journal?.released(place, this.#merged, { counts: merge?.counts ?? {} });
        for (const { spool } of this.#merged) spool?.free();
      });
    } finally {
      result.free();
    }
  }

  /** Writes nothing more, and ends a merge command that may be holding up a write. */
  halt(): void {
    this.#halted = true;
    void this.#closeMerge();
  }

  /** Comes last. What was never released stays in the journal's keeping, for a resume. */
  async close(): Promise<void> {
    const { journal, place } = this.#route;
    journal?.holdAll(place);
    for (const spool of this.#spools.values()) {
      journal?.unwait(spool);
      journal?.holdForGood(spool);
      spool.free();
    }
    this.#spools.clear();
    await this.#closeMerge();
  }

  #closeMerge(): Promise<void> {
    return (this.#mergeClosed ??= Promise.resolve(this.#route.merge?.close?.()));
  }

  async #releaseOne(work: Committed, spool: Spool): Promise<void> {
    const { destination, journal, place, merge, stripper, rejects } = this.#route;
    if (work.rejected || merge || journal?.blocked) journal?.holdForGood(spool);
    if (work.rejected) return rejects?.write(spool, this.#route.terminator);
    if (journal?.blocked && !merge?.counts) return;
    journal?.unwait(spool);
    const memo = stripper?.memo;
    const isPastEnd = work.start > this.#lastOffset;
    const from = isPastEnd ? spool.size : (stripper?.bytesToStrip(spool, work.start === 0) ?? 0);
    if (merge) {
      if (journal) this.#merged.push({ range: work, spool });
      return merge.add(spool, from, work.start === 0);
    }
    return destination.inTurn(async () => {
      for (const batch of spool.batches(from)) await destination.write(batch);
      journal?.released(
        place,
        [{ range: work, spool }],
        stripper?.memo === memo ? {} : { memo: stripper?.memo },
      );
    });
  }
}
