import { invariant } from '../model/invariant.js';
import type { Range } from '../model/range.js';
import { reopen } from './admission.js';
import { awaitsCheck, mayFallBack } from './cut-checks.js';
import type { Tally } from './effects.js';
import type { Fact } from './facts.js';
import { resolveFault } from './fault.js';
import { failJob } from './halt.js';
import { identityOf, type AbortedJob, type EndingJob, type Job, type OpenJob } from './job.js';
import { freeHeld, mayWrite, releaseDue } from './release.js';
import { settleDue } from './settling.js';
import type { State } from './state.js';

/** Takes a job as far as it can go: closes its input, releases what is due, and begins its end. */
export function advance(state: State, job: Job): void {
  if (job.phase === 'aborted') advanceAborted(state, job);
  else if (job.phase === 'working' || job.phase === 'draining') advanceOpen(state, job);
}

/** Takes a job through `finish`, `closeOutput` and `conclude`, and settles its status on the way. */
export function acceptWhileEnding(state: State, job: EndingJob, fact: Fact): void {
  const isDone = job.tally.status === 'done';
  if (fact.kind === 'cancelled') {
    // The job is still done if its output turns out to be complete.
    job.cancelRequested = true;
  } else if (fact.kind === 'ioFailed' && isDone) {
    // A cancel ends the merge command, and the error that follows from that is no failure.
    const status = job.cancelRequested && !fact.destinationFailed ? 'cancelled' : 'failed';
    job.tally = { ...job.tally, status };
    if (status === 'failed') state.emit({ kind: 'fail', job: job.key, failure: fact.failure });
  } else if (fact.kind === 'finished') {
    if (isDone && !fact.complete) job.tally = { ...job.tally, status: 'cancelled' };
    state.emit({ kind: 'closeOutput', job: job.key, tally: job.tally });
  } else if (fact.kind === 'outputClosed') {
    state.emit({ kind: 'conclude', job: job.key, tally: job.tally });
  }
}

function advanceAborted(state: State, job: AbortedJob): void {
  if (job.rules.summarised && !mayWrite(job)) return;
  beginEnding(state, job, { status: job.status, bytes: 0, works: 0, retries: 0, rejected: 0 });
}

function advanceOpen(state: State, job: OpenJob): void {
  if (job.fallBack) {
    if (hasWorkLeft(job) || job.releasing || job.rehearsing || job.checking) return;
    // A rehearsal or a check that was under way may have seen a lasting effect since.
    if (mayFallBack(job)) return reopen(state, job);
    failJob(state, job, job.fallBack, { isKeptFromRetry: true });
  }
  settleDue(state, job);
  if (job.fault && !job.halted && !hasWorkLeft(job)) {
    releaseDue(state, job);
    resolveFault(state, job, job.fault);
    if (!job.halted) return;
  }
  job.hasRunAll ||= !hasWorkLeft(job);
  if (job.phase === 'working' && job.hasRunAll && !mayStillFallBack(job)) {
    invariant(job.halted || job.counts.bytes === job.size, 'a gap or an overlap between works');
    job.phase = 'draining';
    state.closeInput(job);
  }
  releaseDue(state, job);
  if (job.phase === 'working' || job.releasing) return;
  if (hasSomethingToWrite(job) && !mayWrite(job)) return;

  invariant(job.halted || job.committed.size === 0, 'a finished job holds output');
  freeHeld(state, job.committed.values());
  beginEnding(state, job, tallyOf(job), job.halted?.lastWord);
}

function hasWorkLeft(job: OpenJob): boolean {
  const { request, waiting, running, suspended } = job;
  const hasWorks = request !== undefined || waiting.length > 0 || running.size > 0 || suspended.length > 0;
  return hasWorks || awaitsCheck(job);
}

/** Such a job's input stays open until its last work has been released. */
function mayStillFallBack({ shape, halted, committed, releasing }: OpenJob): boolean {
  return shape.holding?.isJudgedOnRelease === true && !halted && (committed.size > 0 || !!releasing);
}

function hasSomethingToWrite(job: OpenJob): boolean {
  if (!job.halted || job.halted.status === 'done' || job.rules.summarised) return true;
  // A failed job still writes the output that comes before its failure.
  return job.halted.status === 'failed' && (job.committed.has(0) || job.halted.lastWord !== undefined);
}

function beginEnding(state: State, job: Job, tally: Tally, lastWord?: Range): void {
  state.jobs.set(job.key, { phase: 'ending', tally, cancelRequested: false, ...identityOf(job) });
  if (tally.status === 'done' || lastWord) state.emit({ kind: 'finish', job: job.key, tally, lastWord });
  else state.emit({ kind: 'closeOutput', job: job.key, tally });
}

function tallyOf(job: OpenJob): Tally {
  const { bytes, works, retries, rejected } = job.counts;
  const status = job.halted?.status ?? 'done';
  const noResult = job.hadResult ? undefined : job.noResult;
  return { status, bytes, works, retries, rejected, noResult };
}
