import { TEXT_LINE_BYTES_MAX } from '../../model/limits.js';
import { LF } from '../../records/scanner.js';
import { closeFd, readSome } from '../descriptor.js';
import { Watch } from './watch.js';

const scratch = Buffer.allocUnsafeSlow(TEXT_LINE_BYTES_MAX);
/** `drain` stops after this many reads, since a grandchild could keep a pipe full for ever. */
const DRAIN_READS_MAX = 32;

/** Reads a child's pipe and passes on whole lines, so that lines from different children never mix. */
export class LinePipe {
  /** The pipes that `holdAll` has paused. Unset while pipes are read freely. */
  static #held: Set<LinePipe> | undefined;
  readonly #fd: number;
  readonly #onLines: (lines: Buffer) => void;
  #watch: Watch | undefined;
  #partial = Buffer.alloc(0);

  constructor(fd: number, onLines: (lines: Buffer) => void, watchesLate: boolean = false) {
    this.#fd = fd;
    this.#onLines = onLines;
    this.#watch = new Watch(
      fd,
      'readable',
      () => (LinePipe.#held ? this.#hold(LinePipe.#held) : this.#read()),
      watchesLate,
    );
  }

  /**
   * Stops or resumes the reading of every line pipe. While our stderr is backed up, children must wait too.
   */
  static holdAll(holds: boolean): void {
    if (holds) {
      LinePipe.#held ??= new Set();
      return;
    }
    for (const pipe of LinePipe.#held ?? []) pipe.#watch?.resume();
    LinePipe.#held = undefined;
  }

  static get isHoldingAll(): boolean {
    return LinePipe.#held !== undefined;
  }

  get isHeld(): boolean {
    return LinePipe.#held?.has(this) === true;
  }

  /** Passes on what is in the pipe now. */
  drain(): void {
    for (let reads = 0; reads < DRAIN_READS_MAX; reads++) {
      if (!this.#read()) return;
    }
  }

  close(): void {
    if (!this.#watch) return;
    this.#watch.close();
    this.#watch = undefined;
    LinePipe.#held?.delete(this);
    closeFd(this.#fd);
    if (this.#partial.length > 0) this.#onLines(Buffer.concat([this.#partial, Buffer.of(LF)]));
  }

  #hold(held: Set<LinePipe>): void {
    held.add(this);
    this.#watch?.pause();
  }

  /** Returns whether any bytes came. */
  #read(): boolean {
    const count = this.#watch ? readSome(this.#fd, scratch) : -1;
    if (count === 0) this.close();
    if (count <= 0) return false;
    const bytes = Buffer.concat([this.#partial, scratch.subarray(0, count)]);
    const linesEnd = bytes.lastIndexOf(LF) + 1;
    const isLineTooLong = linesEnd === 0 && bytes.length > TEXT_LINE_BYTES_MAX;
    const end = isLineTooLong ? bytes.length : linesEnd;
    this.#partial = bytes.subarray(end);
    if (end > 0) this.#onLines(bytes.subarray(0, end));
    return true;
  }
}
