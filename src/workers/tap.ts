import { fstatSync } from 'node:fs';
import { join } from 'node:path';
import { edgesOf, type Edges } from '../model/edges.js';
import { TAP_FILE } from '../model/worker.js';
import { readAt } from '../posix/descriptor.js';
import { tryFile } from '../posix/files/try-file.js';

/** The ends of what a work's tried stages have printed, before its further stages hid that. */
export function readTap(scratch: string): Edges | undefined {
  return tryFile(join(scratch, TAP_FILE), 'r', (fd) => {
    const read = (from: number, length: number): Buffer => {
      const bytes = Buffer.allocUnsafe(length);
      return bytes.subarray(0, readAt(fd, bytes, from));
    };
    return edgesOf(read, { start: 0, end: fstatSync(fd).size });
  });
}
