import { constants, readSync, writeSync, writev } from 'node:fs';
import { codeOf } from '../model/errors.js';
import { ERRNO, errno, libc, systemError, unlessBlocked } from './libc.js';

const F_GETFL = 3;
const F_SETFL = 4;
const SEEK_CUR = 1;
const LOCK_EX_NB = 2 | 4;
const IOV_MAX = 1024;
const POLLOUT = 4;

export function closeFd(fd: number): void {
  libc.close(fd);
}

export function flagsOf(fd: number): number {
  return libc.fcntl(fd, F_GETFL);
}

export function setFlags(fd: number, flags: number): void {
  libc.fcntl(fd, F_SETFL, 'int', flags);
}

export function isWritable(fd: number): boolean {
  const flags = flagsOf(fd);
  return flags >= 0 && (flags & (constants.O_WRONLY | constants.O_RDWR)) !== 0;
}

export function positionOf(fd: number): number {
  return libc.lseek(fd, 0, SEEK_CUR);
}

/** 0 at the end, and -1 where nothing has come yet. Unlike `fs.readSync`, that costs no exception. */
export function readSome(fd: number, into: Buffer): number {
  return unlessBlocked('read', libc.read(fd, into, into.length));
}

/** -1 where there is no room. */
export function writeSome(fd: number, bytes: Buffer): number {
  return unlessBlocked('write', libc.write(fd, bytes, bytes.length));
}

/** Fills `into`, short of the file's end. */
export function readAt(fd: number, into: Buffer, position: number): number {
  let filled = 0;
  for (let count = 1; count > 0 && filled < into.length; filled += count)
    count = readSync(fd, into, filled, into.length - filled, position + filled);
  return filled;
}

/** Blocks until all is written, also where another process has made a shared descriptor non-blocking. */
export function writeAllSync(fd: number, bytes: Buffer, position?: number): void {
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(
        fd,
        bytes,
        written,
        bytes.length - written,
        position === undefined ? null : position + written,
      );
    } catch (error) {
      if (codeOf(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** Writes on another thread, so that a slow reader never holds up the workers' pipes. */
export async function writeAll(fd: number, buffers: readonly Buffer[]): Promise<void> {
  const left = buffers.filter((buffer) => buffer.length > 0);
  while (left.length > 0) {
    let written = await new Promise<number>((resolve, reject) => {
      writev(fd, left.slice(0, IOV_MAX), (error, count) => {
        if (!error) resolve(count);
        else if (error.code === 'EAGAIN') setTimeout(resolve, 1, 0);
        else reject(error);
      });
    });
    while (left.length > 0 && written >= left[0]!.length) written -= left.shift()!.length;
    if (written > 0) left[0] = left[0]!.subarray(written);
  }
}

/** Whether this process now holds the file's lock. The kernel frees it however the process ends. */
export function tryLock(fd: number): boolean {
  return libc.flock(fd, LOCK_EX_NB) === 0 || errno() !== ERRNO.EWOULDBLOCK;
}

let descriptorLimit: number | undefined;

/** Throws EMFILE where `fd` is within `spare` of the limit, so that what cannot wait still finds a descriptor. */
export function keepSpare(fd: number, spare: number): void {
  descriptorLimit ??= libc.getdtablesize();
  if (fd + spare >= descriptorLimit) throw systemError('open', ERRNO.EMFILE);
}

/** Whether a write of up to PIPE_BUF bytes would return at once. */
export function hasRoom(fd: number): boolean {
  // struct pollfd: the descriptor, then the events wanted and the events found as two shorts.
  const wanted = new Int32Array([fd, 0]);
  new Int16Array(wanted.buffer)[2] = POLLOUT;
  return libc.poll(wanted, 1, 0) !== 0;
}
