import type { SharedCopy } from '../model/source.js';
import type { Committed } from '../plan/facts.js';
import type { HeldWork } from '../protocol/journal-entries.js';
import type { JobJournal } from './journal/job-journal.js';
import type { Spool, SpoolView } from './spool.js';

/** A work's output, on its way out of `UnreleasedWorks`. Whoever takes it frees `output`. */
export interface TakenWork {
  readonly output: SpoolView;
  /**
   * Set where the bytes lie in the held file, which goes on owning them until they are journalled as written.
   */
  readonly held?: HeldWork;
}

/**
 * Owns the output of one job's works from their commit until their release. Works go by the id that the plan
 * has in `Committed.output`. Under a journal, a work that is still here at a sync moves to the held file, to
 * survive a crash.
 */
export class UnreleasedWorks {
  readonly #journal: JobJournal | undefined;
  readonly #spooled = new Map<number, { work: Committed; spool: Spool }>();
  readonly #held = new Map<number, HeldWork>();
  /** The held works' copies in a cluster's shared folder. */
  readonly #copies = new Map<number, SharedCopy>();

  constructor(journal: JobJournal | undefined) {
    this.#journal = journal;
  }

  /** Takes in what earlier runs committed, and returns it in the plan's terms. */
  restore(): Committed[] {
    const works = this.#journal?.restored.works ?? [];
    return works.map((work, index) => {
      if (!('blocks' in work)) return { ...work, outputBytes: 0 };
      // This run's ids are those of its attempts, which are never negative.
      const id = -1 - index;
      this.#held.set(id, work);
      const { start, end, noResult, rejected, bytes } = work;
      return { start, end, noResult, rejected, output: id, outputBytes: bytes, endsMidLine: true };
    });
  }

  /** Takes ownership of `spool`. */
  add(id: number, work: Committed, spool: Spool): void {
    this.#spooled.set(id, { work, spool });
    this.#journal?.beforeNextSync(this.#holdAll);
  }

  /** Moves a work to the held file now, if there is a journal and the work is not there yet. */
  hold(id: number): void {
    const spooled = this.#spooled.get(id);
    if (!spooled || !this.#journal) return;
    const copy = spooled.spool.detachCopy();
    if (copy) this.#copies.set(id, copy);
    const held = this.#journal.hold(spooled.work, spooled.spool);
    this.#spooled.delete(id);
    this.#held.set(id, held);
  }

  /** A view of a work that an earlier run has held. */
  viewRestored(id: number): SpoolView | undefined {
    const held = id < 0 ? this.#held.get(id) : undefined;
    return held && this.#journal?.view(held);
  }

  take(id: number): TakenWork | undefined {
    const spooled = this.#spooled.get(id);
    const held = this.#held.get(id);
    this.#spooled.delete(id);
    this.#held.delete(id);
    const copy = this.#copies.get(id);
    this.#copies.delete(id);
    const output = held && this.#journal ? this.#journal.view(held) : spooled?.spool;
    if (copy) output?.attachCopy(copy);
    return output && { output, held };
  }

  /** Forgets a work. A copy in the held file stays there, for a resume that has nothing in its place. */
  drop(id: number): void {
    this.take(id)?.output.free();
  }

  /** Saves the works that were never released to the held file, so that `--resume` need not redo them. */
  close(): void {
    this.#holdAll();
    for (const { spool } of this.#spooled.values()) spool.free();
    this.#spooled.clear();
    this.#held.clear();
    for (const copy of this.#copies.values()) copy.remove();
    this.#copies.clear();
  }

  readonly #holdAll = (): void => {
    try {
      for (const id of this.#spooled.keys()) this.hold(id);
    } catch {
      // The disk has no room. This run can still write the works from their spools; a resumed run redoes
      // them.
    }
  };
}
