import { accessSync, closeSync, constants, existsSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { explain, usageError } from '../model/errors.js';
import { writeAllSync } from '../posix/descriptor.js';
import { descriptorNamed, isSameFile } from './paths.js';
import type { SpoolView } from './spool.js';

/** The file of bad records. It is not touched until there is one, or until the run has ended with none. */
export class Rejects {
  readonly path: string;
  #fd: number | undefined;
  #isInput = false;
  #owed: Buffer = Buffer.alloc(0);

  constructor(path: string) {
    this.path = path;
    this.#try(() => accessSync(existsSync(path) ? path : dirname(path), constants.W_OK));
  }

  /** Whether the file holds anything, from this run or an earlier one. */
  get hasRecords(): boolean {
    return (statSync(this.path, { throwIfNoEntry: false })?.size ?? 0) > 0;
  }

  /** Throws where writing this file would destroy that one. */
  refuseToBe(path: string): void {
    if (!isSameFile(path, this.path)) return;
    this.#isInput = true;
    throw usageError(`${path} cannot also be the --rejects file`);
  }

  /** A file's last record may lack its `terminator`, which is added only if another record follows. */
  write(record: SpoolView, terminator: Buffer): void {
    this.#try(() => {
      const fd = this.#open();
      writeAllSync(fd, this.#owed);
      for (const chunk of record.chunks()) writeAllSync(fd, chunk);
      this.#owed = record.read(Math.max(0, record.size - terminator.length)).equals(terminator)
        ? Buffer.alloc(0)
        : terminator;
    });
  }

  /** After a run that got to its end, the file holds that run's bad records and no others. One with no jobs empties nothing. */
  close(run: 'finished' | 'noJobs' | 'short'): void {
    const isDue = run === 'finished' || (run === 'noJobs' && !existsSync(this.path));
    if (isDue && !this.#isInput) this.#try(() => this.#open());
    if (this.#fd !== undefined && descriptorNamed(this.path) === undefined) closeSync(this.#fd);
  }

  #open(): number {
    if (this.#isInput) throw usageError(`${this.path} is an input, and cannot also be the --rejects file`);
    return (this.#fd ??= descriptorNamed(this.path) ?? openSync(this.path, 'w'));
  }

  #try(action: () => unknown): void {
    try {
      action();
    } catch (error) {
      throw explain(`cannot write ${this.path}`, error);
    }
  }
}
