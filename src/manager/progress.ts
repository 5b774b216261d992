import { statSync } from 'node:fs';
import type { JobRun } from './job-run.js';

export interface RunProgress {
  /** Input bytes that are committed, or that running workers have read. */
  bytes: number;
  /** Unset while a stream's size is unknown. For a packed file it is a guess. */
  totalBytes?: number;
  /** Of `bytes`, those that an earlier run did. */
  resumedBytes: number;
  jobs: number;
  jobsEnded: number;
  workers: number;
  retries: number;
}

/** Files looked at in one call, so that a long queue never holds up the loop. */
const STATS_MAX = 2000;

/** Adds the jobs that have not ended to the figures for those that have. */
export function addUnended(ended: RunProgress, jobs: Iterable<JobRun>): RunProgress {
  const sum = { ...ended };
  let totalBytes = ended.bytes;
  let stats = 0;
  for (const job of jobs) {
    const { open } = job;
    sum.bytes += job.doneBytes;
    sum.retries += job.retries;
    if (!open && job.statedBytes === undefined && stats++ < STATS_MAX) job.statedBytes = job.task.made ? 0 : sizeAt(job.path);
    const size = open ? Math.min(open.shape.size, open.input.source.size) : job.statedBytes ?? Infinity;
    if (open && !job.isInputOpen) totalBytes += job.doneBytes;
    else totalBytes += size === Infinity ? open?.guessSize?.() ?? Infinity : size;
  }
  return { ...sum, totalBytes: totalBytes === Infinity ? undefined : totalBytes };
}

function sizeAt(path: string): number {
  try {
    const stats = path === '-' ? undefined : statSync(path);
    return stats?.isFile() ? stats.size : Infinity;
  } catch {
    return 0;
  }
}
