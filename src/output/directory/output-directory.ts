import { mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { explain, usageError } from '../../model/errors.js';
import { isStdin } from '../../model/stdin.js';
import { isUrl, publicPath } from '../../model/url.js';
import { SIDE_FILE, realPathOf } from '../paths.js';
import type { FinishedOutputs, Resumption } from './finished-outputs.js';
import { commonDirectoryOf, isWithin, outputNameOf } from './names.js';

/** `watch` keeps its journal under the same name, so the two never write to one directory at once. */
const JOURNAL_NAME = '.gangsaw-journal';

/** One input's output in an output directory. */
export interface Shard {
  /** The output's path, as the user would write it. */
  readonly path: string;
  /** Its path inside the directory. */
  readonly name: string;
  /** Makes the directories above the output, and gives the journal of finished outputs. */
  readonly prepare: () => Promise<FinishedOutputs>;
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

  /** With `inputs`, which are all that there will be, it throws if any of them cannot have its output. */
  constructor(path: string, resumption: Resumption, inputs?: readonly string[]) {
    if (path === '') throw usageError('--output-dir must not be empty');
    this.#path = path;
    this.#resumption = resumption;
    this.#realPath = realPathOf(path);
    this.#base = inputs ? commonDirectoryOf(inputs) : resolve();
    this.#knownInputs = inputs && new Map(inputs.map((input) => [realPathOf(input), input]));
    for (const input of inputs ?? []) this.#claim(input, 'once');
  }

  shardFor(input: string): Shard {
    const name = this.#claim(input, 'again');
    const path = join(this.#path, name);
    return { path, name, prepare: () => this.#prepare(path) };
  }

  close(): void {
    this.#finished?.close();
  }

  /** Returns the output's name. `again` lets an input have the output that it has had before. */
  #claim(given: string, how: 'once' | 'again'): string {
    // This is shown in messages, so a URL loses its password and its query.
    const input = publicPath(given);
    if (isStdin(input)) throw usageError('stdin has no name for an output in --output-dir; use -o FILE');
    const name = outputNameOf(input, this.#base);
    const path = join(this.#path, name);
    const target = realPathOf(path);
    if (SIDE_FILE.test(name)) throw usageError(`${input} has the name of one of gangsaw's own files`);
    if (!isWithin(target, this.#realPath))
      throw usageError(`the output of ${input} would be outside ${this.#path}: ${path} leads to ${target}`);
    const overwritten = this.#knownInputs?.get(target);
    if (overwritten !== undefined)
      throw usageError(
        `the output of ${input} would replace the input ${overwritten}; give another --output-dir`,
      );
    // An input that is still to come cannot be told from an earlier output, so none may lie among them.
    if (!this.#knownInputs && !isUrl(input) && isWithin(realPathOf(input), this.#realPath))
      throw usageError(`${input} is inside --output-dir, where an output could replace it`);
    const owner = this.#owners.get(target);
    if (owner !== undefined && (how === 'once' || resolve(owner) !== resolve(given)))
      throw usageError(`${publicPath(owner)} and ${input} would both be written to ${path}`);
    this.#owners.set(target, given);
    return name;
  }

  async #prepare(output: string): Promise<FinishedOutputs> {
    const { FinishedOutputs } = await import('./finished-outputs.js');
    try {
      mkdirSync(dirname(output), { recursive: true });
    } catch (error) {
      throw explain(`cannot make ${dirname(output)}`, error);
    }
    this.#finished ??= new FinishedOutputs(join(this.#path, JOURNAL_NAME), this.#resumption);
    return this.#finished;
  }
}
