import { closeSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { explain } from '../../model/errors.js';
import { writeAll } from '../../posix/descriptor.js';
import { Spool, type SpoolView } from '../spool.js';
import { CommandMerge } from './command.js';
import type { Merge, MergeContext } from './merge.js';

/**
 * Merges sorted outputs with the user's own sort command, so that keys, locale and ties all come out as in
 * the serial run.
 */
export class SortedMerge implements Merge {
  readonly #directory: string;
  readonly #command: CommandMerge;
  /** The files' names, each ended by a NUL: there may be more than a command line holds. */
  readonly #names: Spool;
  #fileCount = 0;

  constructor(sortArgv: readonly string[], context: MergeContext) {
    this.#directory = context.guard.tempDirectory();
    this.#names = new Spool(context.store);
    const argv = [...sortArgv, '-m', '--files0-from=-'];
    this.#command = new CommandMerge({ argv, env: { TMPDIR: this.#directory } }, context);
  }

  async add(output: SpoolView, from: number): Promise<void> {
    const path = join(this.#directory, String(this.#fileCount));
    this.#fileCount++;
    let fd: number | undefined;
    try {
      fd = openSync(path, 'wx');
      for (const batch of output.batches(from)) await writeAll(fd, batch);
    } catch (error) {
      throw explain(`cannot write a temporary file in ${tmpdir()}`, error);
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
    this.#names.append(Buffer.from(`${path}\0`));
  }

  async finish(into: Spool): Promise<void> {
    if (this.#fileCount === 0) return;
    await this.#command.runOn(this.#names, into);
  }

  async close(): Promise<void> {
    await this.#command.close();
    this.#names.free();
    rmSync(this.#directory, { recursive: true, force: true });
  }
}
