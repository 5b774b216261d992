import { closeSync, openSync, readSync } from 'node:fs';
import { GangsawError } from '../model/errors.js';
import { MiB } from '../model/limits.js';
import type { Collector } from '../model/ports.js';
import { nextTurn } from '../model/time.js';

/** Opening a file costs about as much as reading so many bytes. */
const OPEN_BYTES = 16_384;

/** Adds the files that a command has left to its attempt's output, and lets the manager go on meanwhile. */
export class FileCollector {
  isStopped = false;
  readonly #output: Collector;
  #bytesInTurn = 0;

  constructor(output: Collector) {
    this.#output = output;
  }

  /** Returns how many bytes it has added. */
  async collect(path: string, from: number = 0): Promise<number> {
    const fd = openSync(path, 'r');
    let position = from;
    this.#bytesInTurn += OPEN_BYTES;
    try {
      for (let count = 1; count > 0; position += count) {
        if (this.#bytesInTurn >= MiB) await this.#yieldTurn();
        if (this.isStopped) throw new GangsawError('the attempt was stopped');
        count = readSync(fd, this.#output.room(), { position });
        this.#output.grew(count);
        this.#bytesInTurn += count;
      }
    } finally {
      closeSync(fd);
    }
    return position - from;
  }

  #yieldTurn(): Promise<void> {
    this.#bytesInTurn = 0;
    return nextTurn();
  }
}
