import { fstatSync, openSync } from 'node:fs';
import { libc } from '../libc.js';

/**
 * As a process exits, koffi's addon calls fsync(2) on stdout and stderr. For a file, that waits until all the
 * output is on the disk, which no filter does. Call this last: it points such descriptors at /dev/null.
 */
export function skipSyncOfStandardOutputs(): void {
  try {
    const files = [1, 2].filter((fd) => fstatSync(fd).isFile());
    if (files.length === 0) return;
    const devNull = openSync('/dev/null', 'w');
    for (const fd of files) libc.dup2(devNull, fd);
  } catch {
    // The exit then takes longer, and that is all.
  }
}
