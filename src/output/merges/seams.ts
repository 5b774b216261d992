import { KiB } from '../../model/limits.js';
import { LF } from '../../records/scanner.js';
import type { Spool, SpoolView } from '../spool.js';
import { IncrementalMerge } from './incremental.js';
import type { MergeContext } from './merge.js';

const SEARCH_BYTES = 64 * KiB;
/** What `uniq -c` prints before a line. */
const COUNT = /^ *\d+ /;
const COUNT_BYTES_MAX = 32;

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

/** One line of uniq's output. */
interface Run {
  readonly line: Buffer;
  readonly count: number;
  /** The width of the count and the space after it. It is 0 where uniq prints no counts. */
  readonly width: number;
}

/** For `uniq` and `uniq -c`, where a run of equal lines can lie across a cut. */
export class UniqMerge extends IncrementalMerge {
  readonly #hasCounts: boolean;
  /** The last run so far, which the next work may continue. */
  #open: Run | undefined;

  constructor(hasCounts: boolean, context: MergeContext) {
    super(context);
    this.#hasCounts = hasCounts;
  }

  add(output: SpoolView, from: number): void {
    if (from >= output.size) return;
    const firstEnd = endOfFirstLine(output, from);
    const first = this.#runOf(output.read(from, firstEnd - from));
    if (this.#open?.line.equals(first.line)) {
      this.#open = { ...this.#open, count: this.#open.count + first.count };
    } else {
      this.#closeRun();
      this.#open = first;
    }
    if (firstEnd === output.size) return;

    this.#closeRun();
    const lastStart = startOfLastLine(output);
    let bytesLeft = lastStart - firstEnd;
    for (const chunk of output.chunks(firstEnd)) {
      this.ready.append(chunk.subarray(0, Math.max(0, bytesLeft)));
      bytesLeft -= chunk.length;
    }
    this.#open = this.#runOf(output.read(lastStart));
  }

  override finish(into: Spool): void {
    this.#closeRun();
    super.finish(into);
  }

  #runOf(printed: Buffer): Run {
    const count = (this.#hasCounts && COUNT.exec(printed.toString('latin1', 0, COUNT_BYTES_MAX))?.[0]) || '';
    return { line: printed.subarray(count.length), count: Number(count), width: count.length };
  }

  #closeRun(): void {
    if (!this.#open) return;
    const { line, count, width } = this.#open;
    if (this.#hasCounts) this.ready.append(Buffer.from(`${count} `.padStart(width)));
    this.ready.append(line);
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
  for (let end = output.size - 1; end > 0; end -= SEARCH_BYTES) {
    const start = Math.max(0, end - SEARCH_BYTES);
    const index = output.read(start, end - start).lastIndexOf(LF);
    if (index >= 0) return start + index + 1;
  }
  return 0;
}
