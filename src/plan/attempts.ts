import type { Next } from '../model/events.js';
import { isOrdinaryExit, isRetryable, type Failure } from '../model/failure.js';
import type { Outcome } from '../model/ports.js';
import { lengthOf } from '../model/range.js';
import { CostModel } from './cost-model.js';
import type { Committed, Fact, Part } from './facts.js';
import { clearFault } from './fault.js';
import { discard, failJob } from './halt.js';
import { holdsSeveralRecords, liesPastFault, type Attempt, type FailedAttempt } from './job.js';
import { wasKilledFromOutside } from './kills.js';
import { hiddenFailureOf } from './last-run.js';
import { excuseKill } from './memory.js';
import { countTaken } from './rate.js';
import { recover } from './recovery.js';
import { hold } from './release.js';
import { suspendForRehearsal } from './repeats.js';
import { noteDeath } from './respawn.js';
import { lowerThrottle, mayBeShortage, noteShortage } from './shortage.js';
import type { State } from './state.js';
import { noteWitness } from './suspects.js';
import { enqueue, split } from './waiting.js';
import { rangeOf } from './work.js';

type Started = Extract<Fact, { kind: 'started' }>;
type Ended = Extract<Fact, { kind: 'ended' }>;
type Output = Pick<Ended, 'outputBytes' | 'endsMidLine'>;
type Failed = Extract<Outcome, { kind: 'failed' }>;
type Done = Extract<Outcome, { kind: 'done' }>;

const COST_MODELS_MAX = 1000;

export function acceptStarted(state: State, attempt: Attempt, { atMs, firstRecordEnd }: Started): void {
  attempt.startedMs = atMs;
  attempt.lastProgressMs = atMs;
  attempt.firstRecordEnd = firstRecordEnd;
  // A filter has yet to start up, but a persistent worker is waiting for the work.
  if (attempt.job.shape.style === 'persistent') countTaken(state, attempt);
  // Something could start, so the wait before a shortage fails a job begins again.
  if (state.shortage) state.shortage.sinceMs = state.nowMs;
}

/** Frees the attempt's slot, and commits or discards its output. */
export function acceptEnded(state: State, attempt: Attempt, ended: Ended): void {
  const { job, work, stopReason } = attempt;
  const { outcome } = ended;
  freeSlot(state, attempt);
  countTaken(state, attempt);
  // The attempt's descriptors and its process are free again.
  if (outcome.kind !== 'deferred') state.shortage = undefined;
  if (attempt.startedMs !== undefined) job.startedTo = Math.max(job.startedTo, work.end);

  // A stopped attempt may still end well, as one that traps SIGTERM does, with only part of its output.
  if (outcome.kind === 'done' && !stopReason) {
    const failure = hiddenFailureOf(attempt, outcome.hiddenStatus);
    if (!failure) return acceptDone(state, attempt, outcome, ended);
    attempt.exit = { readTo: outcome.unreadFrom ?? work.end, wasAtEnd: true };
    acceptFailure(state, { attempt, failure });
  } else if (job.halted || stopReason?.kind === 'abandoned') {
    discard(state, attempt, 'drop');
  } else if (stopReason?.kind === 'timedOut') {
    acceptFailure(state, { attempt, failure: stopReason });
  } else if (stopReason?.kind === 'resplit' || outcome.kind === 'cutOff') {
    work.cut = 'pending';
    requeue(state, attempt, 'resplit');
  } else if (ended.parts) {
    acceptParts(state, attempt, ended.parts);
  } else if (outcome.kind === 'failed') {
    attempt.exit = exitOf(attempt, outcome);
    attempt.wasKilledFromOutside = wasKilledFromOutside(outcome);
    acceptFailure(state, { attempt, failure: outcome.failure });
  } else if (outcome.kind === 'diedOnStart') {
    acceptDiedOnStart(state, attempt, outcome.failure);
  } else if (outcome.kind === 'deferred') {
    // The cut may have been made for a work that the cache has since lost.
    if (job.shape.mayReuse) work.cut = 'pending';
    requeue(state, attempt, 'retry');
    if (outcome.shortage !== undefined) noteShortage(state, job, outcome.shortage);
  }
}

/** Takes each part of a failed attempt as an attempt of its own. What has not run goes back to wait. */
function acceptParts(state: State, attempt: Attempt, parts: readonly Part[]): void {
  const { job, work } = attempt;
  const ranTo = parts.at(-1)?.end ?? work.end;
  if (parts.length > 1 || ranTo < work.end) {
    state.emit({ kind: 'resplit', job: job.key, range: rangeOf(work) });
  }
  if (ranTo < work.end) split(job, work, ranTo);
  // The command must not be blamed for an early part, where a later one shows that it works.
  if (parts.some(({ failure, end }) => !failure && end > job.shape.headerEnd)) job.counts.successes ||= 1;

  for (const { start, end, firstRecordEnd, outputBytes, failure } of parts) {
    const isFirst = start === work.start;
    // An attempt that has got further has met a new failure, which has retries of its own.
    const failures = isFirst ? work.failures : 0;
    // Under a rate, a part of several records counts for as many as the whole work.
    const records = firstRecordEnd < end ? work.records : undefined;
    const part: Attempt = {
      ...attempt,
      work: { ...work, start, end, failures, records },
      firstRecordEnd,
      output: state.nextId(),
      startedMs: isFirst ? attempt.startedMs : undefined,
    };
    if (failure) acceptFailure(state, { attempt: part, failure });
    else if (job.halted) discard(state, part, 'drop');
    else acceptDone(state, part, { kind: 'done' }, { outputBytes, endsMidLine: false });
  }
}

function freeSlot(state: State, attempt: Attempt): void {
  state.running.delete(attempt.id);
  attempt.job.running.delete(attempt);
  state.slot(attempt.slot).attempt = undefined;
  if (!state.keepsWorkerIn(attempt.slot)) state.emit({ kind: 'retire', slot: attempt.slot });
}

function acceptDone(state: State, attempt: Attempt, outcome: Done, ended: Output): void {
  const { job, work } = attempt;
  const slot = state.slot(attempt.slot);
  slot.deaths = 0;
  slot.lastWorkerKey = job.shape.workerKey;
  if (work.kind === 'headerProbe') {
    job.headerProbe = 'done';
    state.emit({ kind: 'learnHeader', job: job.key, attempt: attempt.id });
    return;
  }
  // A command such as head is done with a stream before the stream has ended.
  if (work.end === Infinity) {
    job.size = Math.max(work.start, outcome.unreadFrom ?? 0);
    work.end = job.size;
  }
  const hasStoppedAsSerialRun = outcome.hiddenStatus !== undefined && work.end >= job.size;
  const mustReadAll = lengthOf(work) < job.size && !job.shape.allowsUnread && !hasStoppedAsSerialRun;
  if (outcome.unreadFrom !== undefined && mustReadAll) {
    recover(state, attempt, { kind: 'leftInputUnread' });
    return;
  }
  if (work.kind === 'lastRun') clearFault(state, job, work.start);
  const { reused } = outcome;
  for (const at of reused?.passedCuts ?? []) job.uncheckedCuts.delete(at);
  const tookMs = reused ? reused.tookMs : state.nowMs - (attempt.startedMs ?? state.nowMs);
  const committed: Committed = {
    start: work.start,
    end: work.end,
    output: attempt.output ?? attempt.id,
    outputBytes: ended.outputBytes,
    noResult: outcome.noResult,
    endsMidLine: ended.endsMidLine,
    tookMs,
    ...(hasStoppedAsSerialRun && { failedBefore: outcome.unreadFrom ?? work.end }),
  };
  hold(state, job, committed);
  state.emit({ kind: 'commit', job: job.key, attempt: attempt.id, work: committed });
  if (work.end > job.shape.headerEnd) {
    job.counts.successes++;
    job.counts.rejectedInARow = 0;
    if (reused) job.hasReused = true;
    else noteWitness(attempt);
  }
  // Of an attempt's parts, only the first has a time.
  if (!job.shape.divisible || lengthOf(work) === 0 || attempt.startedMs === undefined || tookMs === undefined)
    return;
  measure(state, attempt, { ms: tookMs, outputBytes: ended.outputBytes }, outcome.startupMs);
  if (reused) return;
  job.counts.workedMs += tookMs;
  job.counts.workedBytes += lengthOf(work);
}

/** Adds what a finished attempt cost to its worker's cost model. */
function measure(
  state: State,
  attempt: Attempt,
  { ms, outputBytes }: { ms: number; outputBytes: number },
  startupMs: number | undefined,
): void {
  const { workerKey } = attempt.job.shape;
  const measurement = {
    bytes: lengthOf(attempt.work),
    ms,
    outputBytes,
    isOneRecord: !holdsSeveralRecords(attempt),
  };
  if (state.costModels.size >= COST_MODELS_MAX) state.costModels.clear();
  const model = state.costModels.get(workerKey) ?? new CostModel(measurement);
  model.learn(measurement, startupMs);
  state.costModels.set(workerKey, model);
}

function exitOf({ job, work }: Attempt, outcome: Failed): Attempt['exit'] {
  const mayBeLastWord = job.shape.lastWord !== undefined && work.kind !== 'headerProbe';
  if (!mayBeLastWord || !outcome.hasWholeOutput || !isOrdinaryExit(outcome.failure)) return undefined;
  // A command that cannot be run is no more likely to run on a longer range.
  const wasAtEnd = outcome.unreadFrom === undefined && isRetryable(outcome.failure);
  return { readTo: outcome.unreadFrom ?? work.end, wasAtEnd };
}

/** Decides what follows a failed attempt: at once, or when a rehearsal has answered. */
export function acceptFailure(state: State, failed: FailedAttempt): void {
  const { attempt, failure } = failed;
  // Another attempt that waited for the same rehearsal may just have ended the job.
  if (attempt.job.halted || liesPastFault(attempt.job, attempt.work))
    discard(state, attempt, 'drop', failure);
  else if (suspendForRehearsal(state, failed)) return;
  else if (failure.kind === 'timedOut') recover(state, attempt, failure);
  else recoverOrExcuse(state, attempt, failure);
}

/** A failure that a shortage explains spends no retry. */
function recoverOrExcuse(state: State, attempt: Attempt, failure: Failure): void {
  if (mayBeShortage(state, attempt, failure)) {
    lowerThrottle(state, attempt.job, 'too many processes', Math.floor(attempt.concurrencyAtStart / 2));
  } else if (!excuseKill(state, attempt, failure)) {
    recover(state, attempt, failure);
    return;
  }
  attempt.work.attempts++;
  requeue(state, attempt, 'retry', failure);
}

/** A worker that died before it read anything is held against its slot, and not against the work. */
function acceptDiedOnStart(state: State, attempt: Attempt, failure: Failure): void {
  if (!isRetryable(failure)) {
    recover(state, attempt, failure);
    return;
  }
  requeue(state, attempt, 'retry', failure);
  if (excuseKill(state, attempt, failure)) return;
  if (noteDeath(state, attempt.slot) === 'giveUp') {
    const times = state.slot(attempt.slot).deaths;
    failJob(state, attempt.job, { kind: 'keepsDying', times, last: failure });
  }
}

/** Has the attempt's work run again, without spending one of its retries. */
function requeue(state: State, attempt: Attempt, next: Next, failure?: Failure): void {
  discard(state, attempt, next, failure);
  enqueue(attempt.job, attempt.work);
}
