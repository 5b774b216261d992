import { HELD_WORKS_MAX, SPOOL_MEMORY_BYTES } from '../model/limits.js';
import { lengthOf } from '../model/range.js';
import { isSampling } from './recovery.js';
import { bytesWanted } from './sizing.js';
import type { Job, Running, State, Work } from './state.js';
import { rangeOf, recordsStart, split } from './works.js';

/** Beyond one for each slot: streams that are open but have nothing to give yet. */
const EXTRA_OPEN_JOBS_MAX = 16;
const CATCH_UP = { bytes: SPOOL_MEMORY_BYTES / 2, ms: 250 };

/** Gives each free slot the earliest work there is. Returns how many slots found nothing to do. */
export function schedule(state: State): number {
  if (state.shortage && state.nowMs < state.shortage.retryMs) return 0;
  // With no slot yet, the first job is opened all the same: its size may be what brings the slots.
  if (state.width === 0 && state.working.length === 0) openNext(state, false);
  for (let slot = 0; slot < state.width && state.running.size < state.width; slot++) {
    const { running, respawnMs } = state.slot(slot);
    if (running || respawnMs !== undefined) continue;
    const result = fill(state, slot);
    if (result === 'asked') return 0;
    if (result === 'nothing') return state.width - state.running.size;
  }
  return 0;
}

export function acceptCut(job: Job, questionId: number, at: number): void {
  const { question } = job;
  if (question?.id !== questionId) return;
  job.question = undefined;
  const work = question.work!;
  const rest = at < work.end ? split(job, work, at) : undefined;
  if (question.purpose === 'size') work.ready = true;
  else (rest ?? work).sample = true;
}

function fill(state: State, slot: number): 'started' | 'asked' | 'nothing' {
  const full = state.heldBytes >= state.bufferBytes || state.heldWorks >= HELD_WORKS_MAX;
  for (const job of state.working) {
    // A question about a file is answered at once, so the slot is kept for it. A stream may take any time.
    if (job.question && !job.question.starved) return 'asked';
    // An output that is only a little behind is waited for: spilling would write the same bytes twice, and slow it further.
    if (job.releasing && state.heldBytes > CATCH_UP.bytes && state.nowMs - state.releasedMs < CATCH_UP.ms)
      return 'asked';
    const sampling = isSampling(job);
    const work = sampling ? nextSample(job) : job.waiting[0];
    if (!work || (job.question && (work === job.question.work || !work.ready))) continue;
    if (full && !sampling && !isEarliest(job, work)) continue;
    if (sampling && !work.ready && !work.sample)
      return ask(state, job, work, 'sample', Math.ceil(lengthOf(work) / 2));
    const bytes = work.ready ? Infinity : bytesWanted(state, job, work);
    if (bytes < lengthOf(work) && recordsStart(job, work) + 1 < work.end)
      return ask(state, job, work, 'size', bytes);
    start(state, job, work, slot);
    return 'started';
  }
  return openNext(state, full) ? 'asked' : 'nothing';
}

/** Whether nothing can be released until this work is done. */
function isEarliest(job: Job, work: Work): boolean {
  if (job.before || job.releasing) return false;
  return work.probe === true || [...job.running].every((running) => running.work.start > work.start);
}

/** Samples are spread by taking each from the middle of the longest range left. */
function nextSample(job: Job): Work | undefined {
  const length = (work: Work): number => (work.end === Infinity ? 0 : lengthOf(work));
  const chosen =
    job.waiting.find((work) => work.ready || work.sample) ??
    job.waiting.reduce<Work | undefined>(
      (longest, work) => (longest && length(longest) >= length(work) ? longest : work),
      undefined,
    );
  if (chosen && length(chosen) < 2) chosen.sample = true;
  return chosen;
}

function ask(state: State, job: Job, work: Work, purpose: 'size' | 'sample', bytes: number): 'asked' {
  job.question = { id: state.nextId(), starved: false, work, purpose };
  const target = Math.max(work.start + bytes, recordsStart(job, work) + 1);
  const exact = job.rules.rangeBytes !== undefined || work.end !== Infinity;
  state.emit({ kind: 'cut', job: job.key, request: job.question.id, from: work.start, target, exact });
  return 'asked';
}

function start(state: State, job: Job, work: Work, slot: number): void {
  job.waiting.splice(job.waiting.indexOf(work), 1);
  const { style, divisible } = job.shape!;
  const running: Running = {
    id: state.nextId(),
    job,
    work,
    slot,
    askedMs: state.nowMs,
    among: state.running.size + 1,
    firstRecordEnd: work.end,
    progress: { consumed: 0, produced: 0 },
    movedMs: state.nowMs,
    trim: (style === 'filter' || style === 'sort') && divisible && !work.probe ? 'possible' : 'spent',
  };
  state.running.set(running.id, running);
  job.running.add(running);
  state.slot(slot).running = running;
  state.emit({
    kind: 'start',
    job: job.key,
    attempt: running.id,
    number: work.attempts + 1,
    slot,
    range: rangeOf(work),
    probe: work.probe === true,
  });
}

function openNext(state: State, full: boolean): boolean {
  // A job that was cancelled while it waited is still in the queue.
  while (state.queued.first && state.queued.first.phase !== 'queued') state.queued.shift();
  const deferred = state.working.find((job) => !job.shape && !job.question);
  const job = deferred ?? state.queued.first;
  if (!job || (full && job.before)) return false;
  if (!deferred) {
    if (state.working.length >= state.width + EXTRA_OPEN_JOBS_MAX) return false;
    state.queued.shift();
    state.working.push(job);
    job.phase = 'working';
  }
  job.question = { id: state.nextId(), starved: false };
  state.emit({ kind: 'open', job: job.key });
  return true;
}
