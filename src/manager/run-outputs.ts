import { versionAt } from '../input/fingerprint.js';
import { Destination } from '../output/destination.js';
import { pathOfInput, refuseSideFile } from '../output/paths.js';
import { Rejects } from '../output/rejects.js';
import { openSink } from '../output/sinks/open-sink.js';
import { ReadableSink } from '../output/sinks/readable-sink.js';
import type { SpoolStore } from '../output/spool.js';
import type { Announcer } from './announcer.js';
import type { RunOptions } from './options.js';
import type { Task, TaskOutput } from './task.js';

/** A task's output, opened. */
export interface JobDestination {
  readonly destination: Destination;
  /** Set where the output is the job's own stream. */
  readonly readable?: ReadableSink;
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
  readonly #store: SpoolStore;
  readonly #notice: Announcer['notice'];

  constructor(
    options: RunOptions,
    rejects: Rejects | undefined,
    store: SpoolStore,
    notice: Announcer['notice'],
  ) {
    this.#options = options;
    this.#store = store;
    this.#notice = notice;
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
  open(target: string | number, resume: boolean = this.#options.resume === true): Destination {
    const { aroundWrite, allowChanged = false } = this.#options;
    const notice = (text: string): void => this.#notice('warning', text);
    return new Destination(async () => {
      const sink = await openSink(target, { resume, allowChanged, store: this.#store, versionAt, notice });
      if (!aroundWrite || target !== 1) return sink;
      return {
        write: (buffers) => aroundWrite(() => sink.write(buffers), buffers),
        close: (end) => sink.close(end),
      };
    });
  }

  /** `onReaderLeft` is called if the job's own stream is destroyed before its end. */
  openFor(output: TaskOutput, onReaderLeft: () => void): JobDestination {
    if (output.kind === 'shared') return { destination: output.destination };
    if (output.kind === 'file') return { destination: this.open(output.path, output.resume) };
    const readable = new ReadableSink(onReaderLeft);
    const destination = new Destination(() => Promise.resolve(readable));
    // The sink is opened now, so that the stream ends even if the job never starts.
    void destination.sink;
    return { destination, readable };
  }

  /** Throws if a task's input or output is a file that the run would write over or remove. */
  refuseClashingPaths({ input, output }: Task): void {
    if (input.kind === 'path') {
      this.rejects?.refuseToBe(pathOfInput(input.path));
      if (typeof this.#options.output === 'string') refuseSideFile(input.path, this.#options.output);
      if (output.kind === 'file') refuseSideFile(input.path, output.path);
    }
    if (output.kind === 'file') this.rejects?.refuseToBe(output.path);
  }

  /** Completes the shared output if every job was done. `short` is a run that failed or was stopped. */
  async close(run: 'finished' | 'noJobDone' | 'noJobGiven' | 'short'): Promise<void> {
    const { rejects } = this;
    try {
      if (run === 'noJobGiven' && rejects?.hasRecords)
        this.#notice('warning', `${rejects.path} is kept as it was, since no input was given`);
      rejects?.close(run === 'noJobGiven' ? 'noJobDone' : run);
    } finally {
      await this.shared?.close(true);
    }
  }
}
