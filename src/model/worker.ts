import type { Format } from './format.js';
import type { FileRules } from './held-files.js';
import type { WorkFiles } from './work-files.js';

/** What to run. It is plain data, so that it can travel to another host. */
export interface Program {
  /** A command and its arguments. For a shipped program, the arguments alone. */
  readonly argv: readonly string[];
  readonly shipped?: ShippedProgram;
  readonly env?: Readonly<Record<string, string>>;
  /** On a cluster, the client's variables that the program gets unless its agent has them too. */
  readonly defaultEnv?: Readonly<Record<string, string>>;
  /** A JavaScript or Python module, whose path the program finds in GANGSAW_MODULE. */
  readonly module?: string;
  /** A Python module and what it imports from beside it: their digests, by their paths from its folder. */
  readonly moduleFiles?: Readonly<Record<string, string>>;
  /** A variable in which the program finds an empty directory, which is removed when the program ends. */
  readonly scratch?: 'GANGSAW_SCRATCH' | 'TMPDIR';
  /**
   * The script runs worker-bin/tally.ts, and finds its host's copy in GANGSAW_TALLY and Node in GANGSAW_NODE.
   */
  readonly usesTally?: boolean;
  /** It runs beside others of its kind, so its libraries are told to start only its share of threads. */
  readonly sharesCores?: boolean;
  /** Its use of files is to be seen, and told in each outcome. */
  readonly isWatched?: boolean;
  /** Set for a script that gets Hadoop Streaming's variables, and whose `reporter:` lines are counted. */
  readonly streaming?: StreamingTask;
  /** A file of a flow's messages, found in GANGSAW_MESSAGES. The program posts its own on descriptor 3. */
  readonly messages?: string;
  /** Temporary files that the arguments or variables name in place of pipes: each one's SHA-256, by path. */
  readonly copies?: Readonly<Record<string, string>>;
  /** On a cluster, the names of the client's script files that travel with the program. */
  readonly scripts?: readonly string[];
  /** Where the program runs. Default: this process's working directory. */
  readonly directory?: string;
  /** Set for a `-c` script, whose top-level commands fail the attempt by any failure, not by death alone. */
  readonly topLevel?: { readonly keepsLastStatus: boolean };
  /** Set once the host that runs the program has found that it runs a shell script. */
  readonly checks?: ScriptChecks;
}

/** One of the programs in worker-bin/. Each host runs its own copy. */
export interface ShippedProgram {
  readonly name: string;
  /** Default: JavaScript, run by this Node. Python is run by the `python3` on the PATH. */
  readonly language?: 'python';
  readonly nodeFlags?: readonly string[];
  /** The program loads no code of the user's, so a slow start means that Node itself is stuck. */
  readonly startsAtOnce?: boolean;
  /** The program's output is the same in every locale. */
  readonly ignoresLocale?: boolean;
}

export interface StreamingTask {
  readonly phase: 'map' | 'combine' | 'reduce';
  /** The number of the task's input, sorted run or partition, from 0. */
  readonly index: number;
  /** Unset while the number of reducers is not settled. */
  readonly reducers?: number;
}

/** What one attempt said in `reporter:` lines. */
export interface StreamingReport {
  readonly counters: readonly { name: string; amount: number }[];
  readonly status?: string;
}

/** How a shell script's commands are watched, besides for being killed. */
export interface ScriptChecks {
  /** The script has checks in it, which report its top-level commands' statuses. */
  readonly hasReports: boolean;
  /** Exit 1 means "no result" only if a check has reported that the script's grep matched nothing. */
  readonly reportsNoMatch: boolean;
}

/**
 * Set for a trial's run, which can change nothing. It is told that its sample lies at this place in the
 * input.
 */
export interface Confined {
  readonly start: number;
  readonly line?: number;
  readonly slot: number;
  readonly attempt: number;
  /** The command finds the files that it seems to have written. */
  readonly seesOwnChanges: boolean;
  /** It runs beside a lead, from which it is to take no time. */
  readonly yields?: boolean;
}

/** Set for a real work whose changes to files are held, for its job to put in place. */
export interface Held {
  /** As a trial's run does. */
  readonly seesOwnChanges: boolean;
  /** A file that these do not provide for is an obstacle. */
  readonly rules: FileRules;
  /** The job's first work began before its trial, so what this one does to files, that one may have done. */
  readonly followsUnheldWork?: boolean;
  /** Set for a job's serial run, before any verdict. It is ended at the first thing that cannot be held. */
  readonly lead?: Lead;
}

export interface Lead {
  readonly inputPath: string | undefined;
  /** Not under a journal, which could not tell a resumed run whether the rows have been added. */
  readonly mayAppend: boolean;
}

/** Set for a confined or held worker that finds its work under the input's own name. */
export interface StagedInput {
  /** Under --paired there are two. */
  readonly files: readonly StagedFile[];
  /** Tells the two files' records apart. */
  readonly pairFormat?: Format;
  /**
   * A trial's first runs have the `work` there too, and show which of the two the command reads. Later runs
   * have a `decoy`, and those with `{in}` have `nothing`.
   */
  readonly stdin: 'work' | 'decoy' | 'nothing';
}

export interface StagedFile {
  readonly path: string;
  /** `bgzf`, or the name of a compression. */
  readonly packing?: string;
  /** These two are the input's. */
  readonly mode?: number;
  readonly mtimeMs?: number;
}

/** One process for each work. An exit status in `okExit` means "no result", and is no failure. */
export type FilterWorker = {
  readonly kind: 'filter';
  readonly okExit: readonly number[];
  readonly confined?: Confined;
  readonly held?: Held;
  readonly staged?: StagedInput;
  /** Set for a command with placeholders. */
  readonly files?: WorkFiles;
  /** Its script copies what its tried stages print to `TAP_FILE` in its scratch directory. */
  readonly hasTap?: boolean;
} & Program;

export const TAP_FILE = 'tap';

/** One process for each slot, which speaks the persistent protocol. */
export type PersistentWorker = { readonly kind: 'persistent' } & Program;

/** Only takes time. Its `argv` is empty, and no process is started for it. */
export type SleepWorker = { readonly kind: 'sleep'; readonly ms: number } & Program;

export type Worker = FilterWorker | PersistentWorker | SleepWorker;

/** For what a process is started: each work, each slot, whose works it then takes in turn, or nothing. */
type ProcessPer = 'work' | 'slot' | 'nothing';

/** A new kind of worker does not compile until it is here. */
const PROCESS_PER: Record<Worker['kind'], ProcessPer> = {
  filter: 'work',
  persistent: 'slot',
  sleep: 'nothing',
};

export function processPer({ kind }: Worker): ProcessPer {
  return PROCESS_PER[kind];
}

const keys = new WeakMap<Worker, string>();

/** Equal for workers that can stand in for each other. */
export function keyOf(worker: Worker): string {
  const key = keys.get(worker) ?? JSON.stringify(worker);
  keys.set(worker, key);
  return key;
}

export function okExitOf(worker: Worker): readonly number[] {
  return worker.kind === 'filter' ? worker.okExit : [];
}
