import type { Failure } from '../model/failure.js';
import type { Outcome, Progress } from '../model/ports.js';
import type { Range } from '../model/range.js';

/** What the plan is told. Jobs, attempts and outputs go by number; an attempt's output has the attempt's. */
export type Fact =
  | { kind: 'submitted'; job: number; rules: JobRules }
  | { kind: 'opened'; job: number; shape: JobShape; restored: readonly Committed[] }
  /** There was no descriptor to open the input with. */
  | { kind: 'openDeferred'; job: number; shortage: string }
  /** The answer to `open` or `cut` waits for a stream's producer. */
  | { kind: 'starved'; job: number }
  | { kind: 'sized'; job: number; size: number }
  | { kind: 'cut'; job: number; question: number; at: number }
  | { kind: 'started'; attempt: number; atMs: number; firstRecordEnd: number }
  | { kind: 'trimmed'; attempt: number; end: number }
  | { kind: 'ended'; attempt: number; outcome: Outcome; outputBytes: number; endsMidLine: boolean }
  | { kind: 'released'; job: number }
  | { kind: 'finished'; job: number }
  /** The job's input or output failed. Where that was during `release`, `released` still follows. */
  | { kind: 'broke'; job: number; failure: Failure }
  | { kind: 'cancelled'; job: number }
  | { kind: 'idleWorkerDied'; slot: number }
  | { kind: 'resized'; workers: number }
  /** The runner gained or lost slots. Unlike a resize, that disturbs no running work. */
  | { kind: 'capacity'; slots: number }
  | { kind: 'tick'; progress: ReadonlyMap<number, Progress> };

export interface JobRules {
  /** Jobs in one lane share an output, and release in the order they came. */
  readonly lane?: string;
  readonly unordered: boolean;
  /** The job writes a summary however it ends, so even a cancelled one waits for its turn. */
  readonly summarised: boolean;
  readonly retries: number;
  readonly timeoutMs?: number;
  readonly rangeBytes?: number;
  readonly setsAside: boolean;
}

/** What is known once the input is open. */
export interface JobShape {
  readonly size: number;
  readonly divisible: boolean;
  readonly headerEnd: number;
  /** The command must run on the header alone, to learn what to strip from later works. */
  readonly probesHeader: boolean;
  /** Jobs with the same key share what is learnt of their pace. */
  readonly workerKey: string;
  /** How works are sized: see sizing.ts. */
  readonly style: 'trimmed' | 'bulky' | 'persistent' | 'mapping' | 'quick';
  /** Its works run on a cluster's agents. */
  readonly isRemote: boolean;
  readonly allowsUnread: boolean;
  /** Outputs are merged, so they are released in order whatever the rules say. */
  readonly merged: boolean;
}

export interface Committed extends Range {
  /** Absent where an earlier run has already written it. */
  readonly output?: number;
  readonly outputBytes: number;
  readonly noResult?: number;
  /** A bad record. Its output is the record itself. */
  readonly rejected?: boolean;
  readonly endsMidLine?: boolean;
}
