import type { Edges } from '../model/edges.js';
import type { Difference } from '../model/verdict.js';
import { countNewlines } from '../records/newlines.js';
import { Noise } from './noise.js';
import type { Window } from './ports.js';
import { differenceAtEnd, differenceAtStart, matchSeams } from './seams.js';

/** A window has printed too little if its work's other records print this many times as much. */
const QUIET_RATIO = 8;

/** The records on one side of a cut, with the ends of their work's outputs where those are known. */
export interface Side extends Window {
  readonly workBytes: number;
  /** The command has succeeded on these records, among the others of their work. */
  readonly hasSucceeded: boolean;
  /** The main output's, and then each further one's. */
  readonly edges?: readonly Edges[];
}

export interface Sides {
  readonly left: Side;
  readonly right: Side;
}

/** An output, or one end of it, without its header and its noise. */
interface Printed {
  readonly header: string;
  readonly text: string;
  readonly isCutShort: boolean;
}

/**
 * Compares what runs on the records around cuts print to one of a command's outputs with what the works did.
 */
export class CutOutputs {
  readonly #noise = new Noise();
  readonly #index: number;
  readonly #headerLines: number;

  /** `index` is this output's among each run's outputs, and among each side's edges. */
  constructor(index: number, headerLines: number) {
    this.#index = index;
    this.#headerLines = headerLines;
  }

  /** Takes two runs' outputs for one input. */
  learnNoise(one: readonly Buffer[], other: readonly Buffer[]): void {
    this.#noise.learn(this.#bytesIn(one), this.#bytesIn(other), this.#headerLines);
  }

  /**
   * `outputs` are for all these cuts' windows, joined. Gives the cuts at which they show too little to go by.
   * Unset where they are not what the works have printed.
   */
  doubtfulCuts(cuts: readonly Sides[], outputs: readonly Buffer[]): Sides[] | undefined {
    if (this.#noise.isErratic) return [];
    const joined = this.#printedIn(outputs);
    const seams = cuts.map(({ left, right }) => ({
      before: left.bytes.length > 0 ? (this.#tailOf(left)?.text ?? '') : '',
      after: this.#headOf(right)?.text ?? '',
    }));
    const matches = matchSeams(joined.text, seams);
    if (!matches || cuts.some((cut) => this.#differenceInHeaders(cut, joined))) return undefined;
    return cuts.filter(({ left, right }, index) => {
      const { before = '', after = '' } = matches[index] ?? {};
      return this.#isQuiet(left, before, 1) || this.#isQuiet(right, after, 1);
    });
  }

  /** `ofBoth` and `ofRight` are the outputs for both windows and for the right one alone. */
  differenceAt(cut: Sides, ofBoth: readonly Buffer[], ofRight: readonly Buffer[]): Difference | undefined {
    if (this.#noise.isErratic) return undefined;
    const [joined, alone] = [this.#printedIn(ofBoth), this.#printedIn(ofRight)];
    const [tail, head] = [this.#tailOf(cut.left), this.#headOf(cut.right)];
    return (
      this.#differenceInHeaders(cut, joined) ??
      differenceAtEnd(joined.text, alone.text, false) ??
      (head && differenceAtStart(head.text, alone.text, head.isCutShort)) ??
      (tail && differenceAtEnd(tail.text, textBefore(alone, joined), tail.isCutShort))
    );
  }

  /**
   * Whether the left window prints far less by itself than its work did, as if it lacked an earlier record.
   */
  isLeftQuiet({ left }: Sides, ofBoth: readonly Buffer[], ofRight: readonly Buffer[]): boolean {
    const printed = textBefore(this.#printedIn(ofRight), this.#printedIn(ofBoth));
    return !this.#noise.isErratic && this.#isQuiet(left, printed, QUIET_RATIO);
  }

  #isQuiet(side: Side, printed: string, expectedLinesMin: number): boolean {
    const edges = side.edges?.[this.#index];
    if (!edges) return true;
    const workLines = (lineCountOf(edges.head) * edges.size) / Math.max(1, edges.head.length);
    const expectedLines = ((workLines - this.#headerLines) * side.bytes.length) / side.workBytes;
    return expectedLines >= expectedLinesMin && lineCountOf(printed) < expectedLines / QUIET_RATIO;
  }

  /** A command may print its header only with its first line. */
  #differenceInHeaders({ left, right }: Sides, joined: Printed): Difference | undefined {
    if (this.#noise.variesInHeader) return undefined;
    const all = [this.#headOf(left), this.#headOf(right), joined];
    const [first = '', ...others] = all.flatMap((printed) => printed?.header || []);
    const other = others.find((header) => header !== first);
    return other === undefined ? undefined : differenceAtStart(first, other, true);
  }

  #bytesIn(outputs: readonly Buffer[]): Buffer {
    return outputs[this.#index] ?? Buffer.alloc(0);
  }

  #printedIn(outputs: readonly Buffer[]): Printed {
    return this.#withoutHeader(this.#bytesIn(outputs).toString('latin1'), false);
  }

  #headOf({ edges }: Side): Printed | undefined {
    const { head, size } = edges?.[this.#index] ?? {};
    if (head === undefined) return undefined;
    const isCutShort = head.length !== size;
    const wholeLines = isCutShort ? head.slice(0, head.lastIndexOf('\n') + 1 || head.length) : head;
    return this.#withoutHeader(wholeLines, isCutShort);
  }

  #tailOf(side: Side): Printed | undefined {
    const { tail, size } = side.edges?.[this.#index] ?? {};
    if (tail === undefined || tail.length === size) return this.#headOf(side);
    const wholeLines = tail.slice(tail.indexOf('\n') + 1) || tail;
    return { header: '', text: this.#noise.masked(wholeLines), isCutShort: true };
  }

  #withoutHeader(text: string, isCutShort: boolean): Printed {
    let headerEnd = 0;
    for (let line = 0; line < this.#headerLines; line++)
      headerEnd = text.indexOf('\n', headerEnd) + 1 || text.length;
    return { header: text.slice(0, headerEnd), text: this.#noise.masked(text.slice(headerEnd)), isCutShort };
  }
}

function lineCountOf(text: string): number {
  return countNewlines(Buffer.from(text, 'latin1'));
}

/** What `joined` has in front of `end`. */
function textBefore(end: Printed, joined: Printed): string {
  return joined.text.slice(0, joined.text.length - end.text.length);
}
