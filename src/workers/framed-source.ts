import { startTestOf } from '../input/cutting/record-start.js';
import { throwTruncated } from '../input/read.js';
import { KiB } from '../model/limits.js';
import type { AttemptRequest } from '../model/ports.js';
import type { FeedSource, ForwardSource } from '../model/source.js';
import { RecordFramer } from '../protocol/record-frames.js';

const READ_BYTES = 256 * KiB;

/** A work's header and range as record frames. Its offsets count the frames' bytes, from 0. */
export class FramedSource implements ForwardSource {
  size = Infinity;
  available = 0;
  /** The offset in the input up to which frames have been made. */
  framedTo: number;
  readonly #request: AttemptRequest<FeedSource>;
  readonly #framer: RecordFramer;
  #frames: Buffer = Buffer.alloc(0);
  /** The read under way, which all who wait share. */
  #framing: Promise<void> | undefined;

  constructor(request: AttemptRequest<FeedSource>) {
    const { range, header, layout } = request;
    const isFirstWork = range.start === 0;
    this.#request = request;
    this.#framer = new RecordFramer(
      layout.format,
      isFirstWork ? layout.headerEnd : header.length,
      isFirstWork,
      startTestOf(layout.format),
    );
    this.framedTo = range.start;
    this.#offer(this.#framer.push(header));
  }

  locate(offset: number): Buffer {
    return this.#frames.subarray(offset - (this.available - this.#frames.length));
  }

  async reach(offset: number): Promise<void> {
    while (this.available < Math.min(offset, this.size)) {
      this.#framing ??= this.#frameNextChunk().finally(() => (this.#framing = undefined));
      await this.#framing;
    }
  }

  verify(): void {
    this.#request.source.verify();
  }

  get #inputEnd(): number {
    return Math.min(this.#request.range.end, this.#request.source.size);
  }

  async #frameNextChunk(): Promise<void> {
    const chunk = await this.#read();
    this.framedTo += chunk.length;
    const frames = this.#framer.push(chunk);
    const isLast = this.framedTo >= this.#inputEnd;
    this.#offer(isLast ? [...frames, ...this.#framer.end()] : frames);
    if (isLast) this.size = this.available;
  }

  async #read(): Promise<Buffer> {
    const { source } = this.#request;
    if (this.framedTo < this.#inputEnd) await source.reach(this.framedTo + 1);
    const length = Math.min(READ_BYTES, this.#inputEnd - this.framedTo);
    if (length <= 0) return Buffer.alloc(0);
    const chunk =
      'read' in source
        ? await source.read(Buffer.allocUnsafe(length), this.framedTo)
        : source.locate(this.framedTo).subarray(0, length);
    return chunk.length > 0 ? chunk : throwTruncated(source);
  }

  #offer(pieces: readonly Buffer[]): void {
    this.#frames = Buffer.concat(pieces);
    this.available += this.#frames.length;
  }
}
