import { Helper } from '../../posix/helper.js';
import { Spool } from '../spool.js';
import type { Merge, MergeContext } from './merge.js';

/** A command that reads all the works' output, in order, on its stdin. What it prints counts only if it succeeds. */
export class CommandMerge implements Merge {
  readonly #argv: readonly string[];
  readonly #context: MergeContext;
  readonly #printed: Spool;
  #running: Promise<{ helper: Helper; ended: Promise<void> }> | undefined;

  constructor(argv: readonly string[], context: MergeContext) {
    this.#argv = argv;
    this.#context = context;
    this.#printed = new Spool(context.store);
  }

  async add(output: Spool, from: number): Promise<void> {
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

  #start(): Promise<{ helper: Helper; ended: Promise<void> }> {
    const { guard, env, onStderr } = this.#context;
    return (this.#running ??= Helper.start({ argv: this.#argv, guard, env, onStderr }).then((helper) => {
      const ended = (async (): Promise<void> => {
        for await (const chunk of helper.output('the merge command')) this.#printed.append(chunk);
      })();
      // `finish` hears of it.
      ended.catch(() => {});
      return { helper, ended };
    }));
  }
}
