import type { NulHandling } from '../commands/pipeline.js';
import { chunksOfSync } from '../input/read.js';
import { BLAMELESS, type WorkFields } from '../model/events.js';
import { describeFailure, failureOf } from '../model/failure.js';
import { KiB } from '../model/limits.js';
import type { Attempt, Order, Outcome, Progress } from '../model/ports.js';
import type { Range } from '../model/range.js';
import { inputName } from '../model/stdin.js';
import type { StreamingReport } from '../model/worker.js';
import { Spool } from '../output/spool.js';
import type { Effect } from '../plan/effects.js';
import { LF } from '../records/scanner.js';
import { findStoppingNul } from './binary-data.js';
import type { Context } from './context.js';
import type { JobRun } from './job-run.js';
import type { OpenJob } from './open-job.js';
import { msOf } from './options.js';
import { repeatsHeader } from './shape.js';

type Start = Extract<Effect, { kind: 'start' }>;

const NO_HEADER = Buffer.alloc(0);

/** One attempt, from the plan's `start` to the plan's verdict on its output. */
export class AttemptRun {
  readonly #spool: Spool;
  readonly #context: Context;
  readonly #job: JobRun;
  readonly #open: OpenJob;
  readonly #start: Start;
  #attempt: Attempt | undefined;
  #where: Pick<WorkFields, 'pid' | 'agent'> | undefined;
  #report: StreamingReport | undefined;
  /** As it is after any trim. */
  #range: Range;
  #over = false;

  constructor(context: Context, job: JobRun, open: OpenJob, start: Start) {
    this.#context = context;
    this.#job = job;
    this.#open = open;
    this.#start = start;
    this.#range = start.range;
    this.#spool = new Spool(context.store);
    this.#begin().catch((error: unknown) => this.#end({ kind: 'failed', failure: failureOf(error) }));
  }

  progress(): Progress | undefined {
    return this.#over ? undefined : this.#attempt?.progress();
  }

  trim(keepShare: number): void {
    this.#attempt?.trim?.(keepShare);
  }

  withdraw(): void {
    this.#attempt?.withdraw?.();
  }

  stop(how: 'ask' | 'force'): void {
    if (this.#attempt) this.#attempt.stop(how);
    else this.#end({ kind: 'deferred' });
  }

  /** Does with its output what the plan has decided. */
  settle(verdict: Extract<Effect, { kind: 'commit' | 'learnHeader' | 'discard' }>): void {
    const {
      output,
      input: { source },
    } = this.#open;
    if (verdict.kind !== 'discard') this.#passOnReport();
    if (verdict.kind === 'commit') {
      const { work } = verdict;
      const fields = work.rejected ? undefined : this.fields(work);
      if (fields) this.#context.emit({ event: 'work-done', ...fields });
      output.commit(
        work,
        work.rejected
          ? Spool.from(this.#context.store, chunksOfSync(source, work, Buffer.allocUnsafe(64 * KiB)))
          : this.#spool,
      );
      return source.drop(work);
    }
    if (verdict.kind === 'learnHeader') output.setHeaderOutput(this.#spool);
    else {
      const { range, failure, next } = verdict;
      const fields = this.fields(range);
      const blameless = next === 'resplit' ? BLAMELESS.resized : BLAMELESS.stopped;
      if (fields)
        this.#context.emit({
          event: 'work-failed',
          ...fields,
          cause: failure ? describeFailure(failure) : blameless,
          next,
        });
    }
    this.#spool.free();
  }

  /** Its fields in an event. Unset where no worker got it, and for the run on the header alone, which is not a work. */
  fields({ start, end }: Range): WorkFields | undefined {
    const { number: attempt, slot, probe } = this.#start;
    return this.#where && !probe
      ? { id: this.#job.id, start, end: end === Infinity ? null : end, attempt, slot, ...this.#where }
      : undefined;
  }

  #passOnReport(): void {
    if (!this.#report) return;
    const { range, probe } = this.#start;
    const { recipe, input } = this.#open;
    const read = range.start > 0 && repeatsHeader(recipe, input) ? 'headerAgain' : 'records';
    this.#job.task.onReport?.(this.#report, probe ? 'headerAlone' : read);
  }

  async #begin(): Promise<void> {
    const { input, recipe, runner, shape } = this.#open;
    const { attempt, number, slot, range, probe } = this.#start;
    const { path } = this.#job;
    const { options, onMessage } = this.#job.task;
    const { loop } = this.#context;
    // A frame starts with its length. And a work that waited on an agent would hold a slot that the stream's own producer may need.
    if (runner.isRemote || (range.end === Infinity && recipe.worker.kind === 'persistent'))
      await input.source.reach(range.end);
    const recordsStart = Math.max(range.start, shape.headerEnd);
    const boundary = (offset: number): Promise<number> =>
      input.cutter.next(range.start, Math.max(offset, recordsStart + 1), range.end);
    const firstRecordEnd = shape.divisible && !probe ? await boundary(0) : range.end;
    const order: Order = {
      slot,
      attempt: number,
      worker: recipe.worker,
      path,
      source: input.source,
      range,
      header: probe || (range.start > 0 && repeatsHeader(recipe, input)) ? input.header : NO_HEADER,
      layout: { format: input.format, headerEnd: input.header.length },
      line: options.lineNumbers ? (range.start === 0 ? 1 : await input.lines.at(range.start)) : undefined,
      timeoutMs: msOf(options.timeout),
      output: this.#spool,
      boundary,
    };
    if (this.#over) return;
    const askedMs = loop.nowMs();
    this.#attempt = runner.start(order, {
      started: (pid, agent) => {
        this.#where = { pid, ...(agent === undefined ? {} : { agent }) };
        // A filter is spawned within `start`, and its spawn is part of what it costs.
        loop.post({ kind: 'started', attempt, atMs: this.#attempt ? loop.nowMs() : askedMs, firstRecordEnd });
        const fields = this.fields(range);
        if (fields) this.#context.emit({ event: 'work-started', ...fields });
      },
      trimmed: (end) => {
        this.#range = { start: range.start, end };
        loop.post({ kind: 'trimmed', attempt, end });
      },
      posted: (message) => setImmediate(() => onMessage?.(message)),
      ended: (outcome) => this.#end(outcome),
    });
  }

  #end(reported: Outcome): void {
    if (this.#over) return;
    this.#over = true;
    if (reported.kind === 'done') this.#report = reported.report;
    const spool = this.#spool;
    let outcome = reported;
    let endsMidLine = false;
    try {
      // A worker that was fed a truncated file, or ran a script while it was edited, may have done anything.
      if (outcome.kind !== 'deferred' && this.#where) {
        this.#open.input.source.verify();
        this.#open.commandVersion.verify();
      }
      if (outcome.kind === 'done') spool.seal();
      endsMidLine = this.#context.unordered && spool.size > 0 && spool.read(spool.size - 1)[0] !== LF;
    } catch (error) {
      outcome = { kind: 'failed', failure: failureOf(error) };
    }
    const post = (final: Outcome): void => {
      const { attempt } = this.#start;
      this.#context.loop.post({
        kind: 'ended',
        attempt,
        outcome: final,
        outputBytes: spool.size,
        endsMidLine,
      });
    };
    const { recipe, input } = this.#open;
    const hasLaterWorks = this.#range.end < input.source.size && this.#range.end !== Infinity;
    if (outcome.kind !== 'done' || !recipe.nulHandling || !hasLaterWorks) return post(outcome);
    const done = outcome;
    const handling = recipe.nulHandling;
    setImmediate(() => {
      this.#endOutputAtNul(handling, done.sawBinary === true).then(
        () => post(done),
        (error: unknown) => post({ kind: 'failed', failure: failureOf(error) }),
      );
    });
  }

  async #endOutputAtNul(handling: NulHandling, sawBinary: boolean): Promise<void> {
    const { input, output } = this.#open;
    const run = { handling, sawBinary, source: input.source, range: this.#range, output: this.#spool };
    const offset = await findStoppingNul(run);
    if (offset === undefined) return;
    output.endOutputAt(offset);
    const text = `${inputName(this.#job.path)} holds a NUL byte, and grep prints no line after one; give grep -a to read it as text`;
    this.#context.notice('warning', text, text);
  }
}
