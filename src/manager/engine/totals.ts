import { statSync } from 'node:fs';
import { STATUS } from '../../model/errors.js';
import type { Summary } from '../../model/events.js';
import { isUrl } from '../../model/url.js';
import { pathsReadBy, type Task } from '../task.js';
import type { JobProgress, RunProgress } from './progress.js';

/** Files that are looked at in one call, so that a long queue never holds up the loop. */
const STATS_MAX = 2000;

interface UnendedJob {
  readonly task: Task;
  progress(): JobProgress;
}

/** What a manager's jobs add up to. */
export class Totals {
  hasDoneJob = false;
  /** Of the jobs that have ended. */
  readonly #ended = { jobs: 0, bytes: 0, resumedBytes: 0, retries: 0 };
  /** The sizes of files whose jobs have not opened them yet. */
  readonly #statedBytes = new WeakMap<Task, number>();
  #firstFailureStatus: number | undefined;
  #hasRejects = false;
  /** 0 once any job has had a result. Until then, the last job's status for "no result". */
  #resultStatus: number | undefined;

  /** The first failure's; else 123 for records set aside; else "no result" if no job had one. */
  get exitStatus(): number {
    return this.#firstFailureStatus ?? (this.#hasRejects ? STATUS.rejects : (this.#resultStatus ?? 0));
  }

  get hasFailedJob(): boolean {
    return this.#firstFailureStatus !== undefined;
  }

  add({ status, bytes, retries }: Summary, exitStatus: number, resumedBytes: number): void {
    this.#ended.jobs++;
    this.#ended.bytes += bytes;
    this.#ended.resumedBytes += resumedBytes;
    this.#ended.retries += retries;
    this.hasDoneJob ||= status === 'done';
    if (status === 'failed') this.#firstFailureStatus ??= exitStatus;
    else if (exitStatus === STATUS.rejects) this.#hasRejects = true;
    else if (status === 'done' && this.#resultStatus !== 0) this.#resultStatus = exitStatus;
  }

  /** Adds the jobs that have not ended, and a guess for those that are not submitted yet. */
  progress(unended: Iterable<UnendedJob>, jobsToCome: number): Omit<RunProgress, 'workers' | 'inTrial'> {
    const sum = { ...this.#ended, totalBytes: this.#ended.bytes };
    let statsLeft = STATS_MAX;
    for (const job of unended) {
      if (job.task.sampleListener) continue;
      const { bytes, resumedBytes, retries, totalBytes } = job.progress();
      if (totalBytes === undefined && !this.#statedBytes.has(job.task) && statsLeft-- > 0)
        this.#statedBytes.set(job.task, statedBytesOf(job.task));
      sum.jobs++;
      sum.bytes += bytes;
      sum.resumedBytes += resumedBytes;
      sum.retries += retries;
      sum.totalBytes += totalBytes ?? this.#statedBytes.get(job.task) ?? Infinity;
    }
    const withJobsToCome = Math.round(sum.totalBytes * (1 + jobsToCome / Math.max(1, sum.jobs)));
    return {
      ...sum,
      totalBytes: withJobsToCome === Infinity ? undefined : withJobsToCome,
      jobs: sum.jobs + jobsToCome,
      jobsEnded: this.#ended.jobs,
    };
  }
}

function statedBytesOf({ input }: Task): number {
  return pathsReadBy(input).reduce((sum, path) => sum + statedBytesAt(path), 0);
}

function statedBytesAt(path: string): number {
  try {
    const stats = path === '-' || isUrl(path) ? undefined : statSync(path);
    return stats?.isFile() ? stats.size : Infinity;
  } catch {
    // The job will fail on its own.
    return 0;
  }
}
