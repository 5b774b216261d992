import type { Numbering } from '../../commands/splitting.js';
import { nextTurn } from '../../model/time.js';
import { LF } from '../../records/scanner.js';
import type { Spool, SpoolView } from '../spool.js';
import { IncrementalMerge } from './incremental.js';
import { LineWriter, NUMBER_BYTES_MAX, endOfDigits, endOfLine, numberAt, wholeLinesOf } from './lines.js';
import type { MergeContext } from './merge.js';

const TAB = 0x09;
const BACKSLASH = 0x5c;
const NUMBER_WIDTH = 6;
/** What nl prints before a line that it does not number. */
const NO_NUMBER = Buffer.from(' '.repeat(NUMBER_WIDTH + 1));
/** A line that starts a section for nl: a footer, a body or a header. */
const SECTION_START = /^(\\:){1,3}\n$/;
const BODY_START = '\\:\\:\n';
const SECTION_START_BYTES_MAX = 7;

/** For `grep -n`. Each work prints the number of its own first line, and then grep's output. */
export class LineOffsetMerge extends IncrementalMerge {
  async add(output: SpoolView, from: number): Promise<void> {
    const writer = new LineWriter(this.ready);
    let linesBefore: number | undefined;
    for await (const run of wholeLinesOf(output, from)) {
      const lines = Buffer.isBuffer(run) ? run : output.read(run.start, NUMBER_BYTES_MAX);
      for (let start = 0; start < lines.length;) {
        const digitsEnd = endOfDigits(lines, start);
        const end = endOfLine(lines, digitsEnd);
        const number = numberAt(lines, start, digitsEnd);
        if (linesBefore === undefined) {
          linesBefore = number - 1;
        } else {
          // Before 3.5, grep says on stdout that a binary file matches.
          if (digitsEnd > start) writer.number(linesBefore + number, 0);
          writer.bytes(lines, digitsEnd, end);
        }
        start = end;
      }
      if (!Buffer.isBuffer(run)) writer.range(output, { start: run.start + lines.length, end: run.end });
    }
    writer.flush();
  }
}

/** Numbers the lines of the joined outputs, in place of `nl`, `cat -n` or `cat -b`. */
export class NumberedMerge extends IncrementalMerge {
  readonly #numbering: Numbering;
  readonly #writer = new LineWriter(this.ready);
  #next = 1;
  /** nl numbers no line of a header or a footer. */
  #isInBody = true;
  /** What is written so far ends inside a line. */
  #isInLine = false;
  /** The unended last bytes, which are too few to tell from the start of a section, and are held back. */
  #undecided = Buffer.alloc(0);

  constructor(numbering: Numbering, context: MergeContext) {
    super(context);
    this.#numbering = numbering;
  }

  async add(output: SpoolView, from: number): Promise<void> {
    for (const chunk of output.chunks(from)) {
      const bytes = this.#undecided.length > 0 ? Buffer.concat([this.#undecided, chunk]) : chunk;
      const lastStart = bytes.lastIndexOf(LF) + 1;
      const decidedEnd = bytes.length - lastStart < SECTION_START_BYTES_MAX ? lastStart : bytes.length;
      this.#number(bytes.subarray(0, decidedEnd));
      this.#undecided = Buffer.from(bytes.subarray(decidedEnd));
      await nextTurn();
    }
    this.#writer.flush();
  }

  override finish(into: Spool): void {
    const isUnended = this.#isInLine || this.#undecided.length > 0;
    const ending = isUnended && this.#numbering.as === 'nl' ? [Buffer.of(LF)] : [];
    this.#number(Buffer.concat([this.#undecided, ...ending]));
    this.#writer.flush();
    super.finish(into);
  }

  #number(lines: Buffer): void {
    if (lines.length === 0) return;
    const { as, skipsEmpty } = this.#numbering;
    const writer = this.#writer;
    const firstStart = this.#isInLine ? lines.indexOf(LF) + 1 || lines.length : 0;
    writer.bytes(lines, 0, firstStart);
    this.#isInLine = lines.at(-1) !== LF;
    for (let start = firstStart, end = 0; start < lines.length; start = end) {
      end = endOfLine(lines, start);
      if (as === 'nl' && lines[start] === BACKSLASH && this.#startsSection(lines.subarray(start, end))) {
        writer.byte(LF);
        continue;
      }
      if (this.#isInBody && !(skipsEmpty && lines[start] === LF)) {
        writer.number(this.#next++, NUMBER_WIDTH);
        writer.byte(TAB);
      } else if (as === 'nl') {
        writer.bytes(NO_NUMBER, 0, NO_NUMBER.length);
      }
      writer.bytes(lines, start, end);
    }
  }

  #startsSection(line: Buffer): boolean {
    const text = line.toString('latin1', 0, SECTION_START_BYTES_MAX);
    if (!SECTION_START.test(text)) return false;
    this.#isInBody = text === BODY_START;
    this.#next = 1;
    return true;
  }
}
