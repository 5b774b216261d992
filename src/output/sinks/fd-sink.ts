import { closeSync, fstatSync } from 'node:fs';
import { explain } from '../../model/errors.js';
import { KiB } from '../../model/limits.js';
import { writeAll, writeAllSync } from '../../posix/descriptor.js';
import type { Sink } from './sink.js';

/** Below this, handing a write to another thread costs more than the write. */
const DIRECT_BYTES_MAX = 64 * KiB;

/** A descriptor that is written straight through: stdout, a FIFO, a device. */
export class FdSink implements Sink {
  readonly #fd: number;
  readonly #name: string;
  readonly #owned: boolean;
  #isFile: boolean | undefined;

  constructor(fd: number, name: string, owned: boolean) {
    this.#fd = fd;
    this.#name = name;
    this.#owned = owned;
  }

  async write(buffers: readonly Buffer[]): Promise<void> {
    try {
      this.#isFile ??= fstatSync(this.#fd).isFile();
      if (this.#isFile && buffers.length === 1 && buffers[0]!.length <= DIRECT_BYTES_MAX)
        writeAllSync(this.#fd, buffers[0]!);
      else await writeAll(this.#fd, buffers);
    } catch (error) {
      throw explain(`cannot write ${this.#name}`, error);
    }
  }

  close(): Promise<void> {
    if (this.#owned) closeSync(this.#fd);
    return Promise.resolve();
  }
}
