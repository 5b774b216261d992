import type { Readable } from 'node:stream';
import { Refusal, isShortage, reasonOf } from '../model/errors.js';
import type { JobId, Summary } from '../model/events.js';
import { failureOf } from '../model/failure.js';
import { RETRIES_DEFAULT } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { lengthOf } from '../model/range.js';
import { steadyMs } from '../model/time.js';
import { formatSize, plural } from '../model/units.js';
import type { Effect, Tally } from '../plan/effects.js';
import { AttemptRun } from './attempt-run.js';
import type { Context } from './context.js';
import { closeOutput, exitStatusOf, finishOutput, summarise, type Ending } from './job-end.js';
import { emptyStream, type Job } from './job.js';
import { openJob, type OpenJob } from './open-job.js';
import { Reporter } from './reporter.js';
import { inputNameOf, type Outlet, type Task } from './task.js';

type JobEffect = Extract<Effect, { job: number }>;
type Of<Kind> = Extract<Effect, { kind: Kind }>;

/** A question that takes longer than this is waiting for someone else, and the slots are not kept for it. */
const STARVED_MS = 50;

export interface JobHooks {
  readonly attempts: Map<number, AttemptRun>;
  /** The manager has been stopped, and why is told once for all jobs. */
  readonly isStopped: () => boolean;
  resumed(bytes: number): void;
  ended(job: JobRun, summary: Summary): void;
}

/** Does for one job what the plan asks, and answers with facts. */
export class JobRun implements Job {
  readonly key: number;
  readonly id: JobId;
  readonly task: Task;
  readonly outlet: Outlet;
  #resolveSummary!: (summary: Summary) => void;
  readonly summary = new Promise<Summary>((resolve) => (this.#resolveSummary = resolve));
  exitStatus: number | undefined;
  open: OpenJob | undefined;
  /** Input bytes committed, and failed attempts that were tried again. */
  doneBytes = 0;
  retries = 0;
  /** For the progress line, until the input is open. */
  statedBytes: number | undefined;
  readonly #context: Context;
  readonly #hooks: JobHooks;
  readonly #jobIndex: number;
  readonly #report: Reporter;
  #source: Source | undefined;
  #startedMs: number | undefined;
  #inputClosed: Promise<void> | undefined;
  #cancelled = false;
  #withdraw: (() => void) | undefined;

  constructor(context: Context, hooks: JobHooks, key: number, id: JobId, task: Task, outlet: Outlet) {
    this.#context = context;
    this.#hooks = hooks;
    this.#report = new Reporter(context, inputNameOf(task));
    this.key = key;
    this.id = id;
    this.task = task;
    this.outlet = outlet;
    this.#jobIndex =
      task.output.kind === 'shared' && task.output.order === 'done' ? 0 : outlet.destination.addJob();
  }

  get path(): string {
    return inputNameOf(this.task);
  }

  get output(): Readable {
    return this.outlet.readable?.stream ?? emptyStream();
  }

  get isInputOpen(): boolean {
    return this.open !== undefined && !this.#inputClosed;
  }

  cancel(): void {
    if (this.exitStatus !== undefined || this.#cancelled) return;
    this.#cancelled = true;
    this.#context.loop.post({ kind: 'cancelled', job: this.key });
    this.open?.output.halt();
    if (this.outlet.own) this.outlet.destination.abandon();
    // Counting lines for a message must not hold up the end.
    if (this.#hooks.isStopped()) this.open?.input.lines.close();
  }

  perform(effect: JobEffect): void {
    const { attempts } = this.#hooks;
    switch (effect.kind) {
      case 'open':
        return this.#ask(this.#open());
      case 'cut':
        return this.#ask(this.#cut(effect));
      case 'start':
        return void attempts.set(effect.attempt, new AttemptRun(this.#context, this, this.open!, effect));
      case 'commit':
      case 'learnHeader':
      case 'discard':
        return this.#judge(effect, attempts.get(effect.attempt)!);
      case 'resplit':
        return this.#context.emit({ event: 'resplit', id: this.id, ...effect.range });
      case 'throttled':
        return this.#context.notice('info', `running fewer workers for now: ${effect.shortage}`, 'short');
      case 'stalled':
        return this.#report.stalled(effect, attempts.get(effect.attempt)?.fields(effect.range)?.pid);
      case 'fail':
        return this.#report.failed(effect, this.#hooks.isStopped());
      case 'closeInput':
        return void this.#closeInput();
      case 'release':
        return void this.open!.output.release(effect.works)
          .catch((error: unknown) => this.#broke(error))
          .then(() => this.#context.loop.post({ kind: 'released', job: this.key }));
      case 'finish':
        return void this.#finish(effect.tally);
      case 'closeOutput':
        return void this.#closeOutput(effect.tally);
      case 'conclude':
        return void this.#conclude(effect.tally);
    }
  }

  #ask(answering: Promise<void>): void {
    const isStream = this.#source === undefined || this.#source.arrivesGradually;
    const timer = isStream
      ? setTimeout(() => this.#context.loop.post({ kind: 'awaitingInput', job: this.key }), STARVED_MS)
      : undefined;
    void answering
      .catch((error: unknown) => this.#inputClosed ?? this.#broke(error))
      .finally(() => clearTimeout(timer));
  }

  async #open(): Promise<void> {
    const { loop } = this.#context;
    this.#begin();
    let open: OpenJob;
    try {
      open = await openJob(this.#context, {
        task: this.task,
        destination: this.outlet.destination,
        jobIndex: this.#jobIndex,
        onSource: (source) => {
          this.#source = source;
          if (this.#inputClosed) throw new Error('the job has ended');
        },
      });
    } catch (error) {
      this.#source?.close();
      this.#source = undefined;
      if (isShortage(error))
        return loop.post({ kind: 'openDeferred', job: this.key, shortage: reasonOf(error) });
      if (error instanceof Refusal) this.outlet.destination.fail(error);
      throw error;
    }
    if (this.#inputClosed) return open.output.close();
    this.open = open;
    const { input, shape, restored, journal, whole } = open;
    const { source } = input;
    this.#report.input = this.task.input.kind === 'path' ? input : undefined;
    this.doneBytes = restored.reduce((bytes, work) => bytes + lengthOf(work), 0);
    if (whole !== undefined)
      this.#report.say(
        'info',
        `running as one work${this.#context.rejects ? ', in which --rejects can find nothing' : ''}: ${whole}`,
        undefined,
        whole,
      );
    if (this.doneBytes > 0) this.#report.say('info', `resuming, with ${formatSize(this.doneBytes)} done`);
    this.#hooks.resumed(this.doneBytes);
    if (this.#cancelled) open.output.halt();
    this.#withdraw = open.runner.expect?.(
      async (enough) =>
        (this.task.input.kind === 'generated' ? this.task.input.lines : undefined) ??
        (shape.divisible ? input.countRecords(enough) : 1),
    );
    const sized = (): void => journal?.recordInputSize(source.size);
    const size = Math.min(shape.size, source.size);
    if (source.size !== Infinity) sized();
    else {
      source.onSized(() => {
        sized();
        loop.post({ kind: 'sized', job: this.key, size: source.size });
      });
    }
    loop.answer({ kind: 'opened', job: this.key, shape: { ...shape, size }, restored });
  }

  async #cut({ request, from, target, exact }: Of<'cut'>): Promise<void> {
    const at = await this.open!.input.cut(from, target, exact);
    this.#context.loop.answer({ kind: 'cut', job: this.key, request, at });
  }

  #judge(effect: Of<'commit' | 'learnHeader' | 'discard'>, attempt: AttemptRun): void {
    // A bad record is committed right after its attempt is discarded.
    if (effect.kind !== 'discard' || effect.next !== 'reject') this.#hooks.attempts.delete(effect.attempt);
    if (effect.kind === 'commit') this.doneBytes += lengthOf(effect.work);
    else if (effect.kind === 'discard') {
      if (effect.failures !== undefined && (effect.next === 'retry' || effect.next === 'resplit'))
        this.retries++;
      this.#report.discarded(
        effect,
        this.task.options.retries ?? RETRIES_DEFAULT,
        this.open!.shape.divisible,
      );
    }
    try {
      attempt.settle(effect);
    } catch (error) {
      this.open!.output.halt();
      this.#broke(error);
    }
  }

  #broke(cause: unknown): void {
    const destinationFailed = this.outlet.destination.error !== undefined;
    this.#context.loop.post({
      kind: 'ioFailed',
      job: this.key,
      failure: failureOf(cause),
      destinationFailed,
    });
  }

  /** Gives when that was. */
  #begin(): number {
    if (this.#startedMs === undefined) {
      const origin = this.task.input.kind === 'generated' ? { generated: true as const } : {};
      this.#context.emit({ event: 'job-started', id: this.id, path: this.path, ...origin });
    }
    return (this.#startedMs ??= steadyMs());
  }

  #closeInput(): Promise<void> {
    return (this.#inputClosed ??= (async (): Promise<void> => {
      this.#withdraw?.();
      const source = this.#source;
      const growth = source?.growth ?? 0;
      if (growth > 0)
        this.#report.say(
          'warning',
          `it grew by ${plural(growth, 'byte')} during the run; the output covers the ${plural(source!.size, 'byte')} that it had at the start`,
        );
      await this.#report.said;
      if (this.open) this.open.input.close();
      else source?.close();
    })());
  }

  #ending(): Ending {
    const { task, outlet, open } = this;
    const { isStopped } = this.#hooks;
    return { task, outlet, open, startedMs: this.#begin(), reporter: this.#report, isStopped };
  }

  async #finish(tally: Tally): Promise<void> {
    await this.#closeInput();
    let complete = false;
    try {
      if (!this.#cancelled) complete = await finishOutput(tally, this.#ending());
    } catch (error) {
      this.#broke(error);
    }
    this.#context.loop.answer({ kind: 'finished', job: this.key, complete });
  }

  async #closeOutput(tally: Tally): Promise<void> {
    const ending = this.#ending();
    await this.#closeInput();
    await closeOutput(tally, ending).catch((error: unknown) => this.#broke(error));
    this.#context.loop.answer({ kind: 'outputClosed', job: this.key });
  }

  async #conclude(tally: Tally): Promise<void> {
    await this.#report.said;
    const ending = this.#ending();
    const summary = summarise(tally, ending);
    this.exitStatus = exitStatusOf(tally, ending);
    this.#context.loop.post({ kind: 'concluded', job: this.key });
    this.#hooks.ended(this, summary);
    this.#context.emit({ event: 'job-ended', id: this.id, ...summary });
    this.#resolveSummary(summary);
    this.open = this.#source = undefined;
  }
}
