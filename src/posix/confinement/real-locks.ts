// The works of a job share the locks on the user's files, and the manager holds each against other processes.
import { closeSync, constants, openSync } from 'node:fs';
import { tryLock } from '../descriptor.js';

const locks = new Map<string, { readonly fd: number; users: number }>();

/** Gives the function that lets go of the lock. Unset where another process has it. */
export function shareLock(path: string): (() => void) | undefined {
  const lock = locks.get(path) ?? { fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), users: 0 };
  if (!tryLock(lock.fd)) {
    closeSync(lock.fd);
    return undefined;
  }
  locks.set(path, lock);
  lock.users++;
  return () => {
    if (--lock.users > 0) return;
    locks.delete(path);
    closeSync(lock.fd);
  };
}
