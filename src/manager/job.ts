import type { Readable } from 'node:stream';
import { GangsawError } from '../model/errors.js';
import type { JobId, Summary } from '../model/events.js';

/** One input, from its directive to its summary. */
export interface Job {
  readonly id: JobId;
  readonly path: string;
  /** The output, unless that goes to a file or a descriptor. It ends in an error if the job fails. */
  readonly output: Readable;
  /** Resolves once the job has ended and its output has been read. It never rejects: see its `status`. */
  readonly summary: Promise<Summary>;
  /** What the command line would exit with for this job alone. Unset until the job has ended. */
  readonly exitStatus: number | undefined;
  cancel(): void;
}

export function emptyStream(): Readable {
  return process.getBuiltinModule('node:stream').Readable.from([], { objectMode: false });
}

/**
 * Waits for jobs that are of no use without each other: once one ends incomplete, the rest are cancelled.
 * Returns the incomplete one, if any.
 */
export async function firstFailure(jobs: readonly Job[]): Promise<Job | undefined> {
  let incomplete: Job | undefined;
  await Promise.all(
    jobs.map(async (job) => {
      const { status } = await job.summary;
      if (status === 'done' || incomplete) return;
      incomplete = job;
      for (const other of jobs) other.cancel();
    }),
  );
  return incomplete;
}

/** The jobs' summaries, and the error of the earliest in the list that failed. */
export async function outcomeOf(
  jobs: readonly Job[],
): Promise<{ summaries: Summary[]; failure: GangsawError | undefined }> {
  const summaries = await Promise.all(jobs.map(({ summary }) => summary));
  for (const [index, { status, error }] of summaries.entries()) {
    if (status === 'failed')
      return { summaries, failure: new GangsawError(error ?? '', jobs[index]?.exitStatus) };
  }
  return { summaries, failure: undefined };
}
