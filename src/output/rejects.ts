import { accessSync, closeSync, constants, existsSync, fstatSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { usageError } from '../model/errors.js';
import { isUrl } from '../model/url.js';
import { writeAllSync } from '../posix/descriptor.js';
import { explaining } from './explaining.js';
import { fdNamedBy, isSameFile } from './paths.js';
import type { SpoolView } from './spool.js';

/**
 * The `--rejects` file. It is not touched until the first bad record, or until the run has ended with none.
 */
export class Rejects {
  readonly path: string;
  /** Whether this run has written the file, and it is a regular one. */
  isWrittenFile = false;
  #fd: number | undefined;
  #isRefused = false;
  /** The terminator that the last record lacked. It is written only if another record follows. */
  #missingTerminator: Buffer = Buffer.alloc(0);

  constructor(path: string) {
    if (isUrl(path)) throw usageError('--rejects needs a file on this host');
    this.path = path;
    const mustBeWritable = existsSync(path) ? path : dirname(path);
    explaining(`cannot write ${this.path}`, () => accessSync(mustBeWritable, constants.W_OK));
  }

  /** Whether the file holds anything, from this run or an earlier one. */
  get hasRecords(): boolean {
    return (statSync(this.path, { throwIfNoEntry: false })?.size ?? 0) > 0;
  }

  /** Throws if `path`, an input or an output, is the rejects file. After that the file is never written. */
  refuseToBe(path: string): void {
    if (!isSameFile(path, this.path)) return;
    this.#isRefused = true;
    throw usageError(`${path} cannot also be the --rejects file`);
  }

  /** `terminator` is what the input's records end in. An input's last record may lack it. */
  write(record: SpoolView, terminator: Buffer): void {
    explaining(`cannot write ${this.path}`, () => {
      const fd = this.#open();
      writeAllSync(fd, this.#missingTerminator);
      for (const chunk of record.chunks()) writeAllSync(fd, chunk);
      const ending = record.read(Math.max(0, record.size - terminator.length));
      this.#missingTerminator = ending.equals(terminator) ? Buffer.alloc(0) : terminator;
    });
  }

  /**
   * After a `finished` run, the file holds that run's bad records and no others. A run with `noJobDone` only
   * creates a missing file. A `short` run, one that failed or was stopped, leaves the file as it is.
   */
  close(run: 'finished' | 'noJobDone' | 'short'): void {
    const mustOpen = run === 'finished' || (run === 'noJobDone' && !existsSync(this.path));
    if (mustOpen && !this.#isRefused) explaining(`cannot write ${this.path}`, () => this.#open());
    if (this.#fd === undefined || fdNamedBy(this.path) !== undefined) return;
    this.isWrittenFile = fstatSync(this.#fd).isFile();
    closeSync(this.#fd);
  }

  #open(): number {
    if (this.#isRefused) throw usageError(`${this.path} is an input, and cannot also be the --rejects file`);
    this.#fd ??= fdNamedBy(this.path) ?? openSync(this.path, 'w');
    return this.#fd;
  }
}
