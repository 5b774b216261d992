import { invariant } from '../model/invariant.js';
import { noteCut } from './cut-checks.js';
import { liesPastFault, type OpenJob } from './job.js';
import { newWork, type Work } from './work.js';

/** Adds a work to the job's waiting works, in file order, if it is needed. The header probe goes first. */
export function enqueue(job: OpenJob, work: Work): void {
  if (job.halted || liesPastFault(job, work)) return;
  const comesLater = (other: Work): boolean => work.kind === 'headerProbe' || other.start > work.start;
  const index = job.waiting.findIndex(comesLater);
  if (index < 0) job.waiting.push(work);
  else job.waiting.splice(index, 0, work);
}

/** Ends `work` at the offset `at`. Enqueues the rest as a new work, and returns that. */
export function split(job: OpenJob, work: Work, at: number): Work {
  invariant(work.start < at && at < work.end, 'a cut outside its work');
  const rest: Work = { ...work, kind: 'records', cut: 'pending', start: at };
  work.end = at;
  enqueue(job, rest);
  noteCut(job, at);
  requireHeaderProbe(job);
  return rest;
}

/** A job of several works needs to know what its command prints for the header. */
export function requireHeaderProbe(job: OpenJob): void {
  if (!job.shape.probesHeader || job.headerProbe !== 'unneeded') return;
  job.headerProbe = 'pending';
  enqueue(job, newWork(0, 0, 'headerProbe'));
}
