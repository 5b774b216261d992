import { Destination } from '../output/destination.js';
import { JobWriter } from '../output/job-writer.js';
import { Spool, type SpoolStore } from '../output/spool.js';

/**
 * Keeps a job's output until the job has ended, and then prints it in one piece.
 * Jobs that print never wait for each other, or mix.
 */
export function heldFor(stdout: Destination, store: SpoolStore): Destination {
  const spool = new Spool(store);
  return new Destination(() =>
    Promise.resolve({
      write: (buffers) => Promise.resolve(buffers.forEach((buffer) => spool.append(buffer))),
      close: () => new JobWriter({ destination: stdout }).write(spool).finally(() => spool.free()),
    }),
  );
}
