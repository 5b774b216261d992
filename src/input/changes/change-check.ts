import { fstatSync, readlinkSync } from 'node:fs';
import { GangsawError } from '../../model/errors.js';
import { wasWritten, type FileState } from '../../model/file-state.js';
import { MiB } from '../../model/limits.js';
import { lengthOf, type Range } from '../../model/range.js';
import { nextTurn } from '../../model/time.js';
import { formatCount } from '../../model/units.js';
import { WriteWatch } from '../../posix/files/write-watch.js';
import { BlockChecksums, STEP_BYTES } from './block-checksums.js';
import { sampleOf, stateOf } from './fingerprint.js';

/** The kernel moves a file's times before an append's bytes or a rename's new name can be seen. */
const SETTLE_MS = 100;
/** Ending a watch takes the kernel milliseconds, which a shorter job is spared. */
const WATCH_AFTER_MS = 100;
/** Reading a longer range again would hold up the event loop, so it is left to `verifyWhole`. */
const RANGE_BYTES_MAX = 128 * MiB;

/**
 * Tells whether an open file still starts with the bytes that it had when it was opened. Its times show a
 * write in place. But an append or a rename moves them too, and may hide one. Then checksums decide.
 */
export class ChangeCheck {
  readonly #fd: number;
  readonly #size: number;
  readonly #sample: Buffer;
  /** The file's state when it was last found intact. */
  #intact: FileState;
  #name: string | undefined;
  #error: GangsawError | undefined;
  readonly #watchTimer: NodeJS.Timeout | undefined;
  #watch: WriteWatch | undefined;
  /** The watch has been on since the file was last found intact, and has seen no write. */
  #isKnownUnwritten = false;
  #checksums: BlockChecksums | undefined;
  /** The file's times have moved, for a reason that could hide a write in place. */
  #mayHideWrite = false;
  #isClosed = false;

  constructor(fd: number, state: FileState, sample: Buffer) {
    this.#fd = fd;
    this.#size = state.size;
    this.#sample = sample;
    this.#intact = state;
    // The sample shows any change to such a file, so nothing else need explain one.
    if (this.#isWhollySampled) return;
    this.#name = nameOf(fd);
    this.#watchTimer = setTimeout(() => this.#startWatch(), WATCH_AFTER_MS).unref();
  }

  /** Bytes appended since it was opened, as of the last `verify`. */
  get growth(): number {
    return this.#intact.size - this.#size;
  }

  /** Starts on the checksums. An archive needs none, since it has its own. */
  takeChecksums(): void {
    if (!this.#isWhollySampled) this.#checksums = new BlockChecksums(this.#fd, this.#size);
  }

  /** `read` is a range that has just been read, and whose bytes are about to be relied on. */
  verify(read?: Range): void {
    if (!this.#error && this.#findChange() !== undefined) {
      // Sleep, and look again: what seems a write in place may be an append or a rename under way.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SETTLE_MS);
      this.#error = this.#findChange();
    }
    const isCompared = read !== undefined && this.#mayHideWrite && lengthOf(read) <= RANGE_BYTES_MAX;
    if (!this.#error && isCompared && this.#checksums?.matches(read) === false)
      this.#error = new GangsawError('the input was changed in place during the run');
    if (this.#error) throw this.#error;
  }

  /**
   * A block's checksum may have been taken after a write, and another's before it. The bytes that were read
   * are of one version only if all still match in the end.
   */
  async verifyWhole(isAbandoned?: () => boolean): Promise<void> {
    if (!this.#mayHideWrite) return;
    for (let start = 0; start < (this.#checksums?.coveredTo ?? 0); start += STEP_BYTES) {
      if (this.#isClosed || isAbandoned?.()) return;
      this.verify({ start, end: start + STEP_BYTES });
      await nextTurn();
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#checksums?.close();
    clearTimeout(this.#watchTimer);
    this.#watch?.close();
    this.#watch = undefined;
    this.#isKnownUnwritten = false;
  }

  get #isWhollySampled(): boolean {
    return this.#sample.length === this.#size;
  }

  #startWatch(): void {
    this.#watch = WriteWatch.open(this.#fd);
    if (!this.#watch) return;
    const now = stateOf(fstatSync(this.#fd, { bigint: true }));
    this.#isKnownUnwritten = now.ctimeNs === this.#intact.ctimeNs;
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
    if (this.#watch?.takeWrites()) this.#isKnownUnwritten = false;
    const keptTime = now.mtimeNs === before.mtimeNs;
    if ((!grew && !keptTime) || !sampleOf(this.#fd, this.#size).equals(this.#sample))
      return new GangsawError(
        'the input was truncated and written again, changed in place, or touched during the run',
      );
    const isExplained = grew || name !== this.#name || !wasWritten(before, now);
    if (!isExplained && !this.#isWhollySampled && !this.#isKnownUnwritten)
      return new GangsawError(
        'the input may have been changed in place during the run: ' +
          'its change time has moved, though its modification time has not',
      );
    this.#isKnownUnwritten = this.#watch !== undefined;
    this.#mayHideWrite = true;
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
