import { readFileSync, statSync } from 'node:fs';
import type { LastingEffect } from '../model/verdict.js';
import type { Report } from '../posix/confinement/confinement.js';
import type { Change } from '../posix/confinement/redirector.js';

/** The first thing that a confined run tried to do which a second run would add to, and not replace. */
export function lastingEffectOf(
  { changes, network, readsOnce }: Pick<Report, 'changes' | 'network' | 'readsOnce'>,
  succeeded: boolean,
): LastingEffect | undefined {
  // Each run starts anew with a file that it first truncates, replaces or removes.
  const startedAnew = new Set<string>();
  for (const change of changes) {
    const { how, path } = change;
    if (startedAnew.has(path)) continue;
    if (how === 'append') return { kind: 'appends', path };
    if (how !== 'in-place') startedAnew.add(path);
    else if (mayHaveChanged(change, succeeded)) return { kind: 'changesInPlace', path };
  }
  if (readsOnce !== undefined) return { kind: 'readsOnce', path: readsOnce };
  return network === undefined ? undefined : { kind: 'usesNetwork' };
}

/** A lock file, and a database that is only read, are opened for writing and stay as they were. */
export function mayHaveChanged({ path, standIn }: Change, succeeded: boolean): boolean {
  // A file that is too large to copy is refused, which only a writer minds.
  if (standIn === undefined) return !succeeded;
  const before = isFile(path) ? readFileSync(path) : Buffer.alloc(0);
  return !readFileSync(standIn).equals(before);
}

export function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}
