import type { Readable } from 'node:stream';
import type { JobId, Summary } from '../../model/events.js';
import type { Progress } from '../../model/ports.js';
import { lengthOf } from '../../model/range.js';
import type { Destination } from '../../output/destination.js';
import { Obstructed } from '../../output/obstructed.js';
import type { ReadableSink } from '../../output/sinks/readable-sink.js';
import type { EffectOf, JobEffect, Tally } from '../../plan/effects.js';
import type { JobRules } from '../../plan/facts.js';
import { emptyStream, type Job } from '../job.js';
import type { JobFailure } from '../job-summary.js';
import type { JobDestination } from '../run-outputs.js';
import { inputNameOf, type Task } from '../task.js';
import type { Context } from './context.js';
import { DrivenJob } from './driven-job.js';
import { findCut } from './find-cut.js';
import { InputLifetime } from './input-lifetime.js';
import { JobAttempts } from './job-attempts.js';
import { checkCuts, reportObserved } from './job-checking.js';
import { closeOutput, finish, resultOf } from './job-ending.js';
import { JobOpening } from './job-opening.js';
import { LateCut } from './late-cut.js';
import type { JobProgress } from './progress.js';

/**
 * An open or cut still pending after this long is blocked on a producer,
 * so other jobs may use the free slots.
 */
const AWAITING_INPUT_MS = 50;

export interface JobDriverOptions extends JobDestination {
  /** The plan's number for the job. */
  readonly key: number;
  readonly id: JobId;
  readonly task: Task;
  readonly onEnded: (summary: Summary, exitStatus: number) => void;
}

/** A job as its caller and the engine see it. It hands each effect to the part that performs it. */
export class JobDriver implements Job {
  readonly key: number;
  readonly id: JobId;
  readonly task: Task;
  readonly destination: Destination;
  readonly readable: ReadableSink | undefined;
  #resolveSummary: (summary: Summary) => void = () => {};
  readonly summary = new Promise<Summary>((resolve) => (this.#resolveSummary = resolve));
  exitStatus: number | undefined;
  readonly #onEnded: JobDriverOptions['onEnded'];
  readonly #job: DrivenJob;
  readonly #input: InputLifetime;
  readonly #opening: JobOpening;
  readonly #lateCut: LateCut;
  readonly #attempts: JobAttempts;

  constructor(context: Context, options: JobDriverOptions) {
    this.key = options.key;
    this.id = options.id;
    this.task = options.task;
    this.destination = options.destination;
    this.readable = options.readable;
    this.#onEnded = options.onEnded;
    this.#job = new DrivenJob(context, options);
    this.#input = new InputLifetime(this.#job);
    this.#opening = new JobOpening(this.#job, this.#input, () => this.cancel());
    this.#attempts = new JobAttempts(this.#job);
    this.#lateCut = new LateCut(this.#job, this.#input, this.#attempts);
  }

  get path(): string {
    return inputNameOf(this.task);
  }

  get rules(): JobRules {
    return this.#job.rules;
  }

  get failure(): JobFailure | undefined {
    return this.#job.notices.failure;
  }

  get output(): Readable {
    return this.readable?.stream ?? emptyStream();
  }

  cancel(): void {
    const job = this.#job;
    if (this.exitStatus !== undefined || job.isCancelled) return;
    job.isCancelled = true;
    job.context.loop.post({ kind: 'cancelled', job: this.key });
    job.setup?.output.halt();
    if (job.ownsDestination) this.destination.abandon();
    // Counting lines for a message must not hold up the end of the run.
    if (job.context.isStopped()) job.setup?.input.lines.close();
  }

  progress(): JobProgress {
    const { resumedBytes } = this.#opening;
    const { committedBytes, consumedBytes, retries } = this.#attempts;
    const doneBytes = resumedBytes + committedBytes;
    // Once the input is closed, the total is what has been done.
    const totalBytes = this.#input.isClosing && this.#job.setup ? doneBytes : this.#expectedBytes();
    return {
      bytes: doneBytes + consumedBytes,
      totalBytes,
      resumedBytes: resumedBytes + this.#job.reusedBytes,
      retries,
    };
  }

  addAttemptProgressTo(byAttempt: Map<number, Progress>): void {
    this.#attempts.addProgressTo(byAttempt);
  }

  perform(effect: JobEffect): void {
    const job = this.#job;
    const attempts = this.#attempts;
    switch (effect.kind) {
      case 'open':
        if (job.fallBack) attempts.startOver();
        return this.#answerLater(this.#opening.open(effect));
      case 'try':
        return void this.#failUnlessClosing(this.#lateCut.try(effect));
      case 'reshape':
        return void this.#failUnlessClosing(this.#lateCut.reshape());
      case 'cut':
        return this.#answerLater(this.#cut(effect));
      case 'start':
        return attempts.start(effect);
      case 'trim':
        return attempts.get(effect.attempt)?.trim(effect.keepShare);
      case 'withdraw':
        return attempts.get(effect.attempt)?.withdraw();
      case 'stop':
        return attempts.get(effect.attempt)?.stop(effect.how);
      case 'commit':
      case 'learnHeader':
      case 'discard':
        return attempts.settle(effect);
      case 'rehearse':
        return void attempts.rehearse(effect, this.#input.hooks.inputSignal());
      case 'supersede':
        return attempts.supersede(effect.works);
      case 'settle':
        return job.stderr.moveFrontTo(effect.range.end);
      case 'dropInput':
        return this.#input.dropTo(effect.end);
      case 'check':
        return void this.#failUnlessClosing(checkCuts(job, effect));
      case 'resplit':
        return job.context.emit({ event: 'resplit', id: this.id, ...effect.range });
      case 'throttled':
        return job.context.notice('info', `running fewer workers for now: ${effect.shortage}`, 'throttled');
      case 'shortOfMemory':
        return job.notices.shortOfMemory(effect.workers);
      case 'stalled':
        return job.notices.stalled(effect, attempts.get(effect.attempt)?.pid);
      case 'fail':
        job.stderr.showAllHeld();
        return job.notices.jobFailed(effect);
      case 'closeInput':
        return void this.#input.close();
      case 'release':
        return void this.#release(effect);
      case 'finish':
        return void finish(job, this.#input, effect);
      case 'closeOutput':
        return void closeOutput(job, this.#input, effect.tally, this.readable);
      case 'conclude':
        return void this.#conclude(effect.tally);
    }
  }

  #expectedBytes(): number | undefined {
    if (!this.#job.setup) return undefined;
    const { shape, input, estimateSize } = this.#job.setup;
    const size = Math.min(shape.size, input.source.size);
    return size === Infinity ? estimateSize() : size;
  }

  /** For an open or a cut, which may fail, or have to wait for a stream's producer. */
  #answerLater(answering: Promise<void>): void {
    const mayWait = this.#input.source?.arrivesGradually ?? true;
    const tellOfWait = (): void => this.#job.context.loop.post({ kind: 'awaitingInput', job: this.key });
    const timer = mayWait ? setTimeout(tellOfWait, AWAITING_INPUT_MS) : undefined;
    void this.#failUnlessClosing(answering).finally(() => clearTimeout(timer));
  }

  /** Closing the input of a job that has ended makes its pending reads, and its trial, fail. */
  #failUnlessClosing(step: Promise<void>): Promise<void> {
    return step.catch((error: unknown) => {
      if (!this.#input.isClosing) this.#job.reportIoFailure(error);
    });
  }

  async #cut(effect: EffectOf<'cut'>): Promise<void> {
    const { estimateSize, cachedWorks } = this.#job.requiredSetup;
    const findPlanned = (): ReturnType<typeof findCut> => findCut(this.#job.requiredSetup, effect);
    const found = await (cachedWorks?.cut(effect, findPlanned) ?? findPlanned()).catch((error: unknown) => {
      // A job that falls back has given up its cut, and may have closed this input.
      if (!this.#job.fallBack) throw error;
    });
    if (!found) return;
    const { job, request } = effect;
    this.#job.context.loop.answer({ kind: 'cut', job, request, ...found, estimatedSize: estimateSize() });
  }

  async #release({ works }: EffectOf<'release'>): Promise<void> {
    const job = this.#job;
    const { output, plan, written = [], input, shape } = job.requiredSetup;
    const hasCut = works.some((work) => lengthOf(work) < input.source.size);
    if (plan.isSplit && hasCut) for (const each of written) each.watch();
    if (job.committingRejects) await job.committingRejects;
    await output.release(works).catch((error: unknown) => {
      // A job that was split untried has kept no track of what it has written, and so cannot start over.
      if (error instanceof Obstructed && shape.holding?.isJudgedOnRelease) reportObserved(job, error);
      else job.reportIoFailure(error);
    });
    job.context.loop.post({ kind: 'released', job: this.key });
  }

  async #conclude(tally: Tally): Promise<void> {
    const job = this.#job;
    await job.notices.allGiven;
    const { summary, exitStatus } = resultOf(job, tally);
    if (job.setup?.cache) await job.setup.cache.end(summary, job.setup.plan);
    this.exitStatus = exitStatus;
    job.context.loop.post({ kind: 'concluded', job: this.key });
    this.#onEnded(summary, exitStatus);
    job.context.emit({ event: 'job-ended', id: this.id, ...summary });
    this.#resolveSummary(summary);
    // The caller may keep the job for long, and with it all that these hold.
    job.setup = undefined;
    this.#input.source = undefined;
  }
}
