import type { Format } from '../model/format.js';
import { KiB, MiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { nextTurn } from '../model/time.js';
import { isLocal, scannerFor } from '../records/formats.js';
import type { Scanner } from '../records/scanner.js';
import { lastAtOrBefore } from './pieced-source.js';
import { readInto } from './read.js';

/** Known boundaries lie about this far apart, which bounds the scan from one to a cut. */
const CHECKPOINT_BYTES = 256 * KiB;
/** Scanned between two turns of the loop, so that the workers' pipes are kept full meanwhile. */
const SLICE_BYTES = 512 * KiB;
const SCAN_AHEAD_BYTES_MAX = 64 * MiB;
const FIRST_LOOK_BYTES = 4 * KiB;

const scratch = Buffer.allocUnsafeSlow(SLICE_BYTES);

/**
 * Finds exact record boundaries. A local format is read only at the cut. For any other, one scan runs from the
 * start, ahead of the workers, and leaves checkpoints from which a cut is a short way.
 */
export class Cutter {
  readonly #source: Source;
  readonly #format: Format;
  readonly #checkpoints: number[] = [0];
  readonly #scanner: Scanner;
  #scanned = 0;
  #scanning: Promise<void> | undefined;
  #closed = false;

  constructor(source: Source, format: Format) {
    this.#source = source;
    this.#format = format;
    this.#scanner = scannerFor(format, true);
  }

  /** The scan's next bytes. A stream brings its own as they arrive; a file's are fetched. */
  follow(chunk: Buffer): void {
    for (let index = 0; index >= 0 && index < chunk.length;) {
      index = this.#scanner.next(
        chunk,
        index,
        Math.max(index, this.#checkpoints.at(-1)! + CHECKPOINT_BYTES - this.#scanned),
      );
      if (index >= 0) this.#checkpoints.push(this.#scanned + index);
    }
    this.#scanned += chunk.length;
  }

  /** The first boundary at or past `target`; `from` is an earlier one. The input's end counts as one, as does `limit`. */
  async next(from: number, target: number, limit: number = Infinity): Promise<number> {
    const source = this.#source;
    await source.reach(Math.min(target, limit));
    if (target >= Math.min(limit, source.size)) return Math.min(limit, source.size);
    let offset = target - 1;
    if (!isLocal(this.#format)) {
      if (target - from > CHECKPOINT_BYTES) await this.#scanTo(target);
      offset = this.#knownBoundary(from, target - 1);
    }
    const scanner = scannerFor(this.#format, offset === 0);
    for (let length = FIRST_LOOK_BYTES + target - offset; ; length *= 4) {
      await source.reach(offset + 1);
      const chunk = this.#read(offset, Math.min(length, limit - offset));
      const index = chunk.length === 0 ? 0 : scanner.next(chunk, 0, Math.max(0, target - offset));
      if (index >= 0) return offset + index;
      offset += chunk.length;
      if (offset >= limit) return limit;
      if (chunk.length === SLICE_BYTES) await nextTurn();
    }
  }

  /** The last boundary among the bytes that have arrived, or `from` if there is none after it. */
  lastArrived(from: number): number {
    const { available } = this.#source;
    if (this.#format.kind === 'bytes') return available;
    const near = isLocal(this.#format)
      ? Math.max(from, available - SLICE_BYTES)
      : this.#knownBoundary(from, available);
    const scanner = scannerFor(this.#format, near === 0);
    let last = isLocal(this.#format) ? from : near;
    const chunk = this.#read(near, SLICE_BYTES);
    for (let end = scanner.next(chunk, 0, 1); end >= 0; end = scanner.next(chunk, end, end + 1))
      last = near + end;
    return last;
  }

  /** Gets the scan going for the cuts that will follow one of this size. */
  scanAhead(from: number, cut: number): void {
    if (isLocal(this.#format)) return;
    // The cut that needs these bytes will meet any error again.
    this.#scanTo(cut + Math.min(2 * (cut - from), SCAN_AHEAD_BYTES_MAX)).catch(() => {});
  }

  close(): void {
    this.#closed = true;
  }

  #knownBoundary(from: number, atOrBefore: number): number {
    return Math.max(from, this.#checkpoints[lastAtOrBefore(this.#checkpoints, atOrBefore)]!);
  }

  async #scanTo(offset: number): Promise<void> {
    while (this.#scanned < Math.min(offset, this.#source.available)) {
      await (this.#scanning ??= nextTurn().then(() => {
        this.#scanning = undefined;
        this.follow(this.#read(this.#scanned, SLICE_BYTES));
      }));
    }
  }

  #read(offset: number, length: number): Buffer {
    if (this.#closed) throw new Error('the input is closed');
    return readInto(this.#source, scratch.subarray(0, Math.min(length, SLICE_BYTES)), offset);
  }
}
