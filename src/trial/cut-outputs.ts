import type { Edges, WorkEdges } from '../model/edges.js';
import type { Difference } from '../model/verdict.js';
import { countNewlines } from '../records/newlines.js';
import { Noise } from './noise.js';
import type { Window } from './ports.js';
import { differenceAtEnd, differenceAtStart, matchSeams } from './seams.js';

/** A window has printed too little if its work's other records print this many times as much. */
const QUIET_RATIO = 8;
const NO_EDGES: Edges = { head: '', tail: '', size: 0 };

/** The records on one side of a cut, with the ends of their work's outputs where those are known. */
export interface Side extends Window {
  readonly workBytes: number;
  /** The command has succeeded on these records, among the others of their work. */
  readonly hasSucceeded: boolean;
  readonly edges?: WorkEdges;
}

export interface Sides {
  readonly left: Side;
  readonly right: Side;
}

/** What every work's output starts and ends with. */
export interface OutputRule {
  readonly headerLines: number;
  readonly trailer?: string;
}

type ByName = ReadonlyMap<string, Buffer>;

/** An output, or one end of it, without its header, its trailer and its noise. */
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
  readonly #name: string;
  readonly #headerLines: number;
  readonly #trailer: string;
  readonly #isEven: boolean;

  /** An output `isEven` unless it is one key's file, for which a window may well have no record. */
  constructor(name: string, { headerLines, trailer = '' }: OutputRule, isEven: boolean) {
    this.#name = name;
    this.#headerLines = headerLines;
    this.#trailer = trailer;
    this.#isEven = isEven;
  }

  /** Takes two runs' outputs for one input. */
  learnNoise(one: ByName, other: ByName): void {
    this.#noise.learn(this.#bytesIn(one), this.#bytesIn(other), this.#headerLines);
  }

  /**
   * `outputs` are for all these cuts' windows, joined. Gives the cuts at which they show too little to go by.
   * Unset where they are not what the works have printed.
   */
  doubtfulCuts(cuts: readonly Sides[], outputs: ByName): Sides[] | undefined {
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
  differenceAt(cut: Sides, ofBoth: ByName, ofRight: ByName): Difference | undefined {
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
  isLeftQuiet({ left }: Sides, ofBoth: ByName, ofRight: ByName): boolean {
    const printed = textBefore(this.#printedIn(ofRight), this.#printedIn(ofBoth));
    return !this.#noise.isErratic && this.#isQuiet(left, printed, QUIET_RATIO);
  }

  #isQuiet(side: Side, printed: string, expectedLinesMin: number): boolean {
    const edges = this.#edgesOf(side);
    if (!edges || !this.#isEven) return this.#isEven;
    const workLines = (lineCountOf(edges.head) * edges.size) / Math.max(1, edges.head.length);
    const expectedLines =
      ((workLines - this.#headerLines - lineCountOf(this.#trailer)) * side.bytes.length) / side.workBytes;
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

  #bytesIn(outputs: ByName): Buffer {
    return outputs.get(this.#name) ?? Buffer.alloc(0);
  }

  #edgesOf({ edges }: Side): Edges | undefined {
    return edges && (edges.get(this.#name) ?? NO_EDGES);
  }

  #withoutTrailer(text: string): string {
    return text.endsWith(this.#trailer) ? text.slice(0, text.length - this.#trailer.length) : text;
  }

  #printedIn(outputs: ByName): Printed {
    return this.#withoutHeader(this.#bytesIn(outputs).toString('latin1'), false);
  }

  #headOf(side: Side): Printed | undefined {
    const { head, size } = this.#edgesOf(side) ?? {};
    if (head === undefined) return undefined;
    const isCutShort = head.length !== size;
    const wholeLines = isCutShort ? head.slice(0, head.lastIndexOf('\n') + 1 || head.length) : head;
    return this.#withoutHeader(wholeLines, isCutShort);
  }

  #tailOf(side: Side): Printed | undefined {
    const { tail, size } = this.#edgesOf(side) ?? {};
    if (tail === undefined || tail.length === size) return this.#headOf(side);
    const wholeLines = tail.slice(tail.indexOf('\n') + 1) || tail;
    return { header: '', text: this.#noise.masked(this.#withoutTrailer(wholeLines)), isCutShort: true };
  }

  #withoutHeader(all: string, isCutShort: boolean): Printed {
    const text = isCutShort ? all : this.#withoutTrailer(all);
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
