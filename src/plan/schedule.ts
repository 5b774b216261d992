import { HELD_WORKS_MAX, SPOOL_MEMORY_BYTES } from '../model/limits.js';
import { lengthOf } from '../model/range.js';
import { requestOpen } from './admission.js';
import { checkDueCuts } from './cut-checks.js';
import type { Fact } from './facts.js';
import { isFirstInTurn, type Attempt, type OpeningJob, type OpenJob } from './job.js';
import { awaitsShape } from './late-cuts.js';
import { countAssigned, rateDueMs, recordsMax } from './rate.js';
import { isSampling } from './recovery.js';
import { firstDueWork } from './retry-delay.js';
import { busySlots, runsBesideSlots, spareSlot } from './serial-stages.js';
import { keepsTooMuchInput } from './settling.js';
import { bytesWanted, recordsWanted } from './sizing.js';
import type { State } from './state.js';
import { dueWorksAmongSuspects, hasSuspects, isSuspect, lacksWitness } from './suspects.js';
import { split } from './waiting.js';
import { mayBeCut, needsCut, rangeOf, type Work } from './work.js';

/** How many jobs may be open beyond one for each slot. They are streams that have nothing to give yet. */
const EXTRA_OPEN_JOBS_MAX = 16;
/** With more than this held, nothing starts while a release is under way, for at most this long. */
const CATCH_UP = { bytes: SPOOL_MEMORY_BYTES / 2, ms: 250 };

/** What became of a free slot. A `reserved` one is kept for an answer that is expected at once. */
type SlotUse = 'started' | 'reserved' | 'idle';

/** Gives each free slot the earliest work there is. Returns how many slots found nothing to do. */
export function schedule(state: State): number {
  state.wakeAtMs = Infinity;
  startChecks(state);
  if (state.shortage && state.nowMs < state.shortage.retryAtMs) return 0;
  // With no slot yet, the first job is opened all the same: its size may be what brings the slots.
  if (state.concurrency === 0 && !openUrgent(state) && state.active.length === 0) openNext(state);
  startSerialStages(state);
  let freeSlots = state.concurrency - busySlots(state);
  for (let slot = 0; slot < state.concurrency && freeSlots > 0; slot++) {
    const { attempt, respawnAtMs } = state.slot(slot);
    if (attempt || respawnAtMs !== undefined) continue;
    const use = fill(state, slot);
    if (use === 'reserved') return 0;
    if (use === 'idle') return freeSlots;
    freeSlots--;
  }
  openAhead(state);
  return 0;
}

/** Has the next of many jobs opened while every slot is busy, if one is certain to be free at once. */
function openAhead(state: State): void {
  if (!state.hasManyQueued || ![...state.running.values()].some(({ job }) => job.shape.endsAtOnce)) return;
  const hasNext = state.active.some((job) => job.phase === 'opening' || job.waiting.length > 0);
  if (!hasNext) openNext(state);
}

function isBufferFull(state: State): boolean {
  return state.heldBytes >= state.bufferBytes || state.heldWorks >= HELD_WORKS_MAX;
}

function startChecks(state: State): void {
  for (const job of state.active) {
    if (job.phase === 'opening' || job.uncheckedCuts.size === 0) continue;
    checkDueCuts(state, job, isBufferFull(state) || keepsTooMuchInput(state, job));
  }
}

function startSerialStages(state: State): void {
  for (const job of state.active) {
    if (job.phase === 'opening' || !runsBesideSlots(job)) continue;
    const work = firstDueWork(state, job);
    if (work) start(state, job, work, spareSlot(state));
  }
}

export function acceptCut(job: OpenJob, cut: Extract<Fact, { kind: 'cut' }>): void {
  const { request } = job;
  const { at } = cut;
  if (request?.id !== cut.request) return;
  job.estimatedSize &&= cut.estimatedSize ?? job.estimatedSize;
  job.request = undefined;
  const { work, purpose } = request;
  const rest = at < work.end ? split(job, work, at) : undefined;
  work.records = cut.records;
  if (purpose === 'size') work.cut = 'sized';
  else (rest ?? work).kind = 'sample';
}

function fill(state: State, slot: number): SlotUse {
  if (openUrgent(state)) return 'reserved';
  for (const job of state.active) {
    // A file answers a request at once, so the slot is kept for it. A stream may take any time.
    if (job.request && !job.request.awaitingInput) return 'reserved';
    if (job.phase === 'opening') continue;
    const use = fillFromJob(state, job, slot);
    if (use !== 'idle') return use;
  }
  return openNext(state) ? 'reserved' : 'idle';
}

function fillFromJob(state: State, job: OpenJob, slot: number): SlotUse {
  // An output that is only a little behind is waited for. To spill to disk would write the same bytes twice.
  const isCatchingUp = state.heldBytes > CATCH_UP.bytes && state.nowMs - state.lastReleaseMs < CATCH_UP.ms;
  if (job.releasing && isCatchingUp) return 'reserved';

  // The rehearsal may show that the job ends here, and that every further work would leave its mark.
  if (job.suspended.length > 0 || awaitsShape(job)) return 'idle';

  const sampling = isSampling(job);
  const work = sampling ? nextSample(state, job) : firstDueWork(state, job);
  if (!work) return 'idle';
  // A job has one cut under way at a time.
  if (job.request && (work === job.request.work || needsCut(work))) return 'idle';
  if (isBufferFull(state) && !sampling && !holdsUpRelease(job, work)) return 'idle';
  if (keepsTooMuchInput(state, job) && !isEarliest(job, work)) return 'idle';

  if (needsCut(work)) {
    if (sampling && work.kind !== 'sample') {
      requestCut(state, job, work, 'sample', Math.ceil(lengthOf(work) / 2));
      return 'reserved';
    }
    const bytes = bytesWanted(state, job, work);
    // Even a work that is taken whole must have its records counted for a rate, or searched for a cache's.
    const isAlwaysCut = job.shape.divisible && (job.rules.rate !== undefined || job.shape.mayReuse === true);
    const wantsCut = bytes < lengthOf(work) || isAlwaysCut;
    if (wantsCut && earliestCut(job, work) < work.end) {
      requestCut(state, job, work, 'size', Math.min(bytes, lengthOf(work)));
      return 'reserved';
    }
  }
  const dueMs = rateDueMs(state, job, work);
  if (dueMs > state.nowMs) {
    state.wakeBy(dueMs);
    return 'idle';
  }
  start(state, job, work, slot);
  return 'started';
}

/** Whether nothing can be released until this work is done, as the earliest or as a witness for that. */
function holdsUpRelease(job: OpenJob, work: Work): boolean {
  const [first = work] = job.waiting;
  const awaited = lacksWitness(job, first) ? first : work;
  return isFirstInTurn(job) && !job.releasing && isEarliest(job, awaited);
}

/** Whether all of the job's input before this waiting work is committed, and no check is about to free it. */
function isEarliest(job: OpenJob, work: Work): boolean {
  if (work !== job.waiting[0] || job.checking) return false;
  return work.kind === 'headerProbe' || [...job.running].every((attempt) => attempt.work.start > work.start);
}

/** Samples are spread over the file by taking each from the middle of the longest range left. */
function nextSample(state: State, job: OpenJob): Work | undefined {
  const due = hasSuspects(job) ? [...dueWorksAmongSuspects(state, job)] : job.waiting;
  const longerFirst = (one: Work, other: Work): number => knownLength(other) - knownLength(one);
  const chosen =
    due.find((work) => !needsCut(work) || work.kind === 'sample') ?? due.toSorted(longerFirst)[0];
  // A range with no middle is sampled from its start.
  if (chosen?.kind === 'records' && knownLength(chosen) < 2) chosen.kind = 'sample';
  return chosen;
}

function knownLength(work: Work): number {
  return work.end === Infinity ? 0 : lengthOf(work);
}

/** A cut leaves at least one record before it, besides the header that a job's first work holds. */
function earliestCut(job: OpenJob, work: Work): number {
  return Math.max(work.start, job.shape.headerEnd) + 1;
}

function requestCut(state: State, job: OpenJob, work: Work, purpose: 'size' | 'sample', bytes: number): void {
  const id = state.nextId();
  const target = Math.max(work.start + bytes, earliestCut(job, work));
  const exact =
    job.rules.rangeBytes !== undefined || work.end !== Infinity || job.estimatedSize !== undefined;
  job.request = { id, awaitingInput: false, work, purpose };
  const records = purpose === 'size' ? recordsWanted(job, work) : undefined;
  state.emit({
    kind: 'cut',
    job: job.key,
    request: id,
    from: work.start,
    target,
    limit: work.end,
    exact,
    records,
    recordsMax: purpose === 'size' ? recordsMax(state, job) : undefined,
  });
}

function start(state: State, job: OpenJob, work: Work, slot: number): void {
  const { style, divisible } = job.shape;
  const probe = work.kind === 'headerProbe';
  const isLead = job.lead !== undefined;
  const isBatch = job.rules.batchRecords !== undefined;
  const isTrimmable = (style === 'filter' || style === 'sort') && divisible && mayBeCut(work) && !isBatch;
  const attempt: Attempt = {
    id: state.nextId(),
    job,
    work,
    slot,
    isLead,
    assignedMs: state.nowMs,
    concurrencyAtStart: busySlots(state) + 1,
    hadOnlySlot: state.concurrency === 1,
    hadWitness: isSuspect(work) && !lacksWitness(job, work),
    firstRecordEnd: work.end,
    progress: { consumed: 0, produced: 0 },
    lastProgressMs: state.nowMs,
    trim: isTrimmable ? 'possible' : 'impossible',
  };
  job.waiting.splice(job.waiting.indexOf(work), 1);
  job.running.add(attempt);
  state.running.set(attempt.id, attempt);
  state.slot(slot).attempt = attempt;
  countAssigned(state, attempt);
  const number = work.attempts + 1;
  state.emit({
    kind: 'start',
    job: job.key,
    attempt: attempt.id,
    number,
    slot,
    range: rangeOf(work),
    probe,
    isLead,
  });
}

function isUrgentAndUnstarted(job: OpeningJob | OpenJob): boolean {
  return job.rules.isUrgent === true && (job.phase === 'opening' || job.waiting.length > 0);
}

/** Opens the next urgent job, in front of all that are active, once the last has started. Says if it did. */
function openUrgent(state: State): boolean {
  const unstarted = state.active.find(isUrgentAndUnstarted);
  const wasDeferred = unstarted?.phase === 'opening' && !unstarted.request;
  if (unstarted && !wasDeferred) return false;
  dropAborted(state, state.urgent);
  const job = wasDeferred ? unstarted : state.urgent.shift();
  if (job) requestOpen(state, job, true);
  return job !== undefined;
}

/** A job that was aborted while it waited is still in its queue. */
function dropAborted(state: State, queue: State['queued']): void {
  while (queue.first && state.jobs.get(queue.first.key) !== queue.first) queue.shift();
}

/** Opens a job whose open was deferred, or else the first in the queue. Returns whether it did. */
function openNext(state: State): boolean {
  dropAborted(state, state.queued);
  const deferred = state.active.find((job): job is OpeningJob => job.phase === 'opening' && !job.request);
  const job = deferred ?? state.queued.first;
  if (!job || (isBufferFull(state) && !isFirstInTurn(job))) return false;
  if (job.phase === 'queued') {
    if (state.active.length >= state.concurrency + EXTRA_OPEN_JOBS_MAX) return false;
    state.queued.shift();
  }
  const mayRunUncut = state.concurrency === 1 || state.hasManyQueued;
  requestOpen(state, job, mayRunUncut);
  return true;
}
