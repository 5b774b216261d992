import { constants, fstatSync, readdirSync } from 'node:fs';
import { FD_CLOEXEC, F_SETFD, flagsOf, isWritable } from './descriptor.js';
import { libc } from './libc.js';

const F_GETFD = 1;
/** Node's own descriptors fill every gap below this. The pipes of our workers lie above it. */
const NODE_DESCRIPTORS_END = 16;

/**
 * Whether `fd` is the read end of a pipe that our parent passed us, and not one of Node's or of a worker's.
 */
export function isInheritedReadEnd(fd: number): boolean {
  if (isWritable(fd)) return false;
  if (fd >= NODE_DESCRIPTORS_END) return survivesExec(fd);
  // Node marks the low descriptors that it inherits as close-on-exec, but it holds both ends of its own
  // pipes.
  const { ino } = fstatSync(fd);
  const isWriteEnd = (other: number): boolean => isWritable(other) && fstatSync(other).ino === ino;
  return !Array.from({ length: 2 * NODE_DESCRIPTORS_END }, (_, other) => other).some(isWriteEnd);
}

/**
 * Lets workers inherit what `3< <(…)` or `3< FILE` has passed to this process, as the command of a serial run
 * would. They inherit the higher descriptors anyway. Call this before any file is opened.
 */
export function passOnLowDescriptors(): void {
  for (let fd = 3; fd < NODE_DESCRIPTORS_END; fd++) {
    if (flagsOf(fd) >= 0 && isInheritedReadEnd(fd)) libc.fcntl(fd, F_SETFD, 'int', 0);
  }
}

/** The descriptors past stderr that a worker inherits. Only on Linux. */
export function inherited(): number[] {
  const open = readdirSync('/proc/self/fd').map(Number);
  return open.filter((fd) => fd > 2 && survivesExec(fd));
}

export function inheritedForReading(): number[] {
  return inherited().filter(isInheritedForReading);
}

export function isInheritedForReading(fd: number): boolean {
  return survivesExec(fd) && (flagsOf(fd) & constants.O_WRONLY) === 0;
}

function survivesExec(fd: number): boolean {
  const flags = libc.fcntl(fd, F_GETFD);
  return flags >= 0 && (flags & FD_CLOEXEC) === 0;
}
