import { fstatSync } from 'node:fs';
import { nextTurn } from '../../model/time.js';
import { flagsOf, readSome, setFlags } from '../descriptor.js';
import { isTerminal } from '../terminal.js';
import { Watch } from './watch.js';

/**
 * Reads any descriptor without blocking the loop, tying up a thread, or changing it for those who share it.
 */
export class Reader {
  readonly #fd: number;
  readonly #watch: Watch | undefined;
  #wake: (() => void) | undefined;
  #closed = false;

  constructor(fd: number) {
    this.#fd = fd;
    const stats = fstatSync(fd);
    // A file, or a device such as /dev/null, is always ready, and koffi aborts the process if asked to poll
    // one.
    if (!stats.isFIFO() && !stats.isSocket() && !isTerminal(fd)) return;
    const flags = flagsOf(fd);
    this.#watch = new Watch(fd, 'readable', () => this.#wakeReader());
    this.#watch.pause();
    // The watch has made the descriptor non-blocking, for every process that shares it.
    setFlags(fd, flags);
  }

  /** Returns how many bytes were read: 0 at the end, or once this reader is closed. */
  async read(into: Buffer): Promise<number> {
    for (;;) {
      await this.#untilReadable();
      const count = this.#closed ? 0 : readSome(this.#fd, into);
      if (count >= 0) return count;
    }
  }

  /** Each chunk is overwritten by the next. */
  async *chunks(chunkBytes: number): AsyncGenerator<Buffer> {
    const buffer = Buffer.allocUnsafeSlow(chunkBytes);
    for (;;) {
      const count = await this.read(buffer);
      if (count === 0) return;
      yield buffer.subarray(0, count);
    }
  }

  /** Ends a pending read. The descriptor stays open. */
  close(): void {
    this.#closed = true;
    this.#watch?.close();
    this.#wakeReader();
  }

  #untilReadable(): Promise<void> {
    if (!this.#watch || this.#closed) return nextTurn();
    this.#watch.resume();
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #wakeReader(): void {
    this.#watch?.pause();
    this.#wake?.();
    this.#wake = undefined;
  }
}
