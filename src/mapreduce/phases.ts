import type { CommandSpec } from '../manager/command/command-spec.js';
import { firstFailure, type Job } from '../manager/job.js';
import type { JobHost } from '../manager/job-host.js';
import type { WorkOptions } from '../manager/options.js';
import { inOrderTo, pathInputsOf, type Task } from '../manager/task.js';
import type { JobId } from '../model/events.js';
import type { Source } from '../model/source.js';
import { collecting } from '../output/collecting.js';
import type { Destination } from '../output/destination.js';
import { KeptOutputs } from './kept-outputs.js';

/** One map/reduce, apart from the commands that it runs. */
export interface MapReduceConfig {
  readonly inputs: readonly string[];
  readonly reducers?: number;
  readonly options: WorkOptions;
  readonly destination: Destination;
  /** The prefix of the jobs' ids, where other runs share the manager. */
  readonly id?: JobId;
  /** Gives a map job's `onReads`. */
  readonly newReadsListener?: () => Task['onReads'];
}

/** What one job of a phase runs, and whatever else its task needs. */
export type JobTemplate = { readonly spec: CommandSpec } & Pick<
  Task,
  'onReport' | 'onStartOver' | 'adaptSource'
>;

/** Ends a map/reduce one of whose jobs has failed or was cancelled. The job has said why. */
export class PhaseIncompleteError extends Error {}

/** Runs the phases of one map/reduce. A phase is a set of jobs, and is over when they are all done. */
export class PhaseRunner {
  /** The map and reduce jobs, and those of any phase between them that did not complete. */
  readonly jobs: Job[] = [];
  readonly #host: JobHost;
  readonly #config: MapReduceConfig;
  readonly #kept: KeptOutputs[] = [];

  constructor(host: JobHost, config: MapReduceConfig) {
    this.#host = host;
    this.#config = config;
  }

  get width(): number {
    return Math.max(1, this.#host.width);
  }

  /** Computes a value once and journals it, so that a resumed run has it too, whatever its worker count. */
  async remember<Value>(name: string, compute: () => Value | Promise<Value>): Promise<Value> {
    const notes = (await this.#config.destination.sink).journal?.().notes;
    const value = (notes?.get(name) as Value | undefined) ?? (await compute());
    notes?.set(name, value);
    return value;
  }

  /** Runs one job for each input, and returns the outputs of their works. */
  async map(templateOf: (index: number) => JobTemplate): Promise<Source[]> {
    const { inputs, reducers, options, destination } = this.#config;
    const kept = this.#newKeptOutputs();
    const jobs = pathInputsOf(inputs, options).map((input, index) => {
      const { spec, ...rest } = templateOf(index);
      const identity = { ...spec.identity };
      if (reducers !== undefined) identity['--reducers'] = String(reducers);
      return this.#host.submit({
        ...rest,
        input,
        output: inOrderTo(destination),
        options,
        id: this.#idOf('map', index),
        onReads: this.#config.newReadsListener?.(),
        spec: () => Promise.resolve(kept.withOutputKept({ ...spec, identity }, index)),
      });
    });
    await this.#requireDone(jobs);
    return kept.sources;
  }

  /**
   * Passes each source through a filter, and returns the outputs. `noun` names a source in messages.
   * The outputs are not journalled: a resumed run makes them again from the map output.
   * The sources must come from the previous phase, whose disk space is then freed.
   */
  async filter(
    phase: string,
    noun: string,
    sources: readonly Source[],
    templateOf: (index: number) => JobTemplate,
  ): Promise<Source[]> {
    const { destination } = collecting();
    const previous = this.#kept.at(-1);
    const kept = this.#newKeptOutputs();
    const jobs = this.#submitEach(phase, noun, sources, (index) => {
      const { spec, ...rest } = templateOf(index);
      const output = { kind: 'shared', destination, order: 'done' } as const;
      return { ...rest, output, spec: kept.withOutputKept(spec, index) };
    });
    if (await firstFailure(jobs)) {
      await this.#config.destination.markJobUnfinished();
      await this.#requireDone(jobs);
    }
    previous?.free();
    return sources.map((_, index) => kept.outputOf(index));
  }

  /** Runs one job for each partition. The `splitters` around it tell a journal which keys it holds. */
  async reduce(
    partitions: readonly Source[],
    splitters: readonly string[],
    templateOf: (index: number, partition: Source) => JobTemplate,
  ): Promise<void> {
    const jobs = this.#submitEach('reduce', 'partition', partitions, (index, source) => ({
      ...templateOf(index, source),
      output: inOrderTo(this.#config.destination),
      version: JSON.stringify([splitters[index - 1], splitters[index]]),
    }));
    await this.#requireDone(jobs);
  }

  free(): void {
    for (const kept of this.#kept) kept.free();
  }

  #newKeptOutputs(): KeptOutputs {
    const kept = new KeptOutputs(this.#host.store);
    this.#kept.push(kept);
    return kept;
  }

  /** Submits a job for each source that an earlier phase has made. */
  #submitEach(
    phase: string,
    noun: string,
    sources: readonly Source[],
    taskOf: (index: number, source: Source) => JobTemplate & Pick<Task, 'output'> & { version?: string },
  ): Job[] {
    // Only these options also apply after the map phase. The others describe the user's input.
    const { retries, retryDelay, timeout, local } = this.#config.options;
    return sources.map((source, index) => {
      const { spec, version, ...rest } = taskOf(index, source);
      const name = `${noun} ${index + 1} of ${sources.length}`;
      return this.#host.submit({
        ...rest,
        input: { kind: 'generated', name, open: () => source, version },
        id: this.#idOf(phase, index),
        options: { retries, retryDelay, timeout, local },
        spec: () => Promise.resolve(spec),
      });
    });
  }

  #idOf(phase: string, index: number): string {
    const { id } = this.#config;
    const prefix = id === undefined ? '' : `${id}.`;
    return `${prefix}${phase}-${index + 1}`;
  }

  async #requireDone(jobs: readonly Job[]): Promise<void> {
    for (const job of jobs) this.jobs.push(job);
    if (await firstFailure(jobs)) throw new PhaseIncompleteError();
  }
}
