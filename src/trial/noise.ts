import { COLUMN_BREAK, isReordered } from './comparison.js';
import { linesOf } from './lines.js';

/**
 * What a command prints differently each time, such as a clock or a random id. It is learnt from pairs of
 * outputs for one input, so that such a difference is not taken for state.
 */
export class Noise {
  /** The lines themselves, or their order, change from run to run, so no two outputs can be compared. */
  isErratic = false;
  variesInHeader = false;
  /** A column is counted from the nearer end of its line: from 0 up, or from -1 down. */
  readonly #columns = new Set<number>();

  learn(one: Buffer, other: Buffer, headerLines: number): void {
    if (one.equals(other)) return;
    const [lines, otherLines] = [linesOf(one), linesOf(other)];
    this.isErratic ||= lines.length !== otherLines.length || isReordered(one, other);
    for (const [index, line] of this.isErratic ? [] : lines.entries()) {
      const otherLine = otherLines[index] ?? '';
      if (line === otherLine) continue;
      if (index < headerLines) this.variesInHeader = true;
      else this.#learnColumns(columnsOf(line), columnsOf(otherLine));
    }
  }

  /** Whole lines, with a star in each column that varies. */
  masked(text: string): string {
    if (this.#columns.size === 0) return text;
    return text.replace(/[^\n]+/g, (line) => {
      const columns = columnsOf(line);
      const varies = (index: number): boolean =>
        this.#columns.has(index) || this.#columns.has(index - columns.length);
      return columns.map((column, index) => (varies(index) ? '*' : column)).join(' ');
    });
  }

  #learnColumns(columns: readonly string[], others: readonly string[]): void {
    this.isErratic ||= columns.length !== others.length;
    for (const [index, column] of columns.entries())
      if (column !== others[index])
        this.#columns.add(2 * index < columns.length ? index : index - columns.length);
  }
}

function columnsOf(line: string): string[] {
  return line.trim().split(COLUMN_BREAK);
}
