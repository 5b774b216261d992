// How long the trial's long run is. Its length comes from timings, which a busy machine blurs both ways.
import { MiB } from '../model/limits.js';
import type { Agreed, Case } from './judge.js';
import { allOutputOf } from './sample-runs.js';

/** The longest repetition. It reaches what a script does at its 100,000th record. */
export const REPEATED = { records: 130_000, bytes: 24 * MiB };
/** Rare records crowd the sample, so a common kind recurs as often as in the input only in a longer run. */
const INPUT_LENGTHS = 1.5;
/** A long job can afford a repetition of this share of its input, however slow its records are. */
const INPUT_SHARE = 0.01;
/** Another start-up is paid only for a repetition that is this many times as long as the last. */
const WORTHWHILE_GROWTH = 2;
/** A repetition is stopped at so many times its budget, and the next is then so many times shorter. */
const OVERRUN = { budgets: 3, shortening: 8 };
/** Where two timings disagree about the cost of a copy, so many copies settle it. */
const SETTLING_COPIES = 40;

export interface Repetition {
  readonly copies: number;
  readonly limitMs: number;
}

export interface RepetitionBounds {
  readonly inputBytes: number;
  /** The trial's allowance for the records of one part. */
  readonly recordsMs: number;
  /** What the records of the first part have taken, if no repetition has run yet. */
  readonly firstPartMs?: number;
  /** The copies of a repetition that has been stopped. */
  readonly overrunCopies?: number;
}

/**
 * How often to repeat a sample's second part, now that so many `copies` of it have agreed. Unset where a
 * longer run would show little more.
 */
export function repetitionFor(
  { part, first, joinedMs }: Agreed,
  { secondInput, copies }: Pick<Case, 'secondInput' | 'copies'>,
  { inputBytes, recordsMs, firstPartMs = Infinity, overrunCopies = Infinity }: RepetitionBounds,
): Repetition | undefined {
  const inputCopies = inputBytes / secondInput.length;
  const forInput = Math.ceil(INPUT_LENGTHS * inputCopies);
  if (part.body.length === 0 || forInput <= copies) return undefined;
  // A slow start blurs the cost of a copy, so the copies may take as long as the start does.
  const budgetMs = Math.max(4 * recordsMs, first.ms);
  const msPerCopy = Math.max(0, joinedMs - first.ms) / copies;
  const settling = Math.min(SETTLING_COPIES, budgetMs / Math.max(0, firstPartMs));
  const forJob = Number.isFinite(inputCopies) ? INPUT_SHARE * inputCopies : 0;
  const bytesPerCopy = Math.max(secondInput.length, allOutputOf(first).length);
  const affordable = Math.floor(
    Math.min(
      Math.max(budgetMs / msPerCopy, settling, forJob),
      overrunCopies / OVERRUN.shortening,
      REPEATED.records / part.body.length,
      REPEATED.bytes / bytesPerCopy,
    ),
  );
  if (affordable < WORTHWHILE_GROWTH * copies) return undefined;
  const expectedMs = Math.max(budgetMs, Math.min(affordable, forJob) * msPerCopy);
  return { copies: Math.min(affordable, forInput), limitMs: joinedMs + OVERRUN.budgets * expectedMs };
}
