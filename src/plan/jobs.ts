import type { Failure } from '../model/failure.js';
import type { Range } from '../model/range.js';
import type { Committed, JobRules, JobShape } from './facts.js';
import { hold } from './release.js';
import type { Job, State } from './state.js';
import { askHeader, newWork, stop } from './works.js';

/** After a failure, earlier works get this long to finish and so lengthen the clean prefix. */
const PREFIX_GRACE_MS = 1000;

export function addJob(state: State, key: number, rules: JobRules): void {
  const job: Job = {
    key,
    rules,
    phase: 'queued',
    status: 'done',
    size: Infinity,
    waiting: [],
    running: new Set(),
    committed: new Map(),
    releasedTo: 0,
    header: 'unneeded',
    bytes: 0,
    works: 0,
    retries: 0,
    rejected: 0,
    rejectedInARow: 0,
    successes: 0,
    hadResult: false,
  };
  if (rules.outputKey !== undefined) {
    job.before = state.laneEnds.get(rules.outputKey);
    if (job.before) job.before.after = job;
    state.laneEnds.set(rules.outputKey, job);
  }
  state.jobs.set(key, job);
  state.queued.push(job);
}

/** Returns the job that may now have its turn. */
export function removeJob(state: State, job: Job): Job | undefined {
  const {
    before,
    after,
    rules: { outputKey: lane },
  } = job;
  state.jobs.delete(job.key);
  if (before) before.after = after;
  if (after) after.before = before;
  else if (lane !== undefined && before) state.laneEnds.set(lane, before);
  else if (lane !== undefined) state.laneEnds.delete(lane);
  return after;
}

/** `restored` is what an earlier run committed, in file order. Every gap in it is a work. */
export function acceptOpened(state: State, job: Job, shape: JobShape, restored: readonly Committed[]): void {
  job.question = undefined;
  if (job.status !== 'done') return;
  job.shape = shape;
  job.size = shape.size;
  let offset = 0;
  for (const work of restored) {
    if (work.start > offset) job.waiting.push(newWork(offset, work.start));
    hold(state, job, work);
    if (!work.rejected) job.successes++;
    offset = work.end;
  }
  if (offset < shape.size || restored.length === 0) job.waiting.push(newWork(offset, shape.size));
  const written = (work: Committed): boolean => work.output === undefined || work.rejected === true;
  if (
    restored.length > 0 &&
    (job.waiting.length > 0 || !restored.every((work) => work.start === 0 || written(work)))
  )
    askHeader(job);
}

/** A stream has ended. */
export function acceptSized(job: Job, size: number): void {
  if (job.size !== Infinity) return;
  job.size = size;
  if (job.question?.work?.end === Infinity) job.question = undefined;
  for (const work of [...job.waiting, ...[...job.running].map((running) => running.work)])
    work.end = Math.min(work.end, size);
  job.waiting = job.waiting.filter((work) => work.start < work.end || work.start === 0);
}

export function failJob(
  state: State,
  job: Job,
  failure: Failure,
  detail: { range?: Range; attempts?: number; why?: 'header' | 'everything' } = {},
): void {
  if (job.status !== 'done') return;
  state.emit({ kind: 'fail', job: job.key, failure, ...detail });
  halt(state, job, 'failed', detail.range?.start ?? 0);
}

/** Starts nothing more for the job, and stops its attempts from offset `from` on. */
export function halt(state: State, job: Job, status: 'failed' | 'cancelled', from: number): void {
  job.status = status;
  job.waiting = [];
  job.question = undefined;
  job.abandonMs = state.nowMs + PREFIX_GRACE_MS;
  if (job.phase === 'queued') job.phase = 'releasing';
  for (const running of job.running) if (running.work.start >= from) stop(state, running, 'abandoned');
}
