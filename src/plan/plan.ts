import { invariant } from '../model/invariant.js';
import { acceptOpened, acceptSized, addJob, removeJob } from './admission.js';
import { acceptEnded, acceptFailure, acceptStarted } from './attempts.js';
import { acceptChecked, acceptObserved } from './cut-checks.js';
import type { Effect } from './effects.js';
import { acceptWhileEnding, advance } from './ending.js';
import type { Fact } from './facts.js';
import { cancelJob, failJob, satisfyJob } from './halt.js';
import type { EndingJob, Job } from './job.js';
import { acceptLeadOver, acceptReshaped, acceptTried } from './late-cuts.js';
import { raiseMemoryLimitIfDue } from './memory.js';
import { RESIZE_GRACE_MS, rebalance, resize } from './rebalance.js';
import { acceptReleased } from './release.js';
import { acceptRehearsed } from './repeats.js';
import { noteDeath, respawnDue } from './respawn.js';
import { acceptCut, schedule } from './schedule.js';
import { noteShortage, raiseThrottleIfDue } from './shortage.js';
import { State } from './state.js';
import { supervise } from './supervise.js';
import { acceptTrimmed, trimIfLarge } from './trim.js';

type JobFact = Exclude<Extract<Fact, { job: number }>, { kind: 'submitted' }>;
type AttemptFact = Extract<Fact, { attempt: number }>;

const TICK_MS = 25;
/** Ticks come faster while an idle slot could take over part of a running work. */
const STEALING_TICK_MS = 10;
/** A longer wait is made of several, since a timer cannot be set for just any length. */
const WAKE_MS_MAX = 60_000;

/** Makes every decision about works. It does no I/O and reads no clock: facts go in, and effects come out. */
export class Plan {
  readonly #state: State;
  #idleSlots = 0;

  constructor(workers: number, bufferBytes: number) {
    this.#state = new State(workers, bufferBytes);
  }

  /** How soon a `tick` is wanted, if at all. */
  get tickMs(): number | undefined {
    const { wakeAtMs, nowMs } = this.#state;
    if (wakeAtMs === Infinity) return this.#pollMs;
    return Math.min(Math.max(1, Math.ceil(wakeAtMs - nowMs)), this.#pollMs ?? WAKE_MS_MAX);
  }

  /** How many attempts a shortage of memory, processes or descriptors lets run. Usually Infinity. */
  get shortageLimit(): number {
    const { memory, throttle } = this.#state;
    return Math.min(memory.limit, throttle?.limit ?? Infinity);
  }

  get #pollMs(): number | undefined {
    const { running, jobs, slots, shortage, active } = this.#state;
    if (running.size > 0) {
      const maySteal = this.#idleSlots > 0 && [...running.values()].some(({ trim }) => trim === 'possible');
      return maySteal ? STEALING_TICK_MS : TICK_MS;
    }
    const awaitsRetry = shortage !== undefined && jobs.size > 0;
    const awaitsRelease = active.some((job) => job.phase !== 'opening' && job.releasing);
    const awaitsRespawn = slots.some((slot) => slot.respawnAtMs !== undefined);
    return awaitsRetry || awaitsRelease || awaitsRespawn ? TICK_MS : undefined;
  }

  /** Facts that came together are taken together, so that a burst of jobs is seen before the first is cut. */
  accept(facts: Iterable<Fact>, nowMs: number): Effect[] {
    const state = this.#state;
    state.nowMs = nowMs;
    for (const fact of facts) acceptFact(state, fact);
    raiseThrottleIfDue(state);
    raiseMemoryLimitIfDue(state);
    respawnDue(state);
    this.#idleSlots = schedule(state);
    rebalance(state, this.#idleSlots);
    const { effects } = state;
    state.effects = [];
    return effects;
  }
}

function acceptFact(state: State, fact: Fact): void {
  if (fact.kind === 'submitted') addJob(state, fact.job, fact.rules);
  else if ('job' in fact) acceptJobFact(state, fact);
  else if ('attempt' in fact) acceptAttemptFact(state, fact);
  else if (fact.kind === 'resized') resize(state, fact.workers);
  else if (fact.kind === 'capacity') state.capacity = fact.slots;
  else if (fact.kind === 'idleWorkerDied') noteDeath(state, fact.slot);
  else {
    for (const attempt of state.running.values()) {
      supervise(state, attempt, fact.progress.get(attempt.id));
      trimIfLarge(state, attempt);
    }
  }
}

function acceptJobFact(state: State, fact: JobFact): void {
  const job = state.jobs.get(fact.job);
  if (!job) return;
  if (fact.kind === 'concluded') {
    removeJob(state, job);
    if (job.turn.next) advanceByKey(state, job.turn.next.job);
  } else if (job.phase === 'ending') {
    acceptWhileEnding(state, job, fact);
  } else {
    acceptBeforeEnding(state, job, fact);
    advanceByKey(state, job.key);
  }
}

/** A fact that does not fit the job's state is a late answer to a job that has since halted. */
function acceptBeforeEnding(state: State, job: Exclude<Job, EndingJob>, fact: JobFact): void {
  const isOpen = job.phase === 'working' || job.phase === 'draining';
  switch (fact.kind) {
    case 'opened':
      if (job.phase === 'opening') acceptOpened(state, job, fact.shape, fact.restored);
      break;
    case 'tried':
      if (isOpen) acceptTried(state, job, fact);
      break;
    case 'leadOver':
      if (isOpen) acceptLeadOver(state, job, fact.awaitsVerdict);
      break;
    case 'reshaped':
      if (isOpen) acceptReshaped(state, job, fact.shape, RESIZE_GRACE_MS);
      break;
    case 'openDeferred':
      if (job.phase === 'opening') job.request = undefined;
      noteShortage(state, job, fact.shortage);
      break;
    case 'awaitingInput':
      if ((isOpen || job.phase === 'opening') && job.request) job.request.awaitingInput = true;
      break;
    case 'sized':
      if (isOpen) acceptSized(job, fact.size);
      break;
    case 'cut':
      if (isOpen) acceptCut(job, fact);
      break;
    case 'rehearsed':
      if (isOpen) for (const failed of acceptRehearsed(job, fact)) acceptFailure(state, failed);
      break;
    case 'checked':
      if (isOpen) acceptChecked(state, job, fact);
      break;
    case 'observed':
      if (isOpen) acceptObserved(state, job, fact);
      break;
    case 'released':
      if (isOpen) acceptReleased(state, job);
      break;
    case 'ioFailed':
      failJob(state, job, fact.failure);
      break;
    case 'satisfied':
      if (isOpen) satisfyJob(state, job);
      break;
    case 'cancelled':
      cancelJob(state, job);
      break;
    case 'finished':
    case 'outputClosed':
    case 'concluded':
      invariant(false, 'a job was ended before the plan asked for that');
  }
}

function acceptAttemptFact(state: State, fact: AttemptFact): void {
  const attempt = state.running.get(fact.attempt);
  // An agent that was given up on may still report on an attempt that has ended.
  if (!attempt) return;
  if (fact.kind === 'started') acceptStarted(state, attempt, fact);
  else if (fact.kind === 'trimmed') acceptTrimmed(state, attempt, fact.end);
  else acceptEnded(state, attempt, fact);
  advance(state, attempt.job);
}

/** Looks the job up afresh, since a fact may have moved it to another state. */
function advanceByKey(state: State, key: number): void {
  const job = state.jobs.get(key);
  if (job) advance(state, job);
}
