import { constants, readSync, writeSync, writev } from 'node:fs';
import { codeOf } from '../model/errors.js';
import { ERRNO, IS_LINUX, errno, libc, systemError, unlessBlocked } from './libc.js';

export const F_SETFD = 2;
export const FD_CLOEXEC = 1;
export const POLLIN = 1;
export const POLLHUP = 16;
const F_DUPFD_CLOEXEC = IS_LINUX ? 1030 : 67;
const F_GETFL = 3;
const F_SETFL = 4;
const SEEK_CUR = 1;
const LOCK_EX_NB = 2 | 4;
const IOV_MAX = 1024;
const POLLOUT = 4;
const RETRY_MS = 1;

export function closeFd(fd: number): void {
  libc.close(fd);
}

/** A close-on-exec duplicate whose number is at least `lowest`. */
export function duplicateFrom(fd: number, lowest: number): number {
  const duplicate = libc.fcntl(fd, F_DUPFD_CLOEXEC, 'int', lowest);
  if (duplicate < 0) throw systemError('fcntl');
  return duplicate;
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

/** Returns the bytes read: 0 at the end, and -1 where the read would block (`fs.readSync` would throw). */
export function readSome(fd: number, into: Buffer): number {
  return unlessBlocked('read', libc.read(fd, into, into.length));
}

/** Returns the bytes written, or -1 where the write would block. */
export function writeSome(fd: number, bytes: Buffer): number {
  return unlessBlocked('write', libc.write(fd, bytes, bytes.length));
}

/** Fills `into` unless the file ends first, and returns the bytes read. */
export function readAt(fd: number, into: Buffer, position: number): number {
  let filled = 0;
  while (filled < into.length) {
    const count = readSync(fd, into, filled, into.length - filled, position + filled);
    if (count === 0) break;
    filled += count;
  }
  return filled;
}

/** Blocks until all is written, also where another process has made a shared descriptor non-blocking. */
export function writeAllSync(fd: number, bytes: Buffer, position?: number): void {
  for (let written = 0; written < bytes.length;) {
    try {
      const at = position === undefined ? null : position + written;
      written += writeSync(fd, bytes, written, bytes.length - written, at);
    } catch (error) {
      if (codeOf(error) !== 'EAGAIN') throw error;
      sleepSync(RETRY_MS);
    }
  }
}

function sleepSync(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** Writes on another thread, so that a slow reader never holds up the workers' pipes. */
export async function writeAll(fd: number, buffers: readonly Buffer[]): Promise<void> {
  const all = buffers.filter((buffer) => buffer.length > 0);
  for (let first = 0; first < all.length; first += IOV_MAX) {
    let batch = all.slice(first, first + IOV_MAX);
    while (batch.length > 0) batch = withoutLeadingBytes(batch, await writeVector(fd, batch));
  }
}

let pendingWrites = 0;

/** How many threads of Node's pool are taken up by writes, which may block for any time. */
export function writesUnderWay(): number {
  return pendingWrites;
}

/** Returns the bytes written. Where the descriptor would block, that is 0, after a pause. */
function writeVector(fd: number, buffers: readonly Buffer[]): Promise<number> {
  return new Promise((resolve, reject) => {
    pendingWrites++;
    writev(fd, buffers, (error, count) => {
      pendingWrites--;
      if (!error) resolve(count);
      else if (error.code === 'EAGAIN') setTimeout(resolve, RETRY_MS, 0);
      else reject(error);
    });
  });
}

function withoutLeadingBytes(buffers: readonly Buffer[], count: number): Buffer[] {
  let bytesToSkip = count;
  for (const [index, buffer] of buffers.entries()) {
    if (bytesToSkip < buffer.length) return [buffer.subarray(bytesToSkip), ...buffers.slice(index + 1)];
    bytesToSkip -= buffer.length;
  }
  return [];
}

/**
 * Takes the file's lock, which the kernel frees however this process ends. Returns false only where another
 * process has it: on a file system with no locks, the caller goes on without one.
 */
export function tryLock(fd: number): boolean {
  return libc.flock(fd, LOCK_EX_NB) === 0 || errno() !== ERRNO.EWOULDBLOCK;
}

let descriptorLimit: number | undefined;

/**
 * Throws EMFILE where `fd` is within `spare` of the limit, so that what cannot wait still finds a descriptor.
 */
export function keepSpare(fd: number, spare: number): void {
  descriptorLimit ??= libc.getdtablesize();
  if (fd + spare >= descriptorLimit) throw systemError('open', ERRNO.EMFILE);
}

/** Whether a write of up to PIPE_BUF bytes would return at once. */
export function hasRoom(fd: number): boolean {
  return pollEvents(fd, POLLOUT) !== 0;
}

/** struct pollfd: the descriptor, then the events wanted and the events found as two shorts. */
const pollEntry = new Int32Array(2);

/** Those of the `wanted` events that a descriptor has, or gets in time, and any hang-up or error. */
export function pollEvents(fd: number, wanted: number, timeoutMs: number = 0): number {
  pollEntry[0] = fd;
  pollEntry[1] = wanted;
  while (libc.poll(pollEntry, 1, timeoutMs) < 0) {
    if (errno() !== ERRNO.EINTR) throw systemError('poll');
  }
  return pollEntry[1] >>> 16;
}
