import { rm, rmSync } from 'node:fs';
import { GangsawError, STATUS, codeOf, isShortage, reasonOf } from '../model/errors.js';
import { failureOf } from '../model/failure.js';
import type { Outcome, WorkerListener } from '../model/ports.js';
import type { Program } from '../model/worker.js';
import { writesUnderWay } from '../posix/descriptor.js';
import { OPENS_PIPES_ATOMICALLY, PIPE_BYTES_DEFAULT, pipeBytesFor } from '../posix/pipes/pipe.js';
import { Child, environmentOf, type ChildOptions } from '../posix/processes/child.js';
import type { Guard } from '../posix/processes/guard.js';
import { builtFile } from './built-file.js';
import { threadCountsFor } from './thread-counts.js';
import type { FileWatch } from './watching/file-watch.js';

/** Two for data, and room for the small one that carries stderr. */
const PIPES_PER_WORKER = 2.25;
const LAUNCHES_ON_MAIN_THREAD = 16;
/** koffi refuses a 257th call that waits for a thread, and decoders make such calls too. */
const LAUNCHES_OFF_THREAD_MAX = 64;
/** What an outer gangsaw has told this one, which is not for this one's workers. */
const OUTER_VARIABLE = /^GANGSAW_(FILE|START|ATTEMPT|SLOT|LINE|MODULE|MESSAGES|ROWS|SCRATCH)=/;

type Variables = Record<string, string | number | undefined>;

export interface Launch extends Pick<ChildOptions, 'onExit' | 'onMessages' | 'spawn'> {
  readonly slot: number;
  /** Sees the child's stderr, and returns the lines that are to be passed on. */
  readonly onStderr?: (lines: Buffer) => Buffer;
  readonly variables?: Readonly<Variables>;
  /** The most that the child will be fed, where that is known. */
  readonly inputBytes?: number;
}

/** Starts every worker on this host, and knows when they have all gone. */
export class Launcher {
  readonly listener: WorkerListener;
  readonly #guard: Guard;
  readonly #slots: () => number;
  readonly #inherited = environmentOf(process.env).filter((entry) => !OUTER_VARIABLE.test(entry));
  readonly #inheritedNames = new Set(this.#inherited.map(nameIn));
  /** Each child that has not been disposed of, with its scratch directory. */
  readonly #children = new Map<Child, string | undefined>();
  /** By the children's process ids. */
  readonly #watches = new Map<number, FileWatch>();
  /** Loaded for the first watched program, since most runs have none. */
  #watching: typeof import('./watching/file-watch.js') | undefined;
  readonly #launching = new Set<Promise<void>>();
  #launches = 0;
  #onAllGone: (() => void)[] = [];

  constructor(guard: Guard, slots: () => number, listener: WorkerListener) {
    this.#guard = guard;
    this.#slots = slots;
    this.listener = listener;
  }

  /** Call it before a program is launched. */
  async prepare({ isWatched }: Program): Promise<void> {
    if (isWatched) this.#watching ??= await import('./watching/file-watch.js');
  }

  /** Returns the child, or the outcome of an attempt for which none could be started. */
  launch(program: Program, launch: Launch): Child | Outcome {
    let scratch: string | undefined;
    try {
      scratch = program.scratch && this.#guard.tempDirectory();
      const watch = program.isWatched && new this.#watching!.FileWatch(program, this.#guard, launch.spawn);
      const child = Child.start(
        this.#optionsFor(program, watch ? { ...launch, spawn: watch.spawn } : launch, scratch),
      );
      this.#children.set(child, scratch);
      if (watch) this.#watches.set(child.pid, watch);
      return child;
    } catch (error) {
      if (scratch !== undefined) rmSync(scratch, { recursive: true });
      return outcomeOfFailedSpawn(program, error);
    }
  }

  /**
   * As `launch`. After a run's first few workers, another thread waits for the spawn, and the call back is
   * late.
   */
  launchSoon(program: Program, launch: Launch, onLaunched: (result: Child | Outcome) => void): void {
    this.#launches++;
    // A spawn must not queue behind writes that wait for a reader, since the child may be that reader.
    const hasFreeThread = writesUnderWay() <= 1 && this.#launching.size < LAUNCHES_OFF_THREAD_MAX;
    const isOffThread = this.#launches > LAUNCHES_ON_MAIN_THREAD && hasFreeThread;
    if (!isOffThread || !OPENS_PIPES_ATOMICALLY || launch.spawn || program.scratch || program.isWatched)
      return onLaunched(this.launch(program, launch));
    const launching = this.#launchOffThread(program, launch).then((result) => {
      this.#launching.delete(launching);
      onLaunched(result);
    });
    this.#launching.add(launching);
  }

  scratchOf(child: Child): string | undefined {
    return this.#children.get(child);
  }

  /** Set for a watched child until it is disposed of. */
  watchOf(pid: number): FileWatch | undefined {
    return this.#watches.get(pid);
  }

  /** Ends what the child left running, and removes its scratch directory. */
  async dispose(child: Child): Promise<void> {
    await child.dispose();
    this.#watches.get(child.pid)?.close();
    this.#watches.delete(child.pid);
    if (child.leftBehind !== undefined)
      this.listener.notice(
        `killed ${child.leftBehind}, which a worker left running; a script should wait for what it starts`,
      );
    const scratch = this.#children.get(child);
    // The guard removes whatever cannot be removed now.
    if (scratch !== undefined)
      await new Promise((done) => rm(scratch, { recursive: true, force: true }, done));
    this.#children.delete(child);
    if (this.#children.size === 0) for (const wake of this.#onAllGone.splice(0)) wake();
  }

  stopAll(how: 'ask' | 'force'): void {
    for (const launching of this.#launching) void launching.then(() => this.stopAll(how));
    for (const child of this.#children.keys()) child.stop(how);
  }

  async allGone(): Promise<void> {
    await Promise.all(this.#launching);
    if (this.#children.size > 0) await new Promise<void>((wake) => this.#onAllGone.push(wake));
  }

  async #launchOffThread(program: Program, launch: Launch): Promise<Child | Outcome> {
    try {
      const child = await Child.startAsync(this.#optionsFor(program, launch, undefined));
      this.#children.set(child, undefined);
      return child;
    } catch (error) {
      return outcomeOfFailedSpawn(program, error);
    }
  }

  #optionsFor(program: Program, launch: Launch, scratch: string | undefined): ChildOptions {
    const { inputBytes = Infinity } = launch;
    return {
      argv: argvOf(program),
      env: this.#environmentFor(program, launch, scratch),
      directory: program.directory,
      guard: this.#guard,
      checks: program.checks,
      spawn: launch.spawn,
      pipeBytes: this.#pipeBytesFor(inputBytes),
      mayEndAtOnce: inputBytes <= PIPE_BYTES_DEFAULT,
      onStderr: (lines) => {
        const shown = launch.onStderr?.(lines) ?? lines;
        if (shown.length > 0) this.listener.stderr(shown);
      },
      onMessages: launch.onMessages,
      onNotice: (text) => this.listener.notice(text),
      onExit: launch.onExit,
    };
  }

  #environmentFor(program: Program, { slot, variables }: Launch, scratch: string | undefined): string[] {
    const own: Variables = {
      ...program.env,
      ...variables,
      GANGSAW_SLOT: slot,
      GANGSAW_MODULE: program.module,
      GANGSAW_MESSAGES: program.messages,
    };
    if (program.directory !== undefined) own.PWD = program.directory;
    if (program.usesTally) {
      own.GANGSAW_NODE = process.execPath;
      own.GANGSAW_TALLY = builtFile('workers/tally.cjs');
    }
    if (program.scratch) own[program.scratch] = scratch;
    const isSet = (name: string): boolean => name in own || this.#inheritedNames.has(name);
    if (program.sharesCores) Object.assign(own, threadCountsFor(this.#slots(), isSet));
    // An outer run's own variables are gone already, so most workers replace nothing.
    const replaced = Object.keys(own).filter((name) => this.#inheritedNames.has(name));
    const kept =
      replaced.length === 0
        ? this.#inherited
        : this.#inherited.filter((entry) => !replaced.includes(nameIn(entry)));
    return kept.concat(environmentOf(own));
  }

  /** A small input fits a pipe of the default size, which saves the calls that resize it. */
  #pipeBytesFor(inputBytes: number): number {
    const allowedBytes = pipeBytesFor(PIPES_PER_WORKER * this.#slots());
    const isDefaultEnough = inputBytes <= PIPE_BYTES_DEFAULT && allowedBytes > 2 * PIPE_BYTES_DEFAULT;
    return isDefaultEnough ? PIPE_BYTES_DEFAULT : allowedBytes;
  }
}

function nameIn(entry: string): string {
  return entry.slice(0, entry.indexOf('='));
}

function argvOf({ argv, shipped }: Program): readonly string[] {
  if (!shipped) return argv;
  if (shipped.language === 'python')
    return ['python3', builtFile('workers/python/host.py'), shipped.name, ...argv];
  return [process.execPath, ...(shipped.nodeFlags ?? []), builtFile(`workers/${shipped.name}.cjs`), ...argv];
}

function outcomeOfFailedSpawn(program: Program, error: unknown): Outcome {
  const [command = ''] = argvOf(program);
  if (isShortage(error)) return { kind: 'deferred', shortage: reasonOf(error) };
  if (error instanceof GangsawError) return { kind: 'failed', failure: failureOf(error) };
  const isMissing = codeOf(error) === 'ENOENT';
  const reason = isMissing && !command.includes('/') ? 'command not found' : reasonOf(error);
  const status = isMissing ? STATUS.notFound : STATUS.cannotRun;
  return { kind: 'failed', failure: { kind: 'cannotRun', command, reason, status } };
}
