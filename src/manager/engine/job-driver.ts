import type { Readable } from 'node:stream';
import { GangsawError, Refusal, isShortage, reasonOf } from '../../model/errors.js';
import type { JobId, Summary } from '../../model/events.js';
import { failureOf } from '../../model/failure.js';
import { invariant } from '../../model/invariant.js';
import type { Progress } from '../../model/ports.js';
import { lengthOf, totalLengthOf, type Range } from '../../model/range.js';
import { steadyMs } from '../../model/time.js';
import { okExitOf } from '../../model/worker.js';
import type { Destination } from '../../output/destination.js';
import type { ReadableSink } from '../../output/sinks/readable-sink.js';
import type { EffectOf, JobEffect, Tally } from '../../plan/effects.js';
import type { JobRules } from '../../plan/facts.js';
import { allowsLastRun } from '../../plan/last-run.js';
import { emptyStream, type Job } from '../job.js';
import { exitStatusOf, summaryOf, type JobFailure } from '../job-summary.js';
import { JobNotices } from '../messages/job-notices.js';
import { JobStderr } from '../messages/job-stderr.js';
import type { JobDestination } from '../run-outputs.js';
import { noResultOf, type JobSetup } from '../setup/job-setup.js';
import { openJob } from '../setup/open-job.js';
import { pacingOf } from '../setup/pacing.js';
import { inputNameOf, type Task } from '../task.js';
import { AttemptDriver } from './attempt-driver.js';
import type { Context } from './context.js';
import { findCut } from './find-cut.js';
import { JobOpening } from './job-opening.js';
import { rulesOf } from './job-rules.js';
import type { JobProgress } from './progress.js';
import type { RehearsalResult } from './rehearsal.js';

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

/** Performs the plan's effects for one job, and reports their results as facts. It decides nothing itself. */
export class JobDriver implements Job {
  readonly key: number;
  readonly id: JobId;
  readonly task: Task;
  readonly destination: Destination;
  readonly readable: ReadableSink | undefined;
  readonly rules: JobRules;
  #resolveSummary: (summary: Summary) => void = () => {};
  readonly summary = new Promise<Summary>((resolve) => (this.#resolveSummary = resolve));
  exitStatus: number | undefined;
  /** Input bytes that earlier runs have done. */
  resumedBytes = 0;
  readonly #context: Context;
  readonly #onEnded: JobDriverOptions['onEnded'];
  /** The job's index among those that write to its destination. */
  readonly #jobIndex: number;
  readonly #notices: JobNotices;
  readonly #stderr: JobStderr;
  /** By the plan's number for each, until the plan has committed or discarded its output. */
  readonly #attempts = new Map<number, AttemptDriver>();
  readonly #opening = new JobOpening();
  #setup: JobSetup | undefined;
  #startedMs: number | undefined;
  #committedBytes = 0;
  #retries = 0;
  #isCancelled = false;
  /** Resolves once every rejected record so far has been read from the input and committed. */
  #committingRejects: Promise<void> | undefined;
  /** Set once the input has begun to close. */
  #closingInput: Promise<void> | undefined;
  /** Why the input turned out, after its last work, not to be what was opened. */
  #inputChange: Error | undefined;
  /** Tells a runner that launches agents that this job needs them no longer. */
  #endDemand: (() => void) | undefined;

  constructor(context: Context, { key, id, task, destination, readable, onEnded }: JobDriverOptions) {
    this.#context = context;
    this.#onEnded = onEnded;
    this.#notices = new JobNotices(context, inputNameOf(task), task.options);
    this.#stderr = new JobStderr(context.stderr);
    this.key = key;
    this.id = id;
    this.task = task;
    this.destination = destination;
    this.readable = readable;
    this.rules = rulesOf(task, context);
    // Jobs that write when they are done keep no place in their destination, and have no journal.
    const hasNoTurn = task.output.kind === 'shared' && task.output.order === 'done';
    this.#jobIndex = hasNoTurn ? 0 : destination.addJob();
  }

  get path(): string {
    return inputNameOf(this.task);
  }

  get failure(): JobFailure | undefined {
    return this.#notices.failure;
  }

  get output(): Readable {
    return this.readable?.stream ?? emptyStream();
  }

  cancel(): void {
    if (this.exitStatus !== undefined || this.#isCancelled) return;
    this.#isCancelled = true;
    this.#opening.announce('cancelled');
    this.#context.loop.post({ kind: 'cancelled', job: this.key });
    this.#setup?.output.halt();
    if (this.#ownsDestination) this.destination.abandon();
    // Counting lines for a message must not hold up the end of the run.
    if (this.#context.isStopped()) this.#setup?.input.lines.close();
  }

  progress(): JobProgress {
    let bytes = this.resumedBytes + this.#committedBytes;
    // Once the input is closed, the total is what has been done.
    const totalBytes = this.#closingInput && this.#setup ? bytes : this.#expectedBytes();
    for (const attempt of this.#attempts.values()) bytes += attempt.progress()?.consumed ?? 0;
    return { bytes, totalBytes, resumedBytes: this.resumedBytes, retries: this.#retries };
  }

  addAttemptProgressTo(byAttempt: Map<number, Progress>): void {
    this.#attempts.forEach((attempt, number) => {
      const progress = attempt.progress();
      if (progress) byAttempt.set(number, progress);
    });
  }

  perform(effect: JobEffect): void {
    switch (effect.kind) {
      case 'open':
        return this.#answerLater(this.#open(effect));
      case 'reshape':
        return void this.#reshape();
      case 'cut':
        return this.#answerLater(this.#cut(effect));
      case 'start':
        return this.#startAttempt(effect);
      case 'trim':
        return this.#attempts.get(effect.attempt)?.trim(effect.keepShare);
      case 'withdraw':
        return this.#attempts.get(effect.attempt)?.withdraw();
      case 'stop':
        return this.#attempts.get(effect.attempt)?.stop(effect.how);
      case 'commit':
      case 'learnHeader':
      case 'discard':
        return this.#settleAttempt(effect);
      case 'rehearse':
        return void this.#rehearse(effect);
      case 'supersede':
        this.#committedBytes -= totalLengthOf(effect.works);
        return this.#requiredSetup.output.supersede(effect.works);
      case 'settle':
        return this.#settle(effect.range);
      case 'resplit':
        return this.#context.emit({ event: 'resplit', id: this.id, ...effect.range });
      case 'throttled':
        return this.#context.notice('info', `running fewer workers for now: ${effect.shortage}`, 'throttled');
      case 'shortOfMemory':
        return this.#notices.shortOfMemory(effect.workers);
      case 'stalled':
        return this.#notices.stalled(effect, this.#attempts.get(effect.attempt)?.pid);
      case 'fail':
        this.#stderr.showAllHeld();
        return this.#notices.jobFailed(effect);
      case 'closeInput':
        return void this.#closeInput();
      case 'release':
        return void this.#release(effect);
      case 'finish':
        return void this.#finish(effect);
      case 'closeOutput':
        return void this.#closeOutput(effect.tally);
      case 'conclude':
        return void this.#conclude(effect.tally);
    }
  }

  /** For the effects that the plan gives only to a job that is open. */
  get #requiredSetup(): JobSetup {
    invariant(this.#setup, 'an effect for a job that is not open');
    return this.#setup;
  }

  get #ownsDestination(): boolean {
    return this.task.output.kind !== 'shared';
  }

  /** Whether a committed work's input must stay until it is settled, since a last run may read it again. */
  get #keepsInput(): boolean {
    const { input, shape } = this.#requiredSetup;
    return input.source.arrivesGradually && allowsLastRun(this.rules, shape);
  }

  #expectedBytes(): number | undefined {
    if (!this.#setup) return undefined;
    const { shape, input, estimateSize } = this.#setup;
    const size = Math.min(shape.size, input.source.size);
    return size === Infinity ? estimateSize() : size;
  }

  /** For an open or a cut, which may fail, or have to wait for a stream's producer. */
  #answerLater(answering: Promise<void>): void {
    const mayWait = this.#opening.source === undefined || this.#opening.source.arrivesGradually;
    const tellOfWait = (): void => this.#context.loop.post({ kind: 'awaitingInput', job: this.key });
    const timer = mayWait ? setTimeout(tellOfWait, AWAITING_INPUT_MS) : undefined;
    void answering
      .catch((error: unknown) => {
        // Closing the input of a job that has ended makes its pending reads fail.
        if (!this.#closingInput) this.#reportIoFailure(error);
      })
      .finally(() => clearTimeout(timer));
  }

  async #open({ mayRunUncut }: EffectOf<'open'>): Promise<void> {
    this.#markStarted();
    const setup = await this.#openOrDefer(mayRunUncut && !this.rules.rate && !this.task.inspect);
    if (!setup) return;
    if (this.#closingInput) return setup.output.close();
    this.#setup = setup;
    // A dry run needs only the setup.
    if (this.task.inspect) {
      this.task.inspect(setup.plan);
      return this.cancel();
    }
    const { input, shape, restored, plan } = setup;
    if (this.task.input.kind === 'path') this.#notices.input = input;
    const pacing = await pacingOf(setup, this.rules.rate);
    if (this.#closingInput) return;
    this.#notices.planned(plan);
    this.resumedBytes = totalLengthOf(restored);
    if (this.resumedBytes > 0 && !setup.isSkipped) this.#notices.resumed(this.resumedBytes);
    if (this.#isCancelled) setup.output.halt();
    this.#requestAgents(setup, shape.divisible);
    this.#followSize(setup);
    if (!this.#keepsInput) for (const work of restored) input.source.drop(work);
    const size = setup.isSkipped ? shape.size : Math.min(shape.size, input.source.size);
    this.#context.loop.answer({
      kind: 'opened',
      job: this.key,
      shape: { ...shape, ...pacing, size },
      restored,
    });
    if (setup.output.wasFinishedEarlier && this.resumedBytes < size) this.#stopWorks();
  }

  /** Tells the plan that the output needs no further work. */
  #stopWorks(): void {
    this.#setup?.output.expectNoMore();
    this.#context.loop.post({ kind: 'satisfied', job: this.key });
  }

  /** Unset where there was no descriptor to spare, which the plan has then been told. */
  async #openOrDefer(mayRunUncut: boolean): Promise<JobSetup | undefined> {
    const { id, task, destination } = this;
    const onTrial = (job: Pick<JobSetup, 'runner' | 'input'>): void => {
      // Agents may take minutes to launch, so they are all asked for before the verdict.
      this.#requestAgents(job, true);
      // This frees the slot that the plan keeps for the job, so that the samples can have it.
      this.#context.loop.post({ kind: 'awaitingInput', job: this.key });
    };
    try {
      return await openJob(this.#context, {
        id,
        task,
        destination,
        jobIndex: this.#jobIndex,
        mayRunUncut,
        ...this.#opening.hooks,
        onTrial,
        stopWorks: () => this.#stopWorks(),
      });
    } catch (error) {
      this.#opening.source?.close();
      this.#opening.source = undefined;
      if (error instanceof Refusal) destination.fail(error);
      if (!isShortage(error)) throw error;
      this.#context.loop.post({ kind: 'openDeferred', job: this.key, shortage: reasonOf(error) });
      return undefined;
    } finally {
      this.#opening.forgetWait();
    }
  }

  /** Runs the trial that was put off, so that a job which began as one work can be cut. */
  async #reshape(): Promise<void> {
    try {
      const earlier = this.#requiredSetup;
      const setup = await earlier.replan?.();
      if (!setup) return;
      // The job's one work may have ended in the meantime.
      if (this.#closingInput || !earlier.output.isEmpty) return await setup.output.close();
      this.#notices.planned(setup.plan);
      this.#setup = setup;
      this.#context.loop.answer({ kind: 'reshaped', job: this.key, shape: setup.shape });
      await earlier.output.close();
    } catch (error) {
      // The job's one work may have ended in the meantime, which ends its trial.
      if (!this.#closingInput) this.#reportIoFailure(error);
    }
  }

  /**
   * Tells a runner that launches agents how many slots the job could use, counting no further than `enough`.
   */
  #requestAgents({ runner, input }: Pick<JobSetup, 'runner' | 'input'>, mayBeCut: boolean): void {
    if (this.#closingInput) return;
    this.#endDemand ??= runner.addDemand?.(async (enough) => {
      // A sample needs an agent, but its records are counted with the job that it is from.
      if (this.task.sampleListener) return 0;
      if (this.task.input.kind === 'generated') return Math.max(1, this.task.input.lines ?? 1);
      return mayBeCut ? Math.max(1, await input.countRecords(enough)) : 1;
    });
  }

  /** Tells the journal the input's size, and the plan too if that is known only when a stream ends. */
  #followSize({ input: { source }, journal }: JobSetup): void {
    if (source.size !== Infinity) return journal?.recordInputSize(source.size);
    source.onSized(() => {
      journal?.recordInputSize(source.size);
      this.#context.loop.post({ kind: 'sized', job: this.key, size: source.size });
    });
  }

  async #cut(effect: EffectOf<'cut'>): Promise<void> {
    const { input, estimateSize } = this.#requiredSetup;
    const found = await findCut(input, effect);
    const { job, request } = effect;
    this.#context.loop.answer({ kind: 'cut', job, request, ...found, estimatedSize: estimateSize() });
  }

  #startAttempt(start: EffectOf<'start'>): void {
    const setup = this.#requiredSetup;
    // In a search for bad records, each failure may be of another record, and is to be shown whole.
    const isSearch = this.rules.allowsRejects && setup.shape.divisible;
    const stderr = isSearch ? undefined : this.#stderr.forAttempt(start.range);
    const job = { id: this.id, task: this.task, setup, output: () => this.#requiredSetup.output, stderr };
    this.#attempts.set(start.attempt, new AttemptDriver(this.#context, job, start));
  }

  async #rehearse(effect: EffectOf<'rehearse'>): Promise<void> {
    // A rehearsal that cannot be made has seen nothing, and the attempt's own failure is the one to report.
    const result = await this.#runRehearsal(effect).catch(() => undefined);
    this.#notices.lastingEffect ??= result?.lastingEffect;
    this.#context.loop.post({
      kind: 'rehearsed',
      job: this.key,
      hasLastingEffect: result?.lastingEffect !== undefined,
      succeeded: result?.succeeded,
    });
  }

  async #runRehearsal({ attempt, after, tookMs }: EffectOf<'rehearse'>): Promise<RehearsalResult> {
    const given = await this.#attempts.get(attempt)?.given();
    invariant(given, 'an effect for an attempt that is over');
    const { rehearse } = await import('./rehearsal.js');
    return rehearse(this.#context.sampleHost, {
      ...given,
      after,
      tookMs,
      lastAttempt: this.rules.retries + 1,
      local: this.task.options.local,
      signal: this.#opening.hooks.signalFor('inputClosed'),
    });
  }

  #settle(range: Range): void {
    this.#stderr.moveFrontTo(range.end);
    if (this.#keepsInput) this.#requiredSetup.input.source.drop(range);
  }

  /** Does with an attempt's output what the plan has decided. */
  #settleAttempt(effect: EffectOf<'commit' | 'learnHeader' | 'discard'>): void {
    const attempt = this.#attempts.get(effect.attempt);
    invariant(attempt, 'an effect for an attempt that is over');
    // After a reject the attempt is needed once more, to commit the bad record.
    if (effect.kind !== 'discard' || effect.next !== 'reject') this.#attempts.delete(effect.attempt);
    try {
      if (effect.kind === 'learnHeader') return attempt.keepAsHeaderOutput();
      if (effect.kind === 'discard') return this.#discard(attempt, effect);
      this.#committedBytes += lengthOf(effect.work);
      if (effect.work.rejected) return this.#commitRejected(attempt, effect);
      attempt.commit(effect.work);
      if (!this.#keepsInput) this.#requiredSetup.input.source.drop(effect.work);
    } catch (error) {
      this.#haltOutput(error);
    }
  }

  #commitRejected(attempt: AttemptDriver, { work }: Pick<EffectOf<'commit'>, 'work'>): void {
    const earlier = this.#committingRejects;
    const committing = attempt.commitRejected(work).catch((error: unknown) => {
      if (!this.#isCancelled) this.#haltOutput(error);
    });
    // The two run side by side, and this waits for both.
    this.#committingRejects = committing.then(() => earlier);
  }

  #haltOutput(error: unknown): void {
    this.#requiredSetup.output.halt();
    this.#reportIoFailure(error);
  }

  #discard(attempt: AttemptDriver, effect: EffectOf<'discard'>): void {
    const runsAgain = effect.next === 'retry' || effect.next === 'resplit';
    if (runsAgain && effect.failures !== undefined) this.#retries++;
    this.#notices.attemptFailed(effect, this.rules.retries, this.#requiredSetup.shape.divisible);
    attempt.discard(effect);
    if (effect.next === 'fail' || effect.runsToEnd) this.#stderr.dropFailuresAfter(effect.range.start);
    else if (effect.next === 'drop' && !this.#isCancelled) attempt.dropStderr();
  }

  async #release({ works }: EffectOf<'release'>): Promise<void> {
    if (this.#committingRejects) await this.#committingRejects;
    await this.#requiredSetup.output.release(works).catch((error: unknown) => this.#reportIoFailure(error));
    this.#context.loop.post({ kind: 'released', job: this.key });
  }

  /** Writes the merge's result and the summary line, or a failed job's last word. */
  async #finish({ tally, lastWord }: EffectOf<'finish'>): Promise<void> {
    const { output } = this.#requiredSetup;
    await this.#closeInput();
    let complete = false;
    try {
      if (this.#inputChange) throw this.#inputChange;
      if (lastWord) await output.finishWithLastWord(lastWord);
      else if (!this.#isCancelled) await output.finish(() => this.#summaryLine(tally));
      complete = output.isFinished;
    } catch (error) {
      this.#reportIoFailure(error);
    }
    this.#context.loop.answer({ kind: 'finished', job: this.key, complete });
  }

  async #closeOutput(tally: Tally): Promise<void> {
    this.#markStarted();
    this.#stderr.showAllHeld();
    await this.#closeInput();
    await this.#notices.allGiven;
    try {
      if (tally.status !== 'done') await this.#markOutputUnfinished(tally);
      await this.#setup?.output.close();
      const { failure } = this.#notices;
      if (tally.status === 'failed' && failure) this.readable?.fail(new GangsawError(failure.text));
      if (this.#ownsDestination) await this.destination.close(this.#keepsPartialOutput(tally));
    } catch (error) {
      this.#reportIoFailure(error);
    }
    this.#context.loop.answer({ kind: 'outputClosed', job: this.key });
  }

  async #markOutputUnfinished(tally: Tally): Promise<void> {
    const line = this.#context.isStopped() ? undefined : this.#summaryLine(tally);
    // The job has already failed or been cancelled, and that first cause is the one to report.
    await this.destination.markJobUnfinished(line).catch(() => {});
  }

  /** It is kept after a failure or a stop of the whole run, but not after this job alone was cancelled. */
  #keepsPartialOutput({ status }: Tally): boolean {
    const { output } = this.task;
    return (
      output.kind === 'file' && output.keepsPartial && (status === 'failed' || this.#context.isStopped())
    );
  }

  async #conclude(tally: Tally): Promise<void> {
    await this.#notices.allGiven;
    const summary = this.#summaryOf(tally);
    const okExit = this.#setup ? okExitOf(this.#setup.spec.worker) : [];
    this.exitStatus = exitStatusOf(
      { ...tally, noResult: noResultOf(tally, this.#setup) },
      this.#notices.failure,
      okExit,
    );
    this.#context.loop.post({ kind: 'concluded', job: this.key });
    this.#onEnded(summary, this.exitStatus);
    this.#context.emit({ event: 'job-ended', id: this.id, ...summary });
    this.#resolveSummary(summary);
    // The caller may keep the job for long, and with it all that these hold.
    this.#setup = undefined;
    this.#opening.source = undefined;
  }

  #summaryOf(tally: Tally): Summary {
    return summaryOf(tally, {
      path: this.path,
      elapsedMs: steadyMs() - this.#markStarted(),
      counts: this.#setup?.output.counts ?? this.task.summaryAsOutput?.zeroCounts,
      failure: this.#notices.failure,
    });
  }

  #summaryLine(tally: Tally): Buffer | undefined {
    return this.task.summaryAsOutput && Buffer.from(`${JSON.stringify(this.#summaryOf(tally))}\n`);
  }

  /** Emits `job-started` once, and returns the start time. */
  #markStarted(): number {
    if (this.#startedMs !== undefined) return this.#startedMs;
    const origin = this.task.input.kind === 'generated' ? { generated: true as const } : {};
    this.#context.emit({ event: 'job-started', id: this.id, path: this.path, ...origin });
    this.#startedMs = steadyMs();
    return this.#startedMs;
  }

  #closeInput(): Promise<void> {
    this.#closingInput ??= this.#closeInputAfterNotices();
    return this.#closingInput;
  }

  /** A notice may still need the input, for its line numbers. */
  async #closeInputAfterNotices(): Promise<void> {
    this.#endDemand?.();
    this.#opening.announce('inputClosed');
    const { source } = this.#opening;
    await source?.verifyWhole?.(() => this.#isCancelled).catch((error: Error) => (this.#inputChange = error));
    if (source && source.growth > 0 && !this.#inputChange)
      this.#notices.inputGrew(source.growth, source.size);
    await this.#notices.allGiven;
    if (!this.#isCancelled) await this.#committingRejects;
    if (this.#setup) this.#setup.input.close();
    else this.#opening.close();
  }

  #reportIoFailure(error: unknown): void {
    const destinationFailed = this.destination.error !== undefined;
    this.#context.loop.post({
      kind: 'ioFailed',
      job: this.key,
      failure: failureOf(error),
      destinationFailed,
    });
  }
}
