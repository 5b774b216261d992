import { closeSync, existsSync, rmSync } from 'node:fs';
import { openLocked } from './lock.js';
import { sideFiles } from './paths.js';

/** Removes what an ended run left beside `target`, and says whether there was any. A live run's is kept. */
export function discardPartialRun(target: string): boolean {
  const { partial, held, journal } = sideFiles(target);
  const paths = [partial, held, journal];
  const fd = paths.some((path) => existsSync(path)) ? openLocked(journal) : undefined;
  if (fd === undefined) return false;
  try {
    for (const path of paths) rmSync(path, { force: true });
  } finally {
    closeSync(fd);
  }
  return true;
}
