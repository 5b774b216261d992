import { ERRNO, errno, libc, systemError } from '../libc.js';
import { POLLIN } from './linux.js';

/**
 * Waits until one of the descriptors is readable or hung up, and gives each one's events. -1 waits for ever.
 */
export function pollForInput(fds: readonly number[], timeoutMs: number): number[] {
  // struct pollfd: the descriptor, then the events wanted and the events found as two shorts.
  const entries = new Int32Array(fds.flatMap((fd) => [fd, POLLIN]));
  while (libc.poll(entries, fds.length, timeoutMs) < 0) {
    if (errno() !== ERRNO.EINTR) throw systemError('poll');
  }
  return fds.map((_, index) => (entries[2 * index + 1] ?? 0) >>> 16);
}
