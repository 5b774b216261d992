import { MiB } from '../../model/limits.js';
import type { Committed } from '../../plan/facts.js';
import type { DoneRange } from '../../protocol/journal-entries.js';
import type { SpoolView } from '../spool.js';

/** A job with more bad records than this has no account, so a resumed run does it again. */
const REJECTED_BYTES_MAX = MiB;

export interface AccountedRange extends DoneRange {
  /** Set for a bad record: its bytes, in base64. */
  readonly record?: string;
}

/** All that a job gives besides its output, so that a resumed run which skips the job can give the same. */
export interface JobAccount {
  /** In input order. */
  readonly ranges: readonly AccountedRange[];
  /** What the input's records end in, with a character for each byte. */
  readonly terminator: string;
  /** The lines and words for the job's summary, where the job counts them. */
  readonly counts?: Record<string, number>;
}

/** Gathers a job's ranges as they are released. */
export class AccountedRanges {
  readonly #ranges: AccountedRange[] = [];
  #rejectedBytes = 0;

  /** Unset where there are too many bad records to keep. */
  get all(): AccountedRange[] | undefined {
    if (this.#rejectedBytes > REJECTED_BYTES_MAX) return undefined;
    return this.#ranges.toSorted((one, other) => one.start - other.start);
  }

  add({ start, end, noResult }: Committed): void {
    const last = this.#ranges.at(-1);
    const extendsLast = last?.end === start && last.noResult === noResult && last.record === undefined;
    if (extendsLast) this.#ranges[this.#ranges.length - 1] = { ...last, end };
    else this.#ranges.push({ start, end, noResult });
  }

  addRejected({ start, end }: Committed, record: SpoolView): void {
    this.#rejectedBytes += record.size;
    if (this.#rejectedBytes > REJECTED_BYTES_MAX) return;
    this.#ranges.push({ start, end, record: record.read().toString('base64') });
  }
}
