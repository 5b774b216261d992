import { closeSync, existsSync, rmSync } from 'node:fs';
import { openLocked } from './lock.js';
import { resolveTarget, sideFiles, type SideFiles } from './paths.js';

/** Whether a run that has ended left something beside the output `path` to resume. */
export function hasPartialRun(path: string): boolean {
  try {
    const { journal, partial } = sideFiles(resolveTarget(path));
    if (!existsSync(partial) || !existsSync(journal)) return false;
    const fd = openLocked(journal);
    if (fd === undefined) return false;
    closeSync(fd);
    return true;
  } catch {
    return false;
  }
}

/** Removes the side files that an ended run left beside `target`, and returns whether there were any. */
export function discardPartialRun(target: string): boolean {
  const paths = sideFiles(target);
  if (![paths.partial, paths.held, paths.journal].some((path) => existsSync(path))) return false;
  const fd = openLocked(paths.journal);
  // A run that is still going holds the lock.
  if (fd === undefined) return false;
  try {
    removeSideFiles(paths);
  } finally {
    closeSync(fd);
  }
  return true;
}

/** The caller must hold the journal's lock. */
export function removeSideFiles({ journal, ...others }: SideFiles): void {
  for (const path of [...Object.values(others), journal]) rmSync(path, { force: true });
}
