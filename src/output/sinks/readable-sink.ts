import type { Readable } from 'node:stream';
import { KiB } from '../../model/limits.js';
import type { Sink } from './sink.js';

/** A job's output as a stream, for the library. */
export class ReadableSink implements Sink {
  readonly stream: Readable;
  #wake: (() => void) | undefined;
  #ended = false;
  #hasBytes = false;

  /** `onLeft` is called if the reader destroys the stream before its end. */
  constructor(onLeft: () => void) {
    // The command line has no use for streams, and they take milliseconds to load.
    this.stream = new (process.getBuiltinModule('node:stream').Readable)({
      highWaterMark: 64 * KiB,
      read: () => this.#wake?.(),
      destroy: (error, done) => {
        if (!this.#ended) onLeft();
        this.#ended = true;
        this.#wake?.();
        done(error);
      },
    });
    // The job's summary tells of a failure too, so one that nobody reads must not end the process.
    this.stream.on('error', () => {});
  }

  get hasReader(): boolean {
    const { stream } = this;
    return stream.readableFlowing !== null || stream.readableDidRead || stream.listenerCount('readable') > 0;
  }

  /** It holds bytes that nobody has asked for. */
  get isStranded(): boolean {
    return this.#hasBytes && !this.hasReader && !this.stream.destroyed;
  }

  async write(buffers: readonly Buffer[]): Promise<void> {
    for (const buffer of buffers) {
      if (this.#ended) return;
      if (buffer.length === 0) continue;
      this.#hasBytes = true;
      const wanted = new Promise<void>((wake) => (this.#wake = wake));
      if (!this.stream.push(Buffer.from(buffer))) await wanted;
    }
  }

  close(): Promise<void> {
    if (!this.#ended) this.stream.push(null);
    this.#ended = true;
    this.#wake?.();
    return Promise.resolve();
  }

  /** The reader gets the clean prefix, and then the error. */
  fail(error: Error): void {
    if (this.#ended) return;
    this.#ended = true;
    const failOnceDrained = (): void => {
      if (this.stream.readableLength === 0) this.stream.destroy(error);
    };
    // Unlike `on`, this does not set the stream flowing.
    this.stream.prependListener('data', () => setImmediate(failOnceDrained));
    failOnceDrained();
  }
}
