import type { Producer } from '../../input/sources/producer.js';
import { StreamSource } from '../../input/sources/stream-source.js';
import { MiB } from '../../model/limits.js';
import type { BlockFile } from '../../posix/files/block-file.js';

/**
 * How much is kept of what the stages have read. Stages with no more input than this are retried by
 * themselves. And a stage that splices its input onwards still has pages of it in later pipes.
 */
const KEPT_BYTES_MAX = 64 * MiB;
/** The input's start always stays, for a rehearsal of a failed attempt. */
const START_BYTES = MiB;

/** The input of a pipeline's serial stages. Where it is long, what the stages have read is given up. */
export class SlidingSource extends StreamSource {
  /** Set once an attempt has failed for want of the bytes that were given up. */
  hasRefusedRetry = false;
  readonly #readTo: () => number;
  #keptFrom = START_BYTES;

  /** `readTo` gives the offset that the stages have read up to. */
  constructor(producer: Producer, spill: BlockFile, readTo: () => number) {
    super(producer, spill);
    this.#readTo = readTo;
  }

  /** Throws if the input can no longer be read from its start. */
  requireKept(): void {
    this.hasRefusedRetry = this.#keptFrom > START_BYTES;
    if (this.hasRefusedRetry) throw new Error('the input of the serial stages has been given up');
  }

  /** A stream grows only as far as it is asked to, so this is where room is made. */
  override reach(offset: number): Promise<void> {
    const keptFrom = this.available > KEPT_BYTES_MAX ? this.#readTo() - KEPT_BYTES_MAX : 0;
    if (keptFrom > this.#keptFrom) {
      super.drop({ start: this.#keptFrom, end: keptFrom });
      this.#keptFrom = keptFrom;
    }
    return super.reach(offset);
  }

  /** The one work is dropped only at the job's end, when `close` frees all that is left. */
  override drop(): void {}
}
