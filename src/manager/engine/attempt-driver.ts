import type { Edges } from '../../model/edges.js';
import { BLAMELESS, type WorkFields } from '../../model/events.js';
import { describeFailure, failureOf, type Failure } from '../../model/failure.js';
import type { Footprint } from '../../model/footprint.js';
import { invariant } from '../../model/invariant.js';
import {
  ENDED_ATTEMPT,
  type Attempt,
  type AttemptRequest,
  type Outcome,
  type Progress,
} from '../../model/ports.js';
import type { Range } from '../../model/range.js';
import type { StreamingReport } from '../../model/worker.js';
import type { WrittenThrough } from '../../output/sinks/written-through.js';
import { Spool } from '../../output/spool.js';
import type { EffectOf } from '../../plan/effects.js';
import type { Committed } from '../../plan/facts.js';
import { LF } from '../../records/scanner.js';
import type { AttemptStderr } from '../messages/attempt-stderr.js';
import { msOf } from '../options.js';
import type { JobSetup } from '../setup/job-setup.js';
import { inputNameOf } from '../task.js';
import { AttemptCache } from './attempt-cache.js';
import { outputOfPart, partsOf, type PlacedPart } from './attempt-parts.js';
import type { Context } from './context.js';
import type { DrivenJob } from './driven-job.js';
import { frameWork, isFramed, rejectedRecord, starterOf } from './framing.js';
import { endOutputAtNul } from './grep-nul.js';
import { reportObserved } from './job-checking.js';
import { keepFiles, letGoIfItHasPrinted, tellOfCutOff } from './lead-ending.js';
import type { RehearsalRequest } from './rehearsal.js';

const NO_HEADER = Buffer.alloc(0);

/** Drives one attempt, from the plan's `start` until the plan has said what becomes of its output. */
export class AttemptDriver {
  /** The attempt's output. It is this driver's until a commit hands it to the job's output. */
  readonly #spool: Spool;
  /** Set where the output goes to its file instead, and the spool stays empty. */
  #writtenThrough: WrittenThrough | undefined;
  readonly #context: Context;
  readonly #job: DrivenJob;
  /** As it was when the attempt started. A new plan may replace the job's, and its output, meanwhile. */
  readonly #setup: Omit<JobSetup, 'output'>;
  /** Unset where the attempt's stderr goes straight to the user. */
  readonly #stderr: AttemptStderr | undefined;
  readonly #start: EffectOf<'start'>;
  /** The attempt's range, as it is after any trim. */
  #range: Range;
  /** Unset until the runner has been asked. */
  #attempt: Attempt | undefined;
  /** Unset until a worker has taken the work. */
  #worker: Pick<WorkFields, 'pid' | 'agent'> | undefined;
  #streamingReport: StreamingReport | undefined;
  /** The whole-file number of the range's first line, where the worker is told it. */
  #line = 1;
  /** Where a filter that has failed left its range unread. */
  #unreadFrom: number | undefined;
  /** What the plan has discarded the attempt for. */
  #failure: Failure | undefined;
  #tapped: Edges | undefined;
  /** Set where a module's host has said which of the records have failed. */
  #parts: readonly PlacedPart[] | undefined;
  readonly #cache: AttemptCache | undefined;
  #startedMs = 0;
  #isStopped = false;
  #hasEnded = false;

  constructor(job: DrivenJob, start: EffectOf<'start'>, stderr: AttemptStderr | undefined) {
    this.#context = job.context;
    this.#setup = job.requiredSetup;
    this.#stderr = stderr;
    this.#job = job;
    this.#start = start;
    this.#range = start.range;
    this.#spool = job.requiredSetup.output.newSpool();
    const { cachedWorks } = job.requiredSetup;
    this.#cache = cachedWorks && new AttemptCache(job, cachedWorks);
    this.#run().catch((error: unknown) => this.#end({ kind: 'failed', failure: failureOf(error) }));
  }

  get pid(): number | null | undefined {
    return this.#worker?.pid;
  }

  progress(): Progress | undefined {
    return this.#hasEnded ? undefined : this.#attempt?.progress();
  }

  /** As `progress`. A lead that is waiting for its pipe first has its lines printed. */
  tick(): Progress | undefined {
    const progress = this.progress();
    const { earlyLines } = this.#setup;
    const { isLead, number } = this.#start;
    if (!progress || !earlyLines || !isLead) return progress;
    // A lead with files can only be dropped for a split, which one that has printed cannot be.
    const mayPrint = number === 1 && this.#isStillSerialRun && !progress.holdsFiles;
    if (mayPrint && progress.waiting) earlyLines.printFrom(this.#spool);
    return { ...progress, hasPrinted: earlyLines.bytes > 0 };
  }

  coresUsed(): number {
    return this.#attempt?.coresUsed?.() ?? 0;
  }

  trim(keepShare: number): void {
    // A work that began before its job was cut has no frame around it, so it must go on to the input's end.
    const lacksFrame = isFramed(this.#job.requiredSetup) && !isFramed(this.#setup);
    if (!lacksFrame) return this.#attempt?.trim?.(keepShare);
    this.#context.loop.post({ kind: 'trimmed', attempt: this.#start.attempt, end: this.#range.end });
  }

  withdraw(): void {
    this.#attempt?.withdraw?.();
  }

  stop(how: 'ask' | 'force'): void {
    this.#isStopped = true;
    if (this.#attempt) this.#attempt.stop(how);
    else this.#end({ kind: 'deferred' });
  }

  /** What a rehearsal needs to know of this attempt, which has failed. */
  async given(): Promise<Pick<RehearsalRequest, 'request' | 'readTo' | 'container'>> {
    const { request } = await frameWork({ ...this.#request(), range: this.#range }, this.#setup);
    const readTo = this.#unreadFrom ?? Math.min(request.range.end, request.source.available);
    return { request, readTo, container: this.#setup.input.container };
  }

  /** Whether the plan has yet to commit or discard a part that follows this range. */
  hasPartAfter({ end }: Range): boolean {
    return end < (this.#parts?.at(-1)?.end ?? 0);
  }

  commit(work: Committed): void {
    this.#passOnStreamingReport();
    this.#announceLaterPart(work);
    const fields = this.#eventFields(work);
    if (fields) this.#context.emit({ event: 'work-done', ...fields });
    const { output, checks } = this.#job.requiredSetup;
    checks?.cuts.noteOutput(work, this.#spool, this.#tapped);
    output.commit(work, this.#parts ? this.#takeOutputOf(work) : this.#spool);
    this.#cache?.noteCommitted(work);
  }

  /** Commits the bad record itself, in place of the attempt's output. */
  async commitRejected(work: Committed): Promise<void> {
    const { input } = this.#setup;
    const record = new Spool(this.#context.store);
    try {
      for await (const chunk of rejectedRecord(input, work)) record.append(chunk);
      record.seal();
      if (!this.#job.keepsInput) input.source.drop(work);
    } catch (error) {
      record.free();
      throw error;
    }
    this.#job.requiredSetup.output.commit(work, record, this.#failure);
  }

  /** For the run on the header alone, whose output is what later works' outputs are to lose. */
  keepAsHeaderOutput(): void {
    this.#passOnStreamingReport();
    this.#job.requiredSetup.output.setHeaderOutput(this.#spool);
    this.#spool.free();
  }

  discard({ range, failure, next, isLastWord }: EffectOf<'discard'>): void {
    this.#failure = failure;
    this.#announceLaterPart(range);
    const fields = this.#eventFields(range);
    const resplitCause = this.#start.isLead ? BLAMELESS.replaced : BLAMELESS.resized;
    const blamelessCause = next === 'resplit' ? resplitCause : BLAMELESS.stopped;
    const cause = failure ? describeFailure(failure) : blamelessCause;
    if (fields) this.#context.emit({ event: 'work-failed', ...fields, cause, next });
    if (isLastWord) return this.#job.requiredSetup.output.keepLastWord(this.#spool);
    if (!this.hasPartAfter(range)) this.#spool.free();
    this.#writtenThrough?.cutBack();
  }

  /** For an attempt whose range the job has no more need of. */
  dropStderr(): void {
    this.#stderr?.drop();
  }

  async #run(): Promise<void> {
    const { task } = this.#job;
    const { input, spec, runner, shape, items } = this.#setup;
    const stderr = this.#stderr;
    const { attempt, range, probe } = this.#start;
    const { loop } = this.#context;
    task.requireInput?.();
    this.#writtenThrough = this.#setup.writeThrough?.();
    // A persistent worker is told the work's length first.
    const needsWholeRange =
      runner.traits.needsWholeRange || (range.end === Infinity && spec.worker.kind === 'persistent');
    if (needsWholeRange) await input.source.reach(range.end);
    const firstRecordEnd = shape.divisible && !probe ? await this.#boundaryAtOrAfter(0) : range.end;
    const found = await items?.at(range);
    if (found && 'outcome' in found) {
      if (!this.#hasEnded) loop.post({ kind: 'started', attempt, atMs: loop.nowMs(), firstRecordEnd });
      return this.#end(found.outcome);
    }
    const hit = this.#cache && (await this.#cache.find(range));
    if (hit && !this.#hasEnded) {
      // The spool must not be freed while it is being filled, so a stop waits for that.
      this.#attempt = ENDED_ATTEMPT;
      loop.post({ kind: 'started', attempt, atMs: loop.nowMs(), firstRecordEnd });
      return this.#end(await this.#cache.load(hit, this.#spool));
    }
    const needsLineCount = this.#numbersLines && range.start > 0;
    if (needsLineCount) this.#line = await input.lines.at(range.start);
    const startAttempt = await starterOf(this.#request(), this.#setup, found?.item);
    if (this.#hasEnded) return;
    const requestedMs = loop.nowMs();
    this.#attempt = startAttempt({
      started: (pid, agent) => {
        this.#worker = agent === undefined ? { pid } : { pid, agent };
        // A filter is spawned before `start` returns, and its spawn is part of what the filter costs.
        const atMs = this.#attempt ? loop.nowMs() : requestedMs;
        this.#startedMs = atMs;
        loop.post({ kind: 'started', attempt, atMs, firstRecordEnd });
        task.sampleListener?.started(() => (this.progress()?.consumed ?? 0) > 0);
        const fields = this.#eventFields(range);
        if (fields) this.#context.emit({ event: 'work-started', ...fields });
      },
      trimmed: (end) => {
        this.#range = { start: range.start, end };
        loop.post({ kind: 'trimmed', attempt, end });
      },
      // A message must be heard before its job has ended, which may be within this turn of the event loop.
      posted: (message) => queueMicrotask(() => task.onMessage?.(message)),
      stderr: stderr && ((lines) => stderr.write(lines)),
      letsLeadGo: () => this.#isStillSerialRun && letGoIfItHasPrinted(this.#job),
      ended: (outcome) => this.#end(outcome),
    });
  }

  #request(): AttemptRequest {
    const { task } = this.#job;
    const { input, spec, leadWorker } = this.#setup;
    const { number, slot, range, probe, isLead } = this.#start;
    const ownWorker = isLead ? leadWorker : range.start > 0 ? spec.laterWorker : undefined;
    return {
      slot,
      attempt: number,
      worker: ownWorker ?? spec.worker,
      path: inputNameOf(task),
      source: input.source,
      range,
      header: probe || this.#repeatsHeader ? input.header : NO_HEADER,
      layout: { format: input.format, headerEnd: input.header.length, contentName: input.source.contentName },
      line: this.#numbersLines ? this.#line : undefined,
      timeoutMs: msOf(task.options.timeout),
      output: this.#writtenThrough ?? this.#spool,
      boundary: (offset) => this.#boundaryAtOrAfter(offset),
    };
  }

  get #numbersLines(): boolean {
    return this.#job.task.options.lineNumbers === true || this.#setup.plan.merge.kind === 'offset';
  }

  /** Whether the input's header goes in front of this attempt's range. */
  get #repeatsHeader(): boolean {
    return this.#start.range.start > 0 && this.#setup.plan.header.isRepeated;
  }

  /** The boundary leaves the work at least one record. */
  #boundaryAtOrAfter(offset: number): Promise<number> {
    const { input } = this.#setup;
    const { start, end } = this.#start.range;
    const recordsStart = Math.max(start, input.header.length);
    return input.cutter.next(start, Math.max(offset, recordsStart + 1), end);
  }

  #end(outcome: Outcome): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#job.task.sampleListener?.ended(outcome);
    this.#stderr?.end(this.#range, outcome.kind === 'done');
    const fail = (error: unknown): void =>
      this.#tellPlan({ kind: 'failed', failure: failureOf(error) }, false);
    try {
      if (outcome.kind !== 'deferred' && (this.#worker ?? this.#cache?.hasReused)) this.#verifyInputs();
      // A record that has failed is run again, most likely after one of its files has been mended.
      const counts = 'footprint' in outcome && (outcome.kind === 'done' || !this.#setup.items);
      this.#setup.reads?.noteAttempt(counts ? outcome.footprint : undefined);
      const effects = this.#setup.shape.holding && 'effects' in outcome ? outcome.effects : undefined;
      if (effects) reportObserved(this.#job, effects, this.#range);
      if (outcome.kind === 'failed' && outcome.hasWholeOutput) {
        this.#unreadFrom = outcome.unreadFrom;
        this.#spool.seal();
      }
      if (outcome.kind === 'failed' && outcome.reportBytes && this.#setup.shape.divisible)
        return void this.#findParts(outcome.reportBytes, outcome.footprint).then(
          () => this.#tellPlan(outcome, false),
          fail,
        );
      if (outcome.kind !== 'done') return this.#tellPlan(outcome, false);
      this.#streamingReport = outcome.report;
      this.#tapped = outcome.tapped;
      this.#spool.seal();
      const tell = (final: Outcome): void =>
        this.#tellPlan(final, this.#context.unordered && this.#endsMidLine());
      if (outcome.hasFiles) return void this.#keepFiles(outcome).then(tell, fail);
      const search = endOutputAtNul(this.#job, this.#range, outcome, this.#spool);
      if (!search && !(this.#cache && this.#attempt)) return tell(outcome);
      const storing = Promise.resolve(search).then(() => this.#store(outcome));
      storing.then(() => tell(outcome), fail);
    } catch (error) {
      fail(error);
    }
  }

  async #findParts(reportBytes: number, footprint: Footprint | undefined): Promise<void> {
    this.#parts = await partsOf(this.#setup.input, this.#range, this.#spool, reportBytes);
    if (this.#parts && !this.#isStopped) await this.#cache?.storeParts(this.#parts, footprint, this.#spool);
  }

  /** A stopped attempt may end well with only a part of its output. */
  async #store(outcome: Extract<Outcome, { kind: 'done' }>): Promise<void> {
    const tookMs = this.#context.loop.nowMs() - this.#startedMs;
    if (!this.#isStopped) await this.#cache?.store(this.#range, outcome, this.#spool, tookMs);
  }

  /** A copy of one part's output. */
  #takeOutputOf(work: Committed): Spool {
    const part = this.#parts?.find(({ start }) => start === work.start);
    invariant(part, 'a commit of something that is no part of its attempt');
    const output = outputOfPart(part, this.#spool, this.#context.store);
    if (!this.hasPartAfter(work)) this.#spool.free();
    return output;
  }

  /** In the events, each part is a work. Only the first has been said to start. */
  #announceLaterPart(range: Range): void {
    const fields = range.start > this.#range.start && this.#eventFields(range);
    if (fields) this.#context.emit({ event: 'work-started', ...fields });
  }

  #keepFiles(outcome: Outcome): Promise<Outcome> {
    return keepFiles(this.#job, outcome, this.#spool, () => this.#isStillSerialRun);
  }

  /** For a lead. It has not been stopped, nor has its job been given a split's setup. */
  get #isStillSerialRun(): boolean {
    return !this.#isStopped && this.#job.setup === this.#setup;
  }

  /**
   * A worker that was fed a truncated file, or ran a script while it was edited, may have printed anything.
   */
  #verifyInputs(): void {
    const { input, commandVersion } = this.#setup;
    input.source.verify(this.#range);
    commandVersion.verify();
  }

  #endsMidLine(): boolean {
    const { size } = this.#spool;
    return size > 0 && this.#spool.read(size - 1)[0] !== LF;
  }

  #tellPlan(outcome: Outcome, endsMidLine: boolean): void {
    const { attempt } = this.#start;
    if (outcome.kind === 'cutOff' && !this.#isStopped) tellOfCutOff(this.#job, outcome.mayYetSplit);
    const outputBytes = this.#spool.size;
    this.#context.loop.post({
      kind: 'ended',
      attempt,
      outcome,
      outputBytes,
      endsMidLine,
      parts: this.#parts,
    });
  }

  /** Unset where no worker took the work, and for the run on the header alone, which is not a work. */
  #eventFields({ start, end }: Range): WorkFields | undefined {
    const { number: attempt, slot, probe } = this.#start;
    if (!this.#worker || probe) return undefined;
    return { id: this.#job.id, start, end: end === Infinity ? null : end, attempt, slot, ...this.#worker };
  }

  #passOnStreamingReport(): void {
    if (!this.#streamingReport) return;
    const read = this.#repeatsHeader ? 'headerAgain' : 'records';
    this.#job.task.onReport?.(this.#streamingReport, this.#start.probe ? 'headerAlone' : read);
  }
}
