import { crc32 } from '../../model/crc.js';
import { KiB, MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import { steadyMs } from '../../model/time.js';
import { readAt } from '../../posix/descriptor.js';

const BLOCK_BYTES = 256 * KiB;
/** How much is read in one turn of the event loop. */
export const STEP_BYTES = 4 * MiB;
/** A job that is over by then is spared the loading of zlib. */
const FIRST_STEP_AFTER_MS = 10;
/** The pause after a step, as a multiple of its time. So the checksums take a twentieth of one core. */
const PAUSE_PER_STEP_MS = 19;
/** A step during which gangsaw was stopped would otherwise be the last. */
const PAUSE_MS_MAX = 2000;

/** All files share the pauses, and the room for a block. */
let nextStepMs = 0;
let room: Buffer | undefined;

/**
 * The checksums of a file's blocks, from the first on. They are taken in the background, at a pace that costs
 * a job little. So a fast job may be over before they have covered a large file.
 */
export class BlockChecksums {
  readonly #fd: number;
  readonly #size: number;
  readonly #checksums: number[] = [];
  #timer: NodeJS.Timeout;

  constructor(fd: number, size: number) {
    this.#fd = fd;
    this.#size = size;
    this.#timer = this.#stepAfter(FIRST_STEP_AFTER_MS);
  }

  /** The offset up to which there are checksums. */
  get coveredTo(): number {
    return Math.min(this.#size, this.#checksums.length * BLOCK_BYTES);
  }

  /** Whether the blocks that hold a range still have their checksums. Those that have none yet pass. */
  matches({ start, end }: Range): boolean {
    const coveredEnd = Math.min(end, this.coveredTo);
    for (let index = Math.floor(start / BLOCK_BYTES); index * BLOCK_BYTES < coveredEnd; index++)
      if (this.#checksumOf(index) !== this.#checksums[index]) return false;
    return true;
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #stepAfter(ms: number): NodeJS.Timeout {
    return setTimeout(() => this.#step(), ms).unref();
  }

  #step(): void {
    try {
      if (steadyMs() >= nextStepMs) this.#coverMore();
    } catch {
      // The work that needs these bytes will report that they cannot be read.
      return;
    }
    if (this.coveredTo < this.#size) this.#timer = this.#stepAfter(Math.max(1, nextStepMs - steadyMs()));
  }

  #coverMore(): void {
    // Loading zlib is no part of the step's time.
    process.getBuiltinModule('node:zlib');
    const startMs = steadyMs();
    const end = Math.min(this.#size, this.coveredTo + STEP_BYTES);
    while (this.coveredTo < end) this.#checksums.push(this.#checksumOf(this.#checksums.length));
    const endMs = steadyMs();
    nextStepMs = endMs + Math.min(PAUSE_MS_MAX, PAUSE_PER_STEP_MS * (endMs - startMs));
  }

  #checksumOf(index: number): number {
    const start = index * BLOCK_BYTES;
    room ??= Buffer.allocUnsafeSlow(BLOCK_BYTES);
    const count = readAt(this.#fd, room.subarray(0, this.#size - start), start);
    return crc32(room.subarray(0, count));
  }
}
