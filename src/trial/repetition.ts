import { MiB } from '../model/limits.js';
import type { Agreed, Case } from './judge.js';
import { allOutputOf } from './sample-runs.js';

/** The longest repetition. It reaches what a script does at its 100,000th record. */
export const REPEATED = { records: 130_000, bytes: 24 * MiB };
/** Rare records crowd the sample, so a common kind recurs as often as in the input only in a longer run. */
const INPUT_LENGTHS = 1.5;
/** Another start-up is paid only for a repetition that is this many times as long as the last. */
const WORTHWHILE_GROWTH = 2;

/**
 * How often to repeat a sample's second part, now that so many `copies` of it have agreed, and the run's time
 * limit. Unset where a longer run would show little more.
 */
export function repetitionFor(
  { part, first, joinedMs }: Agreed,
  { secondInput, copies }: Pick<Case, 'secondInput' | 'copies'>,
  inputBytes: number,
  recordsMs: number,
): { copies: number; limitMs: number } | undefined {
  const forInput = Math.ceil((INPUT_LENGTHS * inputBytes) / secondInput.length);
  if (part.body.length === 0 || forInput <= copies) return undefined;
  // A slow start blurs the cost of a copy, so the copies may take as long as the start does.
  const budgetMs = Math.max(4 * recordsMs, first.ms);
  const msPerCopy = Math.max(0, joinedMs - first.ms) / copies;
  const bytesPerCopy = Math.max(secondInput.length, allOutputOf(first).length);
  const affordable = Math.floor(
    Math.min(budgetMs / msPerCopy, REPEATED.records / part.body.length, REPEATED.bytes / bytesPerCopy),
  );
  if (affordable < WORTHWHILE_GROWTH * copies) return undefined;
  return { copies: Math.min(affordable, forInput), limitMs: joinedMs + 3 * budgetMs };
}
