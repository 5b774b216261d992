import { access } from 'node:fs';
import { versionAt } from '../input/fingerprint.js';
import { PipeCopies } from '../input/pipe-copies.js';
import { checkClusterOptions } from '../model/cluster-options.js';
import { usageError } from '../model/errors.js';
import { stamp, type GangsawEvent, type JobId, type Notice, type Summary } from '../model/events.js';
import { BUFFER_BYTES_DEFAULT, RETRIES_DEFAULT, WORKERS_MAX } from '../model/limits.js';
import type { Progress, Runner } from '../model/ports.js';
import { Destination } from '../output/destination.js';
import { openSink } from '../output/sinks/open-sink.js';
import { pathOfInput, refuseSideFile } from '../output/paths.js';
import { ReadableSink } from '../output/sinks/readable-sink.js';
import { Rejects } from '../output/rejects.js';
import { SpoolStore } from '../output/spool.js';
import type { Effect } from '../plan/effects.js';
import { Plan } from '../plan/plan.js';
import { BlockFile } from '../posix/block-file.js';
import { Guard } from '../posix/guard.js';
import type { AttemptRun } from './attempt-run.js';
import type { Context } from './context.js';
import type { JobHost } from './job-host.js';
import { JobRun, type JobHooks } from './job-run.js';
import { Loop } from './loop.js';
import { bytesOf, checkWorkers, defaultWorkers, msOf, type RunOptions } from './options.js';
import type { RunProgress } from './progress.js';
import { startRunner } from './start-runner.js';
import type { Outlet, Task } from './task.js';
import { Totals } from './totals.js';

export interface Audience {
  event(event: GangsawEvent): void;
  notice(notice: Notice): void;
  stderr(lines: Buffer): void;
}

/** What every worker would print: a shell's line for a command that it cannot find, or a shipped worker's complaint. */
const SAID_BY_ALL = /^(\S*sh: [^\n]*not found|gangsaw: [^\n]*)\n$/;

/** Joins the plan to the ports, and keeps the jobs that have not ended. */
export class Engine implements JobHost {
  readonly context: Context;
  readonly totals = new Totals();
  readonly jobs = new Map<number, JobRun>();
  /** Takes the output of every job that has none of its own. */
  readonly sharedOutput: Destination | undefined;
  workers: number;
  /** Jobs that the caller has yet to submit, for the progress figures. */
  #jobsToCome = 0;
  /** Runs made of several jobs that are under way. Between their jobs, the manager is not idle. */
  #activeMultiJobRuns = 0;
  /** Why no new job is taken. */
  refusal: Error | undefined;
  /** Why it was stopped. */
  stopped: { reason: unknown } | undefined;
  #onStop!: () => void;
  readonly whenStopped = new Promise<void>((resolve) => (this.#onStop = resolve));
  readonly #options: RunOptions;
  readonly #hooks: JobHooks;
  readonly #attempts = new Map<number, AttemptRun>();
  readonly #byId = new Map<string, JobRun>();
  readonly #said = new Set<string>();
  #runner: Runner | undefined;
  #capacity = Infinity;
  #lastKey = 0;
  #lastId = 0;
  #onJobEnded: (() => void)[] = [];
  #closing = false;
  #crashed = false;

  constructor(options: RunOptions, audience: Audience) {
    this.#options = options;
    this.workers = checkWorkers(
      options.workers ?? (options.cluster === undefined ? defaultWorkers() : WORKERS_MAX),
    );
    checkClusterOptions(options);
    const plan = new Plan(this.workers, bytesOf(options.buffer) ?? BUFFER_BYTES_DEFAULT);
    const rejects = options.rejects === undefined ? undefined : new Rejects(options.rejects);
    if (typeof options.output === 'string') rejects?.refuseToBe(options.output);
    const loop = new Loop(plan, {
      perform: (effect) => this.#perform(effect),
      progress: () => this.#progress(),
      crashed: (error) => this.#crash(error),
    });
    const guard = Guard.hold();
    // Node starts its threads at their first use, and aborts if the workers have used up the user's processes by then.
    access('.', () => {});
    const isNew = (key: string): boolean => !this.#said.has(key) && Boolean(this.#said.add(key));
    this.context = {
      loop,
      guard,
      rejects,
      pipeCopies: new PipeCopies(guard, (text) => this.context.notice('warning', text)),
      store: new SpoolStore(BlockFile.temporary(guard)),
      unordered: options.unordered === true,
      runner: Promise.resolve().then(() => this.#startRunner()),
      emit: (body) => audience.event(stamp(body)),
      notice: (level, text, once) => {
        if (once === undefined || isNew(once)) audience.notice({ level, text });
      },
      stderr: (lines) => {
        const text = lines.length < 1024 ? lines.toString('latin1') : '';
        if (!SAID_BY_ALL.test(text) || isNew(text)) audience.stderr(lines);
      },
    };
    this.#hooks = {
      attempts: this.#attempts,
      isStopped: () => this.stopped !== undefined,
      resumed: (bytes) => (this.totals.resumedBytes += bytes),
      ended: (job, summary) => this.#jobEnded(job, summary),
    };
    this.sharedOutput = options.output === undefined ? undefined : this.openOutput(options.output);
    if (this.sharedOutput) this.sharedOutput.onError = (error): void => this.stop(error);
    for (const opening of [this.context.runner, this.sharedOutput?.sink])
      opening?.catch((error: unknown) => this.stop(error));
  }

  /** How many attempts can run at once just now. */
  get width(): number {
    return Math.min(this.workers, this.#capacity);
  }

  get unendedJobs(): number {
    return this.jobs.size;
  }

  get hasFailedJob(): boolean {
    return this.totals.hasFailed;
  }

  get temp(): JobHost['temp'] {
    return this.context.guard;
  }

  get store(): SpoolStore {
    return this.context.store;
  }

  get notice(): JobHost['notice'] {
    return this.context.notice;
  }

  get emit(): JobHost['emit'] {
    return this.context.emit;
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
    await this.context.runner.catch(() => {});
  }

  openOutput(target: string | number, resume: boolean = this.#options.resume === true): Destination {
    const { store, notice } = this.context;
    const { aroundWrite } = this.#options;
    return new Destination(async () => {
      const sink = await openSink(target, {
        resume,
        allowChanged: this.#options.allowChanged === true,
        store,
        versionAt,
        notice: (text) => notice('warning', text),
      });
      if (!aroundWrite || target !== 1) return sink;
      return {
        write: (buffers) => aroundWrite(() => sink.write(buffers), buffers),
        close: (end) => sink.close(end),
      };
    });
  }

  find(id: JobId): JobRun | undefined {
    return this.#byId.get(String(id));
  }

  submit(task: Task): JobRun {
    const { loop, rejects, unordered } = this.context;
    if (task.id !== undefined && this.find(task.id))
      throw usageError(`a job with the id ${JSON.stringify(task.id)} has not ended yet`);
    this.#refuseClashingPaths(task);
    const key = ++this.#lastKey;
    let id = task.id ?? (this.#lastId = Math.max(this.#lastId + 1, key));
    while (this.find(id)) id = ++this.#lastId;
    const job: JobRun = new JobRun(
      this.context,
      this.#hooks,
      key,
      id,
      task,
      this.#outletFor(task, () => job.cancel()),
    );
    this.jobs.set(key, job);
    this.#byId.set(String(id), job);
    const { retries = RETRIES_DEFAULT, timeout, rangeSize } = task.options;
    loop.post({
      kind: 'submitted',
      job: key,
      rules: {
        outputKey:
          task.output.kind === 'shared' && task.output.order === 'submitted'
            ? task.output.destination.id
            : undefined,
        unordered,
        summarised: task.writesSummary === true,
        retries,
        timeoutMs: msOf(timeout),
        rangeBytes: bytesOf(rangeSize),
        allowsRejects: rejects !== undefined,
      },
    });
    if (this.stopped) job.cancel();
    return job;
  }

  resize(workers: number): void {
    if (checkWorkers(workers) === this.workers) return;
    this.workers = workers;
    this.context.emit({ event: 'resized', workers });
    this.context.loop.post({ kind: 'resized', workers });
  }

  progress(): RunProgress {
    const progress = { ...this.totals.progress(this.jobs.values(), this.#jobsToCome), workers: this.width };
    for (const { consumed } of this.#progress().values()) progress.bytes += consumed;
    return progress;
  }

  /** Resolves once no more than this many jobs are left. */
  async drainTo(jobs: number): Promise<void> {
    while (this.jobs.size > jobs && !this.#crashed)
      await new Promise<void>((resolve) => this.#onJobEnded.push(resolve));
  }

  /** Cancels every job. Workers are asked to end, or with `force` killed at once. */
  stop(reason: unknown, force: boolean = false): void {
    if (force) void this.#runner?.close('force');
    if (this.stopped) return;
    this.stopped = { reason };
    this.#onStop();
    this.sharedOutput?.abandon();
    for (const job of this.jobs.values()) {
      job.outlet.destination.abandon();
      job.cancel();
    }
    if (this.#closing) void this.#runner?.close('ask');
  }

  /** Lets the workers go, and completes the shared output if every job was done. */
  async close(): Promise<void> {
    const { guard, store, runner } = this.context;
    await this.drainTo(0);
    this.#closing = true;
    try {
      await (await runner.catch(() => undefined))?.close(this.stopped ? 'ask' : 'finish');
      try {
        this.#closeRejects();
      } finally {
        await this.sharedOutput?.close(true);
      }
    } finally {
      this.context.pipeCopies.close();
      store.spill.close();
      await guard.release(this.stopped !== undefined);
    }
    if (this.stopped) throw this.stopped.reason;
  }

  /** Throws if a task's input or output is a file that the run would write over or remove. */
  #refuseClashingPaths({ input, output }: Task): void {
    const { rejects } = this.context;
    if (input.kind === 'path') {
      rejects?.refuseToBe(pathOfInput(input.path));
      if (typeof this.#options.output === 'string') refuseSideFile(input.path, this.#options.output);
      if (output.kind === 'file') refuseSideFile(input.path, output.path);
    }
    if (output.kind === 'file') rejects?.refuseToBe(output.path);
  }

  #closeRejects(): void {
    const { rejects, notice } = this.context;
    if (this.stopped || this.totals.hasFailed) return rejects?.close('short');
    if (this.totals.hasDoneJob) return rejects?.close('finished');
    if (this.#lastKey === 0 && rejects?.hasRecords)
      notice('warning', `${rejects.path} is kept as it was, since no input was given`);
    rejects?.close('noJobDone');
  }

  #outletFor({ output }: Task, onLeft: () => void): Outlet {
    if (output.kind === 'shared') return { destination: output.destination, own: false };
    if (output.kind === 'file')
      return { destination: this.openOutput(output.path, output.resume), own: true };
    const readable = new ReadableSink(onLeft);
    const destination = new Destination(() => Promise.resolve(readable));
    // Opened now, so that the stream ends even if the job never starts.
    void destination.sink;
    return { destination, own: true, readable };
  }

  async #startRunner(): Promise<Runner> {
    return (this.#runner = await startRunner(this.#options, this.context, {
      workers: () => this.workers,
      isStopped: () => this.stopped !== undefined,
      capacity: (slots) => {
        this.#capacity = slots;
        this.context.loop.post({ kind: 'capacity', slots });
      },
      closing: (why) => {
        this.refusal = why;
        return this.jobs.size === 0 && this.#activeMultiJobRuns === 0;
      },
      broke: (error) => this.stop(error),
    }));
  }

  #perform(effect: Effect): void {
    if ('job' in effect) this.jobs.get(effect.job)!.perform(effect);
    else if (effect.kind === 'trim') this.#attempts.get(effect.attempt)!.trim(effect.keepShare);
    else if (effect.kind === 'withdraw') this.#attempts.get(effect.attempt)!.withdraw();
    else if (effect.kind === 'stop') this.#attempts.get(effect.attempt)!.stop(effect.how);
    else if (!this.#closing && !this.stopped) this.#runner?.[effect.kind](effect.slot);
  }

  #progress(): Map<number, Progress> {
    const all = new Map<number, Progress>();
    for (const [id, attempt] of this.#attempts) {
      const progress = attempt.progress();
      if (progress) all.set(id, progress);
    }
    return all;
  }

  #jobEnded(job: JobRun, summary: Summary): void {
    this.jobs.delete(job.key);
    this.#byId.delete(String(job.id));
    this.totals.add(summary, job.exitStatus!);
    for (const wake of this.#onJobEnded.splice(0)) wake();
  }

  /** After a bug of ours the plan cannot be trusted to end its jobs, so they are not waited for. */
  #crash(error: unknown): void {
    this.#crashed = true;
    this.stop(error, true);
    for (const wake of this.#onJobEnded.splice(0)) wake();
  }
}
