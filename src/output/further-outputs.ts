import type { Range } from '../model/range.js';
import { chunksIn } from '../protocol/held-part.js';
import { partOf, partsOf } from '../protocol/output-parts.js';
import type { ContainerJoin } from './container-join.js';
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
  readonly containers: ContainerJoin | undefined;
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
      const { file, stripper, trailer, containers } = this.#outputs[index]!;
      const joined = isLastWord ? undefined : await containers?.add(partOf(output, range));
      const part = Spool.from(this.#store, joined ?? chunksIn(output, range));
      try {
        const headerOutput = this.#headerOutputs[index] ?? NO_BYTES;
        if (!isLastWord) cutTrailer(part, trailer, file);
        const from = joined ? 0 : stripper?.bytesToStrip(part, work.start === 0, headerOutput);
        await this.#writers[index]?.write(part, from);
      } finally {
        part.free();
      }
    }
    output.cutTo(main.end);
  }

  /** Call it after the last work. */
  async writeTrailers(): Promise<void> {
    for (const [index, { trailer, containers }] of this.#outputs.entries()) {
      const ending = containers?.end() ?? trailer;
      if (ending.length === 0) continue;
      const spool = Spool.from(this.#store, [ending]);
      await this.#writers[index]?.write(spool).finally(() => spool.free());
    }
  }
}
