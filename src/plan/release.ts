import { invariant } from '../model/invariant.js';
import { MiB } from '../model/limits.js';
import { lengthOf } from '../model/range.js';
import { hasPassedCuts, noteWorkBeforeCut } from './cut-checks.js';
import type { Committed } from './facts.js';
import { isFirstInTurn, type Job, type OpenJob } from './job.js';
import type { State } from './state.js';

/** Held output counts against --buffer until its whole release is written, so a release is kept short. */
const RELEASE_BYTES = 4 * MiB;

export function mayWrite(job: Job): boolean {
  return isFirstInTurn(job) || job.rules.unordered;
}

/** Keeps a committed work until it can be released. */
export function hold(state: State, job: OpenJob, work: Committed): void {
  invariant(!job.committed.has(work.start) && work.start >= job.releasedTo, 'a range was committed twice');
  job.committed.set(work.start, work);
  job.unsettled.set(work.start, work.end);
  noteWorkBeforeCut(job, work);
  state.heldBytes += work.outputBytes;
  state.heldWorks++;
  job.counts.bytes += lengthOf(work);
  if (work.rejected) {
    job.counts.rejected++;
    return;
  }
  job.counts.works++;
  if (work.noResult === undefined) job.hadResult = true;
  else job.noResult = work.noResult;
}

/** Stops counting the output of these works as held: it is written, or never will be. */
export function freeHeld(state: State, works: Iterable<Committed>): void {
  for (const work of works) {
    state.heldBytes -= work.outputBytes;
    state.heldWorks--;
  }
}

/** Releases the job's works whose turn has come. A job has one release under way at a time. */
export function releaseDue(state: State, job: OpenJob): void {
  if (job.releasing || !mayWrite(job) || (job.halted && job.halted.status !== 'failed')) return;
  const works = takeInOrder(job).concat(takeOutOfOrder(job));
  if (works.length === 0) return;
  job.releasing = works;
  state.lastReleaseMs = state.nowMs;
  state.emit({ kind: 'release', job: job.key, works });
}

export function acceptReleased(state: State, job: OpenJob): void {
  freeHeld(state, job.releasing ?? []);
  job.releasing = undefined;
}

function takeInOrder(job: OpenJob): Committed[] {
  const taken: Committed[] = [];
  let bytes = 0;
  while (bytes < RELEASE_BYTES) {
    const work = job.committed.get(job.releasedTo);
    if (!work || !isReleasable(job, work)) break;
    job.committed.delete(work.start);
    job.releasedTo = work.end;
    taken.push(work);
    bytes += work.outputBytes;
  }
  return taken;
}

/** Under --unordered, works need not wait for earlier ones, once the header is out. */
function takeOutOfOrder(job: OpenJob): Committed[] {
  if (!job.rules.unordered || job.shape.merged || job.releasedTo < job.shape.headerEnd) return [];
  const taken: Committed[] = [];
  const take = (work: Committed): void => {
    job.committed.delete(work.start);
    taken.push(work);
  };
  for (const work of job.committed.values()) {
    // An unfinished last line would run into whatever followed it.
    const mustBeLast = work.endsMidLine === true && work.end === job.size;
    if (isReleasable(job, work) && !mustBeLast) take(work);
  }
  if (isFullyCommitted(job)) {
    for (const work of job.committed.values()) take(work);
  }
  return taken;
}

function isReleasable(job: OpenJob, work: Committed): boolean {
  if (!hasPassedCuts(job, work)) return false;
  // Until some work succeeds, the fault may lie with the command and not with the rejected records.
  if (work.rejected) return job.rules.isEach === true || job.counts.successes > 0 || isFullyCommitted(job);
  return work.start === 0 || job.headerProbe !== 'pending';
}

function isFullyCommitted(job: OpenJob): boolean {
  return job.hasRunAll === true && !job.halted;
}
