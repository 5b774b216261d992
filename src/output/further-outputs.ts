import type { Range } from '../model/range.js';
import { partsOf } from '../protocol/output-parts.js';
import type { Destination } from './destination.js';
import type { Stripper } from './header.js';
import { JobWriter } from './job-writer.js';
import { cutTrailer } from './obstructed.js';
import { Spool, type SpoolStore, type SpoolView } from './spool.js';
import type { WrittenOutput } from './written-output.js';

const NO_BYTES: Buffer = Buffer.alloc(0);

export interface FurtherOutput {
  readonly file: string;
  readonly destination: Destination;
  readonly trailer: Buffer;
  readonly stripper: Stripper | undefined;
  readonly written: WrittenOutput | undefined;
}

/** One job's `{out:FILE}` outputs. It takes them out of each work's bytes, and writes each to its FILE. */
export class FurtherOutputs {
  readonly #store: SpoolStore;
  readonly #writers: readonly JobWriter[];
  readonly #outputs: readonly FurtherOutput[];
  /** What each output holds for the input's header alone. */
  #headerOutputs: readonly Buffer[] = [];

  constructor(outputs: readonly FurtherOutput[], store: SpoolStore) {
    this.#store = store;
    this.#writers = outputs.map(({ destination, written }) => new JobWriter({ destination, written }));
    this.#outputs = outputs;
  }

  /** Takes the bytes of the run on the header alone, and returns the main output among them. */
  takeHeaderOutputs(output: SpoolView): Buffer {
    const { main, further } = partsOf(output, this.#writers.length);
    this.#headerOutputs = further.map(({ start, end }) => output.read(start, end - start));
    return output.read(0, main.end);
  }

  /** Writes a work's further outputs, and cuts them off its main one. A failed work's keep their ends. */
  async write(work: Range, output: SpoolView, isLastWord: boolean = false): Promise<void> {
    const { main, further } = partsOf(output, this.#writers.length);
    for (const [index, range] of further.entries()) {
      const part = this.#copyOf(output, range);
      try {
        const headerOutput = this.#headerOutputs[index] ?? NO_BYTES;
        const { file, stripper, trailer } = this.#outputs[index]!;
        if (!isLastWord) cutTrailer(part, trailer, file);
        const from = stripper?.bytesToStrip(part, work.start === 0, headerOutput);
        await this.#writers[index]?.write(part, from);
      } finally {
        part.free();
      }
    }
    output.cutTo(main.end);
  }

  /** Call it after the last work. */
  async writeTrailers(): Promise<void> {
    for (const [index, { trailer }] of this.#outputs.entries()) {
      if (trailer.length === 0) continue;
      const spool = Spool.from(this.#store, [trailer]);
      await this.#writers[index]?.write(spool).finally(() => spool.free());
    }
  }

  #copyOf(output: SpoolView, { start, end }: Range): Spool {
    function* chunks(): Generator<Buffer> {
      let bytesLeft = end - start;
      for (const chunk of output.chunks(start)) {
        yield chunk.subarray(0, bytesLeft);
        bytesLeft -= chunk.length;
        if (bytesLeft <= 0) return;
      }
    }
    return Spool.from(this.#store, chunks());
  }
}
