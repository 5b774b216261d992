import { constants, createDeflateRaw, type DeflateRaw } from 'node:zlib';
import { KiB } from '../../model/limits.js';
import { Permits } from './permits.js';

/** Each write is a whole deflate stream. Its result is far below the high-water mark, so it never waits. */
const OPTIONS = { flush: constants.Z_FINISH, chunkSize: 512 * KiB, readableHighWaterMark: 512 * KiB };

/** Deflates small blocks on Node's thread pool. A new zlib stream for each would cost a third more CPU. */
export class Deflaters {
  readonly #idle: DeflateRaw[] = [];
  readonly #permits: Permits;

  /** `limit` is how many blocks may be under way at once. */
  constructor(limit: () => number) {
    this.#permits = new Permits(limit);
  }

  /** `block` is not empty, and at most 64 KiB long. */
  async deflate(block: Buffer): Promise<Buffer> {
    await this.#permits.take();
    try {
      const stream = this.#idle.pop() ?? createDeflateRaw(OPTIONS);
      await new Promise<void>((resolve, reject) => {
        stream.removeAllListeners('error').on('error', reject);
        stream.write(block, (error) => (error ? reject(error) : resolve()));
      });
      const deflated = stream.read(stream.readableLength) as Buffer;
      stream.reset();
      this.#idle.push(stream);
      return deflated;
    } finally {
      this.#permits.giveBack();
    }
  }
}
