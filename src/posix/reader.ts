import { fstatSync } from 'node:fs';
import { nextTurn } from '../model/time.js';
import { flagsOf, readSome, setFlags } from './descriptor.js';
import { isTerminal } from './terminal.js';
import { Watch } from './watch.js';

/** Reads any descriptor without blocking the loop, tying up a thread, or changing it for those who share it. */
export class Reader {
  readonly #fd: number;
  readonly #watch: Watch | undefined;
  #wake: (() => void) | undefined;
  #closed = false;

  constructor(fd: number) {
    this.#fd = fd;
    const stats = fstatSync(fd);
    // A file, or a device such as /dev/null, is always ready, and koffi aborts the process if asked to poll one.
    if (!stats.isFIFO() && !stats.isSocket() && !isTerminal(fd)) return;
    const flags = flagsOf(fd);
    this.#watch = new Watch(fd, 'readable', () => this.#ready());
    this.#watch.pause();
    setFlags(fd, flags);
  }

  /** How many bytes came: 0 at the end, or once closed. */
  async read(into: Buffer): Promise<number> {
    for (;;) {
      if (this.#watch && !this.#closed) {
        this.#watch.resume();
        await new Promise<void>((resolve) => (this.#wake = resolve));
      } else await nextTurn();
      const count = this.#closed ? 0 : readSome(this.#fd, into);
      if (count >= 0) return count;
    }
  }

  /** Each chunk is overwritten by the next. */
  async *chunks(chunkBytes: number): AsyncGenerator<Buffer> {
    const buffer = Buffer.allocUnsafeSlow(chunkBytes);
    for (let count = await this.read(buffer); count > 0; count = await this.read(buffer))
      yield buffer.subarray(0, count);
  }

  /** Leaves the descriptor open. */
  close(): void {
    this.#closed = true;
    this.#watch?.close();
    this.#ready();
  }

  #ready(): void {
    this.#watch?.pause();
    if (this.#wake) setImmediate(this.#wake);
    this.#wake = undefined;
  }
}
