import type { JobHost } from '../manager/job-host.js';
import { firstFailure, type Job } from '../manager/job.js';
import type { WorkOptions } from '../manager/options.js';
import type { CommandSpec } from '../manager/command-spec.js';
import { inOrderTo, type Task } from '../manager/task.js';
import type { JobId } from '../model/events.js';
import type { Source } from '../model/source.js';
import { collecting } from '../output/collecting.js';
import type { Destination } from '../output/destination.js';
import { KeptOutputs } from './kept-outputs.js';

export interface Setting {
  readonly inputs: readonly string[];
  readonly reducers?: number;
  readonly options: WorkOptions;
  readonly destination: Destination;
  /** Starts the ids of its jobs, where other runs share the manager. */
  readonly id?: JobId;
}

/** What one job of a step runs, and whatever else its task needs. */
export type Part = { readonly spec: CommandSpec } & Pick<Task, 'onReport' | 'adaptSource' | 'extraIdentity'>;

/** Ends a map/reduce one of whose jobs has failed or was cancelled. The job has said why. */
export class FellShort extends Error {}

/** Runs the steps of one map/reduce. A step is a set of jobs, and is over when they are all done. */
export class Steps {
  /** One for each input and each partition, and the jobs of any step between that fell short. */
  readonly jobs: Job[] = [];
  readonly #host: JobHost;
  readonly #setting: Setting;
  readonly #kept: KeptOutputs[] = [];

  constructor(host: JobHost, setting: Setting) {
    this.#host = host;
    this.#setting = setting;
  }

  get width(): number {
    return Math.max(1, this.#host.width);
  }

  /** A value that is the same in a resumed run, whatever its worker count. */
  async remember<Value>(name: string, workOut: () => Value): Promise<Value> {
    const sink = await this.#setting.destination.sink;
    return sink.journal ? sink.journal().notes.remember(name, workOut) : workOut();
  }

  async map(partOf: (index: number) => Part): Promise<Source[]> {
    const { inputs, reducers, options, destination } = this.#setting;
    const kept = this.#keep();
    const jobs = inputs.map((path, index) => {
      const { spec, ...rest } = partOf(index);
      const identity = { ...spec.identity };
      if (reducers !== undefined) identity['--reducers'] = String(reducers);
      return this.#host.submit({
        ...rest,
        input: { kind: 'path', path },
        output: inOrderTo(destination),
        options,
        id: this.#idOf('map', index),
        spec: () => Promise.resolve(kept.keeping({ ...spec, identity }, index)),
      });
    });
    await this.#await(jobs);
    return kept.sources;
  }

  /**
   * Passes each source through a filter. No journal holds the result: a resumed run makes it again from the map output.
   * The sources must come from the step before, whose disk space is given back.
   */
  async filter(
    step: string,
    noun: string,
    sources: readonly Source[],
    partOf: (index: number) => Part,
  ): Promise<Source[]> {
    const { destination } = collecting();
    const before = this.#kept.at(-1);
    const kept = this.#keep();
    const jobs = sources.map((source, index) => {
      const { spec, ...rest } = partOf(index);
      return this.#host.submit({
        ...rest,
        input: {
          kind: 'generated',
          name: `${noun} ${index + 1} of ${sources.length}`,
          open: () => source,
          version: undefined,
        },
        id: this.#idOf(step, index),
        options: this.#supervision(),
        output: { kind: 'shared', destination, order: 'done' },
        spec: () => Promise.resolve(kept.keeping(spec, index)),
      });
    });
    if (await firstFailure(jobs)) {
      await this.#setting.destination.markJobUnfinished();
      await this.#await(jobs);
    }
    before?.free();
    return sources.map((_, index) => kept.outputOf(index));
  }

  /** `versionOf` tells a journal which keys a partition holds. */
  async reduce(
    partitions: readonly Source[],
    versionOf: (index: number) => string,
    partOf: (index: number, partition: Source) => Part,
  ): Promise<void> {
    const jobs = partitions.map((source, index) => {
      const { spec, ...rest } = partOf(index, source);
      return this.#host.submit({
        ...rest,
        input: {
          kind: 'generated',
          name: `partition ${index + 1} of ${partitions.length}`,
          open: () => source,
          version: versionOf(index),
        },
        id: this.#idOf('reduce', index),
        options: this.#supervision(),
        output: inOrderTo(this.#setting.destination),
        spec: () => Promise.resolve(spec),
      });
    });
    await this.#await(jobs);
  }

  free(): void {
    for (const kept of this.#kept) kept.free();
  }

  #keep(): KeptOutputs {
    const kept = new KeptOutputs(this.#host.store);
    this.#kept.push(kept);
    return kept;
  }

  #supervision(): WorkOptions {
    const { retries, timeout } = this.#setting.options;
    return { retries, timeout };
  }

  #idOf(step: string, index: number): string {
    const { id } = this.#setting;
    return `${id === undefined ? '' : `${id}.`}${step}-${index + 1}`;
  }

  async #await(jobs: readonly Job[]): Promise<void> {
    for (const job of jobs) this.jobs.push(job);
    if (await firstFailure(jobs)) throw new FellShort();
  }
}
