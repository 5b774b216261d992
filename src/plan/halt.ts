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

/** After a failure, earlier works get this long to finish, so that more of the output is written. */
const PREFIX_GRACE_MS = 1000;

type HaltableJob = QueuedJob | OpeningJob | OpenJob;

/** Only a job's first failure or cancel counts. For a job that is already ending, see ending.ts. */
export function failJob(state: State, job: Job, failure: Failure, detail: FailureDetail = {}): void {
  if (!isHaltable(job)) return;
  state.emit({ kind: 'fail', job: job.key, failure, ...detail });
  halt(state, job, 'failed', detail.range?.start ?? 0);
}

export function cancelJob(state: State, job: Job): void {
  if (isHaltable(job)) halt(state, job, 'cancelled', 0);
}

/** Ends a job as done, without the works that it has not released. */
export function satisfyJob(state: State, job: OpenJob): void {
  if (job.halted) return;
  haltOpen(state, job, 'done', 0);
  for (const work of job.committed.values()) if (work.rejected) job.counts.rejected--;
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

function isHaltable(job: Job): job is HaltableJob {
  if (job.phase === 'aborted' || job.phase === 'ending') return false;
  return job.phase === 'queued' || job.phase === 'opening' || job.halted === undefined;
}

/** Starts nothing more for the job, and stops its attempts from the offset `from` on. */
function halt(state: State, job: HaltableJob, status: HaltStatus, from: number): void {
  if (job.phase === 'queued' || job.phase === 'opening') {
    if (job.phase === 'opening') state.closeInput(job);
    state.jobs.set(job.key, { ...identityOf(job), phase: 'aborted', status });
    return;
  }
  haltOpen(state, job, status, from);
}

function haltOpen(state: State, job: OpenJob, status: HaltStatus | 'done', from: number): void {
  job.halted = { status, abandonAtMs: state.nowMs + PREFIX_GRACE_MS };
  job.waiting = [];
  job.request = undefined;
  for (const attempt of job.running) {
    if (attempt.work.start >= from) stopAttempt(state, attempt, { kind: 'abandoned' });
  }
}
