import { closeSync, fstatSync } from 'node:fs';
import { explain } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import { writeAll, writeAllSync } from '../../posix/descriptor.js';
import type { Sink, SinkEnd } from './sink.js';
import { WrittenThrough } from './written-through.js';

/** Up to this size, handing a write to another thread costs more than the write. */
const DIRECT_BYTES_MAX = 64 * KiB;

/** A descriptor that is written straight through: stdout, a FIFO, a device. */
export class FdSink implements Sink {
  readonly #fd: number;
  readonly #name: string;
  readonly #ownership: 'owned' | 'borrowed';
  #isFile: boolean | undefined;

  /** `name` is for messages. A borrowed descriptor is left open when the sink is closed. */
  constructor(fd: number, name: string, ownership: 'owned' | 'borrowed') {
    this.#fd = fd;
    this.#name = name;
    this.#ownership = ownership;
  }

  async write(buffers: readonly Buffer[]): Promise<void> {
    try {
      this.#isFile ??= fstatSync(this.#fd).isFile();
      const onlyBuffer = buffers.length === 1 ? buffers[0] : undefined;
      // A write to a pipe or a terminal may block, so only a file is written on this thread.
      if (this.#isFile && onlyBuffer && onlyBuffer.length <= DIRECT_BYTES_MAX)
        writeAllSync(this.#fd, onlyBuffer);
      else await writeAll(this.#fd, buffers);
    } catch (error) {
      throw explain(`cannot write ${this.#name}`, error);
    }
  }

  writeThrough(): WrittenThrough | undefined {
    return WrittenThrough.to(this.#fd, this.#name);
  }

  async close(end: SinkEnd, trailer?: Buffer): Promise<void> {
    try {
      if (trailer && (end === 'complete' || end === 'unused')) await this.write([trailer]);
    } finally {
      if (this.#ownership === 'owned') closeSync(this.#fd);
    }
  }
}
