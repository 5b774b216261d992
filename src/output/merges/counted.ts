import { Spool, type SpoolStore, type SpoolView } from '../spool.js';
import { LineWriter, endOfDigits, endOfLine, numberAt, wholeLinesOf } from './lines.js';
import type { Merge, MergeContext } from './merge.js';
import { SortedMerge } from './sorted.js';

/** As GNU uniq pads its counts. */
const COUNT_WIDTH = 7;
const SPACE = 0x20;

/**
 * For `sort | uniq` and `sort | uniq -c`. Each work prints lines of a count, a tab and a line, in the line's
 * order. The user's sort merges those, and the counts of equal neighbours are added up.
 */
export class CountedMerge implements Merge {
  readonly #sorted: SortedMerge;
  readonly #printsCounts: boolean;
  readonly #store: SpoolStore;

  constructor(sortArgv: readonly string[], printsCounts: boolean, context: MergeContext) {
    this.#sorted = new SortedMerge(sortArgv, context);
    this.#printsCounts = printsCounts;
    this.#store = context.store;
  }

  add(output: SpoolView, from: number): Promise<void> {
    return this.#sorted.add(output, from);
  }

  async finish(into: Spool): Promise<void> {
    const merged = new Spool(this.#store);
    try {
      await this.#sorted.finish(merged);
      const adder = new CountAdder(into, this.#printsCounts);
      for await (const lines of wholeLinesOf(merged, 0)) adder.add(lines);
      adder.end();
    } finally {
      merged.free();
    }
  }

  close(): Promise<void> {
    return this.#sorted.close();
  }
}

/** Adds up the counts of each run of equal lines, and prints the run as uniq does. */
class CountAdder {
  readonly #writer: LineWriter;
  readonly #printsCounts: boolean;
  /** The open run's line lies in `#bytes`, from `#start` to `#end`. */
  #bytes: Buffer = Buffer.alloc(0);
  #start = 0;
  #end = 0;
  #count = 0;

  constructor(into: Spool, printsCounts: boolean) {
    this.#writer = new LineWriter(into);
    this.#printsCounts = printsCounts;
  }

  add(lines: Buffer): void {
    for (let offset = 0; offset < lines.length;) {
      const tab = endOfDigits(lines, offset);
      const end = endOfLine(lines, tab);
      if (!this.#continuesRun(lines, tab + 1, end)) {
        this.#printRun();
        this.#bytes = lines;
        this.#start = tab + 1;
        this.#end = end;
        this.#count = 0;
      }
      this.#count += numberAt(lines, offset, tab);
      offset = end;
    }
    // `lines` is about to be overwritten.
    this.#bytes = Buffer.from(this.#bytes.subarray(this.#start, this.#end));
    this.#start = 0;
    this.#end = this.#bytes.length;
  }

  end(): void {
    this.#printRun();
    this.#writer.flush();
  }

  #continuesRun(lines: Buffer, start: number, end: number): boolean {
    if (end - start !== this.#end - this.#start) return false;
    // Sorted neighbours differ soonest at their ends.
    for (let back = 1; back <= end - start; back++) {
      if (lines[end - back] !== this.#bytes[this.#end - back]) return false;
    }
    return true;
  }

  #printRun(): void {
    if (this.#count === 0) return;
    if (this.#printsCounts) {
      this.#writer.number(this.#count, COUNT_WIDTH);
      this.#writer.byte(SPACE);
    }
    this.#writer.bytes(this.#bytes, this.#start, this.#end);
  }
}
