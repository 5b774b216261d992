import type { JobPlan } from '../../commands/job-plan.js';
import type { Identity } from '../../model/identity.js';
import type { LastingEffect } from '../../model/verdict.js';
import type {
  DoneRange,
  HeldWork,
  JournalEntry,
  JournalledJob,
  Prefix,
  Released,
} from '../../protocol/journal-entries.js';
import type { Spool, SpoolView } from '../spool.js';
import type { JournalWriter } from './journal-writer.js';
import type { Notes } from './notes.js';

/** What earlier runs did of one job. */
export interface RestoredJob extends Readonly<
  Pick<JournalledJob, 'plan' | 'size' | 'counts' | 'passedCuts'>
> {
  readonly identity?: Identity;
  /** In input order. A work that is not held is in the partial file. */
  readonly works: readonly (DoneRange | HeldWork)[];
  /** The output's first line, by which the header stripper knows a repeated header. */
  readonly firstLine?: Buffer;
}

/** A work whose output has been written, with the copy of that output in the held file if there is one. */
export interface WrittenWork {
  readonly range: DoneRange;
  readonly held?: HeldWork;
}

export interface FailedCheck {
  readonly reason: string;
  /** What the command had been seen to do by then. */
  readonly lastingEffect?: LastingEffect;
}

export interface JobJournalOptions {
  /** The job's index among the output's jobs. */
  readonly job: number;
  /** The entry that says which job has that index. */
  readonly identityEntry: JournalEntry;
  readonly restored: RestoredJob;
  /** Earlier runs have had other jobs too. */
  readonly hadCompany: boolean;
  readonly writer: JournalWriter;
  /** Makes the error with which a resume of this output is refused. */
  readonly refusal: (why: string) => Error;
}

/** One job's part of a journal. */
export class JobJournal {
  readonly restored: RestoredJob;
  readonly refusal: JobJournalOptions['refusal'];
  readonly hadCompany: boolean;
  /** Those of the whole journal. */
  readonly notes: Notes;
  readonly #job: number;
  readonly #writer: JournalWriter;
  /** In this run. */
  readonly #passedCuts = new Set<number>();
  /**
   * Entries that wait for the job's first progress, so that a job that did nothing need not be among a
   * resume's jobs.
   */
  #deferredEntries: JournalEntry[] | undefined;
  #hasRecordedFirstLine: boolean;

  constructor(options: JobJournalOptions) {
    this.restored = options.restored;
    this.refusal = options.refusal;
    this.hadCompany = options.hadCompany;
    this.notes = options.writer.notes;
    this.#job = options.job;
    this.#writer = options.writer;
    this.#deferredEntries = [options.identityEntry];
    this.#hasRecordedFirstLine = options.restored.firstLine !== undefined;
  }

  /** The input offset after which the job prints nothing, if this run or an earlier one has found one. */
  get lastOffset(): number | undefined {
    return this.notes.get(this.#lastOffsetKey) as number | undefined;
  }

  recordLastOffset(offset: number): void {
    this.notes.set(this.#lastOffsetKey, offset);
  }

  /** Whether the command's own output is an archive. Unset until a sink that packs has seen its start. */
  get isPackedByCommand(): boolean | undefined {
    return this.notes.get(this.#packedKey) as boolean | undefined;
  }

  recordPackedByCommand(isPacked: boolean): void {
    this.notes.set(this.#packedKey, isPacked);
  }

  /**
   * Records no work of any job as written from now on. A command's files have no journal, so a resume needs
   * all.
   */
  keepWorksHeld(): void {
    this.#writer.keepsWorksHeld = true;
  }

  /** For a job that has turned out to read other files than it was taken to. */
  recordIdentity(identity: Identity): void {
    this.#addWithProgress({ kind: 'identity', job: this.#job, identity });
  }

  recordPlan(plan: JobPlan): void {
    this.#addWithProgress({ kind: 'plan', job: this.#job, plan });
  }

  recordPassedCuts(cuts: readonly number[]): void {
    for (const cut of cuts) this.#passedCuts.add(cut);
    this.#addWithProgress({ kind: 'checked', job: this.#job, cuts });
  }

  /** Set once a cut has failed its check, so that the job is to run as one work. */
  get failedCheck(): FailedCheck | undefined {
    return this.notes.get(this.#failedCheckKey) as FailedCheck | undefined;
  }

  recordFailedCheck(check: FailedCheck): void {
    this.#addDeferredEntries();
    this.notes.set(this.#failedCheckKey, check);
    this.#writer.syncSoon();
  }

  /** Whether the partial file holds any of the job's output from an earlier run. */
  get hasWrittenEarlier(): boolean {
    return this.restored.works.some((work) => !('blocks' in work));
  }

  /** The partial file as it was before the job's first write, if that is known. */
  get start(): Prefix | undefined {
    return this.#job === 0 ? { bytes: 0, crc: 0 } : (this.notes.get(this.#startKey) as Prefix | undefined);
  }

  recordStart(start: Prefix): void {
    this.notes.set(this.#startKey, start);
  }

  /** Drops the job's works. `start` is set where the partial file is about to be cut back to that. */
  recordStartOver(start: Prefix | undefined): void {
    this.#addDeferredEntries();
    this.#writer.addStartOver(this.#job, start);
  }

  /** Set once a run has begun to put the command's own files in place. The keys are absolute paths. */
  get sizesBeforeAppends(): ReadonlyMap<string, number> | undefined {
    const sizes = this.notes.get(this.#appendsKey) as [string, number][] | undefined;
    return sizes && new Map(sizes);
  }

  /** Resolves once that, and every work so far, is on disk. */
  recordSizesBeforeAppends(sizes: readonly (readonly [string, number])[]): Promise<void> {
    this.notes.set(this.#appendsKey, sizes);
    return this.#writer.syncNow();
  }

  recordInputSize(size: number): void {
    this.#addWithProgress({ kind: 'sized', job: this.#job, size });
  }

  /** Asks for a sync, and calls `action` just before it. */
  beforeNextSync(action: () => void): void {
    this.#writer.beforeNextSync(action);
  }

  /** Moves a committed work's output to the held file. If that throws, the spool is still the caller's. */
  hold(work: DoneRange & { readonly rejected?: boolean }, spool: Spool): HeldWork {
    const { start, end, noResult, rejected } = work;
    const held = { start, end, noResult, rejected, ...this.#writer.files.held.take(spool) };
    this.#addDeferredEntries();
    this.#writer.add({ kind: 'held', job: this.#job, ...held });
    // That entry takes back an earlier check at the work's end.
    if (this.#passedCuts.has(end)) this.recordPassedCuts([end]);
    return held;
  }

  /** The view can be read until the work is recorded as written. */
  view(held: HeldWork): SpoolView {
    return this.#writer.files.held.view(held);
  }

  /** Records that the partial file now ends with this work's output. `firstLine` is the header stripper's. */
  recordWritten(work: WrittenWork, firstLine: Buffer | undefined): void {
    const isNewLine = firstLine !== undefined && !this.#hasRecordedFirstLine;
    this.#hasRecordedFirstLine ||= isNewLine;
    this.#addWritten([work], isNewLine ? { memo: firstLine.toString('base64') } : {});
  }

  /**
   * Records that the partial file now ends with the last of the job's output, which includes these merged
   * works.
   */
  recordFinished(mergedWorks: readonly WrittenWork[], counts: Record<string, number>): void {
    this.#addWritten(mergedWorks, { counts });
  }

  get #lastOffsetKey(): string {
    return `last offset of job ${this.#job}`;
  }

  get #failedCheckKey(): string {
    return `fall-back of job ${this.#job}`;
  }

  get #appendsKey(): string {
    return `appends of job ${this.#job}`;
  }

  get #startKey(): string {
    return `start of job ${this.#job}`;
  }

  get #packedKey(): string {
    return `job ${this.#job} packs its own output`;
  }

  #addWritten(works: readonly WrittenWork[], detail: Pick<Released, 'memo' | 'counts'>): void {
    if (this.#writer.keepsWorksHeld) return;
    this.#addDeferredEntries();
    const ranges = works.map(({ range }) => range);
    this.#writer.addWritten(this.#job, ranges, detail);
    // Until the entry is on disk, a resume would still read the held copy.
    for (const { held } of works) if (held) this.#writer.freeAfterNextSync(held);
  }

  #addWithProgress(entry: JournalEntry): void {
    if (this.#deferredEntries) this.#deferredEntries.push(entry);
    else this.#writer.add(entry);
  }

  #addDeferredEntries(): void {
    for (const entry of this.#deferredEntries ?? []) this.#writer.add(entry);
    this.#deferredEntries = undefined;
  }
}
