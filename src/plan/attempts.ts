import { isRetryable } from '../model/failure.js';
import { STALL_NOTICE_MS } from '../model/limits.js';
import type { Outcome, Progress } from '../model/ports.js';
import { lengthOf } from '../model/range.js';
import type { Committed, Fact } from './facts.js';
import { failJob } from './jobs.js';
import { Pace } from './pace.js';
import { recover } from './recovery.js';
import { hold } from './release.js';
import { blameShortage, noteDeath, noteShortage } from './respawn.js';
import type { Running, State } from './state.js';
import { enlist, rangeOf, stop } from './works.js';

type Ended = Extract<Fact, { kind: 'ended' }>;

const PACES_MAX = 1000;

export function acceptEnded(state: State, running: Running, ended: Ended): void {
  const { job, work, verdict } = running;
  const { outcome } = ended;
  state.running.delete(running.id);
  job.running.delete(running);
  state.slot(running.slot).running = undefined;
  if (running.slot >= state.workers) state.emit({ kind: 'retire', slot: running.slot });

  const discard = { kind: 'discard', job: job.key, attempt: running.id, range: rangeOf(work) } as const;
  // A stopped attempt may still end well, as one that traps SIGTERM does, with only part of its output.
  if (verdict === undefined && outcome.kind === 'done') succeed(state, running, outcome, ended);
  else if (job.status !== 'done') state.emit({ ...discard, next: 'drop' });
  else if (verdict === 'timedOut')
    recover(state, running, { kind: 'timedOut', afterMs: job.rules.timeoutMs! });
  else if (verdict === 'resplit') {
    state.emit({ ...discard, next: 'resplit' });
    work.ready = work.probe;
    enlist(job, work);
  } else if (outcome.kind === 'failed' && blameShortage(state, running, outcome.failure)) {
    state.emit({ ...discard, failure: outcome.failure, next: 'retry' });
    work.attempts++;
    enlist(job, work);
  } else if (outcome.kind === 'failed' || (outcome.kind === 'diedOnStart' && !isRetryable(outcome.failure))) {
    recover(state, running, outcome.failure);
  } else if (outcome.kind !== 'done') {
    state.emit({
      ...discard,
      failure: outcome.kind === 'diedOnStart' ? outcome.failure : undefined,
      next: 'retry',
    });
    enlist(job, work);
    if (outcome.kind === 'deferred') noteShortage(state, job, outcome.shortage);
    else if (noteDeath(state, running.slot) === 'giveUp') {
      failJob(state, job, {
        kind: 'keepsDying',
        times: state.slot(running.slot).deaths,
        last: outcome.failure,
      });
    }
  }
}

/** Takes in an attempt's progress, and acts where it has run out of time. */
export function supervise(state: State, running: Running, progress: Progress | undefined): void {
  const { job } = running;
  // Time for which it waits for us is not its own.
  if (progress?.waiting && running.startedMs !== undefined)
    [running.startedMs, running.movedMs] = [
      running.startedMs + state.nowMs - (running.tickedMs ?? running.startedMs),
      state.nowMs,
    ];
  running.tickedMs = running.startedMs === undefined ? undefined : state.nowMs;
  const { startedMs } = running;
  if (
    progress &&
    (progress.consumed !== running.progress.consumed || progress.produced !== running.progress.produced)
  ) {
    running.progress = progress;
    running.movedMs = state.nowMs;
  }
  if (state.nowMs >= (job.abandonMs ?? Infinity)) stop(state, running, 'abandoned');
  if (startedMs === undefined || running.verdict) return;
  if (job.rules.timeoutMs !== undefined) {
    if (state.nowMs - startedMs >= job.rules.timeoutMs) stop(state, running, 'timedOut');
  } else if (state.nowMs - running.movedMs >= STALL_NOTICE_MS && job.size > 0) {
    state.emit({
      kind: 'stalled',
      job: job.key,
      attempt: running.id,
      range: rangeOf(running.work),
      forMs: state.nowMs - running.movedMs,
    });
    running.movedMs = Infinity;
  }
}

function succeed(
  state: State,
  running: Running,
  outcome: Extract<Outcome, { kind: 'done' }>,
  { outputBytes, endsMidLine }: Ended,
): void {
  const { job, work } = running;
  const shape = job.shape!;
  const slot = state.slot(running.slot);
  slot.deaths = 0;
  slot.served = shape.workerKey;
  if (work.probe) {
    job.header = 'known';
    state.emit({ kind: 'learnHeader', job: job.key, attempt: running.id });
    return;
  }
  // A command such as head is done with a stream before the stream is.
  if (work.end === Infinity) work.end = job.size = outcome.unreadFrom ?? 0;
  if (outcome.unreadFrom !== undefined && lengthOf(work) < job.size && !shape.allowsUnread) {
    recover(state, running, { kind: 'leftInputUnread' });
    return;
  }
  const committed: Committed = {
    start: work.start,
    end: work.end,
    output: running.id,
    outputBytes,
    noResult: outcome.noResult,
    endsMidLine,
  };
  hold(state, job, committed);
  state.emit({ kind: 'commit', job: job.key, attempt: running.id, work: committed });
  if (work.end > shape.headerEnd) {
    job.successes++;
    job.rejectedInARow = 0;
  }
  if (!shape.divisible || lengthOf(work) === 0) return;
  const sample = { bytes: lengthOf(work), ms: state.nowMs - (running.startedMs ?? state.nowMs), outputBytes };
  if (state.paces.size >= PACES_MAX) state.paces.clear();
  const pace = state.paces.get(shape.workerKey) ?? new Pace(sample);
  pace.learn(sample, outcome.startupMs);
  state.paces.set(shape.workerKey, pace);
}
