import assert from 'node:assert/strict';
import { LOCAL_TRAITS } from '../../../dist/lib/src/model/runner-traits.js';

/** The scenario's own jobs are numbered below this. */
const FIRST_SAMPLE_KEY = 100;
const RULES = {
  isUrgent: true,
  unordered: false,
  summarised: false,
  retries: 0,
  retriesAfterKill: 2,
  allowsRejects: false,
};
const SHAPE = {
  size: 10,
  divisible: false,
  headerEnd: 0,
  probesHeader: false,
  workerKey: 'sample',
  style: 'filter',
  runner: LOCAL_TRAITS,
  allowsUnread: false,
  merged: false,
};
const FAILED = { kind: 'failed', failure: { kind: 'exited', code: 3 } };
const KILLED = { kind: 'failed', failure: { kind: 'signalled', signal: 9 } };

/** The trials of one simulated manager. Each runs rounds of samples as urgent jobs, while its job waits. */
export class Trials {
  /** The samples that have not concluded, by the plan's number for each. */
  #samples = new Map();
  #nextKey = FIRST_SAMPLE_KEY;
  #world;

  /** `world` has the `random`, the `auditor`, and `tell`, `after` and `faulty`. */
  constructor(world) {
    this.#world = world;
  }

  get isIdle() {
    return this.#samples.size === 0;
  }

  /** Whether a sample is ready to run and has no slot yet. */
  get awaitsSlot() {
    return [...this.#samples.values()].some(({ isWaiting, isCancelled }) => isWaiting && !isCancelled);
  }

  /** Calls `onVerdict` after the last round, unless the trial is aborted. */
  run(owner, onVerdict, rounds = this.#world.random.int(1, 3)) {
    const onEnded = () => (rounds > 1 ? this.run(owner, onVerdict, rounds - 1) : onVerdict());
    const round = { samplesLeft: this.#world.random.int(1, 3), onEnded };
    for (let count = 0; count < round.samplesLeft; count++) {
      const job = this.#nextKey++;
      this.#samples.set(job, { owner, round, kills: 0, isWaiting: true, isCancelled: false });
      this.#world.tell({ kind: 'submitted', job, rules: RULES });
    }
  }

  /** The owner's input has been closed. */
  abort(owner) {
    for (const [job, sample] of this.#samples) {
      if (sample.owner !== owner) continue;
      sample.round.onEnded = undefined;
      this.#world.after(0, () => this.#cancel(job));
    }
  }

  /** Returns whether the effect was a sample's. */
  perform(effect, workers) {
    const { kind, job } = effect;
    if (!(job >= FIRST_SAMPLE_KEY)) return false;
    const { after, tell } = this.#world;
    const answer = (fact) => after(0, () => tell({ job, ...fact }));
    const sample = this.#samples.get(job);
    assert(!['cut', 'trim', 'try', 'reshape'].includes(kind), 'a sample was cut');
    if (kind === 'open') answer(this.#openAnswer());
    else if (kind === 'start') this.#start(sample, effect, workers);
    else if (kind === 'stop') after(this.#world.random.int(0, 60), () => sample.end(FAILED));
    else if (kind === 'release') answer({ kind: 'released' });
    else if (kind === 'finish') answer({ kind: 'finished', complete: true });
    else if (kind === 'closeOutput') answer({ kind: 'outputClosed' });
    else if (kind === 'conclude') after(0, () => this.#conclude(job));
    return true;
  }

  #openAnswer() {
    if (this.#world.faulty('deferred')) return { kind: 'openDeferred', shortage: 'too many open files' };
    return { kind: 'opened', shape: SHAPE, restored: [] };
  }

  #start(sample, effect, workers) {
    const { auditor, random, after, tell, faulty, nowMs } = this.#world;
    const { job, attempt, slot } = effect;
    assert(sample.isWaiting, 'a sample ran twice');
    sample.isWaiting = false;
    auditor.takeSlot(effect, workers);
    let isOver = false;
    const end = (outcome) => {
      if (isOver) return;
      isOver = true;
      auditor.freeSlot(slot);
      if (outcome === KILLED) sample.kills++;
      const isRetried = outcome === KILLED && sample.kills <= RULES.retriesAfterKill;
      sample.isWaiting = outcome.kind === 'deferred' || isRetried;
      tell({ kind: 'ended', attempt, outcome, outputBytes: 0, endsMidLine: false });
    };
    sample.end = end;
    if (faulty('deferred')) return after(0, () => end({ kind: 'deferred', shortage: 'too many processes' }));
    after(0, () => tell({ kind: 'started', attempt, atMs: nowMs(), firstRecordEnd: SHAPE.size }));
    // A sample that hangs is cancelled at its time limit.
    if (faulty('hang')) return after(500, () => this.#cancel(job));
    const failure = random.chance(0.3) ? FAILED : KILLED;
    after(random.int(0, 60), () => end(random.chance(0.3) ? failure : { kind: 'done' }));
  }

  #cancel(job) {
    const sample = this.#samples.get(job);
    if (!sample) return;
    sample.isCancelled = true;
    this.#world.tell({ kind: 'cancelled', job });
  }

  #conclude(job) {
    const { round, isWaiting, isCancelled } = this.#samples.get(job);
    assert(!isWaiting || isCancelled, 'a sample ended that was to run again');
    this.#samples.delete(job);
    this.#world.tell({ kind: 'concluded', job });
    if (--round.samplesLeft === 0) round.onEnded?.();
  }
}
