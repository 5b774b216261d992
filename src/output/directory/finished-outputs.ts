import type { BigIntStats } from 'node:fs';
import { statsAt } from '../../input/changes/path-version.js';
import type { JobIdentity } from '../../protocol/journal-entries.js';
import { DoneList, type Done } from '../done-list.js';
import { differenceOf, editedFileOf } from '../journal/job-difference.js';
import type { JobAccount } from './job-account.js';

interface FinishedEntry extends Done {
  /** Unset in an entry that `watch` wrote. */
  readonly finished?: {
    readonly identity: JobIdentity;
    /** From `stampOf`. */
    readonly output: string;
    readonly account: JobAccount;
  };
}

/** `--resume` and `--allow-changed`. */
export interface Resumption {
  readonly resume?: boolean;
  readonly allowChanged?: boolean;
}

/** The journal of an output directory: what each finished output was made from. */
export class FinishedOutputs {
  readonly #list: DoneList<FinishedEntry>;
  readonly #resumption: Resumption;

  constructor(path: string, resumption: Resumption) {
    this.#resumption = resumption;
    this.#list = new DoneList(path, 'gangsaw-watch-journal', true);
  }

  /** On a resume, the account of the job that made this output, if neither has changed since. */
  find(output: { name: string; path: string }, identity: JobIdentity): JobAccount | undefined {
    const { resume, allowChanged } = this.#resumption;
    const { finished } = this.#list.get(output.name) ?? {};
    const stats = statsAt(output.path);
    if (!resume || !finished || !stats || identity.version === undefined) return undefined;
    const isEdited = !allowChanged && editedFileOf(finished.identity, identity) !== undefined;
    const isSameJob = !isEdited && differenceOf(finished.identity, identity) === undefined;
    return isSameJob && finished.output === stampOf(stats) ? finished.account : undefined;
  }

  /**
   * Call it just before the file with these `stats` is renamed into place. The entry holds only once that
   * file has the name, so there is no moment at which a finished output is not on record.
   */
  add(name: string, identity: JobIdentity, stats: BigIntStats, account: JobAccount): void {
    this.#list.add({ name, finished: { identity, output: stampOf(stats), account } });
  }

  close(): void {
    this.#list.close();
  }
}

/** What a file keeps through a rename, and not through a write. */
function stampOf({ ino, size, mtimeNs }: BigIntStats): string {
  return [ino, size, mtimeNs].join(' ');
}
