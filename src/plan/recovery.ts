import type { Next } from '../model/events.js';
import { isRetryable, type Failure } from '../model/failure.js';
import { lengthOf } from '../model/range.js';
import type { FailureDetail } from './effects.js';
import type { Committed } from './facts.js';
import { noteFailedLastRun, noteFault } from './fault.js';
import { failJob } from './halt.js';
import { holdsSeveralRecords, type Attempt, type OpenJob } from './job.js';
import { mayNeedLastRun } from './last-run.js';
import { hold } from './release.js';
import { retriesAfter, retriesOf } from './repeats.js';
import { retryDelayMs } from './retry-delay.js';
import type { State } from './state.js';
import {
  BAD_IN_A_ROW_MAX,
  BAD_WITH_NO_SUCCESS_MAX,
  hasSuspects,
  isSuspect,
  suspect,
  verdictOn,
} from './suspects.js';
import { enqueue, split } from './waiting.js';
import { rangeOf } from './work.js';

/** With this many failures and no success, single records from all over the file are tried. */
const SAMPLE_AFTER_RETRIES = 4;
/** Each try costs a whole time-out, so a range that keeps timing out is cut into more pieces each time. */
const TIMEOUT_PIECES = [2, 4];
const TIMEOUT_PIECES_MAX = 16;

/** Whether the job is trying single records, to learn whether its command succeeds on anything. */
export function isSampling({ rules, shape, counts }: OpenJob): boolean {
  const keepsFailing = counts.successes === 0 && counts.retries >= SAMPLE_AFTER_RETRIES;
  return rules.allowsRejects && shape.divisible && keepsFailing;
}

/** Follows a failed attempt with a retry, a resplit, a rejected record or the failure of its job. */
export function recover(state: State, attempt: Attempt, failure: Failure): void {
  const { job, work } = attempt;
  if (hasSuspects(job) && mayBeBadRecord(attempt, failure) && isOneRecord(attempt)) suspect(state, attempt);
  const next = nextAfter(attempt, failure);
  const range = rangeOf(work);
  const failures = work.failures + 1;
  const delayMs = next === 'retry' && waitsForRetry(attempt, failure) ? retryDelayMs(attempt, failures) : 0;
  work.attempts++;
  work.retryAtMs = delayMs > 0 ? state.nowMs + delayMs : undefined;
  job.lastRetryAtMs = Math.max(job.lastRetryAtMs, state.nowMs + delayMs);
  const runsToEnd = next === 'fail' && mayNeedLastRun(attempt);
  state.emit({
    kind: 'discard',
    job: job.key,
    attempt: attempt.id,
    range,
    failure,
    next: runsToEnd ? 'retry' : next,
    failures,
    delayMs,
    isLastWord: next === 'fail' && attempt.exit !== undefined,
    runsToEnd,
  });
  switch (next) {
    case 'fail':
      return giveUp(state, attempt, failure);
    case 'reject':
      return reject(state, attempt);
    case 'resplit':
      return resplit(state, attempt, failure);
    case 'retry':
      return retry(attempt, failure);
  }
}

function nextAfter(attempt: Attempt, failure: Failure): Exclude<Next, 'drop'> {
  const { job, work } = attempt;
  const retries = retriesAfter(attempt);
  if (job.rules.isEach && failure.kind !== 'error' && failure.kind !== 'cannotRun')
    return isRetryable(failure) && work.failures < retries ? 'retry' : 'reject';
  if (!isRetryable(failure)) return 'fail';
  // The last run's exit is final, and it would only run out of time again.
  if (work.kind === 'lastRun' && (attempt.exit || failure.kind === 'timedOut')) return 'fail';
  // An interruption spends no retry. But the work may have run, and under --retries 0 none may run twice.
  if (failure.kind === 'clusterInterrupted') return retries > 0 ? 'retry' : 'fail';
  const seeksBadRecord = job.rules.allowsRejects && job.shape.divisible && mayBeBadRecord(attempt, failure);
  if (seeksBadRecord && !isOneRecord(attempt)) return 'resplit';
  const canShrink = holdsSeveralRecords(attempt) && job.rules.batchRecords === undefined;
  if (failure.kind === 'timedOut' && retries > 0 && canShrink) return 'resplit';
  if (work.failures < retries) return 'retry';
  if (!seeksBadRecord) return 'fail';
  if (isSuspect(work)) return verdictOn(attempt);
  return faultOfCommand(attempt) === undefined ? 'reject' : 'fail';
}

function mayBeBadRecord({ job, work }: Attempt, failure: Failure): boolean {
  return isRetryable(failure) && !isOfCluster(failure) && work.end > job.shape.headerEnd;
}

/** Such a failure says nothing about the records, and waiting does nothing for it. */
function isOfCluster({ kind }: Failure): boolean {
  return kind === 'agentLost' || kind === 'clusterInterrupted';
}

/** Whether the work is a single record, with no header before it. */
function isOneRecord(attempt: Attempt): boolean {
  return !holdsSeveralRecords(attempt) && attempt.work.start >= attempt.job.shape.headerEnd;
}

/** A failure that is not of the range, such as a changed input, ends the job without waiting for any work. */
function giveUp(state: State, attempt: Attempt, failure: Failure): void {
  const { job, work } = attempt;
  const why = isRetryable(failure) ? faultOfCommand(attempt) : undefined;
  const isKeptFromRetry = isRetryable(failure) && retriesOf(job) < job.rules.retries;
  const isOfRange = why === undefined && (attempt.exit !== undefined || isRetryable(failure));
  if (job.fault && work.kind === 'lastRun' && failure.kind !== 'error') {
    noteFailedLastRun(job.fault, attempt, failure);
  } else if (isOfRange) {
    noteFault(state, attempt, failure, { isKeptFromRetry });
  } else {
    failJob(state, job, failure, { range: rangeOf(work), attempts: work.attempts, why, isKeptFromRetry });
  }
}

/** The search for bad records fails too often to wait, unless they are suspects, whose delays overlap. */
function waitsForRetry({ job }: Attempt, failure: Failure): boolean {
  const isSearch = job.rules.allowsRejects && job.shape.divisible;
  return (!isSearch || hasSuspects(job)) && !isOfCluster(failure);
}

/** What the command fails on, where the fault is plainly not with this work's records. */
function faultOfCommand(attempt: Attempt): FailureDetail['why'] {
  const { job, work } = attempt;
  const { rejected, rejectedInARow, successes } = job.counts;
  if (work.kind === 'headerProbe') return 'header';
  if (isSuspect(work)) return verdictOn(attempt) === 'fail' ? 'everything' : undefined;
  if (!job.rules.allowsRejects || rejected === 0) return undefined;
  if (successes > 0) return rejectedInARow >= BAD_IN_A_ROW_MAX ? 'everything' : undefined;
  const isLastWork = job.waiting.length === 0 && job.running.size === 0;
  return isLastWork || rejected >= BAD_WITH_NO_SUCCESS_MAX ? 'everything' : undefined;
}

function retry({ job, work }: Attempt, failure: Failure): void {
  job.counts.retries++;
  if (failure.kind !== 'clusterInterrupted') work.failures++;
  work.cut = 'sized';
  enqueue(job, work);
}

function resplit(state: State, attempt: Attempt, failure: Failure): void {
  const { job, work } = attempt;
  const pieces = failure.kind === 'timedOut' ? (TIMEOUT_PIECES[work.resplits] ?? TIMEOUT_PIECES_MAX) : 2;
  state.emit({ kind: 'resplit', job: job.key, range: rangeOf(work) });
  job.counts.retries++;
  work.resplits++;
  work.bytesMax = Math.ceil(lengthOf(work) / pieces);
  work.cut = 'pending';
  if (!holdsSeveralRecords(attempt)) {
    // The header is parted from a bad first record, so that the output keeps it.
    const record = split(job, work, job.shape.headerEnd);
    record.cut = 'sized';
    work.cut = 'sized';
  } else if (work.lengthAtLastResplit === lengthOf(work)) {
    // The last cut found no boundary in the second half. The first record's end is a certain one.
    split(job, work, attempt.firstRecordEnd);
  } else {
    work.lengthAtLastResplit = lengthOf(work);
  }
  enqueue(job, work);
}

function reject(state: State, { id, job, work, output = id }: Attempt): void {
  const record: Committed = { ...rangeOf(work), output, outputBytes: lengthOf(work), rejected: true };
  job.counts.rejectedInARow++;
  hold(state, job, record);
  state.emit({ kind: 'commit', job: job.key, attempt: id, work: record });
}
