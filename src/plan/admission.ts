import { noteRestoredCuts } from './cut-checks.js';
import type { Committed, JobRules, JobShape } from './facts.js';
import {
  identityOf,
  isFirstInTurn,
  type Job,
  type OpeningJob,
  type OpenJob,
  type QueuedJob,
  type Turn,
} from './job.js';
import { freeHeld, hold } from './release.js';
import type { State } from './state.js';
import { requireHeaderProbe } from './waiting.js';
import { newWork } from './work.js';

/** Queues a job, behind any that share its output. */
export function addJob(state: State, key: number, rules: JobRules): void {
  const turn: Turn = { job: key };
  if (rules.outputKey !== undefined) {
    turn.previous = state.lastTurns.get(rules.outputKey);
    if (turn.previous) turn.previous.next = turn;
    state.lastTurns.set(rules.outputKey, turn);
  }
  const job: QueuedJob = { phase: 'queued', key, rules, turn };
  state.jobs.set(key, job);
  if (rules.isSerialStage) requestOpen(state, job, true);
  else (rules.isUrgent ? state.urgent : state.queued).push(job);
}

/** Has a job's input opened: for the first time, which makes the job active, or after a deferral. */
export function requestOpen(state: State, job: QueuedJob | OpeningJob, mayRunUncut: boolean): void {
  const { isUrgent, isSerialStage = false } = job.rules;
  if (job.phase === 'opening') {
    job.request = { awaitingInput: false };
  } else {
    const request = { awaitingInput: isSerialStage };
    const opening: OpeningJob = { phase: 'opening', request, ...identityOf(job) };
    if (isUrgent || isSerialStage) state.active.unshift(opening);
    else state.active.push(opening);
    state.jobs.set(job.key, opening);
  }
  const mayLead = !mayRunUncut && state.active.length === 1 && isFirstInTurn(job);
  state.emit({ kind: 'open', job: job.key, mayRunUncut, mayLead });
}

/** Drops the works of a job that falls back, and has it opened again. It keeps its place and its turn. */
export function reopen(state: State, job: OpenJob): void {
  freeHeld(state, job.committed.values());
  const opening: OpeningJob = { phase: 'opening', ...identityOf(job) };
  state.jobs.set(job.key, opening);
  state.active[state.active.indexOf(job)] = opening;
  requestOpen(state, opening, true);
}

/** Forgets a job that has concluded. */
export function removeJob(state: State, job: Job): void {
  const { previous, next } = job.turn;
  const { outputKey } = job.rules;
  state.jobs.delete(job.key);
  if (previous) previous.next = next;
  if (next) next.previous = previous;
  if (next || outputKey === undefined) return;
  if (previous) state.lastTurns.set(outputKey, previous);
  else state.lastTurns.delete(outputKey);
}

/** `restored` is what an earlier run committed, in file order. Every gap in it becomes a work. */
export function acceptOpened(
  state: State,
  opening: OpeningJob,
  shape: JobShape,
  restored: readonly Committed[],
): void {
  const job = newOpenJob(opening, shape, state.nowMs);
  state.jobs.set(job.key, job);
  state.active[state.active.indexOf(opening)] = job;

  noteRestoredCuts(job, restored);

  let offset = 0;
  for (const work of restored) {
    if (work.start > offset) job.waiting.push(newWork(offset, work.start));
    hold(state, job, work);
    if (!work.rejected) job.counts.successes++;
    offset = work.end;
  }
  const isResumed = restored.length > 0;
  // The command runs even on an empty input, as it would in the serial run.
  if (offset < shape.size || !isResumed) job.waiting.push(newWork(offset, shape.size));
  if (isResumed && (job.waiting.length > 0 || restored.some(hasHeaderToStrip))) requireHeaderProbe(job);
}

/** Ends the job's works where its stream has ended. */
export function acceptSized(job: OpenJob, size: number): void {
  if (job.size !== Infinity) return;
  job.size = size;
  job.uncheckedCuts.delete(size);
  if (job.request?.work.end === Infinity) job.request = undefined;
  for (const work of job.waiting) work.end = Math.min(work.end, size);
  for (const { work } of job.running) work.end = Math.min(work.end, size);
  for (const { attempt } of job.suspended) attempt.work.end = Math.min(attempt.work.end, size);
  job.waiting = job.waiting.filter((work) => work.start < work.end || work.start === 0);
}

function hasHeaderToStrip(work: Committed): boolean {
  return work.start > 0 && work.output !== undefined && !work.rejected;
}

/**
 * Node 20 gives a hidden class of its own to each object that begins with a spread. Every scheduling walks
 * the open jobs, and would then be many times slower, so their fields are spelled out.
 */
function newOpenJob({ key, rules, turn }: OpeningJob, shape: JobShape, openedMs: number): OpenJob {
  return {
    key,
    rules,
    turn,
    phase: 'working',
    shape,
    lead: shape.hasLead ? 'runs' : undefined,
    size: shape.size,
    estimatedSize: shape.estimatedSize,
    lastRetryAtMs: -Infinity,
    latestWitness: 0,
    waiting: [],
    running: new Set(),
    committed: new Map(),
    settledTo: 0,
    unsettled: new Map(),
    droppedTo: 0,
    lookBackStarts: [],
    uncheckedCuts: new Map(),
    openedMs,
    releasedTo: 0,
    hasLastingEffect: shape.hasLastingEffect === true,
    suspended: [],
    rehearsed: new Set(),
    startedTo: 0,
    headerProbe: 'unneeded',
    counts: {
      bytes: 0,
      works: 0,
      retries: 0,
      rejected: 0,
      rejectedInARow: 0,
      successes: 0,
      workedMs: 0,
      workedBytes: 0,
    },
    hadResult: false,
  };
}
