import { lengthOf, type Range } from '../../model/range.js';
import { Spool, type SpoolStore, type SpoolView } from '../spool.js';
import {
  LINE_BYTES_MAX,
  LineWriter,
  NUMBER_BYTES_MAX,
  endOfDigits,
  endOfLine,
  numberAt,
  wholeLinesOf,
} from './lines.js';
import type { MergeContext } from './merge.js';
import { haveSameBytes } from './ranges.js';
import { SortedMerge } from './sorted.js';

/** As GNU uniq pads its counts. */
const COUNT_WIDTH = 7;
const SPACE = 0x20;

/**
 * For `sort | uniq` and `sort | uniq -c`. Each work prints lines of a count, a tab and a line, in the line's
 * order. The user's sort merges those, and the counts of equal neighbours are added up.
 */
export class CountedMerge extends SortedMerge {
  readonly #printsCounts: boolean;
  readonly #store: SpoolStore;

  constructor(sortArgv: readonly string[], printsCounts: boolean, context: MergeContext) {
    super(sortArgv, context);
    this.#printsCounts = printsCounts;
    this.#store = context.store;
  }

  override async finish(into: Spool): Promise<void> {
    const merged = new Spool(this.#store);
    try {
      await super.finish(merged);
      const adder = new CountAdder(merged, into, this.#printsCounts);
      for await (const run of wholeLinesOf(merged, 0)) {
        if (Buffer.isBuffer(run)) adder.add(run);
        else adder.addLongLine(run);
      }
      adder.end();
    } finally {
      merged.free();
    }
  }
}

/** Adds up the counts of each run of equal lines, and prints the run as uniq does. */
class CountAdder {
  readonly #merged: SpoolView;
  readonly #writer: LineWriter;
  readonly #printsCounts: boolean;
  /** The open run's line lies in `#bytes`, from `#start` to `#end`. */
  #bytes: Buffer = Buffer.alloc(0);
  #start = 0;
  #end = 0;
  /** Set in their place for a line of over `LINE_BYTES_MAX`: where it lies in `#merged`. */
  #longLine: Range | undefined;
  #count = 0;

  constructor(merged: SpoolView, into: Spool, printsCounts: boolean) {
    this.#merged = merged;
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
      }
      this.#count += numberAt(lines, offset, tab);
      offset = end;
    }
    // `lines` is about to be overwritten.
    this.#bytes = Buffer.from(this.#bytes.subarray(this.#start, this.#end));
    this.#start = 0;
    this.#end = this.#bytes.length;
  }

  addLongLine(range: Range): void {
    const merged = this.#merged;
    const head = merged.read(range.start, NUMBER_BYTES_MAX);
    const tab = endOfDigits(head, 0);
    const line = { start: range.start + tab + 1, end: range.end };
    // Equal lines must take the same way, whatever the lengths of their counts.
    if (lengthOf(line) <= LINE_BYTES_MAX) return this.add(merged.read(range.start, lengthOf(range)));
    if (!this.#longLine || !haveSameBytes(merged, this.#longLine, merged, line)) {
      this.#printRun();
      this.#longLine = line;
    }
    this.#count += numberAt(head, 0, tab);
  }

  end(): void {
    this.#printRun();
    this.#writer.flush();
  }

  #continuesRun(lines: Buffer, start: number, end: number): boolean {
    if (this.#longLine || end - start !== this.#end - this.#start) return false;
    // Sorted neighbours differ soonest at their ends.
    for (let back = 1; back <= end - start; back++) {
      if (lines[end - back] !== this.#bytes[this.#end - back]) return false;
    }
    return true;
  }

  /** Prints the open run, and closes it. */
  #printRun(): void {
    if (this.#count === 0) return;
    if (this.#printsCounts) {
      this.#writer.number(this.#count, COUNT_WIDTH);
      this.#writer.byte(SPACE);
    }
    if (this.#longLine) this.#writer.range(this.#merged, this.#longLine);
    else this.#writer.bytes(this.#bytes, this.#start, this.#end);
    this.#longLine = undefined;
    this.#count = 0;
  }
}
