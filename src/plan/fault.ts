// A job ends at the earliest of its ranges that fails for good, as the serial run would. The works before
// that range are finished first, and those after it are stopped. If the command exited by itself, what it
// printed is the job's last word.
import type { Failure } from '../model/failure.js';
import { lengthOf } from '../model/range.js';
import { waiveCutBefore } from './cut-checks.js';
import type { FailureDetail } from './effects.js';
import { dropSuspended, failJob, stopAttempt } from './halt.js';
import { liesPastFault, type Attempt, type Fault, type OpenJob } from './job.js';
import { mayHaveReadOn, mayNeedLastRun } from './last-run.js';
import { freeHeld } from './release.js';
import type { State } from './state.js';
import { enqueue } from './waiting.js';
import { newWork, rangeOf } from './work.js';

/** Takes note of a range that has failed for good. Any earlier fault of the job lay after it. */
export function noteFault(state: State, attempt: Attempt, failure: Failure, detail: FailureDetail): void {
  const { job, work } = attempt;
  job.fault = {
    range: rangeOf(work),
    attempts: work.attempts,
    failure,
    detail: { ...detail, mayHaveReadOn: mayHaveReadOn(attempt) },
    exit: attempt.exit,
    awaitsLastRun: mayNeedLastRun(attempt),
  };
  if (!attempt.exit) waiveCutBefore(job, work);
  job.waiting = job.waiting.filter((other) => !liesPastFault(job, other));
  if (job.request && liesPastFault(job, job.request.work)) job.request = undefined;
  dropSuspended(state, job, (other) => liesPastFault(job, other));
  for (const other of job.running) {
    if (liesPastFault(job, other.work)) stopAttempt(state, other, { kind: 'abandoned' });
  }
}

/** The last run's exit replaces the range's own. After any other failure of that run, the range's stands. */
export function noteFailedLastRun(fault: Fault, { exit }: Attempt, failure: Failure): void {
  if (!exit) return;
  fault.failure = failure;
  fault.detail = { ...fault.detail, mayHaveReadOn: false };
}

/** The last run has succeeded, and takes the place of the works that were committed after the fault. */
export function clearFault(state: State, job: OpenJob, from: number): void {
  const works = [...job.committed.values()].filter(({ start }) => start >= from);
  for (const work of works) {
    job.committed.delete(work.start);
    job.unsettled.delete(work.start);
    job.counts.bytes -= lengthOf(work);
    job.counts.works--;
  }
  for (const at of job.uncheckedCuts.keys()) if (at > from) job.uncheckedCuts.delete(at);
  freeHeld(state, works);
  job.fault = undefined;
  if (works.length > 0) state.emit({ kind: 'supersede', job: job.key, works });
}

/** Call it once the job has no work left. It starts the last run, or else fails the job. */
export function resolveFault(state: State, job: OpenJob, fault: Fault): void {
  const { range, failure, attempts } = fault;
  if (fault.awaitsLastRun) {
    fault.awaitsLastRun = false;
    job.counts.retries++;
    enqueue(job, { ...newWork(range.start, job.size, 'lastRun'), attempts });
    return;
  }
  // The merge may find, in what is being released, that it needs nothing of the failed range.
  if (job.releasing) return;
  const ranPast = job.hasLastingEffect && job.startedTo > range.end;
  const alsoRan = ranPast ? { start: range.end, end: job.startedTo } : undefined;
  failJob(state, job, failure, { ...fault.detail, range, attempts, alsoRan });
  if (job.halted && fault.exit) job.halted = { ...job.halted, lastWord: range };
}
