import type { Progress } from '../model/ports.js';
import { steadyMs } from '../model/time.js';
import type { Effect } from '../plan/effects.js';
import type { Fact } from '../plan/facts.js';
import type { Plan } from '../plan/plan.js';

/**
 * A longer gap between two ticks is time for which this process was stopped or blocked,
 * and is not held against a worker.
 */
const TICK_GAP_MS_MAX = 500;

export interface Ports {
  perform(effect: Effect): void;
  progress(): ReadonlyMap<number, Progress>;
  /** The plan or a port has thrown. */
  crashed(error: unknown): void;
}

/** The one loop: facts into the plan, effects out to the ports. */
export class Loop {
  readonly #plan: Plan;
  readonly #ports: Ports;
  #inbox: Fact[] = [];
  #turnBooked = false;
  #timer: NodeJS.Timeout | undefined;
  #timerDueMs = Infinity;
  #lostMs = 0;

  constructor(plan: Plan, ports: Ports) {
    this.#plan = plan;
    this.#ports = ports;
  }

  nowMs(): number {
    const lateMs = steadyMs() - this.#lostMs - this.#timerDueMs;
    if (lateMs > TICK_GAP_MS_MAX) this.#lostMs += lateMs;
    return steadyMs() - this.#lostMs;
  }

  /** Safe from anywhere, a poll callback or an effect included. */
  post(fact: Fact): void {
    this.#inbox.push(fact);
    if (this.#turnBooked) return;
    this.#turnBooked = true;
    setImmediate(() => {
      this.#turnBooked = false;
      this.#turn();
    });
  }

  /** For the answer that a free slot is waiting on, from a promise's callback. */
  answer(fact: Fact): void {
    this.#inbox.push(fact);
    this.#turn();
  }

  #turn(): void {
    if (this.#inbox.length === 0) return;
    const facts = this.#inbox;
    this.#inbox = [];
    try {
      for (const effect of this.#plan.accept(facts, this.nowMs())) this.#ports.perform(effect);
    } catch (error) {
      this.#ports.crashed(error);
    }
    this.#bookTick(this.#plan.tickMs);
  }

  #bookTick(inMs: number | undefined): void {
    const dueMs = this.nowMs() + (inMs ?? Infinity);
    if (inMs !== undefined && dueMs >= this.#timerDueMs) return;
    clearTimeout(this.#timer);
    this.#timerDueMs = dueMs;
    if (inMs === undefined) return;
    this.#timer = setTimeout(() => {
      this.nowMs();
      this.#timerDueMs = Infinity;
      this.answer({ kind: 'tick', progress: this.#ports.progress() });
    }, inMs);
  }
}
