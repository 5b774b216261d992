import { GangsawError } from '../model/errors.js';
import { KiB } from '../model/limits.js';
import { excerpt } from '../model/text.js';
import { fieldsOf } from '../records/csv-layout.js';
import { countNewlines } from '../records/newlines.js';
import { LF } from '../records/scanner.js';
import type { Spool } from './spool.js';

const SEPARATORS = ',;\t|';
const LINES_TO_JUDGE_BY = 20;
const NAMES_LINE_BYTES_MAX = 64 * KiB;

/** Says how much of each work's output is the header's, so that the job's output has it once. It never guesses. */
export class HeaderStripper {
  readonly #header: Buffer;
  readonly #lines: number | undefined;
  readonly #printsPairs: boolean;
  /** What the command prints for the header alone. */
  #printed: Buffer = Buffer.alloc(0);
  /** Of the first output that was not empty. */
  #firstLine: Buffer | undefined;

  /** `lines` is --output-header. `memo` is that of the run being resumed. `printsPairs` is for a mapper. */
  constructor(
    header: Buffer,
    lines: number | undefined,
    memo: string | undefined,
    printsPairs: boolean = false,
  ) {
    this.#printsPairs = printsPairs;
    this.#header = header;
    this.#lines = lines;
    this.#firstLine = memo === undefined ? undefined : Buffer.from(memo, 'base64');
  }

  get memo(): string | undefined {
    return this.#firstLine?.toString('base64');
  }

  learn(printed: Buffer): void {
    this.#printed = printed;
  }

  /** Takes the outputs in the order they are written. */
  bytesToStrip(output: Spool, isFirstWork: boolean): number {
    if (output.size === 0) return 0;
    if (this.#printed.length > 0) return isFirstWork ? 0 : this.#stripPrinted(output);
    const firstLine = output.read(0, Math.min(endOfLines(output, 1), NAMES_LINE_BYTES_MAX));
    if (!this.#firstLine) {
      this.#firstLine = firstLine;
      return 0;
    }
    if (this.#lines !== undefined) return endOfLines(output, this.#lines);
    if (
      !firstLine.equals(this.#firstLine) ||
      !(this.#namesColumns(firstLine) || standsAlone(firstLine, output))
    )
      return 0;
    throw new GangsawError(
      `the command prints ${excerpt(firstLine.toString().trim())} at the top of every work's output, but nothing for the header alone. ` +
        'If that is its header, give --output-header 1 (the number of lines to strip); if it is data, --output-header 0',
    );
  }

  #stripPrinted(output: Spool): number {
    if (output.read(0, this.#printed.length).equals(this.#printed)) return this.#printed.length;
    throw new GangsawError(
      `the command prints ${excerpt(this.#printed.toString())} for the header alone, and a work's output does not start with that. ` +
        'Give --output-header N (the number of lines to strip from later works), --merge if it adds up its input, or --header 0 if there is no header',
    );
  }

  #namesColumns(line: Buffer): boolean {
    const names = new Set(
      this.#header
        .toString('latin1')
        .split('\n')
        .flatMap((row) => fieldsOf(Buffer.from(row, 'latin1'), SEPARATORS))
        .map((name) => name.toLowerCase()),
    );
    const isName = (field: string): boolean => /[^\d\s.+-]/.test(field) && names.has(field.toLowerCase());
    // A column's name is a common key, as in `price<TAB>5`.
    if (this.#printsPairs) return fieldsOf(line, SEPARATORS).every(isName);
    const words = fieldsOf(line, ' ').filter(Boolean);
    return fieldsOf(line, SEPARATORS).some(isName) || (words.length > 0 && words.every(isName));
  }
}

/** A line that opens two outputs, and is in the second nowhere else among many, is no chance value. */
function standsAlone(firstLine: Buffer, output: Spool): boolean {
  const rest = output.read(firstLine.length - 1, NAMES_LINE_BYTES_MAX);
  return (
    /[a-z]/i.test(firstLine.toString('latin1')) &&
    countNewlines(rest) > LINES_TO_JUDGE_BY &&
    !rest.includes(Buffer.concat([Buffer.of(LF), firstLine]))
  );
}

function endOfLines(output: Spool, count: number): number {
  let [offset, left] = [0, count];
  for (const chunk of count > 0 ? output.chunks() : []) {
    for (let index = chunk.indexOf(LF); index >= 0; index = chunk.indexOf(LF, index + 1))
      if (--left === 0) return offset + index + 1;
    offset += chunk.length;
  }
  return offset;
}
