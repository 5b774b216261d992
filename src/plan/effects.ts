import type { JobStatus, Next } from '../model/events.js';
import type { Failure } from '../model/failure.js';
import type { Range } from '../model/range.js';
import type { Committed } from './facts.js';

/** What the plan wants done, in order. The comments name the facts that answer. */
export type Effect =
  /** `opened`, `openDeferred` or `broke` */
  | { kind: 'open'; job: number }
  /** `cut`: the first boundary at or past `target`. Unless `exact`, a slow stream may answer with an earlier one. */
  | { kind: 'cut'; job: number; question: number; from: number; target: number; exact: boolean }
  /** `started`, `ended` */
  | {
      kind: 'start';
      job: number;
      attempt: number;
      number: number;
      slot: number;
      range: Range;
      probe: boolean;
    }
  /** `trimmed`, unless the attempt ends first */
  | { kind: 'trim'; attempt: number; keepShare: number }
  /** `ended` */
  | { kind: 'stop'; attempt: number; how: 'ask' | 'force' }
  /** `ended`, if no worker has taken the work yet */
  | { kind: 'withdraw'; attempt: number }
  | { kind: 'commit'; job: number; attempt: number; work: Committed }
  /** The attempt's output is what the command prints for the header alone. */
  | { kind: 'learnHeader'; job: number; attempt: number }
  /** Drops the attempt's output. Under `reject`, the record takes its place. `failures` is set where this one counts. */
  | {
      kind: 'discard';
      job: number;
      attempt: number;
      range: Range;
      failure?: Failure;
      next: Next;
      failures?: number;
    }
  | { kind: 'resplit'; job: number; range: Range }
  /** The machine has begun to run out of something. */
  | { kind: 'short'; job: number; shortage: string }
  | { kind: 'stalled'; job: number; attempt: number; range: Range; forMs: number }
  | {
      kind: 'fail';
      job: number;
      failure: Failure;
      range?: Range;
      attempts?: number;
      why?: 'header' | 'everything';
    }
  | { kind: 'closeInput'; job: number }
  /** `released` */
  | { kind: 'release'; job: number; works: readonly Committed[] }
  /** `finished` */
  | { kind: 'finish'; job: number; tally: Tally }
  | { kind: 'respawn'; slot: number }
  | { kind: 'retire'; slot: number };

export interface Tally {
  readonly status: JobStatus;
  readonly bytes: number;
  readonly works: number;
  readonly retries: number;
  readonly rejected: number;
  /** The --ok-exit status, where no work had a result. */
  readonly noResult?: number;
}
