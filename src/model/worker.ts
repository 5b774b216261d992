/** The Node programs in worker-bin/. Each host finds its own copy. */
export type ShippedProgram = 'count' | 'module' | 'map' | 'reduce' | 'flow-module' | 'ocr';

/** What to run. It is plain data, so that it can travel to another host. */
export interface Program {
  /** Where `shipped` is set, the arguments alone. */
  readonly argv: readonly string[];
  readonly shipped?: ShippedProgram;
  readonly env?: Readonly<Record<string, string>>;
  /** A JavaScript module that the program finds in GANGSAW_MODULE. */
  readonly module?: string;
  /** It finds an empty directory in this variable. The directory goes when it does. */
  readonly scratch?: 'GANGSAW_SCRATCH' | 'TMPDIR';
  /** Set for a script that is told and heard as under Hadoop Streaming. */
  readonly streaming?: StreamingTask;
  /** A file of posted messages that the program finds in GANGSAW_MESSAGES. It posts its own on descriptor 3. */
  readonly messages?: string;
  /** Temporary files that its arguments or variables name in place of pipes: each one's SHA-256, by its path. */
  readonly copies?: Readonly<Record<string, string>>;
  /** Set for a `-c` script, whose top-level commands fail the attempt by any failure, and not by death alone. */
  readonly topLevel?: { readonly keepsLastStatus: boolean };
  /** Set once the host that runs it has put checks into its shell script. */
  readonly checks?: ScriptChecks;
}

export interface StreamingTask {
  readonly stage: 'map' | 'combine' | 'reduce';
  /** Of its input, run or partition, from 0. */
  readonly index: number;
  /** Unset while the number is not settled. */
  readonly reducers?: number;
}

/** What one attempt said in `reporter:` lines. */
export interface StreamingReport {
  readonly counters: readonly { name: string; amount: number }[];
  readonly status?: string;
}

/** How to hear the checks in a shell script, beyond their reports of a failed command. */
export interface ScriptChecks {
  /** dash has no PIPESTATUS. Only its "Killed" on stderr tells that a subshell with a check in it was killed. */
  readonly watchesStderr: boolean;
  /** Exit 1 means "no result" only if a check has reported that the script's grep matched nothing. */
  readonly reportsNoMatch: boolean;
}

export type Worker =
  | ({ readonly kind: 'filter'; readonly okExit: readonly number[] } & Program)
  | ({ readonly kind: 'persistent' } & Program)
  | { readonly kind: 'sleep'; readonly ms: number };

const keys = new WeakMap<Worker, string>();

/** Equal for workers that can stand in for each other. */
export function keyOf(worker: Worker): string {
  if (!keys.has(worker)) keys.set(worker, JSON.stringify(worker));
  return keys.get(worker)!;
}

export function okExitOf(worker: Worker): readonly number[] {
  return worker.kind === 'filter' ? worker.okExit : [];
}
