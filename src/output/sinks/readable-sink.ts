import type { Readable } from 'node:stream';
import { KiB } from '../../model/limits.js';
import type { Sink } from './sink.js';

/** A job's output as a stream, for the library. */
export class ReadableSink implements Sink {
  readonly stream: Readable;
  #resumeWrite: (() => void) | undefined;
  #hasEnded = false;
  #hasBytes = false;

  /** `onReaderLeft` is called if the reader destroys the stream before its end. */
  constructor(onReaderLeft: () => void) {
    // The command line has no use for streams, and they take milliseconds to load.
    const streams = process.getBuiltinModule('node:stream');
    this.stream = new streams.Readable({
      highWaterMark: 64 * KiB,
      read: () => this.#resumeWrite?.(),
      destroy: (error, done) => {
        if (!this.#hasEnded) onReaderLeft();
        this.#hasEnded = true;
        this.#resumeWrite?.();
        done(error);
      },
    });
    // The job's summary reports a failure too, so an error that nobody listens for must not end the process.
    this.stream.on('error', () => {});
  }

  get hasReader(): boolean {
    const { stream } = this;
    return stream.readableFlowing !== null || stream.readableDidRead || stream.listenerCount('readable') > 0;
  }

  /** Whether the stream has been given bytes, and nobody has begun to read it. */
  get isStranded(): boolean {
    return this.#hasBytes && !this.hasReader && !this.stream.destroyed;
  }

  async write(buffers: readonly Buffer[]): Promise<void> {
    for (const buffer of buffers) {
      if (this.#hasEnded) return;
      if (buffer.length === 0) continue;
      this.#hasBytes = true;
      const moreWanted = new Promise<void>((resolve) => (this.#resumeWrite = resolve));
      const hasRoom = this.stream.push(Buffer.from(buffer));
      if (!hasRoom) await moreWanted;
    }
  }

  close(): Promise<void> {
    if (!this.#hasEnded) this.stream.push(null);
    this.#hasEnded = true;
    this.#resumeWrite?.();
    return Promise.resolve();
  }

  /** The reader gets the bytes written so far, and then the error. */
  fail(error: Error): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const failOnceDrained = (): void => {
      if (this.stream.readableLength === 0) this.stream.destroy(error);
    };
    // Unlike `on`, `prependListener` does not set the stream flowing.
    this.stream.prependListener('data', () => setImmediate(failOnceDrained));
    failOnceDrained();
  }
}
