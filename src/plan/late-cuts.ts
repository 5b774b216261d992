// A job that began as one work may be cut after all. The plan asks for its trial, is offered a split, and
// takes that if it should end the job sooner. See lead.ts for a work that may also be dropped for it.
import type { Fact, JobShape } from './facts.js';
import { stopAttempt } from './halt.js';
import type { Attempt, OpenJob } from './job.js';
import { isWorthATrial, quickestWayToSplit, unconfineIfWorthIt } from './lead.js';
import type { State } from './state.js';
import { requestTrim } from './trim.js';
import { rangeOf } from './work.js';

/** A work that ends sooner than this is not worth a trial. */
const WORTH_A_TRIAL_MS = 100;

export function considerCut(state: State, attempt: Attempt, hasIdleSlot: boolean): void {
  const { job, startedMs, stopReason } = attempt;
  if (job.halted || job.lateCut?.step === 'trying' || job.lateCut?.step === 'reshaping') return;
  if (startedMs === undefined || stopReason) return;
  if (job.lateCut) return takeOfferIfSooner(state, attempt);
  const isResized = hasIdleSlot && attempt.resizeDeadlineMs !== undefined;
  const isWorthIt = job.lead
    ? isWorthATrial(state, attempt)
    : hasIdleSlot && state.nowMs - startedMs >= WORTH_A_TRIAL_MS;
  const { mayBeCutLater } = job.shape;
  if (isResized ? mayBeCutLater : isWorthIt && mayBeCutLater === 'whenSlotsAreIdle')
    askForTrial(state, job, isResized);
}

export function acceptTried(state: State, job: OpenJob, fact: Extract<Fact, { kind: 'tried' }>): void {
  const { lateCut } = job;
  if (lateCut?.step !== 'trying' || job.halted) return;
  // A lead that has been started again cannot be taken back, and the answer has counted on that.
  const offer = lateCut.isForLead && !job.lead ? undefined : fact.offer;
  job.shape = { ...job.shape, mayBeCutLater: fact.mayBeCutLater };
  job.hasLastingEffect ||= fact.hasLastingEffect;
  job.lateCut = offer && { ...lateCut, step: 'offered', offer };
  if (job.lead === 'awaitsVerdict') resumeAfterVerdict(state, job);
  else if (job.lead && !offer) unconfineIfWorthIt(state, job, fact.foreseesObstacle);
  else if (!job.lead && offer) reshape(state, job);
}

/** The lead has ended with nothing to keep, or is being kept and can no longer be taken back. */
export function acceptLeadOver(state: State, job: OpenJob, awaitsVerdict: boolean): void {
  const { lateCut, shape } = job;
  if (!job.lead || job.halted) return;
  job.lead = awaitsVerdict ? 'awaitsVerdict' : undefined;
  for (const attempt of job.running) attempt.isLead = false;
  if (lateCut?.step === 'trying' || lateCut?.step === 'reshaping') return;
  if (!awaitsVerdict) job.lateCut = undefined;
  else if (!lateCut && shape.mayBeCutLater) askForTrial(state, job, false);
  else resumeAfterVerdict(state, job);
}

/** `graceMs` is how long a running work has to make room for a resize that is what led here. */
export function acceptReshaped(
  state: State,
  job: OpenJob,
  shape: JobShape | undefined,
  graceMs: number,
): void {
  const { isAfterResize, isForLead } = job.lateCut ?? {};
  job.lateCut = undefined;
  job.lead = undefined;
  if (!shape) return;
  job.shape = shape;
  job.estimatedSize = shape.estimatedSize;
  job.hasLastingEffect ||= shape.hasLastingEffect === true;
  for (const attempt of job.running) {
    attempt.trim = 'possible';
    // The end of its first record was never looked for, and a job of one record would not have been tried.
    attempt.firstRecordEnd = Math.min(attempt.firstRecordEnd, shape.headerEnd + 1);
    if (isAfterResize && !isForLead) attempt.resizeDeadlineMs = state.nowMs + graceMs;
    // No pace could show that the rest of a stream is too long for one work.
    if (attempt.work.end === Infinity) requestTrim(state, attempt, 0);
  }
}

/** Whether the job's waiting work is to start only once it is known in which way. */
export function awaitsShape({ lead, lateCut }: OpenJob): boolean {
  return lead === 'awaitsVerdict' || lateCut?.step === 'reshaping';
}

function askForTrial(state: State, job: OpenJob, isAfterResize: boolean): void {
  // A lead that has been cut off has shown what a trial may miss, so only a resize can split its job.
  const isForLead = job.lead !== undefined || (job.shape.hasLead === true && !isAfterResize);
  job.lateCut = { step: 'trying', isAfterResize, isForLead };
  state.emit({ kind: 'try', job: job.key, isForLead });
}

function resumeAfterVerdict(state: State, job: OpenJob): void {
  if (job.lateCut) reshape(state, job);
  else job.lead = undefined;
}

function takeOfferIfSooner(state: State, lead: Attempt): void {
  const { job, work } = lead;
  const way = job.lateCut?.offer && quickestWayToSplit(state, lead, job.lateCut.offer);
  if (!way) return;
  if (way === 'drop') {
    state.emit({ kind: 'resplit', job: job.key, range: rangeOf(work) });
    stopAttempt(state, lead, { kind: 'resplit' });
  }
  reshape(state, job);
}

function reshape(state: State, job: OpenJob): void {
  job.lateCut &&= { ...job.lateCut, step: 'reshaping' };
  state.emit({ kind: 'reshape', job: job.key });
}
