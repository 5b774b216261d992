import { invariant } from '../model/invariant.js';
import type { Range } from '../model/range.js';
import type { Job, Running, State, Work } from './state.js';

export function newWork(start: number, end: number): Work {
  return { start, end, attempts: 0, failures: 0, halvings: 0 };
}

export function rangeOf({ start, end }: Range): Range {
  return { start, end };
}

/** Where the work's records begin, past the header that a job's first work holds. */
export function recordsStart(job: Job, work: Work): number {
  return Math.max(work.start, job.shape!.headerEnd);
}

export function holdsSeveralRecords({ job, work, firstRecordEnd }: Running): boolean {
  return job.shape!.divisible && firstRecordEnd < work.end;
}

/** Puts a work on the to-do list, in file order. */
export function enlist(job: Job, work: Work): void {
  const next = job.waiting.findIndex(
    (other) => other.start > work.start || (work.probe === true && other.start === 0),
  );
  job.waiting.splice(next < 0 ? job.waiting.length : next, 0, work);
}

/** Ends `work` at `at`, and puts the rest on the to-do list. */
export function split(job: Job, work: Work, at: number): Work {
  invariant(work.start < at && at < work.end, 'a cut outside its work');
  const rest: Work = { ...work, start: at, ready: false, sample: false };
  work.end = at;
  enlist(job, rest);
  askHeader(job);
  return rest;
}

/** A job of several works needs to know what its command prints for the header. */
export function askHeader(job: Job): void {
  if (!job.shape!.probesHeader || job.header !== 'unneeded') return;
  job.header = 'asked';
  enlist(job, { ...newWork(0, 0), probe: true, ready: true });
}

export function stop(state: State, running: Running, verdict: NonNullable<Running['verdict']>): void {
  const stopping = running.verdict !== undefined;
  if (!stopping || verdict === 'abandoned') running.verdict = verdict;
  if (!stopping)
    state.emit({ kind: 'stop', attempt: running.id, how: verdict === 'resplit' ? 'force' : 'ask' });
}
