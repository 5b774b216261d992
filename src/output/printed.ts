import { GangsawError } from '../model/errors.js';
import type { SpoolView } from './spool.js';
import { crcOf } from './spool-crc.js';

/** Output that cannot be taken back, so that whatever takes its place must begin with the same bytes. */
export interface Printed {
  readonly bytes: number;
  readonly crc: number;
}

/** The serial run has shown that output which cannot be taken back is wrong. */
export class PrintedWrongly extends GangsawError {
  constructor() {
    super("what was printed so far is not the serial run's; discard it, and give -o FILE");
  }
}

/** Finds what is printed again at the start of an output, which may come in several parts. */
export class PrintedMatch {
  readonly #printed: Printed;
  #bytes = 0;
  #crc = 0;

  constructor(printed: Printed) {
    this.#printed = printed;
  }

  /** Gives the offset from which this part is still to be written. */
  skip(output: SpoolView, from: number): number {
    const end = Math.min(output.size, from + this.#printed.bytes - this.#bytes);
    if (end > from) {
      this.#crc = crcOf(output, { start: from, end }, this.#crc);
      this.#bytes += end - from;
    }
    if (this.#bytes === this.#printed.bytes) this.requireWhole();
    return Math.max(from, end);
  }

  requireWhole(): void {
    if (this.#bytes < this.#printed.bytes || this.#crc !== this.#printed.crc) throw new PrintedWrongly();
  }
}
