import { PipeCopies } from '../../input/pipe-copies.js';
import { checkClusterOptions } from '../../model/cluster-options.js';
import type { JobId, Summary } from '../../model/events.js';
import { BUFFER_BYTES_DEFAULT, CLUSTER_SLOTS_MAX } from '../../model/limits.js';
import type { Progress, Runner } from '../../model/ports.js';
import type { Destination } from '../../output/destination.js';
import { SpoolStore } from '../../output/spool.js';
import type { Effect } from '../../plan/effects.js';
import { Plan } from '../../plan/plan.js';
import { BlockFile } from '../../posix/files/block-file.js';
import { Guard } from '../../posix/processes/guard.js';
import { startThreadPool } from '../../posix/runtime/thread-pool.js';
import type { RunCaches } from '../cache/run-caches.js';
import type { JobHost } from '../job-host.js';
import { Announcer, type EngineListener } from '../messages/announcer.js';
import { asksForWorkers, bytesOf, checkWorkers, defaultWorkers, type RunOptions } from '../options.js';
import { RunOutputs } from '../run-outputs.js';
import type { Task } from '../task.js';
import { SharedTrials } from '../trial/shared-trials.js';
import type { Context } from './context.js';
import { JobDriver } from './job-driver.js';
import { JobTable } from './job-table.js';
import { Loop } from './loop.js';
import type { RunProgress } from './progress.js';
import { SerialJobs } from './serial-jobs.js';
import { startRunner } from './start-runner.js';
import { Totals } from './totals.js';

/**
 * Joins the plan to the runner, the inputs and the outputs. Each effect of the plan goes to its job's driver.
 */
export class Engine implements JobHost {
  readonly temp: Guard;
  readonly store: SpoolStore;
  readonly notice: Announcer['notice'];
  readonly emit: Announcer['emit'];
  workers: number;
  /** Why no new job is taken, once the cluster has begun to terminate. */
  refusal: Error | undefined;
  stopped: { reason: unknown } | undefined;
  #onStop = (): void => {};
  readonly whenStopped = new Promise<void>((resolve) => (this.#onStop = resolve));
  readonly #plan: Plan;
  readonly #context: Context;
  readonly #outputs: RunOutputs;
  readonly #jobs = new JobTable();
  readonly #serialJobs = new SerialJobs();
  readonly #totals = new Totals();
  /** Unset until the runner has started. */
  #runner: Runner | undefined;
  /** Unset until a job has asked for a cache. */
  #caches: RunCaches | undefined;
  /** How many slots the runner has, where that is not the manager's choice. */
  #capacity = Infinity;
  #jobsToCome = 0;
  #activeMultiJobRuns = 0;
  #wasResized = false;
  #isClosing = false;

  constructor(options: RunOptions, listener: EngineListener) {
    const defaultCount = options.cluster === undefined ? defaultWorkers() : CLUSTER_SLOTS_MAX;
    this.workers = options.workers === undefined ? defaultCount : checkWorkers(options.workers);
    checkClusterOptions(options);
    this.#plan = new Plan(this.workers, bytesOf(options.buffer) ?? BUFFER_BYTES_DEFAULT);
    const rejects = RunOutputs.rejectsOf(options);
    const { emit, notice, stderr } = new Announcer(listener);
    const guard = Guard.hold();
    startThreadPool(this.workers);
    this.temp = guard;
    this.store = new SpoolStore(BlockFile.temporary(guard));
    this.notice = notice;
    this.emit = emit;
    this.#outputs = new RunOutputs(options, rejects, {
      store: this.store,
      guard,
      notice,
      workers: () => this.workers,
      whenStopped: this.whenStopped,
    });
    this.#context = {
      loop: new Loop(this.#plan, {
        perform: (effect) => this.#perform(effect),
        progress: () => this.#attemptProgress(),
        crashed: (error) => this.#crash(error),
      }),
      guard,
      rejects,
      pipeCopies: new PipeCopies(guard, (text) => notice('warning', text)),
      store: this.store,
      openFurther: (main, path) => this.#outputs.openFurther(main, path),
      caches: async () => {
        const { RunCaches } = await import('../cache/run-caches.js');
        return (this.#caches ??= new RunCaches(notice, options.allowChanged === true));
      },
      packers: () => this.#outputs.packers(),
      hasSeveralJobs: () => this.#jobs.pathsGiven > 1,
      unordered: options.unordered === true,
      runner: Promise.resolve().then(() => this.#startRunner(options)),
      isStopped: () => this.stopped !== undefined,
      runSerially: (request) => this.#serialJobs.start(this.#context, request),
      trials: new SharedTrials(),
      sampleHost: this,
      asksForWorkers: (job) => this.#wasResized || asksForWorkers(options, job),
      emit,
      notice,
      stderr,
    };
    const stop = (error: unknown): void => this.stop(error);
    if (this.sharedOutput) this.sharedOutput.onError = stop;
    this.sharedOutput?.sink.catch(stop);
    this.#context.runner.catch(stop);
  }

  get width(): number {
    return Math.min(this.workers, this.#capacity);
  }

  get sharedOutput(): Destination | undefined {
    return this.#outputs.shared;
  }

  get unendedJobs(): number {
    return this.#jobs.size;
  }

  get hasFailedJob(): boolean {
    return this.#totals.hasFailedJob;
  }

  get exitStatus(): number {
    return this.#totals.exitStatus;
  }

  submit(task: Task): JobDriver {
    this.#jobs.checkIsFree(task.id);
    this.#outputs.refuseClashingPaths(task);
    const context = task.sampleListener
      ? { ...this.#context, emit: () => {}, notice: () => {} }
      : this.#context;
    const job: JobDriver = this.#jobs.add(task, (key, id) => {
      const opened = this.#outputs.openFor(task.output, () => job.cancel());
      const onEnded = (summary: Summary, exitStatus: number): void => {
        if (!task.sampleListener) this.#totals.add(summary, exitStatus, job.progress().resumedBytes);
        this.#jobs.remove(job);
      };
      return new JobDriver(context, { key, id, task, ...opened, onEnded });
    });
    this.#context.loop.post({ kind: 'submitted', job: job.key, rules: job.rules });
    if (this.stopped) job.cancel();
    return job;
  }

  find(id: JobId): JobDriver | undefined {
    return this.#jobs.byId(id);
  }

  drainTo(jobs: number): Promise<void> {
    return this.#jobs.drainTo(jobs);
  }

  expectJobs(count: number): void {
    this.#jobsToCome = count;
  }

  async asOneRun<Result>(run: () => Promise<Result>): Promise<Result> {
    this.#activeMultiJobRuns++;
    try {
      return await run();
    } finally {
      this.#activeMultiJobRuns--;
    }
  }

  async whenStarted(): Promise<void> {
    await this.#context.runner.catch(() => {});
  }

  openOutput(path: string, resume: boolean): Destination {
    return this.#outputs.open(path, { resume });
  }

  resize(workers: number): void {
    checkWorkers(workers);
    this.#wasResized = true;
    if (workers === this.workers) return;
    this.workers = workers;
    this.emit({ event: 'resized', workers });
    this.#context.loop.post({ kind: 'resized', workers });
  }

  progress(): RunProgress {
    return {
      ...this.#totals.progress(this.#jobs.all(), this.#jobsToCome),
      workers: Math.min(this.width, this.#plan.shortageLimit),
      inTrial: this.#context.trials.running > 0,
    };
  }

  /** Cancels every job. Workers are asked to end, or with `force` killed at once. */
  stop(reason: unknown, force: boolean = false): void {
    if (force) void this.#runner?.close('force');
    if (this.stopped) return;
    this.stopped = { reason };
    this.#onStop();
    this.sharedOutput?.abandon();
    for (const job of this.#jobs.all()) {
      job.destination.abandon();
      job.cancel();
    }
    if (this.#isClosing) void this.#runner?.close('ask');
  }

  /** Waits for the jobs, lets the workers go, and completes the shared output if every job was done. */
  async close(): Promise<void> {
    const { guard, store, pipeCopies } = this.#context;
    await this.drainTo(0);
    this.#isClosing = true;
    try {
      await this.whenStarted();
      await this.#runner?.close(this.stopped ? 'ask' : 'finish');
      await this.#outputs.close(this.#outcome);
      this.#caches?.close();
    } finally {
      pipeCopies.close();
      store.spill.close();
      await guard.release(this.stopped !== undefined);
    }
    if (this.stopped) throw this.stopped.reason;
  }

  get #outcome(): Parameters<RunOutputs['close']>[0] {
    if (this.stopped || this.hasFailedJob) return 'short';
    if (this.#totals.hasDoneJob) return 'finished';
    return this.#jobs.hasHadJob ? 'noJobDone' : 'noJobGiven';
  }

  async #startRunner(options: RunOptions): Promise<Runner> {
    this.#runner = await startRunner(options, this.#context, {
      workers: () => this.workers,
      capacity: (slots) => {
        this.#capacity = slots;
        this.#context.loop.post({ kind: 'capacity', slots });
      },
      closing: (why) => {
        this.refusal = why;
        return this.#jobs.size === 0 && this.#activeMultiJobRuns === 0;
      },
      broke: (error) => this.stop(error),
    });
    return this.#runner;
  }

  #perform(effect: Effect): void {
    if ('job' in effect)
      (this.#jobs.byKey(effect.job) ?? this.#serialJobs.drivers.get(effect.job))?.perform(effect);
    else if (!this.#isClosing && !this.stopped) this.#runner?.[effect.kind]?.(effect.slot);
  }

  #attemptProgress(): Map<number, Progress> {
    const byAttempt = new Map<number, Progress>();
    for (const job of this.#jobs.all()) job.addAttemptProgressTo(byAttempt);
    for (const job of this.#serialJobs.drivers.values()) job.addAttemptProgressTo(byAttempt);
    return byAttempt;
  }

  /** After a bug of ours the plan cannot be trusted to end its jobs, so they are not waited for. */
  #crash(error: unknown): void {
    this.stop(error, true);
    this.#jobs.abandon();
  }
}
