import { mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { usageError } from '../../model/errors.js';
import type { Identity } from '../../model/identity.js';
import { isStdin } from '../../model/stdin.js';
import { isS3, isUrl, publicPath } from '../../model/url.js';
import type { DoneList } from '../done-list.js';
import { explaining } from '../explaining.js';
import { SIDE_FILE, realPathOf } from '../paths.js';
import type { JobAccount } from './job-account.js';
import { commonDirectoryOf, isWithin, outputNameOf } from './names.js';

/** What each finished output was made from. */
export type FinishedOutputs = DoneList<{
  readonly name: string;
  /** Unset in an entry that `watch` wrote. `output` is its stamp: see `Sink.onStamp`. */
  readonly finished?: { readonly identity: Identity; readonly output: string; readonly account: JobAccount };
}>;

/** `--resume` and `--allow-changed`. */
interface Resumption {
  readonly resume?: boolean;
  readonly allowChanged?: boolean;
}

/** One input's output in an output directory. */
export interface Shard extends Resumption {
  /** The output's path, as the user would write it. */
  readonly path: string;
  /** Its path inside the directory. */
  readonly name: string;
  /** Makes the directories above the output, and gives the journal of finished outputs. */
  readonly prepare: () => Promise<FinishedOutputs>;
}

/** The files that one job reads, such as a pair. The first gives the output its name. */
export type JobFiles = readonly string[];

/** Every job that a directory will have, and the folders that any of their files were found in. */
export interface KnownInputs {
  readonly jobs: readonly JobFiles[];
  readonly folders: readonly string[];
}

/** `--output-dir`: names each input's output, and keeps the outputs apart, off the inputs, and inside. */
export class OutputDirectory {
  readonly #path: string;
  readonly #realPath: string;
  readonly #resumption: Resumption;
  /** The directory below which an input's path is kept. */
  readonly #base: string;
  /** The inputs, by their real paths. Unset where they come one by one, as directives do. */
  readonly #knownInputs: ReadonlyMap<string, string> | undefined;
  /** The input that has each output, by the output's real path. */
  readonly #owners = new Map<string, string>();
  #finished: FinishedOutputs | undefined;
  #opening: Promise<FinishedOutputs> | undefined;

  /** With `known`, it throws if any of those jobs cannot have its output. */
  constructor(path: string, resumption: Resumption, known?: KnownInputs) {
    const { jobs, folders = [] } = known ?? {};
    if (path === '') throw usageError('--output-dir must not be empty');
    this.#path = isS3(path) ? path.replace(/\/*$/, '/') : path;
    this.#resumption = resumption;
    this.#realPath = realPathOf(this.#path);
    this.#base = jobs
      ? commonDirectoryOf(
          jobs.flatMap((files) => files.slice(0, 1)),
          folders,
        )
      : resolve();
    this.#knownInputs = jobs && new Map(jobs.flat().map((input) => [realPathOf(input), input]));
    for (const files of jobs ?? []) this.#claim(files, 'once');
  }

  shardFor(files: JobFiles): Shard {
    const name = this.#claim(files, 'again');
    const path = this.#pathOf(name);
    const { resume, allowChanged } = this.#resumption;
    return { resume, allowChanged, path, name, prepare: () => this.#prepare(path) };
  }

  close(): void {
    this.#finished?.close();
  }

  #pathOf(name: string): string {
    return isS3(this.#path) ? this.#path + name : join(this.#path, name);
  }

  /** Returns the output's name. `again` lets an input have the output that it has had before. */
  #claim(files: JobFiles, how: 'once' | 'again'): string {
    const [given = ''] = files;
    // This is shown in messages, so a URL loses its password and its query.
    const input = publicPath(given);
    if (isStdin(input)) throw usageError('stdin has no name for an output in --output-dir; use -o FILE');
    const name = outputNameOf(input, this.#base);
    const path = this.#pathOf(name);
    const target = realPathOf(path);
    if (SIDE_FILE.test(name)) throw usageError(`${input} has the name of one of gangsaw's own files`);
    if (!isS3(path) && !isWithin(target, this.#realPath))
      throw usageError(`the output of ${input} would be outside ${this.#path}: ${path} leads to ${target}`);
    const overwritten = this.#knownInputs?.get(target);
    if (overwritten !== undefined)
      throw usageError(
        `the output of ${input} would replace the input ${overwritten}; give another --output-dir`,
      );
    // An input that is still to come cannot be told from an earlier output, so none may lie among them.
    const isInside = (file: string): boolean =>
      isUrl(file) ? isS3(path) && file.startsWith(this.#path) : isWithin(realPathOf(file), this.#realPath);
    const inside = this.#knownInputs ? undefined : files.find(isInside);
    if (inside !== undefined)
      throw usageError(`${inside} is inside --output-dir, where an output could replace it`);
    const owner = this.#owners.get(target);
    if (owner !== undefined && (how === 'once' || resolve(owner) !== resolve(given)))
      throw usageError(`${publicPath(owner)} and ${input} would both be written to ${path}`);
    this.#owners.set(target, given);
    return name;
  }

  async #prepare(output: string): Promise<FinishedOutputs> {
    const { openJournalIn } = await import('./open-journal.js');
    // A prefix on S3 has its journal on this host, in the directory that stands in for it.
    const [home, parent, mode] = isS3(output)
      ? [this.#realPath, this.#realPath, 0o700]
      : [this.#path, dirname(output)];
    explaining(`cannot make ${parent}`, () => mkdirSync(parent, { recursive: true, mode }));
    // Jobs that start together share one opening. One that has failed is tried again.
    this.#opening ??= openJournalIn(home);
    this.#finished = await this.#opening.catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#finished;
  }
}
