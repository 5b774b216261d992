import { crc32 } from '../model/crc.js';
import { MiB } from '../model/limits.js';
import { LF } from '../records/scanner.js';
import type { Destination } from './destination.js';
import type { Printed } from './printed.js';
import type { SpoolView } from './spool.js';

const WRITE_BYTES_MAX = 4 * MiB;

/**
 * The lines of a lead that are printed while it waits for its pipe. They are the serial run's first, so
 * whatever gives the job's output in the end must begin with them.
 */
export class EarlyLines implements Printed {
  bytes = 0;
  crc = 0;
  readonly #destination: Destination;
  /** The output has no line end between `bytes` and this offset. */
  #searchedTo = 0;
  #isWriting = false;

  constructor(destination: Destination) {
    this.#destination = destination;
  }

  /** Prints the whole lines that the lead's output has gained, unless a write is still under way. */
  printFrom(output: SpoolView): void {
    if (this.#isWriting) return;
    const searchedFrom = this.#searchedTo;
    const searched = output.read(searchedFrom, WRITE_BYTES_MAX);
    const lineEnd = searched.lastIndexOf(LF) + 1;
    this.#searchedTo += searched.length;
    if (lineEnd === 0) return;
    const lines = output.read(this.bytes, searchedFrom + lineEnd - this.bytes);
    this.bytes += lines.length;
    this.crc = crc32(lines, this.crc);
    void this.#write(lines);
  }

  async #write(lines: Buffer): Promise<void> {
    const destination = this.#destination;
    this.#isWriting = true;
    // The destination reports its own errors.
    await destination.exclusively(() => destination.write([lines])).catch(() => {});
    this.#isWriting = false;
  }
}
