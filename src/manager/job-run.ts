import type { Readable } from 'node:stream';
import { FileSource } from '../input/file-source.js';
import { chunksOf } from '../input/read.js';
import { StreamSource } from '../input/stream-source.js';
import { GangsawError, Refusal, STATUS, isShortage, reasonOf } from '../model/errors.js';
import { BLAMELESS, type JobId, type Summary } from '../model/events.js';
import { describeFailure, failureOf, statusOf } from '../model/failure.js';
import { KiB, RETRIES_DEFAULT } from '../model/limits.js';
import type { Source } from '../model/ports.js';
import { lengthOf } from '../model/range.js';
import { steadyMs } from '../model/time.js';
import { formatSize, plural } from '../model/units.js';
import { okExitOf } from '../model/worker.js';
import type { Destination } from '../output/destination.js';
import type { ReadableOutput } from '../output/readable-output.js';
import type { Effect, Tally } from '../plan/effects.js';
import { AttemptRun } from './attempt-run.js';
import type { Context } from './context.js';
import { emptyStream, type Job } from './job.js';
import { openJob, type OpenJob } from './open-job.js';
import { Reporter } from './reporter.js';
import type { Task } from './task.js';

type JobEffect = Extract<Effect, { job: number }>;
type Of<Kind> = Extract<Effect, { kind: Kind }>;

/** A question that takes longer than this is waiting for someone else, and the slots are not kept for it. */
const STARVED_MS = 50;

export interface Outlet {
  readonly destination: Destination;
  /** The destination is this job's alone, and is closed with it. */
  readonly own: boolean;
  readonly readable?: ReadableOutput;
}

export interface JobHooks {
  readonly attempts: Map<number, AttemptRun>;
  /** The manager has been stopped, and why is told once for all jobs. */
  isStopped(): boolean;
  /** A destination that several jobs share can take no more. */
  outputBroke(destination: Destination, error: unknown): void;
  resumed(bytes: number): void;
  ended(job: JobRun, summary: Summary): void;
}

/** Does for one job what the plan asks, and answers with facts. */
export class JobRun implements Job {
  readonly key: number;
  readonly id: JobId;
  readonly task: Task;
  readonly outlet: Outlet;
  exitStatus: number | undefined;
  open: OpenJob | undefined;
  /** Input bytes committed, and failed attempts that were tried again. */
  doneBytes = 0;
  retries = 0;
  /** For the progress line, until the input is open. */
  statedBytes: number | undefined;
  readonly #context: Context;
  readonly #hooks: JobHooks;
  readonly #place: number;
  #reporter: Reporter | undefined;
  #source: Source | undefined;
  #startedMs: number | undefined;
  #inputClosed: Promise<void> | undefined;
  #cancelled = false;
  #withdraw: (() => void) | undefined;
  #summary: { promise: Promise<Summary>; resolve(summary: Summary): void } | undefined;
  #result: Summary | undefined;
  #firstError: { error: unknown } | undefined;

  constructor(context: Context, hooks: JobHooks, key: number, id: JobId, task: Task, outlet: Outlet) {
    this.#context = context;
    this.#hooks = hooks;
    this.key = key;
    this.id = id;
    this.task = task;
    this.outlet = outlet;
    this.#place = task.outOfTurn ? 0 : outlet.destination.join();
  }

  get path(): string {
    return this.task.path;
  }

  get output(): Readable {
    return this.outlet.readable?.stream ?? emptyStream();
  }

  get summary(): Promise<Summary> {
    if (this.#result) return Promise.resolve(this.#result);
    let resolve!: (summary: Summary) => void;
    return (this.#summary ??= { promise: new Promise((settle) => (resolve = settle)), resolve }).promise;
  }

  get isInputOpen(): boolean {
    return this.open !== undefined && !this.#inputClosed;
  }

  get #report(): Reporter {
    return (this.#reporter ??= new Reporter(this.#context, this.path));
  }

  cancel(): void {
    if (this.#result || this.#cancelled) return;
    this.#cancelled = true;
    this.#context.loop.post({ kind: 'cancelled', job: this.key });
    this.open?.delivery.halt();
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
      case 'short':
        return this.#context.notice('info', `running fewer workers for now: ${effect.shortage}`, 'short');
      case 'stalled':
        return this.#report.stalled(effect, attempts.get(effect.attempt)?.fields(effect.range)?.pid);
      case 'fail':
        return this.#report.failed(effect, this.#hooks.isStopped());
      case 'closeInput':
        return void this.#closeInput();
      case 'release':
        return void this.open!.delivery.release(effect.works)
          .catch((error: unknown) => this.#broke(error))
          .then(() => this.#context.loop.post({ kind: 'released', job: this.key }));
      case 'finish':
        return void this.#finish(effect.tally);
    }
  }

  #ask(answering: Promise<void>): void {
    const isStream = this.#source === undefined || this.#source instanceof StreamSource;
    const timer = isStream ? setTimeout(() => this.#context.loop.post({ kind: 'starved', job: this.key }), STARVED_MS) : undefined;
    void answering.catch((error: unknown) => this.#inputClosed ?? this.#broke(error)).finally(() => clearTimeout(timer));
  }

  async #open(): Promise<void> {
    const { loop } = this.#context;
    this.#begin();
    let open: OpenJob;
    try {
      open = await openJob(this.#context, {
        task: this.task,
        destination: this.outlet.destination,
        place: this.#place,
        onSource: (source) => {
          this.#source = source;
          if (this.#inputClosed) throw new Error('the job has ended');
        },
      });
    } catch (error) {
      this.#source?.close();
      this.#source = undefined;
      if (isShortage(error)) return loop.post({ kind: 'openDeferred', job: this.key, shortage: reasonOf(error) });
      if (error instanceof Refusal && !this.outlet.own) this.#hooks.outputBroke(this.outlet.destination, error);
      throw error;
    }
    if (this.#inputClosed) return open.delivery.close();
    this.open = open;
    const { input, shape, restored, journal, whole } = open;
    const { source } = input;
    this.#report.input = this.task.made ? undefined : input;
    this.doneBytes = restored.reduce((bytes, work) => bytes + lengthOf(work), 0);
    if (whole !== undefined) this.#report.say('info', `running as one work${this.#context.rejects ? ', in which --rejects can find nothing' : ''}: ${whole}`, undefined, whole);
    if (this.doneBytes > 0) this.#report.say('info', `resuming, with ${formatSize(this.doneBytes)} done`);
    this.#hooks.resumed(this.doneBytes);
    if (this.#cancelled) open.delivery.halt();
    this.#withdraw = open.runner.expect?.(async (enough) => this.task.made?.lines ?? (shape.divisible ? input.countRecords(enough) : 1));
    const sized = (): void => journal?.sized(this.#place, source.size);
    const size = Math.min(shape.size, source.size);
    if (source.size !== Infinity) sized();
    else if (source instanceof StreamSource) {
      source.onSized = () => {
        sized();
        loop.post({ kind: 'sized', job: this.key, size: source.size });
      };
    }
    loop.answer({ kind: 'opened', job: this.key, shape: { ...shape, size }, restored });
  }

  async #cut({ question, from, target, exact }: Of<'cut'>): Promise<void> {
    const at = await this.open!.input.cut(from, target, exact);
    this.#context.loop.answer({ kind: 'cut', job: this.key, question, at });
  }

  #judge(effect: Of<'commit' | 'learnHeader' | 'discard'>, attempt: AttemptRun): void {
    const { delivery, input } = this.open!;
    const { spool } = attempt;
    // A bad record is committed right after its attempt is discarded.
    if (effect.kind !== 'discard' || effect.next !== 'reject') this.#hooks.attempts.delete(effect.attempt);
    try {
      if (effect.kind === 'discard') {
        const fields = attempt.fields(effect.range);
        const stopped = effect.next === 'resplit' ? BLAMELESS.resized : BLAMELESS.stopped;
        if (fields) this.#context.emit({ event: 'work-failed', ...fields, cause: effect.failure ? describeFailure(effect.failure) : stopped, next: effect.next });
        if (effect.failures !== undefined && (effect.next === 'retry' || effect.next === 'resplit')) this.retries++;
        this.#report.discarded(effect, this.task.options.retries ?? RETRIES_DEFAULT, this.open!.shape.divisible);
        spool.free();
      } else if (effect.kind === 'learnHeader') {
        delivery.learnHeader(spool);
        spool.free();
      } else {
        const { work } = effect;
        const fields = work.rejected ? undefined : attempt.fields(work);
        if (fields) this.#context.emit({ event: 'work-done', ...fields });
        this.doneBytes += lengthOf(work);
        delivery.commit(work, work.rejected ? delivery.spoolOf(chunksOf(input.source, work, Buffer.allocUnsafe(64 * KiB))) : spool);
        input.source.drop(work);
      }
    } catch (error) {
      delivery.halt();
      this.#broke(error);
    }
  }

  #broke(error: unknown): void {
    const { destination, own } = this.outlet;
    this.#context.loop.post({ kind: 'broke', job: this.key, failure: failureOf(error) });
    if (!this.#cancelled) this.#firstError ??= { error };
    if (!own && destination.error !== undefined) this.#hooks.outputBroke(destination, destination.error);
  }

  #begin(): void {
    if (this.#startedMs !== undefined) return;
    this.#startedMs = steadyMs();
    this.#context.emit({ event: 'job-started', id: this.id, path: this.path });
  }

  #closeInput(): Promise<void> {
    return (this.#inputClosed ??= (async (): Promise<void> => {
      this.#withdraw?.();
      const source = this.#source;
      const growth = source instanceof FileSource ? source.growth : 0;
      if (growth > 0) this.#report.say('warning', `it grew by ${plural(growth, 'byte')} during the run; the output covers the ${plural(source!.size, 'byte')} that it had at the start`);
      await this.#reporter?.said;
      if (this.open) this.open.input.close();
      else source?.close();
    })());
  }

  async #finish(tally: Tally): Promise<void> {
    const { destination, own, readable } = this.outlet;
    this.#begin();
    await this.#closeInput();
    const delivery = this.open?.delivery;
    let { status } = tally;
    const fail = (error: unknown): void => {
      if (!own && destination.error !== undefined) this.#hooks.outputBroke(destination, destination.error);
      if (status !== 'done') return;
      status = this.#cancelled && destination.error === undefined ? 'cancelled' : 'failed';
      if (status === 'failed') this.#report.failed({ kind: 'fail', job: this.key, failure: failureOf(error) }, this.#hooks.isStopped());
    };
    const line = (): Buffer | undefined => (this.task.summarised ? Buffer.from(`${JSON.stringify(this.#summarise(tally, status))}\n`) : undefined);
    // The plan may have finished the job before it heard of a cancel or of an error.
    if (this.#firstError) fail(this.#firstError.error);
    if (status === 'done' && !this.#cancelled) await delivery!.finish(line).catch(fail);
    if (status === 'done' && this.#cancelled && !delivery!.isFinished) status = 'cancelled';
    await this.#reporter?.said;
    if (status !== 'done') await destination.fellShort(this.#hooks.isStopped() ? undefined : line()).catch(fail);
    await delivery?.close();
    if (status === 'failed') readable?.fail(new GangsawError(this.#report.failure!.text));
    if (own) await destination.close(!this.task.disposable && (status === 'failed' || this.#hooks.isStopped())).catch(fail);
    await this.#reporter?.said;
    this.#end(tally, this.#summarise(tally, status));
  }

  #summarise({ bytes, works, retries, rejected }: Tally, status: Summary['status']): Summary {
    const counts = this.open?.delivery.counts ?? (this.task.summarised ? { lines: 0, words: 0 } : {});
    const seconds = Math.round(steadyMs() - this.#startedMs!) / 1000;
    const error = status === 'failed' ? { error: this.#report.failure?.text } : {};
    return { path: this.path, status, bytes, ...counts, works, retries, seconds, ...(rejected > 0 ? { rejected } : {}), ...error };
  }

  #end(tally: Tally, summary: Summary): void {
    if (summary.status === 'failed') this.exitStatus = statusOf(this.#report.failure!.cause, this.open ? okExitOf(this.open.recipe.worker) : []);
    else if (summary.status === 'cancelled') this.exitStatus = 0;
    else this.exitStatus = tally.rejected > 0 ? STATUS.rejects : tally.noResult ?? 0;
    this.#result = summary;
    this.#context.loop.post({ kind: 'finished', job: this.key });
    this.#hooks.ended(this, summary);
    this.#context.emit({ event: 'job-ended', id: this.id, ...summary });
    this.#summary?.resolve(summary);
    this.open = this.#source = this.#reporter = undefined;
  }
}
