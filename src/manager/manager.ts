import { EventEmitter } from 'node:events';
import { GangsawError, usageError } from '../model/errors.js';
import type { GangsawEvent, Notice } from '../model/events.js';
import { Engine } from './engine.js';
import type { JobHost } from './job-host.js';
import type { JobRun } from './job-run.js';
import type { Job } from './job.js';
import { checkJobOptions, isCount, overlay, type ManagerOptions, type SubmitOptions } from './options.js';
import type { RunProgress } from './progress.js';
import { commandSpecOf, type CommandSpec } from './command-spec.js';
import { inOrderTo, type TaskOutput } from './task.js';

export interface ManagerEvents {
  /** The typed form of --events. */
  event: [event: GangsawEvent];
  /** What the command line would print on stderr, without the `gangsaw: `. */
  notice: [notice: Notice];
  /** Whole lines from the workers' stderr. */
  stderr: [lines: Buffer];
}

/** `close` gives up on an output that has no reader after two such waits with nothing being read. */
const READER_WAIT_MS = 200;

/** Cuts files into ranges, runs them through supervised workers, and puts the output back together. */
export class Manager extends EventEmitter<ManagerEvents> {
  readonly #engine: Engine;
  readonly #options: ManagerOptions;
  /** Jobs whose stream has not been read to its end. */
  readonly #streaming = new Set<JobRun>();
  readonly #onAbort = (): void => this.abort(this.#options.signal?.reason);
  #recipe: Promise<CommandSpec> | undefined;
  #closed: Promise<void> | undefined;
  readonly #sharedRecipe = (): Promise<CommandSpec> => (this.#recipe ??= commandSpecOf(this.#options));

  constructor(options: ManagerOptions = {}) {
    super();
    checkJobOptions(options);
    this.#options = options;
    this.#engine = new Engine(options, {
      event: (event) => this.#tell(() => this.emit('event', event)),
      notice: (notice) => this.#tell(() => this.emit('notice', notice)),
      stderr: (lines) => this.#tell(() => this.emit('stderr', lines)),
    });
    if (options.signal?.aborted) this.#onAbort();
    else options.signal?.addEventListener('abort', this.#onAbort, { once: true });
  }

  /** @internal */
  get host(): JobHost {
    return this.#engine;
  }

  get workers(): number {
    return this.#engine.workers;
  }

  /** What the command line would exit with, for the jobs that have ended. */
  get exitStatus(): number {
    return this.#engine.totals.exitStatus;
  }

  /** Starts a job on a file. `-` is this process's stdin. */
  submit(input: string, { id, output, ...own }: SubmitOptions = {}): Job {
    if (this.#closed) throw this.#engine.stopped?.reason ?? usageError('the manager is closed');
    if (typeof input !== 'string') throw usageError('the input must be a path');
    const hasOwn = Object.keys(own).length > 0;
    const options = hasOwn ? overlay(this.#options, own) : this.#options;
    if (hasOwn) checkJobOptions(options);
    const writesSummary = isCount(options) && (output ?? this.#options.output) !== undefined;
    const { refusal } = this.#engine;
    const recipe = hasOwn ? (): Promise<CommandSpec> => commandSpecOf(options) : this.#sharedRecipe;
    const job = this.#engine.submit({
      input: { kind: 'path', path: input },
      output: this.#outputFor(output),
      id,
      options,
      writesSummary,
      recipe: refusal ? () => Promise.reject(refusal) : recipe,
    });
    if (job.outlet.readable) this.#watchStream(job);
    return job;
  }

  /** Sets the worker count, at once and for every job. */
  resize(workers: number): void {
    this.#engine.resize(workers);
  }

  progress(): RunProgress {
    return this.#engine.progress();
  }

  /** Stops every job and worker, as the `signal` option does. `close` then rejects with `reason`. A second call kills at once. */
  abort(reason: unknown = new GangsawError('the run was aborted')): void {
    this.#engine.stop(reason, this.#engine.stopped !== undefined);
    this.close().catch(() => {});
  }

  /** Finishes the jobs and lets the workers go. A job that fails does not make this reject: see its summary. */
  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  #outputFor(path: string | undefined): TaskOutput {
    if (path !== undefined) return { kind: 'file', path, keepsPartial: true };
    const { sharedOutput } = this.#engine;
    return sharedOutput ? inOrderTo(sharedOutput) : { kind: 'stream' };
  }

  async #close(): Promise<void> {
    const stranded = this.#streaming.size > 0 ? await this.#awaitReaders() : [];
    try {
      await this.#engine.close();
    } finally {
      this.#options.signal?.removeEventListener('abort', this.#onAbort);
    }
    if (stranded.length > 0)
      throw usageError(
        `the output of ${stranded[0]!.path} has no reader: read job.output, or give the job an output file`,
      );
  }

  /** Waits for the jobs, cancels those whose output nobody comes for, and returns them. */
  async #awaitReaders(): Promise<JobRun[]> {
    const stranded = new Set<JobRun>();
    const waiting = (): JobRun[] =>
      [...this.#streaming].filter((job) => job.outlet.readable!.isStranded && !stranded.has(job));
    // The caller may be reading the outputs one after another.
    const isReading = (): boolean => [...this.#streaming].some((job) => job.outlet.readable!.hasReader);
    const ended = this.#engine.drainTo(0);
    for (
      let waits = 0;
      !this.#engine.stopped && (this.#engine.jobs.size > 0 || (waiting().length > 0 && !isReading()));
    ) {
      let timer: NodeJS.Timeout | undefined;
      await Promise.race([
        new Promise((resolve) => (timer = setTimeout(resolve, READER_WAIT_MS))),
        ...(this.#engine.jobs.size > 0 ? [ended] : []),
      ]);
      clearTimeout(timer);
      waits = waiting().length > 0 && !isReading() ? waits + 1 : 0;
      for (const job of waits > 2 ? waiting() : []) {
        stranded.add(job);
        job.cancel();
      }
    }
    return [...stranded];
  }

  #watchStream(job: JobRun): void {
    const readable = job.outlet.readable!;
    this.#streaming.add(job);
    readable.stream.once('close', () => this.#streaming.delete(job));
    void job.summary.then(() => readable.hasReader || readable.isStranded || this.#streaming.delete(job));
  }

  /** A listener that throws must not leave the engine half way through a step. */
  #tell(emit: () => void): void {
    try {
      emit();
    } catch (error) {
      this.#engine.stop(error);
    }
  }
}
