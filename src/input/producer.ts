import { closeSync } from 'node:fs';
import { MiB } from '../model/limits.js';
import { Reader } from '../posix/reader.js';

/** Gives bytes once, in order. */
export interface Producer {
  /** Each chunk may be overwritten by the next. */
  readonly chunks: AsyncIterable<Buffer>;
  close(): void;
}

/**
 * Reads a descriptor from where it stands. Closing the producer closes the descriptor, unless that is stdin.
 */
export function producerOf(fd: number): Producer {
  const reader = new Reader(fd);
  let mustClose = fd !== 0;
  return {
    chunks: reader.chunks(MiB),
    close(): void {
      reader.close();
      if (mustClose) closeSync(fd);
      mustClose = false;
    },
  };
}
