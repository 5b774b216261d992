import { existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { versionAt } from '../input/open-source.js';
import type { Engine } from '../manager/engine.js';
import type { Job } from '../manager/job.js';
import { bearingOnOutput } from '../manager/open-job.js';
import { isCount, type JobOptions } from '../manager/options.js';
import type { Recipe } from '../manager/recipe.js';
import { reasonOf } from '../model/errors.js';
import type { Summary } from '../model/events.js';
import type { DoneList } from '../output/done-list.js';
import type { Directories } from './directories.js';

/** A file is taken once it has been left alone this long. If its writer only paused, it is taken again. */
const QUIET_MS = 200;

/** Runs a job for each file that has changed, so that its output keeps in step with it. */
export class FileJobs {
  readonly #engine: Engine;
  readonly #directories: Directories;
  readonly #options: JobOptions;
  readonly #recipe: Recipe;
  readonly #journal: DoneList;
  /** Each file's name, by what the file keeps through a rename. */
  readonly #names = new Map<string, string>();
  readonly #quietTimers = new Map<string, NodeJS.Timeout>();
  readonly #running = new Map<string, { job: Job; version: string; ended: Promise<void> }>();

  constructor(
    engine: Engine,
    directories: Directories,
    options: JobOptions,
    recipe: Recipe,
    journal: DoneList,
  ) {
    this.#engine = engine;
    this.#directories = directories;
    this.#options = options;
    this.#recipe = recipe;
    this.#journal = journal;
  }

  changed(name: string): void {
    const running = this.#running.get(name);
    if (running && running.version !== this.#versionOf(name)) running.job.cancel();
    clearTimeout(this.#quietTimers.get(name));
    const onQuiet = (): void => {
      this.#quietTimers.delete(name);
      this.#reportingErrors(name, () => this.#take(name));
    };
    this.#quietTimers.set(name, setTimeout(onQuiet, QUIET_MS));
  }

  /** Call once the engine is stopped. Waits for the jobs to end. */
  async close(): Promise<void> {
    await Promise.all([...this.#running.values()].map(({ ended }) => ended));
    for (const timer of this.#quietTimers.values()) clearTimeout(timer);
  }

  #take(name: string): void {
    const output = this.#directories.outputPath(name);
    const version = this.#versionOf(name);
    if (version === undefined || this.#running.has(name) || this.#engine.stopped) return;
    if (this.#directories.leadsToOwnFile(name)) return;
    this.#followRename(name);
    if (this.#journal.get(name)?.version === version && existsSync(output)) return;
    if (!this.#directories.isOutput(output))
      throw new Error(`its output would be ${output}, inside the watched directory`);
    mkdirSync(dirname(output), { recursive: true });
    const job = this.#engine.submit({
      path: this.#directories.givenPath(name),
      options: this.#options,
      output,
      disposable: true,
      summarised: isCount(this.#options),
      recipe: () => Promise.resolve(this.#recipe),
    });
    const ended = job.summary.then(({ status }) =>
      this.#reportingErrors(name, () => this.#end(name, version, status)),
    );
    this.#running.set(name, { job, version, ended });
  }

  #end(name: string, version: string, status: Summary['status']): void {
    this.#running.delete(name);
    const isCurrent = this.#versionOf(name) === version;
    if (status === 'done') this.#journal.add({ name, version: isCurrent ? version : undefined });
    // The old output was made from bytes that the file no longer has.
    else if (status === 'failed' && this.#journal.get(name))
      rmSync(this.#directories.outputPath(name), { force: true });
    if (!isCurrent || status === 'cancelled') this.changed(name);
  }

  /** A file that was taken under another name, such as an upload's temporary one, must not leave that output behind. */
  #followRename(name: string): void {
    const { dev, ino, birthtimeNs } = statSync(this.#directories.inputPath(name), { bigint: true });
    const file = `${dev} ${ino} ${birthtimeNs}`;
    const former = this.#names.get(file);
    this.#names.set(file, name);
    if (former !== undefined && birthtimeNs > 0n && !existsSync(this.#directories.inputPath(former)))
      rmSync(this.#directories.outputPath(former), { force: true });
  }

  #versionOf(name: string): string | undefined {
    const version = versionAt(this.#directories.inputPath(name));
    return version && JSON.stringify([version, this.#recipe.identity, bearingOnOutput(this.#options, false)]);
  }

  #reportingErrors(name: string, action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#engine.context.notice('error', `${this.#directories.inputPath(name)}: ${reasonOf(error)}`);
    }
  }
}
