import { closeSync, openSync } from 'node:fs';
import { MiB } from '../../model/limits.js';
import { readAt } from '../../posix/descriptor.js';
import type { Destination } from '../destination.js';

/** Replaces the plain file at `path` with an archive of it. `destination` is that same path, as an output. */
export async function packInPlace(path: string, destination: Destination): Promise<void> {
  const fd = openSync(path, 'r');
  const scratch = Buffer.allocUnsafeSlow(MiB);
  try {
    destination.addJob();
    await destination.exclusively(async () => {
      for (let offset = 0, count = scratch.length; count === scratch.length; offset += count) {
        count = readAt(fd, scratch, offset);
        await destination.write([scratch.subarray(0, count)]);
      }
    });
  } catch (error) {
    destination.markIncomplete();
    throw error;
  } finally {
    closeSync(fd);
    await destination.close(false);
  }
}
