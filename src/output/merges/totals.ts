import { READ_LINES } from '../../commands/awk/line-numbers.js';
import { OWN_PREFIX } from '../../commands/awk/totals.js';
import type { TotalsRules } from '../../commands/pipeline.js';
import type { UnmergedTotal } from '../../model/verdict.js';
import { LF } from '../../records/scanner.js';
import { Obstructed } from '../obstructed.js';
import type { SpoolView } from '../spool.js';
import { IncrementalMerge } from './incremental.js';
import { endOfDigits, numberAt } from './lines.js';
import type { MergeContext } from './merge.js';

/** Whole numbers under 2^53 add up exactly in any order. The rest is room for a sum's first value. */
const EXACT_SIZE_MAX = 2 ** 53 - 2 ** 31;

/**
 * Makes the input of awk's last run, and checks that the works' sums can be added up. A work prints:
 *
 * - the lines that END depends on, each after its number, in any order, and then an empty line;
 * - its last line, and then its totals;
 * - a report: `lines`, their count, and the size of all that went into each sum; or why it gave up,
 *   and the variable.
 */
export class TotalsMerge extends IncrementalMerge {
  readonly #rules: TotalsRules;
  readonly #sizes: number[];
  #linesBefore = 0;
  #isFirstWork = true;

  constructor(rules: TotalsRules, context: MergeContext) {
    super(context);
    this.#rules = rules;
    this.#sizes = rules.sums.map(() => 0);
  }

  add(output: SpoolView, from: number): void {
    // All of an output is skipped where an earlier grep has stopped printing.
    if (from > 0) return;
    const printed = output.read();
    const reportStart = printed.lastIndexOf(LF, -2) + 1;
    const [mark, ...report] = printed.toString('latin1', reportStart).trimEnd().split(' ');
    if (mark !== `${OWN_PREFIX}report`) return this.#appendFailed(printed);
    const lineCount = this.#check(report);
    if (lineCount > 0) {
      const rest = printed.subarray(this.#appendLines(printed), reportStart);
      const totalsStart = rest.indexOf(LF) + 1;
      const number = Buffer.from(`-${this.#linesBefore + lineCount}\n`);
      this.ready.append(Buffer.concat([rest.subarray(0, totalsStart), number, rest.subarray(totalsStart)]));
    }
    this.#linesBefore += lineCount;
    this.#isFirstWork = false;
  }

  /** For the work with which the job fails. What awk prints for the first lines still comes out. */
  #appendFailed(printed: Buffer): void {
    this.#appendLines(printed);
    this.ready.append(Buffer.from('\n0\n'));
  }

  /** Gives the work's number of lines. */
  #check([word, value = '', ...sizes]: readonly string[]): number {
    const { sums, earlyLines, countsReadLines } = this.#rules;
    if (word !== 'lines') throw unmerged(word as UnmergedTotal['why'], value);
    const lineCount = Number(value);
    const isMiscounted =
      this.#linesBefore < earlyLines || (countsReadLines && this.#linesBefore % READ_LINES !== 0);
    if (isMiscounted && !this.#isFirstWork && lineCount > 0) throw unmerged('lineNumber', 'NR');
    for (const [index, name] of sums.entries()) {
      const size = (this.#sizes[index]! += Number(sizes[index]));
      // An infinite sum is printed as a word.
      if (Number.isNaN(size) || size >= EXACT_SIZE_MAX) throw unmerged('size', name);
    }
    return lineCount;
  }

  /** Passes on the lines that END depends on, and gives the offset after them. */
  #appendLines(printed: Buffer): number {
    const lines = new Map<number, Buffer>();
    let start = 0;
    for (;;) {
      const numberEnd = endOfDigits(printed, start);
      const end = printed.indexOf(LF, numberEnd + 1) + 1;
      if (numberEnd === start || end === 0) break;
      lines.set(numberAt(printed, start, numberEnd), printed.subarray(numberEnd + 1, end));
      start = end;
    }
    const inOrder = [...lines].sort(([one], [other]) => one - other);
    const pieces = inOrder.flatMap(([number, line]) => [
      line,
      Buffer.from(`${this.#linesBefore + number}\n`),
    ]);
    this.ready.append(Buffer.concat(pieces));
    return start + 1;
  }
}

function unmerged(why: UnmergedTotal['why'], name: string): Obstructed {
  return new Obstructed({ kind: 'unmergedTotal', why, name });
}
