import { closeSync } from 'node:fs';
import { MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';
import { Reader } from '../../posix/pipes/reader.js';
import { chunksOf } from '../read.js';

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

export interface CountingProducer extends Producer {
  bytesRead(): number;
}

/** Reads a range of a source of fixed size, and drops it on the way. `onClose` is called once. */
export function producerOfRange(source: Source, range: Range, onClose: () => void): CountingProducer {
  let offset = range.start;
  let isClosed = false;
  async function* chunks(): AsyncGenerator<Buffer> {
    for await (const chunk of chunksOf(source, range, Buffer.allocUnsafeSlow(MiB))) {
      // The last chunk is kept, so that the source sees a sequential reader.
      source.drop({ start: range.start, end: offset });
      offset += chunk.length;
      yield chunk;
      await nextTurn();
      if (isClosed) return;
    }
  }
  return {
    chunks: chunks(),
    bytesRead: () => offset - range.start,
    close(): void {
      if (!isClosed) onClose();
      isClosed = true;
    },
  };
}

/** A chunk that was taken from an iterator, and then the rest. */
export async function* prepend(first: Buffer, rest: AsyncIterator<Buffer>): AsyncGenerator<Buffer> {
  yield first;
  yield* { [Symbol.asyncIterator]: () => rest };
}
