import type { ContainerName } from '../model/format.js';
import { containerIn } from './container-join.js';
import type { Destination } from './destination.js';
import type { JobJournal } from './journal/job-journal.js';
import { MAGIC_BYTES, packingShownBy } from './packing/packings.js';
import type { PrintedMatch } from './printed.js';
import type { SinkPacking } from './sinks/sink.js';
import type { SpoolView } from './spool.js';
import type { WrittenOutput } from './written-output.js';

export interface JobWriterOptions {
  readonly destination: Destination;
  /** Set for a job that may fall back, or has done so. */
  readonly written?: WrittenOutput;
  readonly journal?: JobJournal;
  /** Set for a job whose lead may have printed some. */
  readonly earlyLines?: PrintedMatch;
  /** Hears if the job's output starts as a container does. */
  readonly onContainer?: (name: ContainerName) => void;
}

/** Writes one job's outputs to its destination, and keeps those that are packed from being packed again. */
export class JobWriter {
  readonly #destination: Destination;
  readonly #written: WrittenOutput | undefined;
  readonly #journal: JobJournal | undefined;
  readonly #earlyLines: PrintedMatch | undefined;
  /**
   * Settled by the job's first bytes alone. A later work may begin in the middle of an archive, or by chance
   * at one that lies inside the data.
   */
  #isPackedByCommand: boolean | undefined;
  /** Unset once the job has written. */
  #onContainer: JobWriterOptions['onContainer'];

  constructor({ destination, written, journal, earlyLines, onContainer }: JobWriterOptions) {
    this.#onContainer = onContainer;
    this.#earlyLines = earlyLines;
    this.#destination = destination;
    this.#written = written;
    this.#journal = journal;
    this.#isPackedByCommand = journal?.isPackedByCommand;
  }

  /**
   * Writes the bytes from `from` on, with no other job's among them. `onWritten` is called at a moment when
   * the sink ends with them, or with later works. Where the sink packs, that may be after this has resolved.
   */
  write(output: SpoolView, from: number = 0, onWritten: () => void = () => {}): Promise<void> {
    return this.#destination.exclusively(() => this.#writeNow(output, from, onWritten));
  }

  /** Writes a failed attempt's output. The journal covers nothing from there on, so a resume cuts it off. */
  async writeLastWord(output: SpoolView, from: number): Promise<void> {
    const destination = this.#destination;
    if (output.size <= from && !this.#written) return;
    this.#written?.dropWorks();
    await destination.exclusively(async () => {
      await (await destination.sink).packing?.flush();
      this.#journal?.keepWorksHeld();
      await this.#writeNow(output, from, () => {});
    });
  }

  async #writeNow(output: SpoolView, start: number, onWritten: () => void): Promise<void> {
    const destination = this.#destination;
    const unprinted = this.#earlyLines?.skip(output, start) ?? start;
    const from = this.#written ? await this.#written.beforeWrite(output, unprinted) : unprinted;
    if (this.#onContainer && output.size > 0) this.#noteStart(output);
    const packing = output.size > from ? (await destination.sink).packing : undefined;
    const form = packing && this.#isPacked(output, from, packing) ? 'packed' : 'plain';
    for (const batch of output.batches(from)) await destination.write(batch, form);
    destination.endWork(onWritten);
  }

  #noteStart(output: SpoolView): void {
    const name = containerIn(output);
    if (name) this.#onContainer?.(name);
    this.#onContainer = undefined;
  }

  #isPacked(output: SpoolView, from: number, sinkPacking: SinkPacking): boolean {
    if (this.#isPackedByCommand !== undefined) return this.#isPackedByCommand;
    const packing = packingShownBy(output.read(from, MAGIC_BYTES));
    if (packing) sinkPacking.notePackedByCommand(packing);
    this.#isPackedByCommand = packing !== undefined;
    this.#journal?.recordPackedByCommand(this.#isPackedByCommand);
    return this.#isPackedByCommand;
  }
}
