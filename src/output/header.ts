import { GangsawError } from '../model/errors.js';
import { KiB } from '../model/limits.js';
import { excerpt, textOfBytes } from '../model/text.js';
import { fieldsOf } from '../records/csv-layout.js';
import { countNewlines } from '../records/newlines.js';
import { LF } from '../records/scanner.js';
import type { SpoolView } from './spool.js';

const SEPARATORS = ',;\t|';
/**
 * An output needs more lines than this before a line that it does not repeat counts as evidence of a header.
 */
const LINES_TO_JUDGE_BY = 20;
const FIRST_LINE_BYTES_MAX = 64 * KiB;

/** Says how much of the start of each work's output is left out of the job's. */
export interface Stripper {
  /** What later outputs are compared with. The journal keeps it for a resume. */
  readonly firstLine: Buffer | undefined;
  bytesToStrip(output: SpoolView, isFirstWork: boolean, headerOutput: Buffer): number;
}

export interface HeaderStripperOptions {
  /** The input's header, which every work is given. */
  readonly inputHeader: Buffer;
  /** `--output-header`: how many lines to strip from every output but the first. */
  readonly outputHeaderLines: number | undefined;
  /** The stripper's `firstLine` in the run that is being resumed. */
  readonly firstLine: Buffer | undefined;
  /** The command is a mapper, whose lines are a key, a tab and a value. */
  readonly printsPairs: boolean;
  /** What the command prints for the header alone may be its answer to no records, such as `0` or `[]`. */
  readonly answersEachBatch?: boolean;
}

/**
 * Works out how much of each work's output comes from the header, so that the job's output has that part only
 * once. Where it cannot tell a header from data, it throws.
 */
export class HeaderStripper implements Stripper {
  readonly #options: HeaderStripperOptions;
  #firstLine: Buffer | undefined;

  constructor(options: HeaderStripperOptions) {
    this.#options = options;
    this.#firstLine = options.firstLine;
  }

  /** The first line of the first output that was not empty. Later outputs are compared with it. */
  get firstLine(): Buffer | undefined {
    return this.#firstLine;
  }

  /**
   * Call it in the order that outputs are written. `headerOutput` is what the command prints for the header
   * alone.
   */
  bytesToStrip(output: SpoolView, isFirstWork: boolean, headerOutput: Buffer): number {
    if (output.size === 0) return 0;
    if (headerOutput.length > 0) {
      if (isFirstWork) return 0;
      if (this.#options.answersEachBatch && !this.#isHeaderOf(output, headerOutput)) return 0;
      requireStart(output, headerOutput);
      return headerOutput.length;
    }
    const firstLine = output.read(0, Math.min(endOfLines(output, 1), FIRST_LINE_BYTES_MAX));
    if (!this.#firstLine) {
      this.#firstLine = firstLine;
      return 0;
    }
    const { outputHeaderLines } = this.#options;
    if (outputHeaderLines !== undefined) return endOfLines(output, outputHeaderLines);
    if (!firstLine.equals(this.#firstLine)) return 0;
    const looksLikeHeader = this.#namesColumns(firstLine) || occursOnlyAtTop(firstLine, output);
    if (!looksLikeHeader) return 0;
    throw new GangsawError(
      `the command prints ${excerpt(textOfBytes(firstLine).trim())} at the top of every work's output, ` +
        'but nothing for the header alone. If that is its header, give --output-header 1 ' +
        '(the number of lines to strip); if it is data, --output-header 0',
    );
  }

  /** Whether an output starts with `headerOutput` as its header, and not as its answer or a part of that. */
  #isHeaderOf(output: SpoolView, headerOutput: Buffer): boolean {
    if (headerOutput.at(-1) !== LF || !output.read(0, headerOutput.length).equals(headerOutput)) return false;
    return output.size > headerOutput.length || this.#namesColumns(headerOutput);
  }

  /** Whether `line` holds column names from the input's header. */
  #namesColumns(line: Buffer): boolean {
    const names = new Set(
      this.#options.inputHeader
        .toString('latin1')
        .split('\n')
        .flatMap((row) => fieldsOf(Buffer.from(row, 'latin1'), SEPARATORS))
        .map((name) => name.toLowerCase()),
    );
    const isName = (field: string): boolean => /[^\d\s.+-]/.test(field) && names.has(field.toLowerCase());
    // A mapper often uses a column's name as a key, as in `price<TAB>5`, so one name is no evidence.
    if (this.#options.printsPairs) return fieldsOf(line, SEPARATORS).every(isName);
    const words = fieldsOf(line, ' ').filter(Boolean);
    return fieldsOf(line, SEPARATORS).some(isName) || (words.length > 0 && words.every(isName));
  }
}

function requireStart(output: SpoolView, headerOutput: Buffer): void {
  if (output.read(0, headerOutput.length).equals(headerOutput)) return;
  throw new GangsawError(
    `the command prints ${excerpt(headerOutput)} for the header alone, ` +
      "and a work's output does not start with that. " +
      'Give --output-header N (the number of lines to strip from later works), ' +
      '--merge if it adds up its input, or --header 0 if there is no header',
  );
}

/**
 * Whether the first line has letters, and is not repeated among many lines. A common value would be repeated.
 */
function occursOnlyAtTop(firstLine: Buffer, output: SpoolView): boolean {
  const rest = output.read(firstLine.length - 1, FIRST_LINE_BYTES_MAX);
  return (
    /[a-z]/i.test(firstLine.toString('latin1')) &&
    countNewlines(rest) > LINES_TO_JUDGE_BY &&
    !rest.includes(Buffer.concat([Buffer.of(LF), firstLine]))
  );
}

/** The offset just after the first `count` lines, or the output's size if it has fewer. */
function endOfLines(output: SpoolView, count: number): number {
  if (count === 0) return 0;
  let offset = 0;
  let linesLeft = count;
  for (const chunk of output.chunks()) {
    for (let index = chunk.indexOf(LF); index >= 0; index = chunk.indexOf(LF, index + 1)) {
      linesLeft--;
      if (linesLeft === 0) return offset + index + 1;
    }
    offset += chunk.length;
  }
  return offset;
}
