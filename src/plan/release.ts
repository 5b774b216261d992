import { invariant } from '../model/invariant.js';
import { MiB } from '../model/limits.js';
import type { Tally } from './effects.js';
import type { Committed } from './facts.js';
import type { Job, State } from './state.js';

/** Held output counts until its whole release is written, so a release is kept short. */
const RELEASE_BYTES = 4 * MiB;

function hasTurn(job: Job): boolean {
  return job.before === undefined || job.rules.unordered;
}

export function hold(state: State, job: Job, work: Committed): void {
  invariant(!job.committed.has(work.start) && work.start >= job.releasedTo, 'a range was committed twice');
  job.committed.set(work.start, work);
  state.heldBytes += work.outputBytes;
  state.heldWorks++;
  job.bytes += work.end - work.start;
  if (work.rejected) {
    job.rejected++;
    return;
  }
  job.works++;
  if (work.noResult === undefined) job.hadResult = true;
  else job.noResult = work.noResult;
}

export function acceptReleased(state: State, job: Job): void {
  letGo(state, job.releasing ?? []);
  job.releasing = undefined;
}

/** Takes the job as far as it can go: closes its input, releases what is due, finishes it. */
export function advance(state: State, job: Job): void {
  if (
    job.phase === 'working' &&
    !job.question &&
    job.waiting.length === 0 &&
    job.running.size === 0 &&
    (job.shape || job.status !== 'done')
  ) {
    invariant(job.status !== 'done' || job.bytes === job.size, 'a gap or an overlap between works');
    job.phase = 'releasing';
    state.working = state.working.filter((other) => other !== job);
    state.emit({ kind: 'closeInput', job: job.key });
  }
  if (job.releasing || job.phase === 'ending') return;
  const works = hasTurn(job) && job.status !== 'cancelled' ? takeDue(job) : [];
  if (works.length > 0) {
    job.releasing = works;
    state.releasedMs = state.nowMs;
    state.emit({ kind: 'release', job: job.key, works });
  } else if (job.phase === 'releasing' && (hasTurn(job) || !needsTurn(job))) finish(state, job);
}

/** Drops what is committed and will never be released. */
function dropCommitted(state: State, job: Job): void {
  letGo(state, job.committed.values());
  job.committed.clear();
}

function needsTurn(job: Job): boolean {
  return job.status === 'done' || job.rules.summarised || (job.status === 'failed' && job.committed.has(0));
}

function takeDue(job: Job): Committed[] {
  const due: Committed[] = [];
  let bytes = 0;
  // Until some work succeeds, the fault may lie with the command and not with the records.
  const isDue = (work: Committed): boolean =>
    work.rejected
      ? job.successes > 0 || (job.phase === 'releasing' && job.status === 'done')
      : work.start === 0 || job.header !== 'asked';
  const take = (work: Committed): void => {
    job.committed.delete(work.start);
    due.push(work);
    bytes += work.outputBytes;
  };
  for (
    let work = job.committed.get(job.releasedTo);
    work && isDue(work) && bytes < RELEASE_BYTES;
    work = job.committed.get(job.releasedTo)
  ) {
    take(work);
    job.releasedTo = work.end;
  }
  if (job.rules.unordered && job.shape && !job.shape.merged && job.releasedTo >= job.shape.headerEnd) {
    // An unfinished last line would run into whatever followed it.
    const mustBeLast = (work: Committed): boolean => work.endsMidLine === true && work.end === job.size;
    for (const work of job.committed.values()) if (isDue(work) && !mustBeLast(work)) take(work);
    if (job.phase === 'releasing' && job.status === 'done')
      for (const work of job.committed.values()) take(work);
  }
  return due;
}

function finish(state: State, job: Job): void {
  invariant(job.status !== 'done' || job.committed.size === 0, 'a finished job holds output');
  dropCommitted(state, job);
  job.phase = 'ending';
  state.emit({ kind: job.status === 'done' ? 'finish' : 'closeOutput', job: job.key, tally: tallyOf(job) });
}

export function tallyOf(job: Job): Tally {
  const { status, bytes, works, retries, rejected } = job;
  return { status, bytes, works, retries, rejected, noResult: job.hadResult ? undefined : job.noResult };
}

function letGo(state: State, works: Iterable<Committed>): void {
  for (const work of works) {
    state.heldBytes -= work.outputBytes;
    state.heldWorks--;
  }
}
