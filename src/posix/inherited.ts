import { fstatSync } from 'node:fs';
import { isWritable } from './descriptor.js';
import { libc } from './libc.js';

const F_GETFD = 1;
const FD_CLOEXEC = 1;
/** Node's own descriptors fill every gap below this. The pipes of our workers lie above it. */
const NODE_DESCRIPTORS_END = 16;

/**
 * Whether `fd` is the read end of a pipe that our parent passed us, and not one of Node's or of a worker's.
 */
export function isInheritedReadEnd(fd: number): boolean {
  if (isWritable(fd)) return false;
  if (fd >= NODE_DESCRIPTORS_END) return (libc.fcntl(fd, F_GETFD) & FD_CLOEXEC) === 0;
  // Node marks the low descriptors that it inherits as close-on-exec, but it holds both ends of its own
  // pipes.
  const { ino } = fstatSync(fd);
  const isWriteEnd = (other: number): boolean => isWritable(other) && fstatSync(other).ino === ino;
  return !Array.from({ length: 2 * NODE_DESCRIPTORS_END }, (_, other) => other).some(isWriteEnd);
}
