import { failureOf } from '../../model/failure.js';
import {
  ENDED_ATTEMPT,
  type Attempt,
  type AttemptRequest,
  type Outcome,
  type Progress,
} from '../../model/ports.js';
import type { Range } from '../../model/range.js';
import type { StreamingReport } from '../../model/worker.js';
import type { EffectOf } from '../../plan/effects.js';
import type { Committed } from '../../plan/facts.js';
import type { AttemptStderr } from '../messages/attempt-stderr.js';
import { msOf } from '../options.js';
import type { JobSetup } from '../setup/job-setup.js';
import { inputNameOf } from '../task.js';
import { AttemptCache } from './attempt-cache.js';
import { AttemptEvents } from './attempt-events.js';
import { AttemptOutput } from './attempt-output.js';
import { partsOf } from './attempt-parts.js';
import type { Context } from './context.js';
import type { DrivenJob } from './driven-job.js';
import { frameWork, isFramed, starterOf } from './framing.js';
import { endOutputAtNul } from './grep-nul.js';
import { reportObserved } from './job-checking.js';
import { keepFiles, letGoIfItHasPrinted, tellOfCutOff } from './lead-ending.js';
import type { RehearsalRequest } from './rehearsal.js';

const NO_HEADER = Buffer.alloc(0);

/** Drives one attempt, from the plan's `start` until the plan has said what becomes of its output. */
export class AttemptDriver {
  readonly output: AttemptOutput;
  readonly #events: AttemptEvents;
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
  #streamingReport: StreamingReport | undefined;
  /** The whole-file number of the range's first line, where the worker is told it. */
  #line = 1;
  /** Where a filter that has failed left its range unread. */
  #unreadFrom: number | undefined;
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
    this.output = new AttemptOutput(job);
    this.#events = new AttemptEvents(job, start);
    const { cachedWorks } = job.requiredSetup;
    this.#cache = cachedWorks && new AttemptCache(job, cachedWorks);
    this.#run().catch((error: unknown) => this.#end({ kind: 'failed', failure: failureOf(error) }));
  }

  get pid(): number | null | undefined {
    return this.#events.worker?.pid;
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
    if (mayPrint && progress.waiting) earlyLines.printFrom(this.output.spool);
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

  commit(work: Committed): void {
    this.#passOnStreamingReport();
    this.#events.committed(work);
    this.output.commit(work);
    this.#cache?.noteCommitted(work);
  }

  keepAsHeaderOutput(): void {
    this.#passOnStreamingReport();
    this.output.keepAsHeaderOutput();
  }

  discard(effect: EffectOf<'discard'>): void {
    this.#events.discarded(effect);
    this.output.discard(effect);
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
    this.output.writtenThrough = this.#setup.writeThrough?.();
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
      return this.#end(await this.#cache.load(hit, this.output.spool));
    }
    const needsLineCount = this.#numbersLines && range.start > 0;
    if (needsLineCount) this.#line = await input.lines.at(range.start);
    const startAttempt = await starterOf(this.#request(), this.#setup, found?.item);
    if (this.#hasEnded) return;
    const requestedMs = loop.nowMs();
    this.#attempt = startAttempt({
      started: (pid, agent) => {
        // A filter is spawned before `start` returns, and its spawn is part of what the filter costs.
        const atMs = this.#attempt ? loop.nowMs() : requestedMs;
        this.#startedMs = atMs;
        loop.post({ kind: 'started', attempt, atMs, firstRecordEnd });
        task.sampleListener?.started(() => (this.progress()?.consumed ?? 0) > 0);
        this.#events.started(pid, agent);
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
    const { input, leadWorker, overwrites } = this.#setup;
    const spec = overwrites?.spec ?? this.#setup.spec;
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
      output: this.output.writtenThrough ?? this.output.spool,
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
    this.#report(outcome).catch((error: unknown) =>
      this.#tellPlan({ kind: 'failed', failure: failureOf(error) }),
    );
  }

  /** The plan is told within this call, unless the output needs a step that takes time. */
  async #report(outcome: Outcome): Promise<void> {
    const { reads, items, shape } = this.#setup;
    const hasRun = this.#events.worker ?? this.#cache?.hasReused;
    if (outcome.kind !== 'deferred' && hasRun) this.#verifyInputs();
    // A record that has failed is run again, most likely after one of its files has been mended.
    const counts = 'footprint' in outcome && (outcome.kind === 'done' || !items);
    reads?.noteAttempt(counts ? outcome.footprint : undefined);
    const effects = shape.holding && 'effects' in outcome ? outcome.effects : undefined;
    if (effects) reportObserved(this.#job, effects, this.#range);
    if (outcome.kind === 'done') return this.#reportDone(outcome);
    if (outcome.kind === 'failed') return this.#reportFailed(outcome);
    this.#tellPlan(outcome);
  }

  async #reportDone(outcome: Extract<Outcome, { kind: 'done' }>): Promise<void> {
    const { output } = this;
    const { spool } = output;
    const tell = (final: Outcome): void =>
      this.#tellPlan(final, this.#context.unordered && output.endsMidLine);
    if (outcome.footprint) this.#setup.overwrites?.noteDone(this.#range, outcome.footprint);
    this.#streamingReport = outcome.report;
    output.tapped = outcome.tapped;
    spool.seal();
    if (outcome.hasFiles)
      return tell(await keepFiles(this.#job, outcome, spool, () => this.#isStillSerialRun));
    const search = endOutputAtNul(this.#job, this.#range, outcome, spool);
    if (search) await search;
    // A stopped attempt may end well with only a part of its output.
    if (this.#cache && this.#attempt && !this.#isStopped) {
      const tookMs = this.#context.loop.nowMs() - this.#startedMs;
      await this.#cache.store(this.#range, outcome, spool, tookMs);
    }
    tell(outcome);
  }

  async #reportFailed(outcome: Extract<Outcome, { kind: 'failed' }>): Promise<void> {
    const { input, shape } = this.#setup;
    const { spool } = this.output;
    if (outcome.hasWholeOutput) {
      this.#unreadFrom = outcome.unreadFrom;
      spool.seal();
    }
    if (outcome.reportBytes && shape.divisible) {
      const parts = await partsOf(input, this.#range, spool, outcome.reportBytes);
      this.output.parts = parts;
      if (parts && !this.#isStopped) await this.#cache?.storeParts(parts, outcome.footprint, spool);
    }
    this.#tellPlan(outcome);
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

  #tellPlan(outcome: Outcome, endsMidLine: boolean = false): void {
    const { attempt } = this.#start;
    const { spool, parts } = this.output;
    if (outcome.kind === 'cutOff' && !this.#isStopped) tellOfCutOff(this.#job, outcome.mayYetSplit);
    this.#context.loop.post({ kind: 'ended', attempt, outcome, outputBytes: spool.size, endsMidLine, parts });
  }

  #passOnStreamingReport(): void {
    if (!this.#streamingReport) return;
    const read = this.#repeatsHeader ? 'headerAgain' : 'records';
    this.#job.task.onReport?.(this.#streamingReport, this.#start.probe ? 'headerAlone' : read);
  }
}
