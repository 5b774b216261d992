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
  /** The same for each `{out:FILE}` that the samples gave anything to tell by. */
  readonly furtherHeaderLines?: Readonly<Record<string, number>>;
  /** It prints a total on stderr, which each work then prints for its own records. */
  readonly reportsTotals?: boolean;
  /** `lineCounts` is for a command that prints times or random ids. */
  readonly judgedBy: 'bytes' | 'lineCounts';
}

/** Evidence that the command must have the whole input. */
export type Objection =
  | CutObjection
  | { readonly kind: 'differs'; readonly difference: Difference; readonly addsUp: boolean }
  /** It prints the same for every sample, as a maximum or a total of rare things does. */
  | { readonly kind: 'printsOneAnswer'; readonly answer: string }
  | { readonly kind: 'failsWhenJoined' | 'failsOnLaterPart' | 'failsAtEnd'; readonly cause: string }
  /** The answer that --merge makes of a sample's parts is not the one for all of it, or cannot be made. */
  | { readonly kind: 'mergeDiffers'; readonly difference: Difference }
  | { readonly kind: 'mergeFails'; readonly cause: string }
  | { readonly kind: 'shuffles' }
  /** It makes one random id for a whole run, and prints it for each record. */
  | { readonly kind: 'printsRunId' }
  /** Its files get another number of lines from the parts of a sample than from the whole of it. */
  | { readonly kind: 'losesRecords' }
  /** `replaced` are the files that every work would write anew, for which `{out:FILE}` can stand. */
  | {
      readonly kind: 'overwrites';
      readonly path: string;
      readonly replaced?: readonly string[];
      readonly ignoresInput?: boolean;
    }
  /** What it writes to this `{out:FILE}` for a sample is not what it writes for the parts. */
  | { readonly kind: 'fileDiffers'; readonly file: string }
  | { readonly kind: 'ignoresInput' }
  /** It reads a FIFO, an inherited pipe or a terminal, which works would take from each other. */
  | { readonly kind: 'readsOnce'; readonly path: string };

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
    /** It prints nothing, and its result is in files that it appends to. */
    | { readonly kind: 'onlyAppends' }
    /** Two runs on one sample print different numbers of lines. */
    | { readonly kind: 'erratic' }
    | { readonly kind: 'recordsTooLarge' };
}

/** Whether a request for workers overrules this verdict. A run that was cut off permits nothing. */
export function yieldsToWorkers(verdict: Verdict): boolean {
  return verdict.kind === 'none' && verdict.why.kind !== 'killed' && verdict.why.kind !== 'cannotRun';
}

export type TrialLimit = 'time' | 'output' | 'processes' | 'files' | 'bytes';

/** Something that a command does again each time that it is run, so that repeating a work is not harmless. */
export type LastingEffect =
  | { readonly kind: 'appends' | 'changesInPlace' | 'readsOnce'; readonly path: string }
  | { readonly kind: 'usesNetwork' };

/** What a confined run tried to do beyond printing. */
export interface SideEffects {
  /** Files that it wrote over, wrote into, renamed onto or removed. */
  readonly overwritten: readonly string[];
  /** Those of them that it wrote from their start. */
  readonly replaced?: readonly string[];
  /** The lines that it wrote to those, and to the files that it appended to. */
  readonly linesWritten: number;
  /** Of the names and the bytes of the files that it wrote, other than by appending. */
  readonly writtenDigest?: string;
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
