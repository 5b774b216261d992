import { rm, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { GangsawError, STATUS, codeOf, isShortage, reasonOf } from '../model/errors.js';
import { failureOf } from '../model/failure.js';
import type { Outcome, WorkerListener } from '../model/ports.js';
import type { Program, ShippedProgram } from '../model/worker.js';
import { Child, environmentOf, type ChildOptions } from '../posix/child.js';
import type { Guard } from '../posix/guard.js';
import { PIPE_BYTES_DEFAULT, pipeBytesFor } from '../posix/pipe.js';

/** Two for data, and room for the small one that carries stderr. */
const PIPES_PER_WORKER = 2.25;

type Launch = Pick<ChildOptions, 'onExit' | 'onMessages'> & {
  readonly slot: number;
  /** Sees its stderr, and gives the lines that go on to the listener. */
  readonly onStderr?: (lines: Buffer) => Buffer;
  readonly variables?: Readonly<Record<string, string | number | undefined>>;
  /** The most that it will be given, where that is known. */
  readonly inputBytes?: number;
};

/** Starts every worker on this host, and knows when they have all gone. */
export class Launcher {
  readonly listener: WorkerListener;
  readonly #guard: Guard;
  readonly #slots: () => number;
  /** What an outer gangsaw told us is not for our workers. */
  readonly #inherited = environmentOf(process.env).filter(
    (entry) => !/^GANGSAW_(FILE|START|ATTEMPT|SLOT|LINE|MODULE|MESSAGES|SCRATCH)=/.test(entry),
  );
  /** Each with its scratch directory. */
  readonly #children = new Map<Child, string | undefined>();
  #onEmpty: (() => void)[] = [];

  constructor(guard: Guard, slots: () => number, listener: WorkerListener) {
    this.#guard = guard;
    this.#slots = slots;
    this.listener = listener;
  }

  /** Gives the child, or the outcome for an attempt that cannot have one. */
  launch(
    program: Program,
    { slot, variables, inputBytes = Infinity, onExit, onMessages, onStderr }: Launch,
  ): Child | Outcome {
    const argv = program.shipped
      ? [
          process.execPath,
          ...(program.shipped === 'count' ? ['--v8-pool-size=1'] : []),
          shippedPath(program.shipped),
          ...program.argv,
        ]
      : program.argv;
    const allowedBytes = pipeBytesFor(PIPES_PER_WORKER * this.#slots());
    let scratch: string | undefined;
    try {
      scratch = program.scratch ? this.#guard.tempDirectory() : undefined;
      const own: Record<string, string | number | undefined> = {
        ...program.env,
        ...variables,
        GANGSAW_SLOT: slot,
        GANGSAW_MODULE: program.module,
        GANGSAW_MESSAGES: program.messages,
      };
      if (program.scratch) own[program.scratch] = scratch;
      const inherited = this.#inherited.filter(
        (entry) => !Object.hasOwn(own, entry.slice(0, entry.indexOf('='))),
      );
      const child = new Child({
        argv,
        env: [...inherited, ...environmentOf(own)],
        guard: this.#guard,
        checks: program.checks,
        pipeBytes:
          inputBytes <= PIPE_BYTES_DEFAULT && allowedBytes > 2 * PIPE_BYTES_DEFAULT
            ? PIPE_BYTES_DEFAULT
            : allowedBytes,
        onStderr: (lines) => {
          const shown = onStderr?.(lines) ?? lines;
          if (shown.length > 0) this.listener.stderr(shown);
        },
        onMessages,
        onExit,
      });
      this.#children.set(child, scratch);
      return child;
    } catch (error) {
      if (scratch !== undefined) rmSync(scratch, { recursive: true });
      if (error instanceof GangsawError && !isShortage(error))
        return { kind: 'failed', failure: failureOf(error) };
      if (isShortage(error)) return { kind: 'deferred', shortage: reasonOf(error) };
      const missing = codeOf(error) === 'ENOENT';
      const reason = missing && !argv[0]!.includes('/') ? 'command not found' : reasonOf(error);
      return {
        kind: 'failed',
        failure: {
          kind: 'cannotRun',
          command: argv[0]!,
          reason,
          status: missing ? STATUS.notFound : STATUS.cannotRun,
        },
      };
    }
  }

  dispose(child: Child): void {
    void child.dispose().then(async () => {
      if (child.leftBehind !== undefined)
        this.listener.notice(
          `killed ${child.leftBehind}, which a worker left running; a script should wait for what it starts`,
        );
      const scratch = this.#children.get(child);
      // What cannot be removed now is left to the guard.
      if (scratch !== undefined)
        await new Promise((resolve) => rm(scratch, { recursive: true, force: true }, resolve));
      this.#children.delete(child);
      if (this.#children.size === 0) for (const resolve of this.#onEmpty.splice(0)) resolve();
    });
  }

  stopAll(how: 'ask' | 'force'): void {
    for (const child of this.#children.keys()) child.stop(how);
  }

  async allGone(): Promise<void> {
    if (this.#children.size > 0) await new Promise<void>((resolve) => this.#onEmpty.push(resolve));
  }
}

/** A file of this package's build, wherever it is installed. */
export function builtFile(name: string): string {
  return join(
    dirname(
      process
        .getBuiltinModule('node:module')
        .createRequire(import.meta.url)
        .resolve('gangsaw/package.json'),
    ),
    'dist',
    name,
  );
}

function shippedPath(name: ShippedProgram): string {
  return builtFile(`workers/${name}.cjs`);
}
