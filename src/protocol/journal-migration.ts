/**
 * Release 0.1.0 gave a map/reduce's scripts other input than they get now. What they made of it must not be
 * mixed with new work, so it is done again.
 */
import type { JobIdentity, JournalEntry } from './journal-entries.js';

/**
 * The prefix of a script reducer's input version. A reducer whose version lacks it had a key's values
 * unsorted.
 */
export const SCRIPT_PARTITION = 'sorted lines ';

const MAPPER = 'the way the mapper runs';
/**
 * Added to the identity of a map job whose works give other output than under 0.1.0, because of a header,
 * line ends, a merge or a combiner.
 */
export const MAPPER_TERMS: Readonly<Record<string, string>> = { [MAPPER]: 'as a filter' };

/** Drops the entries of script reducers that 0.1.0 ran, so that those reducers run again. */
export function withoutOutdatedReducers(entries: readonly JournalEntry[]): JournalEntry[] {
  const outdated = new Set<number>();
  return entries.filter((entry) => {
    if (entry.kind === 'note') return true;
    if (entry.kind === 'written') return !entry.released.some(({ job }) => outdated.has(job));
    if (entry.kind === 'job') {
      if ('--reduce' in entry.recipe && !entry.version?.startsWith(SCRIPT_PARTITION)) outdated.add(entry.job);
      else outdated.delete(entry.job);
    }
    return !outdated.has(entry.job);
  });
}

/**
 * If `before` is a map job of 0.1.0 whose works cannot be used, returns its identity as it would be written
 * now.
 */
export function outdatedMapper(before: JobIdentity, now: JobIdentity): JobIdentity | undefined {
  if (MAPPER in before.recipe || !(MAPPER in now.recipe)) return undefined;
  return { ...before, recipe: { ...before.recipe, ...MAPPER_TERMS } };
}
