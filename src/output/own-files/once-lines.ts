import { withoutClock } from '../../model/held-files.js';
import { KiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Readable } from '../../protocol/output-parts.js';
import { linesOf } from '../../trial/lines.js';

/** They are sought this far from each end of a work's copy. */
const EDGE_BYTES = 64 * KiB;

/** The lines with which every run opens and closes a log, such as "started" and "done". Each is kept once. */
export class OnceLines {
  /** These three go by a line without its clock. */
  readonly #lines: ReadonlySet<string>;
  readonly #opening = new Set<string>();
  readonly #closing = new Map<string, string>();

  constructor(lines: readonly string[]) {
    this.#lines = new Set(lines);
  }

  /** What ends the log, after the last work. */
  get closing(): Buffer {
    return Buffer.from([...this.#closing.values()].join(''), 'latin1');
  }

  /** What is to be written now of one work's copy. A command that has failed ends the log in its own way. */
  take(output: Readable, { start, end }: Range, isLastWord: boolean): { opening: Buffer; body: Range } {
    const linesIn = (from: number, to: number): string[] => linesOf(output.read(from, to - from));
    const last = this.#leadingOf(linesIn(Math.max(start, end - EDGE_BYTES), end).reverse()).reverse();
    const bodyEnd = end - last.join('').length;
    const first = this.#leadingOf(linesIn(start, Math.min(bodyEnd, start + EDGE_BYTES)));
    const opening = first.filter((line) => this.#isNew(line));
    for (const line of opening) this.#opening.add(withoutClock(line));
    if (isLastWord) this.#closing.clear();
    for (const line of [...first, ...last]) this.#closing.delete(withoutClock(line));
    for (const line of last) if (this.#isNew(line)) this.#closing.set(withoutClock(line), line);
    return {
      opening: Buffer.from(opening.join(''), 'latin1'),
      body: { start: start + first.join('').length, end: bodyEnd },
    };
  }

  #isNew(line: string): boolean {
    return !this.#opening.has(withoutClock(line));
  }

  #leadingOf(lines: readonly string[]): string[] {
    const count = lines.findIndex((line) => !this.#lines.has(withoutClock(line)));
    return lines.slice(0, count < 0 ? undefined : count);
  }
}
