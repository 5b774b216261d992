import type { Readable } from 'node:stream';
import { GangsawError } from '../model/errors.js';
import type { JobId, Summary } from '../model/events.js';

/** One input, from its directive to its summary. */
export interface Job {
  readonly id: JobId;
  readonly path: string;
  /** Its output, unless that goes to a file or a descriptor. It ends in an error if the job fails. */
  readonly output: Readable;
  /** Never rejects: see its `status`. It waits until the output has been taken. */
  readonly summary: Promise<Summary>;
  /** What the command line would exit with for this job alone. Unset until it has ended. */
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
  let short: Job | undefined;
  await Promise.all(
    jobs.map(async (job) => {
      if ((await job.summary).status === 'done' || short) return;
      short = job;
      for (const other of jobs) other.cancel();
    }),
  );
  return short;
}

/** The jobs' summaries, and the error of the earliest in the list that failed. */
export async function outcomeOf(
  jobs: readonly Job[],
): Promise<{ summaries: Summary[]; failure: GangsawError | undefined }> {
  const summaries = await Promise.all(jobs.map(({ summary }) => summary));
  const failed = summaries.findIndex(({ status }) => status === 'failed');
  return {
    summaries,
    failure: failed < 0 ? undefined : new GangsawError(summaries[failed]!.error!, jobs[failed]!.exitStatus),
  };
}
