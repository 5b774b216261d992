import { fdatasync } from 'node:fs';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import { Refusal, explain, type GangsawError } from '../model/errors.js';
import type { BlockFile } from '../posix/block-file.js';
import { writeAllSync } from '../posix/descriptor.js';
import {
  committedOf,
  type DoneRange,
  type HeldWork,
  type JobIdentity,
  type JournalEntry,
  type Past,
  type Released,
  type Written,
} from '../protocol/journal-entries.js';
import { entryLine } from '../protocol/journal-lines.js';
import { outdatedMapper } from '../protocol/journal-migration.js';
import { differenceOf, editedFileOf } from './job-difference.js';
import { Spool, type SpoolStore } from './spool.js';

/** With the sync itself, this bounds the finished work that a crash can lose. */
const SYNC_MS = 300;

export interface JournalFiles {
  readonly name: string;
  readonly journalFd: number;
  readonly partialFd: number;
  /** Holds the output of works that are committed and not yet written to the partial file. */
  readonly held: BlockFile;
  written(): Written;
}

export interface JournalOptions {
  readonly store: SpoolStore;
  /** A job may carry on though its script or module was edited. */
  readonly allowChanged: boolean;
}

type Kept = DoneRange & { readonly rejected?: boolean };

/** What an earlier run did of one job. A work with no spool is in the partial file. */
export interface Restored {
  readonly works: readonly (Kept & { spool?: Spool })[];
  readonly size?: number;
  readonly memo?: string;
  /** Set where all its output is written. */
  readonly counts?: Record<string, number>;
}

/** An output's record of what is done. An entry is appended only after the bytes that it speaks of are on disk. */
export class Journal {
  /** Set once a job has ended short. Whatever later jobs make is then held, so that it can follow that job's rest. */
  blocked = false;
  hasProgress: boolean;
  wasRefused = false;
  readonly #files: JournalFiles;
  readonly #past: Past;
  readonly #allowChanged: boolean;
  readonly #restored = new Map<number, Restored>();
  /** A job's entry is written with its first progress, so that a job that did nothing binds no later run. */
  readonly #unannounced = new Map<number, JournalEntry[]>();
  /** Committed works that go to the held file if they are still waiting at the next sync. */
  readonly #waiting = new Map<Spool, { job: number; work: Kept }>();
  readonly #inHeldFile = new WeakSet<Spool>();
  #entries: JournalEntry[] = [];
  #released = new Map<number, Released>();
  #written: Written;
  #freeAfterSync: Spool[] = [];
  #timer: NodeJS.Timeout | undefined;
  #syncing: Promise<void> = Promise.resolve();
  #stopped = false;
  #error: GangsawError | undefined;

  constructor(files: JournalFiles, past: Past, { store, allowChanged }: JournalOptions) {
    this.#allowChanged = allowChanged;
    this.#files = files;
    this.#past = past;
    this.#written = files.written();
    this.hasProgress = past.jobs.size > 0;
    const used: number[] = [];
    for (const [index, job] of past.jobs) {
      const spoolOf = (work: HeldWork): Spool => Spool.adopt(store, files.held, work.blocks, work.bytes);
      const works = committedOf(job, (work) => this.#isIntact(work, spoolOf(work))).map((work) => {
        if (!('blocks' in work)) return work;
        const spool = spoolOf(work);
        for (const block of work.blocks) used.push(block);
        this.#inHeldFile.add(spool);
        return { start: work.start, end: work.end, noResult: work.noResult, rejected: work.rejected, spool };
      });
      this.#restored.set(index, { works, size: job.size, memo: job.memo, counts: job.counts });
    }
    files.held.adopt(used);
  }

  /** `job` is its place among the output's jobs. Throws if another job had that place in the earlier run. */
  enrol(job: number, identity: JobIdentity, setsAside: boolean): Restored {
    const recorded = this.#past.jobs.get(job)?.identity;
    const outdated = recorded && outdatedMapper(recorded, identity);
    const before = outdated ?? recorded;
    const restored = (outdated ? undefined : this.#restored.get(job)) ?? { works: [] };
    const difference = before && (differenceOf(before, identity) ?? this.#forbiddenEdit(before, identity));
    this.wasRefused ||= difference !== undefined;
    if (difference !== undefined) throw new Refusal(this.#files.name, difference);
    if (!setsAside && restored.works.some((work) => work.rejected))
      throw new Refusal(this.#files.name, 'it has set records aside, so it needs --rejects');
    if (!before || outdated) this.#unannounced.set(job, [{ kind: 'job', job, ...identity }]);
    // From its next progress on, the job is bound by an edit that was let through, and by what an old journal lacks.
    else this.#unannounced.set(job, [{ kind: 'identity', job, ...identity }]);
    this.#restored.delete(job);
    return restored;
  }

  sized(job: number, size: number): void {
    (this.#unannounced.get(job) ?? this.#entries).push({ kind: 'sized', job, size });
  }

  /** Notes a committed work. Unless `now`, it is copied only if it is still waiting at the next sync. */
  keep(job: number, work: Kept, spool: Spool, now: boolean): void {
    if (now) this.#hold(job, work, spool);
    else this.#waiting.set(spool, { job, work });
    this.#syncSoon();
  }

  /** The spool is about to be read, or freed. */
  unwait(spool: Spool): void {
    this.#waiting.delete(spool);
  }

  /** Makes sure that the work is in the held file, where it then stays. */
  holdForGood(spool: Spool): void {
    const waiting = this.#waiting.get(spool);
    if (waiting) this.#hold(waiting.job, waiting.work, spool);
    if (this.#inHeldFile.has(spool)) spool.retain();
  }

  /** These works' output is now in the partial file, and nothing else has been added to it. */
  released(
    job: number,
    works: readonly { range: DoneRange; spool?: Spool }[],
    detail: Pick<Released, 'memo' | 'counts'>,
  ): void {
    this.#announce(job);
    const released = this.#released.get(job) ?? { job, ranges: [] };
    this.#released.set(job, Object.assign(released, detail));
    for (const {
      range: { start, end, noResult },
      spool,
    } of works) {
      const last = released.ranges.at(-1);
      if (last?.end === start && last.noResult === noResult)
        released.ranges[released.ranges.length - 1] = { ...last, end };
      else released.ranges.push({ start, end, noResult });
      // Until this is on disk, the held copy is the one that a resume would use.
      if (spool && this.#inHeldFile.has(spool)) this.#freeAfterSync.push(spool.retain());
    }
    this.#written = this.#files.written();
    this.#syncSoon();
  }

  /** A value that is worked out once, and is the same in every resumed run. */
  remember<Value>(name: string, workOut: () => Value): Value {
    if (!this.#past.notes.has(name)) this.note(name, workOut());
    return this.#past.notes.get(name) as Value;
  }

  /** The last value that this run or an earlier one has noted under `name`. */
  noted(name: string): unknown {
    return this.#past.notes.get(name);
  }

  note(name: string, value: unknown): void {
    this.#past.notes.set(name, value);
    this.#entries.push({ kind: 'note', name, value });
  }

  throwIfBroken(): void {
    if (this.#error) throw this.#error;
  }

  /** The partial file may hold the output of a job that this run was not given. */
  checkAllCame(): void {
    this.throwIfBroken();
    const [missing] = this.#restored.keys();
    if (missing !== undefined)
      throw new Refusal(
        this.#files.name,
        `the input ${this.#past.jobs.get(missing)!.identity.input} was part of it, and is not given now`,
      );
  }

  async stop(syncFirst: boolean): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#syncing;
    if (syncFirst) await this.#sync();
  }

  /** Called before a job's spools are freed, so that a run that ends short loses none of them. */
  holdAll(job: number): void {
    try {
      for (const [spool, waiting] of this.#waiting)
        if (waiting.job === job) this.#hold(job, waiting.work, spool);
    } catch {
      // With no room for them, they are done again.
    }
  }

  #forbiddenEdit(before: JobIdentity, now: JobIdentity): string | undefined {
    const edited = this.#allowChanged ? undefined : editedFileOf(before, now);
    return (
      edited && `${edited} has been edited, and only --allow-changed lets one output come from two versions`
    );
  }

  #isIntact(work: HeldWork, spool: Spool): boolean {
    let intact = false;
    try {
      intact = crcOf(spool) === work.crc;
    } catch {
      // Cut short, and so not intact.
    }
    // What was written after it stands on its having been set aside.
    if (!intact && work.rejected)
      throw new Refusal(this.#files.name, 'the records that it set aside are lost');
    return intact;
  }

  #announce(job: number): void {
    this.#entries.push(...(this.#unannounced.get(job) ?? []));
    this.#unannounced.delete(job);
    this.hasProgress = true;
  }

  #hold(job: number, { start, end, noResult, rejected }: Kept, spool: Spool): void {
    this.#waiting.delete(spool);
    const crc = crcOf(spool);
    const blocks = spool.moveTo(this.#files.held);
    this.#inHeldFile.add(spool);
    this.#announce(job);
    this.#entries.push({ kind: 'held', job, start, end, noResult, rejected, blocks, bytes: spool.size, crc });
  }

  #syncSoon(): void {
    if (this.#timer || this.#stopped) return;
    this.#timer = setTimeout(() => {
      this.#syncing = this.#syncing.then(() => {
        this.#timer = undefined;
        return this.#sync();
      });
    }, SYNC_MS).unref();
  }

  async #sync(): Promise<void> {
    // After a failed append or sync, nothing that follows could be trusted.
    if (this.#error) return;
    const { name, journalFd, partialFd, held } = this.#files;
    try {
      for (const job of new Set([...this.#waiting.values()].map((waiting) => waiting.job))) this.holdAll(job);
      const [entries, freed] = [this.#entries, this.#freeAfterSync];
      if (this.#released.size > 0)
        entries.push({ kind: 'written', ...this.#written, released: [...this.#released.values()] });
      [this.#entries, this.#freeAfterSync, this.#released] = [[], [], new Map()];
      if (entries.length === 0) return;
      await Promise.all([partialFd, ...(held.isOpen ? [held.fd] : [])].map((fd) => promisify(fdatasync)(fd)));
      writeAllSync(journalFd, Buffer.concat(entries.map(entryLine)));
      await promisify(fdatasync)(journalFd);
      for (const spool of freed) spool.free();
    } catch (error) {
      this.#error = explain(`cannot write the journal of ${name}`, error);
    }
  }
}

function crcOf(spool: Spool): number {
  let crc = 0;
  for (const chunk of spool.chunks()) if (chunk.length > 0) crc = crc32(chunk, crc);
  return crc;
}
