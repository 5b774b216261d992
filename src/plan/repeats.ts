// When a work may run again. By default that is only where a repeat is harmless. A trial's samples seldom
// take the path on which a command fails, so a job's first failure is rehearsed: the command runs once more
// on the failed range, confined, which shows what the attempt has done besides printing.
import { isRetryable, type Failure } from '../model/failure.js';
import type { Fact } from './facts.js';
import type { Attempt, FailedAttempt, OpenJob } from './job.js';
import { mayNeedLastRun } from './last-run.js';
import type { State } from './state.js';

/** How many retries the job's ranges have. With none, only a killed sample ever runs twice. */
export function retriesOf(job: OpenJob): number {
  return job.hasLastingEffect && !areRepeatsAskedFor(job) ? 0 : job.rules.retries;
}

/** How many retries the range of a failed attempt has. The serial run's own exit stands, unless by chance. */
export function retriesAfter(attempt: Attempt): number {
  const { job } = attempt;
  const { retriesAfterKill } = job.rules;
  if (attempt.wasKilledFromOutside && retriesAfterKill !== undefined) return retriesAfterKill;
  const stands = isExitOfSerialRun(attempt) && !areRepeatsAskedFor(job) && !job.hasPassedRehearsal;
  if (stands) return 0;
  return attempt.isLead ? job.rules.retries : retriesOf(job);
}

/** Suspends a failed attempt if its fate hangs on a rehearsal, and says whether it did. */
export function suspendForRehearsal(state: State, failed: FailedAttempt): boolean {
  const { attempt, failure } = failed;
  const { job } = attempt;
  const after = failure.kind === 'exited' ? 'exit' : 'interruption';
  if (job.rehearsed.has(after) || !hangsOnRehearsal(attempt, failure)) return false;
  job.suspended.push(failed);
  if (job.rehearsing) return true;
  job.rehearsing = after;
  const tookMs = state.nowMs - (attempt.startedMs ?? state.nowMs);
  state.emit({ kind: 'rehearse', job: job.key, attempt: attempt.id, after, tookMs });
  return true;
}

/** Returns the attempts that were suspended, in file order. */
export function acceptRehearsed(job: OpenJob, fact: Extract<Fact, { kind: 'rehearsed' }>): FailedAttempt[] {
  if (job.rehearsing) job.rehearsed.add(job.rehearsing);
  if (job.rehearsing === 'exit') job.hasPassedRehearsal = fact.succeeded;
  job.rehearsing = undefined;
  job.hasLastingEffect ||= fact.hasLastingEffect;
  return job.suspended.splice(0).sort((one, other) => one.attempt.work.start - other.attempt.work.start);
}

function hangsOnRehearsal(attempt: Attempt, failure: Failure): boolean {
  const { job, work } = attempt;
  if (!job.shape.mayHaveLastingEffect || job.hasLastingEffect || job.rules.retries === 0) return false;
  if (work.kind === 'headerProbe' || !isRetryable(failure)) return false;
  // The user has allowed the retries, but not a last run after them.
  if (areRepeatsAskedFor(job)) return work.failures >= job.rules.retries && mayNeedLastRun(attempt);
  // A kill sets off nothing that a trial has not seen, but a job of one work may have had no trial.
  return failure.kind === 'exited' || (!job.shape.divisible && !attempt.isLead);
}

/** The search for bad records is made of repeats. */
function areRepeatsAskedFor({ rules, shape }: OpenJob): boolean {
  return rules.asksForRetries === true || (rules.allowsRejects && shape.divisible);
}

/** An agent's exit may be that host's fault, so only a local attempt is taken for the serial run. */
function isExitOfSerialRun({ job, work, exit }: Attempt): boolean {
  const hadWholeInput = work.kind !== 'headerProbe' && work.start === 0 && work.end >= job.size;
  return exit !== undefined && hadWholeInput && !job.shape.runner.hostsMayDiffer;
}
