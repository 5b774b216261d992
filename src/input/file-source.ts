import { closeSync } from 'node:fs';
import type { Extent, Source } from '../model/source.js';
import type { ChangeCheck } from './change-check.js';

/** A regular file, as it was when opened: the descriptor survives a rename, and the size is fixed. */
export class FileSource implements Source {
  readonly size: number;
  readonly available: number;
  readonly #fd: number;
  readonly #check: ChangeCheck;

  constructor(fd: number, size: number, check: ChangeCheck) {
    this.#fd = fd;
    this.#check = check;
    this.size = this.available = size;
  }

  /** Bytes appended since it was opened, as of the last `verify`. */
  get growth(): number {
    return this.#check.growth;
  }

  locate(offset: number): Extent {
    return { fd: this.#fd, position: offset, length: this.size - offset };
  }

  reach(): Promise<void> {
    return Promise.resolve();
  }

  verify(): void {
    this.#check.verify();
  }

  drop(): void {}

  close(): void {
    if (this.#fd !== 0) closeSync(this.#fd);
  }
}
