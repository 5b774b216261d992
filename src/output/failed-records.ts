import { GangsawError } from '../model/errors.js';
import { statusOf, type Failure } from '../model/failure.js';
import type { Range } from '../model/range.js';
import { excerpt } from '../model/text.js';
import { formatCount, plural } from '../model/units.js';
import type { Spool } from './spool.js';

const RECORDS_NAMED_MAX = 10;
const EXCERPT_BYTES = 256;

/**
 * The records whose commands have failed under --each. Unlike rejected ones they are in no journal, so a
 * resume runs them again, and they fail their job at its end.
 */
export class FailedRecords {
  readonly #okExit: readonly number[];
  /** By their starts, until they are released. */
  readonly #waiting = new Map<number, { record: Spool; failure: Failure }>();
  readonly #named: string[] = [];
  /** The earliest in the input. */
  #first: { start: number; failure: Failure } | undefined;
  #count = 0;

  constructor(okExit: readonly number[]) {
    this.#okExit = okExit;
  }

  /** One has been released, so the output has a gap. */
  get hasAny(): boolean {
    return this.#count > 0;
  }

  /** Takes ownership of `record`. */
  add({ start }: Range, record: Spool, failure: Failure): void {
    this.#waiting.set(start, { record, failure });
  }

  /** Gives the record, which the caller frees. */
  release({ start }: Range): Spool | undefined {
    const { record, failure } = this.#waiting.get(start) ?? {};
    if (!record || !failure) return undefined;
    this.#waiting.delete(start);
    if (start < (this.#first?.start ?? Infinity)) this.#first = { start, failure };
    const text = record.read(0, Math.min(record.size, EXCERPT_BYTES)).toString('latin1');
    if (++this.#count <= RECORDS_NAMED_MAX)
      this.#named.push(excerpt(Buffer.from(text.replace(/\r?\n$|\0$/, ''), 'latin1')));
    return record;
  }

  /** Throws the job's failure, if it has one. */
  requireNone(): void {
    if (!this.#first) return;
    const unnamed = this.#count - this.#named.length;
    const rest = unnamed > 0 ? `, and ${formatCount(unnamed)} more` : '';
    const text = `${plural(this.#count, 'record')} failed: ${this.#named.join(', ')}${rest}`;
    throw new GangsawError(text, statusOf(this.#first.failure, this.#okExit));
  }

  close(): void {
    for (const { record } of this.#waiting.values()) record.free();
    this.#waiting.clear();
  }
}
