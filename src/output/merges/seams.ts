import { KiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import { LF } from '../../records/scanner.js';
import { Spool, type SpoolStore, type SpoolView } from '../spool.js';
import { IncrementalMerge } from './incremental.js';
import { NUMBER_BYTES_MAX } from './lines.js';
import type { MergeContext } from './merge.js';
import { copyRange, haveSameBytes } from './ranges.js';

const SEARCH_BYTES = 64 * KiB;
/** What `uniq -c` prints before a line. */
const COUNT = /^ *\d+ /;

/** For `tr -s`, where a run of the squeezed byte can lie across a cut. */
export class SqueezeMerge extends IncrementalMerge {
  readonly #squeezed: number;
  #lastByte: number | undefined;

  constructor(squeezed: number, context: MergeContext) {
    super(context);
    this.#squeezed = squeezed;
  }

  add(output: SpoolView, from: number): void {
    if (from >= output.size) return;
    const continuesRun = this.#lastByte === this.#squeezed && output.read(from, 1)[0] === this.#squeezed;
    for (const chunk of output.chunks(continuesRun ? from + 1 : from)) this.ready.append(chunk);
    this.#lastByte = output.read(output.size - 1)[0];
  }
}

/** What uniq has printed in front of a line. */
interface Count {
  readonly count: number;
  /** The width of the count and the space after it. It is 0 where uniq prints no counts. */
  readonly width: number;
}

/** For `uniq` and `uniq -c`, where a run of equal lines can lie across a cut. */
export class UniqMerge extends IncrementalMerge {
  readonly #hasCounts: boolean;
  readonly #store: SpoolStore;
  /** The last run so far, which the next work may continue. Its line may be too long for memory. */
  #open: (Count & { readonly line: Spool }) | undefined;

  constructor(hasCounts: boolean, context: MergeContext) {
    super(context);
    this.#hasCounts = hasCounts;
    this.#store = context.store;
  }

  add(output: SpoolView, from: number): void {
    if (from >= output.size) return;
    const firstEnd = endOfFirstLine(output, from);
    if (!this.#continueRun(output, { start: from, end: firstEnd })) {
      this.#closeRun();
      this.#openRun(output, { start: from, end: firstEnd });
    }
    if (firstEnd === output.size) return;

    this.#closeRun();
    const lastStart = startOfLastLine(output);
    copyRange(output, { start: firstEnd, end: lastStart }, this.ready);
    this.#openRun(output, { start: lastStart, end: output.size });
  }

  override finish(into: Spool): void {
    this.#closeRun();
    super.finish(into);
  }

  override close(): void {
    this.#open?.line.free();
    super.close();
  }

  #countAt(output: SpoolView, start: number): Count {
    const head = this.#hasCounts ? output.read(start, NUMBER_BYTES_MAX).toString('latin1') : '';
    const text = COUNT.exec(head)?.[0] ?? '';
    return { count: Number(text), width: text.length };
  }

  /** Adds a printed line to the open run, if it belongs there. */
  #continueRun(output: SpoolView, { start, end }: Range): boolean {
    const open = this.#open;
    if (!open) return false;
    const { count, width } = this.#countAt(output, start);
    const wholeLine = { start: 0, end: open.line.size };
    if (!haveSameBytes(open.line, wholeLine, output, { start: start + width, end })) return false;
    this.#open = { ...open, count: open.count + count };
    return true;
  }

  #openRun(output: SpoolView, { start, end }: Range): void {
    const count = this.#countAt(output, start);
    this.#open = { ...count, line: new Spool(this.#store) };
    copyRange(output, { start: start + count.width, end }, this.#open.line);
  }

  #closeRun(): void {
    if (!this.#open) return;
    const { line, count, width } = this.#open;
    if (this.#hasCounts) this.ready.append(Buffer.from(`${count} `.padStart(width)));
    for (const chunk of line.chunks()) this.ready.append(chunk);
    line.free();
    this.#open = undefined;
  }
}

function endOfFirstLine(output: SpoolView, from: number): number {
  let offset = from;
  for (const chunk of output.chunks(from)) {
    const index = chunk.indexOf(LF);
    if (index >= 0) return offset + index + 1;
    offset += chunk.length;
  }
  return offset;
}

/** uniq ends its last line with a newline, even where its input did not. */
function startOfLastLine(output: SpoolView): number {
  const scratch = Buffer.allocUnsafe(SEARCH_BYTES);
  for (let end = output.size - 1; end > 0; end -= SEARCH_BYTES) {
    const start = Math.max(0, end - SEARCH_BYTES);
    const index = output.readInto(scratch.subarray(0, end - start), start).lastIndexOf(LF);
    if (index >= 0) return start + index + 1;
  }
  return 0;
}
