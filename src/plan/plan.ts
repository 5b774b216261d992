import { acceptEnded, supervise } from './attempts.js';
import type { Effect } from './effects.js';
import type { Fact } from './facts.js';
import { acceptOpened, acceptSized, addJob, failJob, halt, removeJob } from './jobs.js';
import { acceptTrimmed, rebalance, resize, trimIfLarge } from './rebalance.js';
import { acceptReleased, advance, tallyOf } from './release.js';
import { noteDeath, noteShortage, respawnDue } from './respawn.js';
import { acceptCut, schedule } from './schedule.js';
import { State, type Job } from './state.js';

/** Every decision that gangsaw makes about works. It does no I/O and reads no clock: facts go in, effects come out. */
export class Plan {
  readonly #state: State;
  #idleSlots = 0;

  constructor(workers: number, bufferBytes: number) {
    this.#state = new State(workers, bufferBytes);
  }

  /** How soon a `tick` is wanted, if at all. */
  get tickMs(): number | undefined {
    const { running, jobs, slots, shortage, working } = this.#state;
    if (running.size > 0)
      return this.#idleSlots > 0 && [...running.values()].some(({ trim }) => trim === 'possible') ? 10 : 25;
    return (shortage && jobs.size > 0) ||
      working.some((job) => job.releasing) ||
      slots.some((slot) => slot.respawnMs !== undefined)
      ? 25
      : undefined;
  }

  /** Facts that came together are taken together, so that a burst of jobs is seen before the first is cut. */
  accept(facts: Iterable<Fact>, nowMs: number): Effect[] {
    const state = this.#state;
    state.nowMs = nowMs;
    for (const fact of facts) {
      const job = this.#learn(fact);
      if (job) advance(state, job);
    }
    respawnDue(state);
    this.#idleSlots = schedule(state);
    rebalance(state, this.#idleSlots);
    const { effects } = state;
    state.effects = [];
    return effects;
  }

  /** Returns the job that the fact may have moved on. */
  #learn(fact: Fact): Job | undefined {
    const state = this.#state;
    if (fact.kind === 'submitted') addJob(state, fact.job, fact.rules);
    else if ('job' in fact) return this.#learnOfJob(fact);
    else if ('attempt' in fact) return this.#learnOfAttempt(fact);
    else if (fact.kind === 'resized') resize(state, fact.workers);
    else if (fact.kind === 'capacity') state.capacity = fact.slots;
    else if (fact.kind === 'idleWorkerDied') noteDeath(state, fact.slot);
    else {
      for (const running of state.running.values()) {
        supervise(state, running, fact.progress.get(running.id));
        trimIfLarge(state, running);
      }
    }
    return undefined;
  }

  #learnOfJob(fact: Exclude<Extract<Fact, { job: number }>, { kind: 'submitted' }>): Job | undefined {
    const state = this.#state;
    const job = state.jobs.get(fact.job);
    if (!job) return undefined;
    if (fact.kind === 'concluded') return removeJob(state, job);
    if (job.phase === 'ending') {
      this.#learnOfEndingJob(job, fact);
      return undefined;
    }
    switch (fact.kind) {
      case 'finished':
      case 'outputClosed':
        break;
      case 'opened':
        acceptOpened(state, job, fact.shape, fact.restored);
        break;
      case 'openDeferred':
        job.question = undefined;
        noteShortage(state, job, fact.shortage);
        break;
      case 'awaitingInput':
        if (job.question) job.question.starved = true;
        break;
      case 'sized':
        acceptSized(job, fact.size);
        break;
      case 'cut':
        acceptCut(job, fact.request, fact.at);
        break;
      case 'released':
        acceptReleased(state, job);
        break;
      case 'ioFailed':
        failJob(state, job, fact.failure);
        break;
      case 'cancelled':
        if (job.status === 'done') halt(state, job, 'cancelled', 0);
        break;
    }
    return job;
  }

  #learnOfEndingJob(job: Job, fact: Fact): void {
    const state = this.#state;
    if (fact.kind === 'cancelled') job.cancelRequested = true;
    else if (fact.kind === 'ioFailed' && job.status === 'done') {
      if (job.cancelRequested && !fact.destinationFailed) job.status = 'cancelled';
      else failJob(state, job, fact.failure);
    } else if (fact.kind === 'finished') {
      if (!fact.complete && job.status === 'done') job.status = 'cancelled';
      state.emit({ kind: 'closeOutput', job: job.key, tally: tallyOf(job) });
    } else if (fact.kind === 'outputClosed')
      state.emit({ kind: 'conclude', job: job.key, tally: tallyOf(job) });
  }

  #learnOfAttempt(fact: Extract<Fact, { attempt: number }>): Job | undefined {
    const state = this.#state;
    const running = state.running.get(fact.attempt);
    // A late word from an attempt that has ended.
    if (!running) return undefined;
    if (fact.kind === 'trimmed') acceptTrimmed(state, running, fact.end);
    else if (fact.kind === 'started') {
      running.startedMs = running.movedMs = fact.atMs;
      running.firstRecordEnd = fact.firstRecordEnd;
      if (state.shortage) state.shortage.sinceMs = state.nowMs;
    } else {
      // Its descriptors and its process are free again.
      if (fact.outcome.kind !== 'deferred') state.shortage = undefined;
      acceptEnded(state, running, fact);
    }
    return running.job;
  }
}
