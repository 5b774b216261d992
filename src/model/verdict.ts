import type { FileRules } from './held-files.js';

/** What a trial has found out about a command. A journal stores it. */
export type Verdict = Splits | Objection | NoVerdict;

/** The command treats each record by itself, under this header rule. */
export interface Splits {
  readonly kind: 'splits';
  /** Whether every work gets the format's header. If not, it is one more record of the first work. */
  readonly repeatsHeader: boolean;
  /** Records after the format's header that every work needs too, such as column names in a .txt file. */
  readonly extraHeaderRecords: number;
  /** Leading lines that only the first output keeps. Unset where the samples gave no output to tell by. */
  readonly outputHeaderLines: number | undefined;
  /** Closing lines that only the last output keeps, with a character for each byte. */
  readonly trailer?: string;
  /** All that it has printed for any sample is that trailer, if even that. Its results are in its files. */
  readonly printsOnlyTrailer?: boolean;
  /** The same two for each `{out:FILE}` that the samples gave anything to tell by. */
  readonly furtherHeaderLines?: Readonly<Record<string, number>>;
  readonly furtherTrailers?: Readonly<Record<string, string>>;
  /** It prints a total on stderr, which each work then prints for its own records. */
  readonly reportsTotals?: boolean;
  /** `lineCounts` is for a command that prints times or random ids. */
  readonly judgedBy: 'bytes' | 'lineCounts';
}

/** What a command's real works need, so that they change no file by themselves. */
export interface Holding {
  /** The command changes files, and so must find its changes. */
  readonly seesOwnChanges: boolean;
  /** It opens its input, and must find its work there. */
  readonly opensInput: boolean;
  readonly rules: FileRules;
  /** Its works' outputs are containers, which may turn out not to fit together. */
  readonly writesContainer?: boolean;
}

/** What one run, a sample's or a work's, can show by itself against a split. */
export type Obstacle =
  /**
   * `untriedFile` is one that the trial has not seen written. `cannotHold` is a link, a mode, a move or a
   * lock that is taken.
   */
  | {
      readonly kind: 'changesInPlace' | 'cannotHold' | 'changesInput' | 'usesIndex' | 'untriedFile';
      readonly path: string;
    }
  /**
   * A failing work lacks a file that earlier ones have written; one that succeeds, what every sample has
   * done.
   */
  | { readonly kind: 'failsMidway' | 'skipsFile'; readonly path: string }
  | { readonly kind: 'ignoresInput' | 'readsInputTwice' }
  | { readonly kind: 'notHeld'; readonly cause: string }
  /** A work's header, trailer or constant file is not what the trial's runs, or other works, have written. */
  | { readonly kind: 'cannotJoin'; readonly file: string | undefined; readonly why?: string }
  | { readonly kind: 'grepStops' }
  | UnmergedTotal;

/** What the works of an awk have gathered in this variable is not sure to give the serial run's value. */
export interface UnmergedTotal {
  readonly kind: 'unmergedTotal';
  readonly why: 'fraction' | 'size' | 'text' | 'key' | 'keys' | 'lineNumber';
  readonly name: string;
}

/** Evidence that the command must have the whole input. */
export type Objection =
  | CutObjection
  | Obstacle
  /** With `isBesideFiles`, it also writes its records' results to files, and those agree. */
  | {
      readonly kind: 'differs';
      readonly difference: Difference;
      readonly addsUp: boolean;
      readonly isBesideFiles?: boolean;
    }
  /** It prints the same for every sample, as a maximum or a total of rare things does. */
  | { readonly kind: 'printsOneAnswer'; readonly answer: string }
  | { readonly kind: 'failsWhenJoined' | 'failsOnLaterPart' | 'failsAtEnd'; readonly cause: string }
  /** The answer that --merge makes of a sample's parts is not the one for all of it, or cannot be made. */
  | { readonly kind: 'mergeDiffers'; readonly difference: Difference }
  | { readonly kind: 'mergeFails'; readonly cause: string }
  | { readonly kind: 'shuffles' }
  /** It makes one random id for a whole run, and prints it for each record. */
  | { readonly kind: 'printsRunId' }
  /** Works that are not held would write over this file. */
  | { readonly kind: 'overwrites'; readonly path: string }
  | FileDiffers
  /** It reads a FIFO, an inherited pipe or a terminal, which works would take from each other. */
  | { readonly kind: 'readsOnce'; readonly path: string };

/** What it writes to this file for a sample is not what it writes for the parts. */
export interface FileDiffers {
  readonly kind: 'fileDiffers';
  readonly file: string;
  /** Unset for a container, and where only the whole sample makes the file. */
  readonly difference?: Difference;
}

/**
 * What a run on the records around a real cut has shown. One that dies proves nothing, and permits nothing.
 */
export type CutObjection =
  | { readonly kind: 'differsAtCut'; readonly difference: Difference }
  | { readonly kind: 'failsAtCut' | 'diesAtCut'; readonly cause: string };

/** The first line of output in which a sample, run whole and in parts, differs. Unset is the output's end. */
export interface Difference {
  /** From 1. */
  readonly line: number;
  readonly whole: string | undefined;
  readonly parts: string | undefined;
}

export interface NoVerdict {
  readonly kind: 'none';
  /** It opens its input by its path, so works that are not held would each read all of it. */
  readonly opensInput?: boolean;
  readonly why:
    | { readonly kind: 'needsNetwork'; readonly address: string }
    | { readonly kind: 'failsAlways'; readonly cause: string }
    /** A sample's run was killed each time, as when memory runs out. */
    | { readonly kind: 'killed'; readonly cause: string }
    /** The command is not found, or cannot be run. The job itself says so. */
    | { readonly kind: 'cannotRun' }
    | { readonly kind: 'cannotConfine'; readonly reason: string }
    | { readonly kind: 'overBudget'; readonly limit: TrialLimit }
    | { readonly kind: 'printsNothing' | 'mergePrintsNothing' }
    /** Under `--merge sum`, every sample gives zeros, which a mean or a maximum of nothing would too. */
    | { readonly kind: 'countsNothing' }
    /** Two runs on one sample print different numbers of lines. */
    | { readonly kind: 'erratic' }
    | { readonly kind: 'recordsTooLarge' };
}

/** Whether a request for workers overrules this verdict. A run that was cut off permits nothing. */
export function yieldsToWorkers(verdict: Verdict): boolean {
  if (verdict.kind !== 'none' || verdict.opensInput) return false;
  return verdict.why.kind !== 'killed' && verdict.why.kind !== 'cannotRun';
}

/** How long a command takes to start, and then for each byte. */
export interface Pace {
  readonly startMs: number;
  readonly msPerByte: number;
}

export type TrialLimit = 'time' | 'output' | 'processes' | 'files' | 'bytes';

/** Something that a command does again each time that it is run, so that repeating a work is not harmless. */
export type LastingEffect =
  | { readonly kind: 'appends' | 'changesInPlace' | 'readsOnce'; readonly path: string }
  | { readonly kind: 'usesNetwork' };

/** What a confined run, or a held work, has tried to do beyond printing. */
export interface SideEffects {
  /** Files that it wrote over, wrote into, renamed onto or removed. */
  readonly overwritten: readonly string[];
  /** Those of them that it has left in /tmp, where they were made for real. */
  readonly temporaries?: readonly string[];
  /** It has changed any file, even a temporary one. */
  readonly changesFiles?: boolean;
  /** For a run with a staged input. */
  readonly opensInput?: boolean;
  readonly readsStdin?: boolean;
  readonly obstacle?: Obstacle;
  readonly lasting?: LastingEffect;
  /** The first address that it tried to reach. */
  readonly network?: string;
  /** The first FIFO, pipe or device that it tried to read, whose bytes can be read only once. */
  readonly readsOnce?: string;
  /** The limit that it was ended for. */
  readonly exceeded?: TrialLimit;
  /** Why it was not run at all. */
  readonly cannotConfine?: string;
  /** The end of what it wrote to stderr. */
  readonly stderr?: string;
}
