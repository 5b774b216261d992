import { MiB, RETRIES_DEFAULT } from '../../model/limits.js';
import type { Program } from '../../model/worker.js';
import { Helper, againIfKilled } from '../../posix/processes/helper.js';
import { Spool, type SpoolView } from '../spool.js';
import type { Merge, MergeContext } from './merge.js';
import { copyRange } from './ranges.js';

interface Running {
  readonly helper: Helper;
  /** Settles once the command has exited and all that it printed is collected. */
  readonly ended: Promise<void>;
}

/** How much of the works' output is kept, so that a merge command that is killed can be given it again. */
const KEPT_BYTES_MAX = 64 * MiB;

/**
 * A command that reads all the works' output, in order, on its stdin. What it prints counts only if it
 * succeeds. If it is killed it is run again, as long as its input is still there.
 */
export class CommandMerge implements Merge {
  readonly #program: Program;
  readonly #context: MergeContext;
  readonly #retries: number;
  #printed: Spool;
  /** A copy of all that was added. Unset once that is too much to keep. */
  #kept: Spool | undefined;
  #running: Promise<Running> | undefined;
  #isClosed = false;

  constructor(program: Program, context: MergeContext, retries: number = RETRIES_DEFAULT) {
    this.#program = program;
    this.#context = context;
    this.#retries = retries;
    this.#printed = new Spool(context.store);
    this.#kept = new Spool(context.store);
  }

  async add(output: SpoolView, from: number): Promise<void> {
    if (this.#kept && this.#kept.size + output.size - from > KEPT_BYTES_MAX) {
      this.#kept.free();
      this.#kept = undefined;
    }
    if (this.#kept) copyRange(output, { start: from, end: output.size }, this.#kept);
    await this.#feed(output, from);
  }

  finish(into: Spool): Promise<void> {
    return this.#runToEnd(this.#kept, into);
  }

  /** Stands for `add` and `finish`, where the caller has all of the input and keeps it meanwhile. */
  runOn(input: SpoolView, into: Spool): Promise<void> {
    return this.#runToEnd(input, into);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const running = await this.#running?.catch(() => undefined);
    await running?.helper.close();
    await running?.ended.catch(() => {});
    this.#printed.free();
    this.#kept?.free();
  }

  /** `input` is for a command that has not been started, or must be started again. */
  async #runToEnd(input: SpoolView | undefined, into: Spool): Promise<void> {
    await againIfKilled(input ? this.#retries : 0, async () => {
      if (input && !this.#running) await this.#feed(input, 0);
      const { helper, ended } = await this.#start();
      helper.endInput();
      await ended.catch((error: unknown) => {
        this.#running = undefined;
        this.#printed.free();
        this.#printed = new Spool(this.#context.store);
        throw error;
      });
    });
    into.takeOver(this.#printed);
  }

  async #feed(bytes: SpoolView, from: number): Promise<void> {
    const { helper } = await this.#start();
    for (const chunk of bytes.chunks(from)) await helper.write(chunk);
  }

  #start(): Promise<Running> {
    if (this.#isClosed && !this.#running) return Promise.reject(new Error('the job has ended'));
    this.#running ??= this.#spawn();
    return this.#running;
  }

  async #spawn(): Promise<Running> {
    const { guard, prepare, onStderr } = this.#context;
    const { argv, checks, env } = await prepare(this.#program);
    const helper = await Helper.start({ argv, checks, guard, env, onStderr });
    const ended = this.#collect(helper);
    // A failure of the command is reported by `finish`, which awaits `ended`.
    ended.catch(() => {});
    return { helper, ended };
  }

  async #collect(helper: Helper): Promise<void> {
    for await (const chunk of helper.output('the merge command')) this.#printed.append(chunk);
  }
}
