import { statSync } from 'node:fs';
import { STATUS } from '../model/errors.js';
import type { Summary } from '../model/events.js';
import type { JobRun } from './job-run.js';
import type { RunProgress } from './progress.js';

/** Files looked at in one call, so that a long queue never holds up the loop. */
const STATS_MAX = 2000;

/** What a manager's jobs add up to. */
export class Totals {
  resumedBytes = 0;
  hasDoneJob = false;
  #bytes = 0;
  #retries = 0;
  #jobs = 0;
  #failure: number | undefined;
  #rejects: number | undefined;
  #result: number | undefined;

  /** The first failure's; else 123 for records set aside; else "no result" if no job had one. */
  get exitStatus(): number {
    return this.#failure ?? this.#rejects ?? this.#result ?? 0;
  }

  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  add({ status, bytes, retries }: Summary, exitStatus: number): void {
    this.#jobs++;
    this.#bytes += bytes;
    this.#retries += retries;
    this.hasDoneJob ||= status === 'done';
    if (status === 'failed') this.#failure ??= exitStatus;
    else if (exitStatus === STATUS.rejects) this.#rejects = exitStatus;
    else if (status === 'done' && this.#result !== 0) this.#result = exitStatus;
  }

  /** With the jobs that have not ended, and a guess for those not yet submitted. */
  progress(unended: Iterable<JobRun>, jobsToCome: number): Omit<RunProgress, 'workers'> {
    let [bytes, totalBytes, retries, jobs, stats] = [this.#bytes, this.#bytes, this.#retries, this.#jobs, 0];
    for (const job of unended) {
      if (!job.open && job.statedBytes === undefined && stats++ < STATS_MAX)
        job.statedBytes = job.task.input.kind === 'generated' ? 0 : sizeAt(job.path);
      bytes += job.doneBytes;
      totalBytes += expectedBytes(job);
      retries += job.retries;
      jobs++;
    }
    const total =
      totalBytes === Infinity ? undefined : Math.round(totalBytes * (1 + jobsToCome / Math.max(1, jobs)));
    return {
      bytes,
      totalBytes: total,
      resumedBytes: this.resumedBytes,
      jobs: jobs + jobsToCome,
      jobsEnded: this.#jobs,
      retries,
    };
  }
}

function expectedBytes({ open, isInputOpen, statedBytes = Infinity, doneBytes }: JobRun): number {
  if (!open) return statedBytes;
  if (!isInputOpen) return doneBytes;
  const size = Math.min(open.shape.size, open.input.source.size);
  return size === Infinity ? open.estimateSize() : size;
}

function sizeAt(path: string): number {
  try {
    const stats = path === '-' ? undefined : statSync(path);
    return stats?.isFile() ? stats.size : Infinity;
  } catch {
    return 0;
  }
}
