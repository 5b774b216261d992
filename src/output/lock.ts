import { closeSync, constants, fstatSync, openSync, statSync } from 'node:fs';
import { tryLock } from '../posix/descriptor.js';

/** Opens a file for appending, creating it if need be, and locks it. Unset where another run holds it. */
export function openLocked(path: string): number | undefined {
  for (;;) {
    const fd = openSync(
      path,
      constants.O_RDWR | constants.O_CREAT | constants.O_APPEND | constants.O_NOFOLLOW,
      0o600,
    );
    const locked = tryLock(fd);
    // The run that held it may have removed it between our open and our lock.
    if (locked && statSync(path, { throwIfNoEntry: false })?.ino === fstatSync(fd).ino) return fd;
    closeSync(fd);
    if (!locked) return undefined;
  }
}
