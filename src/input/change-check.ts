import { fstatSync, readlinkSync } from 'node:fs';
import { GangsawError } from '../model/errors.js';
import { wasWritten, type FileState } from '../model/file-state.js';
import { formatCount } from '../model/units.js';
import { sampleOf, stateOf } from './fingerprint.js';

/** The kernel moves a file's times before an append's bytes or a rename's new name can be seen. */
const SETTLE_MS = 100;

/** Tells whether an open file still starts with the bytes that it had when it was opened. */
export class ChangeCheck {
  readonly #fd: number;
  readonly #size: number;
  readonly #sample: Buffer;
  /** The file's state when it was last found intact. */
  #intact: FileState;
  #name: string | undefined;
  #error: GangsawError | undefined;

  constructor(fd: number, state: FileState, sample: Buffer) {
    this.#fd = fd;
    this.#size = state.size;
    this.#sample = sample;
    this.#intact = state;
    this.#name = nameOf(fd);
  }

  /** Bytes appended since it was opened, as of the last `verify`. */
  get growth(): number {
    return this.#intact.size - this.#size;
  }

  verify(): void {
    if (!this.#error && this.#findChange() !== undefined) {
      // Sleep, and look again: what seems a write in place may be an append or a rename under way.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SETTLE_MS);
      this.#error = this.#findChange();
    }
    if (this.#error) throw this.#error;
  }

  #findChange(): GangsawError | undefined {
    const before = this.#intact;
    const now = stateOf(fstatSync(this.#fd, { bigint: true }));
    if (now.ctimeNs === before.ctimeNs && now.size === before.size) return undefined;
    if (now.size < this.#size)
      return new GangsawError(
        'the input was truncated during the run, ' +
          `from ${formatCount(this.#size)} bytes to ${formatCount(now.size)}`,
      );
    const name = nameOf(this.#fd);
    const grew = now.size > before.size;
    const wasOnlyRenamed = name !== this.#name && now.mtimeNs === before.mtimeNs;
    const isExplained = grew || wasOnlyRenamed || !wasWritten(before, now);
    if (!isExplained || !sampleOf(this.#fd, this.#size).equals(this.#sample))
      return new GangsawError(
        'the input was truncated and written again, or changed in place, during the run',
      );
    this.#intact = now;
    this.#name = name;
    return undefined;
  }
}

/** An open file's present path, where the system tells it. */
function nameOf(fd: number): string | undefined {
  try {
    return readlinkSync(`/proc/self/fd/${fd}`);
  } catch {
    return undefined;
  }
}
