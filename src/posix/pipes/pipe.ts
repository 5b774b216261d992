import { constants, openSync, readFileSync } from 'node:fs';
import { KiB, MiB } from '../../model/limits.js';
import type { Extent } from '../../model/source.js';
import { FD_CLOEXEC, F_SETFD, closeFd, duplicateFrom, readAt, writeSome } from '../descriptor.js';
import { ERRNO, IS_LINUX, errno, libc, systemError, unlessBlocked } from '../libc.js';

const LINUX_O_CLOEXEC = 0o2000000;
const F_SETPIPE_SZ = 1031;
const SPLICE_F_NONBLOCK = 2;
const FIONREAD = IS_LINUX ? 0x541b : 0x4004667f;
const PAGE_BYTES = 4 * KiB;
const PIPE_BYTES_MAX = MiB;
export const PIPE_BYTES_DEFAULT = 64 * KiB;

export interface Pipe {
  readonly read: number;
  readonly write: number;
}

// Out-parameters for libc, shared between calls.
const ints = new Int32Array(2);
const offset = new BigInt64Array(1);

/** Without pipe2, a process that another thread spawns at the same moment may inherit a new pipe. */
export const OPENS_PIPES_ATOMICALLY = IS_LINUX;

/** A real anonymous pipe, close-on-exec. Node's own 'pipe' is a socket, on which /dev/stdin does not open. */
export function openPipe(): Pipe {
  const result = OPENS_PIPES_ATOMICALLY ? libc.pipe2(ints, LINUX_O_CLOEXEC) : libc.pipe(ints);
  if (result < 0) throw systemError('pipe');
  if (!OPENS_PIPES_ATOMICALLY) for (const fd of ints) libc.fcntl(fd, F_SETFD, 'int', FD_CLOEXEC);
  return { read: ints[0]!, write: ints[1]! };
}

/** The read end of a pipe that has no writer, on a descriptor from `lowestFd` up. */
export function openEndedPipe(lowestFd: number): number {
  const pipe = openPipe();
  try {
    return duplicateFrom(pipe.read, lowestFd);
  } finally {
    closePipe(pipe);
  }
}

/** Returns the size that the pipe has afterwards. A refusal only costs speed. */
export function resizePipe(fd: number, bytes: number): number {
  const size = IS_LINUX && bytes !== PIPE_BYTES_DEFAULT ? libc.fcntl(fd, F_SETPIPE_SZ, 'int', bytes) : -1;
  return size > 0 ? size : PIPE_BYTES_DEFAULT;
}

let quotaBytes: number | undefined;

/**
 * A size at which this many pipes take at most half of the user's quota. Past the quota, the kernel shrinks
 * all the user's new pipes.
 */
export function pipeBytesFor(pipes: number): number {
  quotaBytes ??= readQuotaBytes();
  const shareBytes = quotaBytes / 2 / pipes;
  // The kernel would round any other size up to a power of two.
  const powerOfTwo = 2 ** Math.floor(Math.log2(shareBytes));
  return Math.max(PAGE_BYTES, Math.min(PIPE_BYTES_MAX, powerOfTwo));
}

function readQuotaBytes(): number {
  try {
    const pages = Number(readFileSync('/proc/sys/fs/pipe-user-pages-soft', 'latin1'));
    return pages > 0 ? pages * PAGE_BYTES : Infinity;
  } catch {
    return 64 * MiB;
  }
}

export function bytesInPipe(fd: number): number {
  if (libc.ioctl(fd, FIONREAD, 'void *', ints) < 0) throw systemError('ioctl');
  return ints[0]!;
}

/** splice(2) from a file into a non-blocking pipe. */
export function splicePipe(pipe: number, { fd, position }: Omit<Extent, 'length'>, length: number): number {
  offset[0] = BigInt(position);
  return libc.splice(fd, offset, pipe, null, length, SPLICE_F_NONBLOCK);
}

let staging: Buffer | undefined;

/**
 * Moves file bytes into a non-blocking pipe, by splice where that is allowed. Returns the bytes moved: -1
 * where the pipe is full, and 0 at the file's end.
 */
export function fillPipe(pipe: number, { fd, position }: Extent, length: number): number {
  if (IS_LINUX) {
    const moved = splicePipe(pipe, { fd, position }, length);
    const isRefused = moved < 0 && [ERRNO.EINVAL, ERRNO.ENOSYS, ERRNO.EPERM].includes(errno());
    if (!isRefused) return unlessBlocked('splice', moved);
  }
  staging ??= Buffer.allocUnsafeSlow(PIPE_BYTES_DEFAULT);
  const count = readAt(fd, staging.subarray(0, length), position);
  return count === 0 ? 0 : writeSome(pipe, staging.subarray(0, count));
}

let nullFd: number | undefined;

/**
 * Takes back all that lies unread in a pipe, and says how much that was. The kernel holds the pipe's lock
 * throughout, so the bytes are exactly the last ones written. 0 where that cannot be done.
 */
export function emptyPipe(readEnd: number): number {
  if (!IS_LINUX) return 0;
  try {
    nullFd ??= openSync('/dev/null', 'w');
  } catch {
    return 0;
  }
  return Math.max(0, libc.splice(readEnd, null, nullFd, null, 16 * PIPE_BYTES_MAX, SPLICE_F_NONBLOCK));
}

/** A new write end for a pipe whose own is closed, where the system offers one. */
export function reopenForWriting(readEnd: number): number | undefined {
  try {
    return IS_LINUX
      ? openSync(`/proc/self/fd/${readEnd}`, constants.O_WRONLY | constants.O_NONBLOCK)
      : undefined;
  } catch {
    return undefined;
  }
}

export function closePipe(pipe: Pipe): void {
  closeFd(pipe.read);
  closeFd(pipe.write);
}
