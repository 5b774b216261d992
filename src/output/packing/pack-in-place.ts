import { createReadStream } from 'node:fs';
import type { Destination } from '../destination.js';

/** Replaces the plain file at `path` with an archive of it. `destination` is that same path, as an output. */
export async function packInPlace(path: string, destination: Destination): Promise<void> {
  try {
    destination.addJob();
    // An empty file, of which nothing is written, must become an archive too.
    await destination.sink;
    for await (const chunk of createReadStream(path)) await destination.write([chunk as Buffer]);
  } catch (error) {
    destination.markIncomplete();
    throw error;
  } finally {
    await destination.close(false);
  }
}
