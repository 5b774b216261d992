// What a confined run has left in place of the user's files, as a job can put it there later.
import { lstatSync, readFileSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import type { HeldFile } from '../../model/held-files.js';
import { isCache } from './places.js';
import type { Redirector } from './redirector.js';
import type { Scratch } from './scratch.js';

export interface LeftFile extends Omit<HeldFile, 'name'> {
  /** Absolute, with its symbolic links resolved. */
  readonly path: string;
  /** The command has named it from its working directory. */
  readonly isGivenRelative: boolean;
  /** Its `size` bytes lie in this file, from this offset on. */
  readonly location: string;
  readonly from: number;
}

export interface LeftFiles {
  /** What it has removed comes first, and a directory before its contents. */
  readonly files: readonly LeftFile[];
  /** The first of the user's files that it has written into, and the first that it has changed otherwise. */
  readonly changedInPlace: string | undefined;
  readonly unholdable: string | undefined;
}

export function leftFilesOf(scratch: Scratch, redirector: Redirector): LeftFiles {
  const files: LeftFile[] = [];
  let changedInPlace: string | undefined;
  let { unholdable } = redirector.log;
  const add = (path: string, file: Omit<HeldFile, 'name'>, from: number = 0): void => {
    const location = scratch.locationOf(path);
    files.push({ ...file, path, location, from, isGivenRelative: scratch.wasGivenRelative(path) });
  };

  const visitFile = (path: string, entry: Stats): void => {
    const { base, isReplaced, hasOwnMode, hasOwnTime } = redirector.marksOf(path);
    if (base?.kind === 'staged') return;
    if (base?.kind === 'copied') {
      if (hasOwnMode || !readFileSync(scratch.locationOf(path)).equals(readFileSync(path)))
        changedInPlace ??= path;
      return;
    }
    const from = base?.kind === 'appended' ? base.bytes : 0;
    if (entry.size < from) changedInPlace ??= path;
    const kind = base?.kind === 'appended' ? 'appended' : isReplaced ? 'replaced' : 'written';
    const mtimeMs = hasOwnTime ? entry.mtimeMs : undefined;
    const file = { kind, size: entry.size - from, mode: entry.mode & 0o777, hasOwnMode, mtimeMs } as const;
    add(path, { ...file, wasEmpty: kind === 'appended' ? from === 0 : undefined }, from);
  };

  const visit = (path: string): void => {
    const entry = lstatSync(scratch.locationOf(path));
    // A name that is not UTF-8 has lost bytes on its way here.
    const isPlain = (entry.isFile() && entry.nlink === 1) || entry.isDirectory();
    if (!isPlain || path.includes('\uFFFD')) unholdable ??= path;
    if (entry.isFile()) visitFile(path, entry);
    if (!entry.isDirectory()) return;
    const names = readdirSync(scratch.locationOf(path));
    const isNew = !scratch.realEntry(path) && redirector.marksOf(path).base?.kind !== 'staged';
    if (isNew)
      add(path, { kind: names.length > 0 ? 'parent' : 'directory', size: 0, mode: entry.mode & 0o777 });
    for (const name of names.sort()) if (!isCache(join(path, name))) visit(join(path, name));
  };

  for (const path of scratch.removedPaths())
    if (!isCache(path)) add(path, { kind: 'removed', size: 0, mode: 0 });
  if (scratch.hasStandIns) visit('/');
  return { files, changedInPlace, unholdable };
}
