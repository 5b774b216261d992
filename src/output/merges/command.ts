import type { Program } from '../../model/worker.js';
import { Helper } from '../../posix/helper.js';
import { Spool, type SpoolView } from '../spool.js';
import type { Merge, MergeContext } from './merge.js';

interface Running {
  readonly helper: Helper;
  /** Settles once the command has exited and all that it printed is collected. */
  readonly ended: Promise<void>;
}

/**
 * A command that reads all the works' output, in order, on its stdin. What it prints counts only if it
 * succeeds.
 */
export class CommandMerge implements Merge {
  readonly #program: Program;
  readonly #context: MergeContext;
  readonly #printed: Spool;
  #running: Promise<Running> | undefined;

  constructor(program: Program, context: MergeContext) {
    this.#program = program;
    this.#context = context;
    this.#printed = new Spool(context.store);
  }

  async add(output: SpoolView, from: number): Promise<void> {
    const { helper } = await this.#start();
    for (const chunk of output.chunks(from)) await helper.write(chunk);
  }

  async finish(into: Spool): Promise<void> {
    const { helper, ended } = await this.#start();
    helper.endInput();
    await ended;
    into.takeOver(this.#printed);
  }

  async close(): Promise<void> {
    const running = await this.#running?.catch(() => undefined);
    await running?.helper.close();
    await running?.ended.catch(() => {});
    this.#printed.free();
  }

  #start(): Promise<Running> {
    this.#running ??= this.#spawn();
    return this.#running;
  }

  async #spawn(): Promise<Running> {
    const { guard, env, prepare, onStderr } = this.#context;
    const program = await prepare(this.#program);
    const { argv, checks } = program;
    const helper = await Helper.start({ argv, checks, guard, env: { ...env, ...program.env }, onStderr });
    const ended = this.#collect(helper);
    // A failure of the command is reported by `finish`, which awaits `ended`.
    ended.catch(() => {});
    return { helper, ended };
  }

  async #collect(helper: Helper): Promise<void> {
    for await (const chunk of helper.output('the merge command')) this.#printed.append(chunk);
  }
}
