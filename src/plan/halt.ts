import type { Next } from '../model/events.js';
import type { Failure } from '../model/failure.js';
import type { FailureDetail } from './effects.js';
import {
  identityOf,
  type Attempt,
  type HaltStatus,
  type Job,
  type OpeningJob,
  type OpenJob,
  type QueuedJob,
  type StopReason,
} from './job.js';
import type { State } from './state.js';
import { rangeOf, type Work } from './work.js';

type HaltableJob = QueuedJob | OpeningJob | OpenJob;

/** Only a job's first failure or cancel counts. For a job that is already ending, see ending.ts. */
export function failJob(state: State, job: Job, failure: Failure, detail: FailureDetail = {}): void {
  if (!isHaltable(job)) return;
  state.emit({ kind: 'fail', job: job.key, failure, ...detail });
  halt(state, job, 'failed');
}

export function cancelJob(state: State, job: Job): void {
  if (isHaltable(job)) halt(state, job, 'cancelled');
}

/** Ends a job as done, without the works that it has not released. */
export function satisfyJob(state: State, job: OpenJob): void {
  if (job.halted) return;
  haltOpen(state, job, 'done');
  for (const work of job.committed.values()) if (work.rejected) job.counts.rejected--;
}

/** Stops a job's works, and releases no more of them. Until it is opened again, it counts as cancelled. */
export function haltForFallBack(state: State, job: OpenJob, failure: Failure): void {
  if (job.halted) return;
  haltOpen(state, job, 'cancelled');
  job.fallBack = failure;
}

/** Tells an attempt to stop, once. Being abandoned overrides an earlier reason, since nothing is retried. */
export function stopAttempt(state: State, attempt: Attempt, reason: StopReason): void {
  if (attempt.stopReason === undefined) {
    attempt.stopReason = reason;
    state.emit({
      kind: 'stop',
      job: attempt.job.key,
      attempt: attempt.id,
      how: reason.kind === 'resplit' ? 'force' : 'ask',
    });
  } else if (reason.kind === 'abandoned') {
    attempt.stopReason = reason;
  }
}

/** Drops the output of an attempt that has ended, and holds nothing against its range. */
export function discard(state: State, { id, job, work }: Attempt, next: Next, failure?: Failure): void {
  state.emit({ kind: 'discard', job: job.key, attempt: id, range: rangeOf(work), failure, next });
}

/** Gives up the failed attempts that wait for a rehearsal, and whose works are needless now. */
export function dropSuspended(state: State, job: OpenJob, isNeedless: (work: Work) => boolean): void {
  for (const { attempt, failure } of job.suspended.filter((failed) => isNeedless(failed.attempt.work))) {
    discard(state, attempt, 'drop', failure);
  }
  job.suspended = job.suspended.filter((failed) => !isNeedless(failed.attempt.work));
}

function isHaltable(job: Job): job is HaltableJob {
  if (job.phase === 'aborted' || job.phase === 'ending') return false;
  if (job.phase === 'queued' || job.phase === 'opening') return true;
  return job.halted === undefined || job.fallBack !== undefined;
}

/** Starts nothing more for the job, and stops its attempts. */
function halt(state: State, job: HaltableJob, status: HaltStatus): void {
  if (job.phase === 'queued' || job.phase === 'opening') {
    if (job.phase === 'opening') state.closeInput(job);
    state.jobs.set(job.key, { ...identityOf(job), phase: 'aborted', status });
    return;
  }
  haltOpen(state, job, status);
}

function haltOpen(state: State, job: OpenJob, status: HaltStatus | 'done'): void {
  job.halted = { status };
  job.fallBack = undefined;
  job.waiting = [];
  job.request = undefined;
  dropSuspended(state, job, () => true);
  for (const attempt of job.running) stopAttempt(state, attempt, { kind: 'abandoned' });
}
