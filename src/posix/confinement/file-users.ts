// Who else has one of the user's files in hand. A stand-in would leave them with the old one.
import { constants, readdirSync } from 'node:fs';
import { tryFile } from '../files/try-file.js';
import { libc } from '../libc.js';
import { openFileOf } from '../tracing/proc.js';

const F_OFD_GETLK = 36;
const [F_WRLCK, F_UNLCK] = [1, 2];
const FLOCK_BYTES = 32;

/** Whether a process holds a record lock on any part of it, as one that is connected to a database does. */
export function isLocked(path: string): boolean {
  // struct flock starts with the type. The zeros after that stand for the whole file.
  const lock = Buffer.alloc(FLOCK_BYTES);
  lock.writeInt16LE(F_WRLCK);
  const flags = constants.O_RDONLY | constants.O_NONBLOCK;
  const result = tryFile(path, flags, (fd) => libc.fcntl(fd, F_OFD_GETLK, 'void *', lock));
  return result === 0 && lock.readInt16LE() !== F_UNLCK;
}

export function hasOpen(thread: number, path: string): boolean {
  return readdirSync(`/proc/${thread}/fd`).some((fd) => openFileOf(thread, Number(fd)) === path);
}
