import { closeSync, fstatSync, type BigIntStats } from 'node:fs';
import { GangsawError } from '../model/errors.js';
import type { Extent, Source } from '../model/ports.js';
import { formatCount } from '../model/units.js';
import { sampleOf } from './fingerprint.js';

/** A regular file, as it was when opened: the descriptor survives a rename, and the size is fixed. */
export class FileSource implements Source {
  readonly size: number;
  readonly available: number;
  readonly #fd: number;
  readonly #sample: Buffer;
  /** The file's ctime when it was last known to be intact. */
  #checkedAt: bigint;
  /** Bytes appended since it was opened, as of the last `verify`. */
  growth = 0;

  constructor(fd: number, { size, ctimeNs }: BigIntStats, sample: Buffer) {
    this.#checkedAt = ctimeNs;
    this.#fd = fd;
    this.#sample = sample;
    this.size = this.available = Number(size);
  }

  locate(offset: number): Extent {
    return { fd: this.#fd, position: offset, length: this.size - offset };
  }

  reach(): Promise<void> {
    return Promise.resolve();
  }

  verify(): void {
    const { size, ctimeNs } = fstatSync(this.#fd, { bigint: true });
    const growth = (this.growth = Number(size) - this.size);
    if (growth < 0)
      throw new GangsawError(
        `the input was truncated during the run, from ${formatCount(this.size)} bytes to ${formatCount(this.size + growth)}`,
      );
    if (ctimeNs !== this.#checkedAt && !sampleOf(this.#fd, this.size).equals(this.#sample))
      throw new GangsawError(
        'the input was truncated and written again, or changed in place, during the run',
      );
    this.#checkedAt = ctimeNs;
  }

  drop(): void {}

  close(): void {
    if (this.#fd !== 0) closeSync(this.#fd);
  }
}
