import assert from 'node:assert/strict';
import { LOCAL_TRAITS } from '../../../dist/lib/src/model/runner-traits.js';

const SHAPE = {
  size: Infinity,
  divisible: false,
  headerEnd: 0,
  probesHeader: false,
  workerKey: 'serial stage',
  style: 'filter',
  runner: LOCAL_TRAITS,
  allowsUnread: false,
  merged: false,
  lastWord: 'ofInput',
};
const INPUT_BYTES = 10;
const KILLED = { kind: 'failed', failure: { kind: 'signalled', signal: 15 } };
const EXITED = { kind: 'failed', failure: { kind: 'exited', code: 4 }, hasWholeOutput: true, unreadFrom: 1 };

/** The last stages of one job's pipeline. They are a job of their own, whose input is what that one releases. */
export class SerialStage {
  /** Set once the stages have ended. */
  status;
  key;
  #world;
  #hasAllInput = false;
  #wantsNoMore = false;
  #isCancelled = false;
  #hasExited = false;
  #attempt;
  #onEnded;

  /** `world` is as for `Trials`, and has the owner's `rules`. */
  constructor(world, owner, onEnded) {
    const { retries, asksForRetries } = world.rules;
    const rules = { isSerialStage: true, unordered: false, summarised: false, allowsRejects: false };
    this.key = -1 - owner;
    this.#world = world;
    this.#onEnded = [onEnded];
    world.tell({ kind: 'submitted', job: this.key, rules: { ...rules, retries, asksForRetries } });
  }

  /** They have read what they want, as `head` does. */
  haveEnough() {
    this.#wantsNoMore = true;
    this.#endIfFed();
  }

  endInput() {
    this.#hasAllInput = true;
    this.#world.tell({ kind: 'sized', job: this.key, size: INPUT_BYTES });
    if (this.#attempt?.isBesideSlots) this.#world.auditor.countSlot(this.#attempt);
    this.#endIfFed();
  }

  cancel() {
    this.#isCancelled = true;
    this.#world.tell({ kind: 'cancelled', job: this.key });
  }

  whenEnded(action) {
    if (this.status) action();
    else this.#onEnded.push(action);
  }

  perform(effect, workers) {
    const { kind, job } = effect;
    const { after, tell, random } = this.#world;
    const answer = (fact) => after(0, () => tell({ job, ...fact }));
    const attempt = this.#attempt;
    assert(!['cut', 'trim', 'try', 'reshape', 'rehearse'].includes(kind), 'serial stages were cut or tried');
    if (kind === 'open') after(0, () => tell({ kind: 'opened', job, shape: this.#shape, restored: [] }));
    else if (kind === 'start') this.#start(effect, workers);
    else if (kind === 'stop') this.#stop(attempt, random.int(0, 60));
    else if (kind === 'release') answer({ kind: 'released' });
    else if (kind === 'finish') answer({ kind: 'finished', complete: true });
    else if (kind === 'closeOutput') answer({ kind: 'outputClosed' });
    else if (kind === 'conclude') after(0, () => this.#conclude(effect.tally.status));
  }

  get #shape() {
    return { ...SHAPE, size: this.#hasAllInput ? INPUT_BYTES : Infinity };
  }

  #start(effect, workers) {
    const { auditor, after, tell, faulty, random, nowMs, rules } = this.#world;
    assert(!this.#attempt, 'serial stages ran twice at once');
    assert(!this.#hasExited || rules.asksForRetries, "the serial stages' own exit was retried unasked");
    const attempt = { ...effect, isBesideSlots: effect.range.end === Infinity };
    this.#attempt = attempt;
    if (attempt.isBesideSlots) auditor.takeSpareSlot(effect);
    else auditor.takeSlot(effect, workers);
    after(0, () => tell({ kind: 'started', attempt: effect.attempt, atMs: nowMs(), firstRecordEnd: 1 }));
    if (faulty('crash')) after(random.int(1, 50), () => this.#end(attempt, random.pick([KILLED, EXITED])));
    else this.#endIfFed();
  }

  #stop(attempt, inMs) {
    assert(this.#isCancelled, 'serial stages were stopped while their job went on');
    this.#world.after(inMs, () => this.#end(attempt, KILLED));
  }

  #endIfFed() {
    const attempt = this.#attempt;
    if (!this.#hasAllInput && !this.#wantsNoMore) return;
    const outcome = { kind: 'done', unreadFrom: this.#hasAllInput ? undefined : 1 };
    this.#world.after(this.#world.random.int(1, 60), () => this.#end(attempt, outcome));
  }

  #end(attempt, outcome) {
    if (!attempt || attempt !== this.#attempt) return;
    this.#attempt = undefined;
    this.#world.auditor.freeSlot(attempt.slot);
    // Only a shortage of processes excuses an exit.
    this.#hasExited = outcome === EXITED && this.#world.faults.deferred === 0;
    this.#world.tell({
      kind: 'ended',
      attempt: attempt.attempt,
      outcome,
      outputBytes: 0,
      endsMidLine: false,
    });
  }

  #conclude(status) {
    this.status = status;
    this.#world.tell({ kind: 'concluded', job: this.key });
    for (const action of this.#onEnded) action();
  }
}
