import { existsSync, mkdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { watch } from 'chokidar';
import { versionAt } from '../input/open-source.js';
import type { Job } from '../manager/job.js';
import type { Manager } from '../manager/manager.js';
import { bearingOnOutput } from '../manager/open-job.js';
import { isCount, type JobOptions } from '../manager/options.js';
import { recipeOf, type Recipe } from '../manager/recipe.js';
import { explain, reasonOf, usageError } from '../model/errors.js';
import { DoneList } from '../output/done-list.js';
import { SIDE_FILE, isSameFile } from '../output/paths.js';

/** A file is taken once it has been left alone this long. A writer that only paused makes it change, and it is taken again. */
const QUIET_MS = 200;
const JOURNAL_NAME = '.gangsaw-journal';

export interface WatchOptions {
  readonly directory: string;
  readonly outputDirectory: string;
  readonly job: JobOptions;
  /** Other files that this run writes. */
  readonly ownFiles: readonly string[];
}

/** Makes a job of each file under a directory, and again when it changes. Resolves once the manager is stopped. */
export async function watchDirectory(manager: Manager, options: WatchOptions): Promise<void> {
  const { from, to } = checkDirectories(options);
  const recipe = await recipeOf(options.job);
  const done = new DoneList(join(to, JOURNAL_NAME), 'gangsaw-watch-journal', true);
  const files = new Files(manager, options, recipe, done, from, to);
  const watcher = watch(from, {
    atomic: false,
    ignored: (path) => SIDE_FILE.test(path) || (isWithin(to, from) && isWithin(path, to)),
  });
  watcher.on('add', (path) => files.changed(path)).on('change', (path) => files.changed(path));
  watcher.on('error', (error) =>
    manager.engine.context.notice('warning', `cannot watch all of ${options.directory}: ${reasonOf(error)}`),
  );
  watcher.once('ready', () =>
    manager.engine.context.notice('info', `watching ${options.directory}; Ctrl-C stops`),
  );
  await manager.engine.whenStopped;
  await watcher.close();
  await files.settled();
  done.close();
}

function checkDirectories({ directory, outputDirectory }: WatchOptions): { from: string; to: string } {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
    throw usageError(`cannot watch ${directory}: it is not a directory`);
  try {
    mkdirSync(outputDirectory, { recursive: true });
  } catch (error) {
    throw explain(`cannot make ${outputDirectory}`, error);
  }
  const [from, to] = [realpathSync(directory), realpathSync(outputDirectory)];
  if (from === to)
    throw usageError('--output-dir must not be the watched directory: each output has the name of its input');
  return { from, to };
}

function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** Keeps each file's output in step with it. */
class Files {
  readonly #manager: Manager;
  readonly #options: WatchOptions;
  readonly #recipe: Recipe;
  readonly #done: DoneList;
  readonly #from: string;
  readonly #to: string;
  /** By what a file keeps through a rename. */
  readonly #names = new Map<string, string>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #running = new Map<string, { job: Job; version: string; ended: Promise<void> }>();

  constructor(
    manager: Manager,
    options: WatchOptions,
    recipe: Recipe,
    done: DoneList,
    from: string,
    to: string,
  ) {
    this.#manager = manager;
    this.#options = options;
    this.#recipe = recipe;
    this.#done = done;
    this.#from = from;
    this.#to = to;
  }

  changed(path: string): void {
    const running = this.#running.get(path);
    if (running && running.version !== this.#versionOf(path)) running.job.cancel();
    clearTimeout(this.#timers.get(path));
    this.#timers.set(
      path,
      setTimeout(() => {
        this.#timers.delete(path);
        this.#guarded(path, () => this.#take(path));
      }, QUIET_MS),
    );
  }

  async settled(): Promise<void> {
    await Promise.all([...this.#running.values()].map(({ ended }) => ended));
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #take(path: string): void {
    const name = relative(this.#from, path);
    const output = join(this.#to, name);
    const version = this.#versionOf(path);
    if (
      version === undefined ||
      this.#running.has(path) ||
      this.#manager.engine.stopped ||
      this.#isOurs(path)
    )
      return;
    this.#followRename(path, name);
    if (this.#done.get(name)?.version === version && existsSync(output)) return;
    if (!isWithin(this.#to, this.#from) && isWithin(output, this.#from))
      throw new Error(`its output would be ${output}, inside the watched directory`);
    mkdirSync(dirname(output), { recursive: true });
    const { job: options, directory } = this.#options;
    const job = this.#manager.engine.submit({
      path: join(directory, name),
      options,
      output,
      disposable: true,
      summarised: isCount(options),
      recipe: () => Promise.resolve(this.#recipe),
    });
    const ended = job.summary.then(({ status }) =>
      this.#guarded(path, () => {
        this.#running.delete(path);
        const current = this.#versionOf(path) === version;
        if (status === 'done') this.#done.add({ name, version: current ? version : undefined });
        // What is there was made from bytes that the file no longer has.
        else if (status === 'failed' && this.#done.get(name)) rmSync(output, { force: true });
        if (!current || status === 'cancelled') this.changed(path);
      }),
    );
    this.#running.set(path, { job, version, ended });
  }

  /** A file that was taken under another name, such as an upload's temporary one, must not leave that output behind. */
  #followRename(path: string, name: string): void {
    const { dev, ino, birthtimeNs } = statSync(path, { bigint: true });
    const file = `${dev} ${ino} ${birthtimeNs}`;
    const former = this.#names.get(file);
    this.#names.set(file, name);
    if (former !== undefined && birthtimeNs > 0n && !existsSync(join(this.#from, former)))
      rmSync(join(this.#to, former), { force: true });
  }

  /** A link may lead to an output. */
  #isOurs(path: string): boolean {
    const real = realpathSync(path);
    const isOutput =
      isWithin(real, this.#to) && (isWithin(this.#to, this.#from) || !isWithin(real, this.#from));
    return isOutput || this.#options.ownFiles.some((own) => isSameFile(resolve(own), real));
  }

  #versionOf(path: string): string | undefined {
    const version = versionAt(path);
    return (
      version && JSON.stringify([version, this.#recipe.identity, bearingOnOutput(this.#options.job, false)])
    );
  }

  #guarded(path: string, action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#manager.engine.context.notice('error', `${path}: ${reasonOf(error)}`);
    }
  }
}
