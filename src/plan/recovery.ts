import type { Next } from '../model/events.js';
import { isRetryable, type Failure } from '../model/failure.js';
import { lengthOf } from '../model/range.js';
import type { Committed } from './facts.js';
import { failJob } from './jobs.js';
import { hold } from './release.js';
import type { Job, Running, State } from './state.js';
import { enlist, holdsSeveralRecords, rangeOf, split } from './works.js';

/** With this many failures and no success, single records from all over the file are tried. */
const SAMPLE_AFTER_RETRIES = 4;
/** The command is at fault, not the records, once this many have failed with no success before or between them. */
const REJECTED_WITH_NO_SUCCESS_MAX = 12;
const REJECTED_IN_A_ROW_MAX = 1000;
/** Each try costs a whole time-out, so a range that keeps timing out is cut ever finer. */
const TIMEOUT_PIECES = [2, 4, 16];

export function isSampling(job: Job): boolean {
  return (
    job.rules.allowsRejects &&
    job.shape?.divisible === true &&
    job.successes === 0 &&
    job.retries >= SAMPLE_AFTER_RETRIES
  );
}

/** Decides what follows a failed attempt, and does it. */
export function recover(state: State, running: Running, failure: Failure): void {
  const { job, work } = running;
  const next = nextAfter(running, failure);
  work.attempts++;
  state.emit({
    kind: 'discard',
    job: job.key,
    attempt: running.id,
    range: rangeOf(work),
    failure,
    next,
    failures: work.failures + 1,
  });
  if (next === 'fail') {
    const why = isRetryable(failure) ? blame(running) : undefined;
    failJob(state, job, failure, { range: rangeOf(work), attempts: work.attempts, why });
  } else if (next === 'reject') reject(state, running);
  else {
    job.retries++;
    work.ready = next === 'retry';
    if (next === 'resplit') halve(state, running, failure);
    else if (failure.kind !== 'clusterInterrupted') work.failures++;
    enlist(job, work);
  }
}

function nextAfter(running: Running, failure: Failure): Next {
  const { job, work } = running;
  const { retries, allowsRejects } = job.rules;
  if (!isRetryable(failure)) return 'fail';
  // An interruption spends no retry. But the work may have run, and --retries 0 promises that none runs twice.
  if (failure.kind === 'clusterInterrupted') return retries > 0 ? 'retry' : 'fail';
  // A lost agent says nothing about the records.
  const searches =
    allowsRejects && job.shape!.divisible && failure.kind !== 'agentLost' && work.end > job.shape!.headerEnd;
  if (searches && (holdsSeveralRecords(running) || work.start < job.shape!.headerEnd)) return 'resplit';
  if (failure.kind === 'timedOut' && retries > 0 && holdsSeveralRecords(running)) return 'resplit';
  if (work.failures < retries) return 'retry';
  return searches && blame(running) === undefined ? 'reject' : 'fail';
}

/** Where the fault is plainly not with the work's records. */
function blame({ job, work }: Running): 'header' | 'everything' | undefined {
  if (work.probe) return 'header';
  if (!job.rules.allowsRejects || job.rejected === 0) return undefined;
  if (job.successes > 0) return job.rejectedInARow >= REJECTED_IN_A_ROW_MAX ? 'everything' : undefined;
  const isLast = job.waiting.length === 0 && job.running.size === 0;
  return isLast || job.rejected >= REJECTED_WITH_NO_SUCCESS_MAX ? 'everything' : undefined;
}

function halve(state: State, running: Running, failure: Failure): void {
  const { job, work } = running;
  const pieces =
    failure.kind === 'timedOut' ? TIMEOUT_PIECES[Math.min(work.halvings, TIMEOUT_PIECES.length - 1)]! : 2;
  state.emit({ kind: 'resplit', job: job.key, range: rangeOf(work) });
  work.halvings++;
  work.bytesMax = Math.ceil(lengthOf(work) / pieces);
  if (!holdsSeveralRecords(running)) {
    // The header is parted from a bad first record, so that the output keeps it.
    split(job, work, job.shape!.headerEnd).ready = true;
    work.ready = true;
  } else if (work.halvedFrom === lengthOf(work)) {
    // The cut found no boundary in the second half, which is all one record. The first record's end is certain.
    split(job, work, running.firstRecordEnd);
  } else work.halvedFrom = lengthOf(work);
}

function reject(state: State, { id, job, work }: Running): void {
  const record: Committed = { ...rangeOf(work), output: id, outputBytes: lengthOf(work), rejected: true };
  job.rejectedInARow++;
  hold(state, job, record);
  state.emit({ kind: 'commit', job: job.key, attempt: id, work: record });
}
