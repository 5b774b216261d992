import { pipeline, type Transform } from 'node:stream';
import { KiB, MiB } from '../../model/limits.js';
import { fromZlib } from './damaged.js';

const STREAM_OPTIONS = { chunkSize: 256 * KiB, readableHighWaterMark: MiB };

/** Decompresses through one of `node:zlib`'s streams. `compression` is the name for a message. */
export async function* throughZlib(
  compression: string,
  createStream: (options: typeof STREAM_OPTIONS) => Transform,
  packed: AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  async function* copies(): AsyncGenerator<Buffer> {
    for await (const chunk of packed) yield Buffer.from(chunk);
  }
  try {
    // A failure on the way destroys the stream, and so is thrown here.
    yield* pipeline(copies(), createStream(STREAM_OPTIONS), () => {}) as AsyncIterable<Buffer>;
  } catch (error) {
    throw fromZlib(compression, error);
  }
}
