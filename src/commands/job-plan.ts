import { hasFiles } from '../model/held-files.js';
import type { Holding, LastingEffect, Verdict } from '../model/verdict.js';
import type { StagePlan } from './division/describe.js';
import type { NulHandling } from './grep-nul.js';
import type { PlannedMerge, TrialRequest } from './split-plan.js';

/**
 * All that is decided about one job before its output is opened. It is plain data, which a journal stores.
 * It is never changed: new evidence gives a new plan.
 */
export interface JobPlan {
  /** The key of the pipeline's division. Unset where each work runs the whole command. */
  readonly division?: string;
  /** Where each stage runs, and why. Empty where the command is no filter. */
  readonly stages: readonly StagePlan[];
  readonly isSplit: boolean;
  /** Why the job runs as one work, in words, where its user might expect several. */
  readonly oneWorkReason?: string;
  /** The job is the serial run, in place of works of which a cut has failed its check. */
  readonly isFallBack?: boolean;
  /** For a job of one work: when it is worth deciding again. */
  readonly mayBeCutLater?: 'whenSlotsAreIdle' | 'whenResized';
  /** That work is the whole command, and is held until it is known what becomes of it. */
  readonly hasLead?: boolean;
  /** Why a stage runs once after the works, where a worker count would have put it among them. */
  readonly serialReason?: string;
  readonly header: HeaderPlan;
  readonly merge: PlannedMerge;
  readonly nulHandling?: NulHandling;
  /** The outputs for two inputs, joined, are known not to be the output for both. */
  readonly givesOneAnswer: boolean;
  /** What a trial of this plan runs. Unset where the plan needs none. */
  readonly trialRequest?: TrialRequest;
  /** What the plan rests on, beyond the table. */
  readonly trial?: TrialFinding;
}

/** What becomes of the input's header, and of what the command prints around its records. */
export interface HeaderPlan {
  /** Records after the format's own header that belong to it. */
  readonly extraRecords: number;
  /** The works after the first get it too. */
  readonly isRepeated: boolean;
  /** Those works may print something for it, which their outputs must then lose. */
  readonly mayBePrinted: boolean;
  /** How many lines each work prints before its first record's, where that is known. */
  readonly outputLines?: number;
  /** What each prints after its last record's, with a character for each byte; and whether that is all. */
  readonly trailer?: string;
  readonly printsOnlyTrailer?: boolean;
  /** The same two for each `{out:FILE}`. */
  readonly furtherLines?: Readonly<Record<string, number>>;
  readonly furtherTrailers?: Readonly<Record<string, string>>;
}

/** With no verdict, the job is split untried: on its user's word, or as an earlier run has split it. */
export interface TrialFinding {
  readonly verdict?: Verdict;
  readonly lastingEffect?: LastingEffect;
  readonly holding?: Holding;
}

/** What a later plan for the same job must keep to, once works have run under this one. */
export type EarlierPlan = Pick<JobPlan, 'division' | 'trial' | 'isFallBack'>;

/** Whether the plan holds only if a trial, which has not been run, bears it out. */
export function awaitsTrial({ isSplit, trialRequest, trial }: JobPlan): boolean {
  return isSplit && trialRequest !== undefined && trial === undefined;
}

/**
 * Whether the plan's cuts are checked: its trial has found that the command treats each record by itself, or
 * has had no output to tell by.
 */
export function needsCutChecks({ isSplit, trialRequest, trial }: JobPlan): boolean {
  const verdict = isSplit && trialRequest && !trialRequest.triesMerge ? trial?.verdict : undefined;
  return verdict?.kind === 'splits' || (verdict?.kind === 'none' && verdict.why.kind === 'printsNothing');
}

/** Set where the plan's works are held. */
export function holdingOf({ isSplit, trial }: JobPlan): Holding | undefined {
  return isSplit ? trial?.holding : undefined;
}

/**
 * Whether the job is split although its trial was cut off, perhaps before the command wrote its files. One
 * that fails on every sample may need `sudo`, which a watched work cannot use.
 */
export function hasUnseenFiles({ isSplit, trial }: JobPlan): boolean {
  const verdict = isSplit ? trial?.verdict : undefined;
  return verdict?.kind === 'none' && ['needsNetwork', 'overBudget'].includes(verdict.why.kind);
}

/** Whether a command gives the serial run's result only in works that are held. */
export function usesOwnFiles(holding: Holding | undefined): boolean {
  return holding !== undefined && (holding.opensInput || hasFiles(holding.rules));
}

/** Whether only a run on the header alone can tell what the later works' outputs must lose. */
export function probesHeader({ header }: JobPlan): boolean {
  return header.mayBePrinted && header.outputLines === undefined;
}
