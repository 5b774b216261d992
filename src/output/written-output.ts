import type { Prefix } from '../protocol/journal-entries.js';
import type { Destination } from './destination.js';
import type { JobJournal } from './journal/job-journal.js';
import { PrintedMatch } from './printed.js';
import type { SpoolView } from './spool.js';
import { crcOf } from './spool-crc.js';

/**
 * What a job's works have written to one destination, for a serial run that may have to take their place. A
 * file is then cut back to where the job began. Anywhere else, the serial run must start with the same bytes.
 */
export class WrittenOutput {
  readonly #destination: Destination;
  readonly #journal: JobJournal | undefined;
  /** `idle` is for a job that is not known to have a cut, and for one that is past its fall-back. */
  #state: 'idle' | 'watching' | 'takenBack' | 'cuttingBack' = 'idle';
  #hasWritten: boolean;
  /** Set for a file, once the job has written to it. */
  #start: Prefix | undefined;
  readonly #printed = { bytes: 0, crc: 0 };

  /** `journal` is the job's own, where this is its main output. */
  constructor(destination: Destination, journal?: JobJournal) {
    this.#destination = destination;
    this.#journal = journal;
    this.#hasWritten = journal?.hasWrittenEarlier === true;
    if (this.#hasWritten) this.#start = journal?.start;
  }

  /** Call it before the job's first write, if the job has a cut that may fail. */
  watch(): void {
    this.#state = 'watching';
  }

  /**
   * Readies the destination for the serial run, whose output is to be written next and at once. Returns false
   * where the works' output can be neither cut off nor compared. With `isUnordered`, other jobs' may lie in
   * it.
   */
  async takeBack(isUnordered: boolean): Promise<boolean> {
    const sink = await this.#destination.sink;
    // The journal hears of a packed work only when its piece has ended.
    await this.#destination.exclusively(async () => sink.packing?.flush());
    this.#state = 'takenBack';
    if (!this.#hasWritten || !sink.cutBack) return true;
    const mayHaveCompany = this.#destination.hasSeveralJobs || this.#journal?.hadCompany === true;
    return this.#start !== undefined && !(isUnordered && mayHaveCompany);
  }

  /** The serial run has ended, so the journal need no longer keep the works for `--resume --split`. */
  dropWorks(): void {
    if (this.#state !== 'takenBack') return;
    this.#journal?.recordStartOver(this.#start);
    this.#state = 'cuttingBack';
  }

  /** Call it within `Destination.exclusively`. Gives the offset from which `output` is to be written. */
  async beforeWrite(output: SpoolView, from: number): Promise<number> {
    if (this.#state === 'watching') await this.#note(output, from);
    this.dropWorks();
    if (this.#state !== 'cuttingBack') return from;
    this.#state = 'idle';
    if (this.#start) await (await this.#destination.sink).cutBack?.(this.#start);
    const match = new PrintedMatch(this.#printed);
    const unprinted = match.skip(output, from);
    match.requireWhole();
    return unprinted;
  }

  async #note(output: SpoolView, from: number): Promise<void> {
    const sink = await this.#destination.sink;
    if (!sink.mark) {
      this.#printed.crc = crcOf(output, { start: from, end: output.size }, this.#printed.crc);
      this.#printed.bytes += output.size - from;
    } else if (!this.#hasWritten) {
      this.#start = await sink.mark();
      this.#journal?.recordStart(this.#start);
    }
    this.#hasWritten = true;
  }
}
