import { closeSync, constants, fstatSync, openSync, statSync } from 'node:fs';
import { tryLock } from '../posix/descriptor.js';

/**
 * Opens a file for appending, creating it if need be, and locks it. Returns nothing if another run has the
 * lock.
 */
export function openLocked(path: string): number | undefined {
  for (;;) {
    const fd = openSync(
      path,
      constants.O_RDWR | constants.O_CREAT | constants.O_APPEND | constants.O_NOFOLLOW,
      0o600,
    );
    const locked = tryLock(fd);
    // The run that had the lock may have removed the file between our open and our lock.
    const isStillAtPath = statSync(path, { throwIfNoEntry: false })?.ino === fstatSync(fd).ino;
    if (locked && isStillAtPath) return fd;
    closeSync(fd);
    if (!locked) return undefined;
  }
}
