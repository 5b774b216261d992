import { TEXT_LINE_BYTES_MAX } from '../model/limits.js';
import { LF } from '../records/scanner.js';
import { closeFd, readSome } from './descriptor.js';
import { Watch } from './watch.js';

const scratch = Buffer.allocUnsafeSlow(TEXT_LINE_BYTES_MAX);
/** A grandchild could keep a pipe full for ever. */
const DRAIN_READS_MAX = 32;

/** Reads a child's pipe and passes on whole lines, so that lines from different children never mix. */
export class LinePipe {
  static #held: Set<LinePipe> | undefined;
  readonly #fd: number;
  readonly #onLines: (lines: Buffer) => void;
  #watch: Watch | undefined;
  #partial = Buffer.alloc(0);

  constructor(fd: number, onLines: (lines: Buffer) => void) {
    this.#fd = fd;
    this.#onLines = onLines;
    this.#watch = new Watch(fd, 'readable', () =>
      LinePipe.#held ? this.#hold(LinePipe.#held) : this.#read(),
    );
  }

  /** While this process's own stderr is backed up, a child that writes has to wait too. */
  static holdAll(holds: boolean): void {
    for (const pipe of holds ? [] : (LinePipe.#held ?? [])) pipe.#watch?.resume();
    LinePipe.#held = holds ? (LinePipe.#held ?? new Set()) : undefined;
  }

  static get isHoldingAll(): boolean {
    return LinePipe.#held !== undefined;
  }

  get isHeld(): boolean {
    return LinePipe.#held?.has(this) === true;
  }

  /** Passes on what is in the pipe now. */
  drain(): void {
    for (let reads = 0; reads < DRAIN_READS_MAX && this.#read();) reads++;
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

  #read(): boolean {
    const count = this.#watch ? readSome(this.#fd, scratch) : -1;
    if (count === 0) this.close();
    if (count <= 0) return false;
    const bytes = Buffer.concat([this.#partial, scratch.subarray(0, count)]);
    const whole = bytes.lastIndexOf(LF) + 1 || (bytes.length > TEXT_LINE_BYTES_MAX ? bytes.length : 0);
    this.#partial = bytes.subarray(whole);
    if (whole > 0) this.#onLines(bytes.subarray(0, whole));
    return true;
  }
}
