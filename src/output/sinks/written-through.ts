import { constants, fstatSync, ftruncateSync } from 'node:fs';
import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import type { Collector } from '../../model/ports.js';
import type { SharedCopy } from '../../model/source.js';
import { flagsOf, positionOf, writeAllSync } from '../../posix/descriptor.js';
import { libc } from '../../posix/libc.js';
import { explaining } from '../explaining.js';

const SEEK_SET = 0;
const STDERR_FD = 2;

/** An attempt's output that goes to the end of a regular file as it comes, and can be cut back. */
export class WrittenThrough implements Collector {
  size = 0;
  readonly #fd: number;
  readonly #name: string;
  readonly #start: number;
  readonly #room = Buffer.allocUnsafeSlow(MiB);

  /** Unset where cutting the file back could take more with it, such as a log's other lines. */
  static to(fd: number, name: string): WrittenThrough | undefined {
    const [file, stderr] = [fstatSync(fd), fstatSync(STDERR_FD)];
    const isStderr = file.ino === stderr.ino && file.dev === stderr.dev;
    if (!file.isFile() || isStderr || flagsOf(fd) & constants.O_APPEND) return undefined;
    return positionOf(fd) === file.size ? new WrittenThrough(fd, name, file.size) : undefined;
  }

  private constructor(fd: number, name: string, start: number) {
    this.#fd = fd;
    this.#name = name;
    this.#start = start;
  }

  room(): Buffer {
    return this.#room;
  }

  grew(bytes: number): void {
    this.append(this.#room.subarray(0, bytes));
  }

  append(bytes: Buffer): void {
    explaining(`cannot write ${this.#name}`, () => writeAllSync(this.#fd, bytes));
    this.size += bytes.length;
  }

  attachCopy(copy: SharedCopy): void {
    copy.remove();
  }

  cutBack(): void {
    if (this.size === 0) return;
    if (fstatSync(this.#fd).size !== this.#start + this.size)
      throw new GangsawError(
        `an unfinished attempt stays in ${this.#name}, since another process has written to that file too`,
      );
    explaining(`cannot write ${this.#name}`, () => ftruncateSync(this.#fd, this.#start));
    libc.lseek(this.#fd, this.#start, SEEK_SET);
  }
}
