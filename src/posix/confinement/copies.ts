// Copies, links and moves of stand-ins, which may lie on another file system than the user's files.
import {
  closeSync,
  constants,
  copyFileSync,
  cpSync,
  linkSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
} from 'node:fs';
import { codeOf } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { ERRNO, systemError } from '../libc.js';

/** A copy holds up the event loop, so a larger file cannot be opened in place. */
export const COPY_BYTES_MAX = 16 * MiB;

/**
 * Anything but a plain file gets an empty copy. On EACCES, a program that needs only to read can open it for
 * that.
 */
export function copySmallFile(path: string, entry: Stats, location: string): void {
  if (entry.size > COPY_BYTES_MAX) throw systemError('open', ERRNO.EACCES);
  if (entry.isFile() && entry.size > 0) copyFileSync(path, location, constants.COPYFILE_EXCL);
  else closeSync(openSync(location, 'wx'));
}

/** The real link may have stayed within one file system where this one does not. */
export function linkOrCopy(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    copySmallFile(from, lstatSync(from), to);
  }
}

/** The real rename may have stayed within one file system where this one does not. */
export function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    rmSync(to, { force: true });
    cpSync(from, to, { recursive: true, verbatimSymlinks: true });
    rmSync(from, { recursive: true });
  }
}
