import { GangsawError, usageError } from '../model/errors.js';
import { Conversion, containerNamedBy } from '../output/conversion/conversion.js';
import { Destination } from '../output/destination.js';
import type { Packers } from '../output/packing/packers.js';
import type { PackingSinkOptions } from '../output/packing/packing-sink.js';
import { packingNamedBy, packingOfFile, type Packing } from '../output/packing/packings.js';
import { isSameFile, pathOfInput, refuseSideFile } from '../output/paths.js';
import { Rejects } from '../output/rejects.js';
import { openSink } from '../output/sinks/open-sink.js';
import { ReadableSink } from '../output/sinks/readable-sink.js';
import type { Sink } from '../output/sinks/sink.js';
import type { SpoolStore } from '../output/spool.js';
import type { Guard } from '../posix/processes/guard.js';
import type { Announcer } from './messages/announcer.js';
import type { RunOptions } from './options.js';
import { pathsReadBy, type FileSettings, type Task, type TaskOutput } from './task.js';

/** A task's output, opened. */
export interface JobDestination {
  readonly destination: Destination;
  /** Set where the output is the job's own stream. */
  readonly readable?: ReadableSink;
}

/** What a run's outputs need of its engine. */
export interface OutputResources {
  readonly store: SpoolStore;
  readonly guard: Guard;
  readonly notice: Announcer['notice'];
  readonly workers: () => number;
  readonly whenStopped: Promise<void>;
}

/**
 * Opens the files and streams that a run writes to, and keeps them from landing on each other or on an input.
 */
export class RunOutputs {
  /** The --rejects file. */
  readonly rejects: Rejects | undefined;
  /** Takes the output of every job that has none of its own. */
  readonly shared: Destination | undefined;
  readonly #options: RunOptions;
  readonly #resources: OutputResources;
  readonly #further: { path: string; main: Destination; destination: Destination }[] = [];
  /** Each is unset until an output needs it. */
  #packers: Packers | undefined;
  #stopping: AbortController | undefined;

  constructor(options: RunOptions, rejects: Rejects | undefined, resources: OutputResources) {
    this.#options = options;
    this.#resources = resources;
    this.rejects = rejects;
    this.shared = options.output === undefined ? undefined : this.open(options.output);
  }

  /** Throws for a --rejects file that cannot be written, or that is the output too. */
  static rejectsOf({ rejects: path, output }: RunOptions): Rejects | undefined {
    const rejects = path === undefined ? undefined : new Rejects(path);
    if (typeof output === 'string') rejects?.refuseToBe(output);
    return rejects;
  }

  /** `target` is a path or a descriptor. */
  open(target: string | number, settings: FileSettings = {}): Destination {
    const { aroundWrite } = this.#options;
    const destination: Destination = new Destination(
      async () => {
        const sink = await this.#openSink(target, settings, () => destination.hasSeveralJobs);
        if (!aroundWrite || target !== 1) return sink;
        return {
          write: (buffers) => aroundWrite(() => sink.write(buffers), buffers),
          close: (end) => sink.close(end),
        };
      },
      typeof target === 'string' ? target : undefined,
    );
    return destination;
  }

  /** The FILE of `{out:FILE}` is shared by the jobs that share `main`, and by no others. */
  openFurther(main: Destination, path: string): Destination {
    const known = this.#further.find((further) => further.path === path || isSameFile(further.path, path));
    if (known?.main === main) return known.destination;
    if (known) throw usageError(`{out:${path}} already goes with another output; give the jobs one output`);
    if (main.path !== undefined && isSameFile(main.path, path))
      throw usageError(`${path} is the output, and cannot also be {out:${path}}`);
    this.rejects?.refuseToBe(path);
    // Its own journal is never given a work, so this only takes over a killed run's side files quietly.
    const destination = this.open(path, { resume: true });
    main.addFurther(destination);
    this.#further.push({ path, main, destination });
    return destination;
  }

  async packers(): Promise<Packers> {
    const { Packers } = await import('../output/packing/packers.js');
    this.#packers ??= new Packers(this.#resources.guard, this.#resources.workers);
    return this.#packers;
  }

  /** `onReaderLeft` is called if the job's own stream is destroyed before its end. */
  openFor(output: TaskOutput, onReaderLeft: () => void): JobDestination {
    if (output.kind === 'shared') return { destination: output.destination };
    if (output.kind === 'file') return { destination: this.open(output.path, output) };
    const readable = new ReadableSink(onReaderLeft);
    const destination = new Destination(() => Promise.resolve(readable));
    // The sink is opened now, so that the stream ends even if the job never starts.
    void destination.sink;
    return { destination, readable };
  }

  /** Throws if a task's input or output is a file that the run would write over or remove. */
  refuseClashingPaths({ input, output }: Task): void {
    for (const path of pathsReadBy(input)) {
      this.rejects?.refuseToBe(pathOfInput(path));
      if (typeof this.#options.output === 'string') refuseSideFile(path, this.#options.output);
      if (output.kind === 'file') refuseSideFile(path, output.path);
    }
    if (output.kind === 'file') this.rejects?.refuseToBe(output.path);
  }

  /** Completes the shared output if every job was done. `short` is a run that failed or was stopped. */
  async close(run: 'finished' | 'noJobDone' | 'noJobGiven' | 'short'): Promise<void> {
    const { rejects } = this;
    try {
      if (run === 'noJobGiven' && rejects?.hasRecords)
        this.#resources.notice('warning', `${rejects.path} is kept as it was, since no input was given`);
      rejects?.close(run === 'noJobGiven' ? 'noJobDone' : run);
      if (rejects?.isWrittenFile && packingNamedBy(rejects.path)) {
        const { packInPlace } = await import('../output/packing/pack-in-place.js');
        await packInPlace(rejects.path, this.open(rejects.path, { resume: false }));
      }
    } finally {
      await this.shared?.close(true);
    }
  }

  #stopSignal(): AbortSignal {
    if (!this.#stopping) {
      const stopping = new AbortController();
      void this.#resources.whenStopped.then(() => stopping.abort(new GangsawError('the run was stopped')));
      this.#stopping = stopping;
    }
    return this.#stopping.signal;
  }

  async #openSink(
    target: string | number,
    settings: FileSettings,
    hasSeveralJobs: () => boolean,
  ): Promise<Sink> {
    const { store, guard } = this.#resources;
    const signal = (): AbortSignal => this.#stopSignal();
    const { resume = this.#options.resume === true } = settings;
    const { allowChanged = false } = this.#options;
    const notice = (text: string): void => this.#resources.notice('warning', text);
    // A finished shard whose input has changed is done again, so an unfinished one is too.
    const restartsIfChanged = settings.shard !== undefined;
    const container = containerNamedBy(String(target));
    const isNamedByUser = settings.packedLike === undefined;
    const conversion = container && new Conversion({ container, isNamedByUser, hasSeveralJobs });
    const open = (packing?: PackingSinkOptions): Promise<Sink> =>
      openSink(target, {
        resume,
        allowChanged,
        store,
        guard,
        packing,
        conversion,
        signal,
        restartsIfChanged,
        notice,
      });
    const packing = typeof target === 'string' ? packingFor(target, settings) : undefined;
    if (!packing) return open();
    const { openPacked } = await import('../output/packing/open-packed.js');
    return openPacked({ name: String(target), packing, packers: await this.packers(), notice }, open);
  }
}

function packingFor(path: string, { packedLike }: FileSettings): Packing | undefined {
  return packingNamedBy(path) ?? (packedLike === undefined ? undefined : packingOfFile(packedLike));
}
