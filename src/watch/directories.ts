import { mkdirSync, realpathSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { JobOptions } from '../manager/options.js';
import { usageError } from '../model/errors.js';
import { isWithin, withoutReadOnlyExtension } from '../output/directory/names.js';
import { explaining } from '../output/explaining.js';
import { SIDE_FILE, isSameFile } from '../output/paths.js';

export interface WatchOptions {
  readonly directory: string;
  readonly outputDirectory: string;
  readonly job: JobOptions;
  /** Other files that this run writes. */
  readonly ownFiles: readonly string[];
}

/** The watched directory and the output directory. A file's name is its path below either. */
export class Directories {
  /** Both are real paths. Either may lie inside the other. */
  readonly input: string;
  readonly output: string;
  readonly #options: WatchOptions;

  /** Makes the output directory, and refuses a pair that cannot work. */
  constructor(options: WatchOptions) {
    const { directory, outputDirectory } = options;
    if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory())
      throw usageError(`cannot watch ${directory}: it is not a directory`);
    explaining(`cannot make ${outputDirectory}`, () => mkdirSync(outputDirectory, { recursive: true }));
    this.#options = options;
    this.input = realpathSync(directory);
    this.output = realpathSync(outputDirectory);
    if (this.input === this.output)
      throw usageError(
        '--output-dir must not be the watched directory: each output has the name of its input',
      );
  }

  nameOf(inputPath: string): string {
    return relative(this.input, inputPath);
  }

  inputPath(name: string): string {
    return join(this.input, name);
  }

  /** The input's path as the user would write it, for jobs and messages. */
  givenPath(name: string): string {
    return join(this.#options.directory, name);
  }

  outputPath(name: string): string {
    return join(this.output, name);
  }

  /** The path of the output that is made from the input of this name. */
  outputFor(name: string): string {
    return this.outputPath(withoutReadOnlyExtension(name));
  }

  /** Whether a real path is on the output side: of the two directories, the inner one counts. */
  isOutput(path: string): boolean {
    return isWithin(path, this.output) && (isWithin(this.output, this.input) || !isWithin(path, this.input));
  }

  isIgnored(path: string): boolean {
    return SIDE_FILE.test(path) || this.isOutput(path);
  }

  /** Whether an existing input is a file that this run writes, or a link to one. */
  leadsToOwnFile(name: string): boolean {
    const real = realpathSync(this.inputPath(name));
    return this.isOutput(real) || this.#options.ownFiles.some((own) => isSameFile(resolve(own), real));
  }
}
