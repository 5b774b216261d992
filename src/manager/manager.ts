import { EventEmitter } from 'node:events';
import { GangsawError, usageError } from '../model/errors.js';
import type { GangsawEvent, Notice } from '../model/events.js';
import { OutputDirectory } from '../output/directory/output-directory.js';
import { commandSpecOf, summaryAsOutputOf, type CommandSpec } from './command/command-spec.js';
import { Engine } from './engine/engine.js';
import type { RunProgress } from './engine/progress.js';
import { UnreadOutputs } from './engine/unread-outputs.js';
import type { Job } from './job.js';
import type { JobHost } from './job-host.js';
import {
  checkJobOptions,
  overlay,
  type JobOptions,
  type ManagerOptions,
  type SubmitOptions,
} from './options.js';
import { inOrderTo, pathInputsOf, shardOutput, type PathInput, type TaskOutput } from './task.js';

export interface ManagerEvents {
  /** The typed form of --events. */
  event: [event: GangsawEvent];
  /** What the command line would print on stderr, without the `gangsaw: `. */
  notice: [notice: Notice];
  /** Whole lines from the workers' stderr. */
  stderr: [lines: Buffer];
}

/** Cuts files into ranges, runs them through supervised workers, and puts the output back together. */
export class Manager extends EventEmitter<ManagerEvents> {
  readonly #engine: Engine;
  readonly #options: ManagerOptions;
  readonly #directory: OutputDirectory | undefined;
  readonly #unread = new UnreadOutputs();
  readonly #onAbort = (): void => this.abort(this.#options.signal?.reason);
  /** Of the manager's own command. It is worked out once, for all the jobs that run it. */
  #sharedSpec: Promise<CommandSpec> | undefined;
  #closed: Promise<void> | undefined;

  constructor(options: ManagerOptions = {}) {
    super();
    checkJobOptions(options);
    const { output, outputDir, outputDirInputs } = options;
    if (output !== undefined && outputDir !== undefined)
      throw usageError('give only one of -o and --output-dir');
    this.#options = options;
    this.#directory =
      outputDir === undefined ? undefined : new OutputDirectory(outputDir, options, outputDirInputs);
    this.#engine = new Engine(options, {
      event: (event) => this.#stopIfThrows(() => this.emit('event', event)),
      notice: (notice) => this.#stopIfThrows(() => this.emit('notice', notice)),
      stderr: (lines) => this.#stopIfThrows(() => this.emit('stderr', lines)),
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
    return this.#engine.exitStatus;
  }

  /**
   * Starts a job on a file or a URL: with `asOne` on a list of them, and with `paired` on a list of two.
   * `-` is this process's stdin.
   */
  submit(input: string | readonly string[], { id, output, ...own }: SubmitOptions = {}): Job {
    if (this.#closed) throw this.#engine.stopped?.reason ?? usageError('the manager is closed');
    const hasOwn = Object.keys(own).length > 0;
    const options = hasOwn ? overlay(this.#options, own) : this.#options;
    if (hasOwn) checkJobOptions(options);
    const taskInput = taskInputOf(input, options);
    if (options.asOne && this.#directory && output === undefined)
      throw usageError('--as-one makes one output; give -o FILE in place of --output-dir');
    const writesToFile = (output ?? this.#options.output ?? this.#directory) !== undefined;
    const { refusal } = this.#engine;
    const job = this.#engine.submit({
      input: taskInput,
      output: this.#outputFor(taskInput, output),
      id,
      options,
      summaryAsOutput: writesToFile ? summaryAsOutputOf(options) : undefined,
      spec: () => (refusal ? Promise.reject(refusal) : this.#specFor(options)),
    });
    if (job.readable) this.#unread.add(job, job.readable);
    return job;
  }

  /** Sets the worker count, at once and for every job. */
  resize(workers: number): void {
    this.#engine.resize(workers);
  }

  progress(): RunProgress {
    return this.#engine.progress();
  }

  /**
   * Stops every job and worker, as the `signal` option does. `close` then rejects with `reason`.
   * A second call kills the workers at once.
   */
  abort(reason: unknown = new GangsawError('the run was aborted')): void {
    this.#engine.stop(reason, this.#engine.stopped !== undefined);
    this.close().catch(() => {});
  }

  /** Finishes the jobs and lets the workers go. A failed job does not make this reject: see its summary. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  #outputFor(input: PathInput, path: string | undefined): TaskOutput {
    if (path !== undefined) return { kind: 'file', path, keepsPartial: true };
    if (this.#directory) return shardOutput(this.#directory, input);
    const { sharedOutput } = this.#engine;
    return sharedOutput ? inOrderTo(sharedOutput) : { kind: 'stream' };
  }

  async #close(): Promise<void> {
    const [abandoned] = this.#unread.isEmpty ? [] : await this.#unread.cancelAbandoned(this.#engine);
    try {
      await this.#engine.close();
    } finally {
      this.#options.signal?.removeEventListener('abort', this.#onAbort);
      this.#directory?.close();
    }
    if (abandoned)
      throw usageError(
        `the output of ${abandoned.path} has no reader: read job.output, or give the job an output file`,
      );
  }

  #specFor(options: JobOptions): Promise<CommandSpec> {
    if (options !== this.#options) return commandSpecOf(options);
    this.#sharedSpec ??= commandSpecOf(options);
    return this.#sharedSpec;
  }

  /** A listener that throws must not leave the engine half way through a step. */
  #stopIfThrows(emit: () => void): void {
    try {
      emit();
    } catch (error) {
      this.#engine.stop(error);
    }
  }
}

function taskInputOf(given: string | readonly string[], options: JobOptions): PathInput {
  const paths = options.asOne || options.paired ? [given].flat() : [given];
  const [input] = paths.every((path) => typeof path === 'string') ? pathInputsOf(paths, options) : [];
  if (!input) throw usageError('the input must be a path, or with asOne a list of paths');
  if (options.paired && paths.length > 2)
    throw usageError('with paired, the input must be a list of two paths');
  return input;
}
