import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { STATUS, codeOf, isShortage, reasonOf } from '../model/errors.js';
import type { Outcome, RunnerListener } from '../model/ports.js';
import type { Program, ShippedProgram } from '../model/worker.js';
import { Child, environmentOf, type ChildOptions } from '../posix/child.js';
import type { Guard } from '../posix/guard.js';
import { PIPE_BYTES_DEFAULT, pipeBytesFor } from '../posix/pipe.js';

/** Two for data, and room for the small one that carries stderr. */
const PIPES_PER_WORKER = 2.25;

type Launch = Pick<ChildOptions, 'onExit' | 'onMessages'> & {
  readonly slot: number;
  readonly variables?: Readonly<Record<string, string | number | undefined>>;
  /** The most that it will be given, where that is known. */
  readonly inputBytes?: number;
};

/** Starts every worker on this host, and knows when they have all gone. */
export class Launcher {
  readonly listener: RunnerListener;
  readonly #guard: Guard;
  readonly #slots: () => number;
  /** What an outer gangsaw told us is not for our workers. */
  readonly #inherited = environmentOf(process.env).filter((entry) => !/^GANGSAW_(FILE|START|ATTEMPT|SLOT|LINE|MODULE|MESSAGES)=/.test(entry));
  readonly #children = new Set<Child>();
  #onEmpty: (() => void)[] = [];

  constructor(guard: Guard, slots: () => number, listener: RunnerListener) {
    this.#guard = guard;
    this.#slots = slots;
    this.listener = listener;
  }

  /** Gives the child, or the outcome for an attempt that cannot have one. */
  launch(program: Program, { slot, variables, inputBytes = Infinity, onExit, onMessages }: Launch): Child | Outcome {
    const argv = program.shipped ? [process.execPath, shippedPath(program.shipped), ...program.argv] : program.argv;
    const own = environmentOf(Object.fromEntries(
      Object.entries({ ...program.env, ...variables, GANGSAW_SLOT: slot, GANGSAW_MODULE: program.module, GANGSAW_MESSAGES: program.messages })
        .map(([name, value]) => [name, value?.toString()]),
    ));
    const inherited = program.env ? this.#inherited.filter((entry) => !(entry.slice(0, entry.indexOf('=')) in program.env!)) : this.#inherited;
    const allowedBytes = pipeBytesFor(PIPES_PER_WORKER * this.#slots());
    try {
      const child = new Child({
        argv,
        env: [...inherited, ...own],
        guard: this.#guard,
        pipeBytes: inputBytes <= PIPE_BYTES_DEFAULT && allowedBytes > 2 * PIPE_BYTES_DEFAULT ? PIPE_BYTES_DEFAULT : allowedBytes,
        onStderr: (lines) => this.listener.stderr(lines),
        onMessages,
        onExit,
      });
      this.#children.add(child);
      return child;
    } catch (error) {
      if (isShortage(error)) return { kind: 'deferred', shortage: reasonOf(error) };
      const missing = codeOf(error) === 'ENOENT';
      const reason = missing && !argv[0]!.includes('/') ? 'command not found' : reasonOf(error);
      return { kind: 'failed', failure: { kind: 'cannotRun', command: argv[0]!, reason, status: missing ? STATUS.notFound : STATUS.cannotRun } };
    }
  }

  dispose(child: Child): void {
    void child.dispose().then(() => {
      this.#children.delete(child);
      if (this.#children.size === 0) for (const resolve of this.#onEmpty.splice(0)) resolve();
    });
    // Its promises must be followed up even if a poll callback called.
    setImmediate(() => {});
  }

  stopAll(how: 'ask' | 'force'): void {
    for (const child of this.#children) child.stop(how);
  }

  async allGone(): Promise<void> {
    if (this.#children.size > 0) await new Promise<void>((resolve) => this.#onEmpty.push(resolve));
  }
}

/** A file of this package's build, wherever it is installed. */
export function builtFile(name: string): string {
  return join(dirname(createRequire(import.meta.url).resolve('gangsaw/package.json')), 'dist', name);
}

function shippedPath(name: ShippedProgram): string {
  return builtFile(`workers/${name}.cjs`);
}
