import type { Progress } from '../../model/ports.js';
import { steadyMs } from '../../model/time.js';
import type { Effect } from '../../plan/effects.js';
import type { Fact } from '../../plan/facts.js';
import type { Plan } from '../../plan/plan.js';

/**
 * A tick that is later than this shows that this process was stopped or blocked.
 * That time is left out of the plan's clock, so that it uses up no worker's --timeout.
 */
const TICK_GAP_MS_MAX = 500;

/** What the loop needs of the engine. */
export interface Ports {
  perform(effect: Effect): void;
  progress(): ReadonlyMap<number, Progress>;
  /** Called when the plan, or `perform`, has thrown. */
  crashed(error: unknown): void;
}

/** The one loop: facts into the plan, effects out to the ports. */
export class Loop {
  readonly #plan: Plan;
  readonly #ports: Ports;
  #inbox: Fact[] = [];
  #isTurnScheduled = false;
  #timer: NodeJS.Timeout | undefined;
  #timerDueMs = Infinity;
  #suspendedMs = 0;

  constructor(plan: Plan, ports: Ports) {
    this.#plan = plan;
    this.#ports = ports;
  }

  /** The plan's clock, which stands still while this process is suspended. */
  nowMs(): number {
    this.#noteSuspension();
    return steadyMs() - this.#suspendedMs;
  }

  #noteSuspension(): void {
    const lateMs = steadyMs() - this.#suspendedMs - this.#timerDueMs;
    if (lateMs > TICK_GAP_MS_MAX) this.#suspendedMs += lateMs;
  }

  /** Queues a fact for the next turn. It may be called from anywhere, even a poll callback or an effect. */
  post(fact: Fact): void {
    this.#inbox.push(fact);
    if (this.#isTurnScheduled) return;
    this.#isTurnScheduled = true;
    setImmediate(() => {
      this.#isTurnScheduled = false;
      this.#turn();
    });
  }

  /** Gives the plan a fact at once, since a free slot may wait on it. Never call it during an effect. */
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
    this.#scheduleTick(this.#plan.tickMs);
  }

  #scheduleTick(inMs: number | undefined): void {
    const dueMs = this.nowMs() + (inMs ?? Infinity);
    if (inMs !== undefined && dueMs >= this.#timerDueMs) return;
    clearTimeout(this.#timer);
    this.#timerDueMs = dueMs;
    if (inMs === undefined) return;
    this.#timer = setTimeout(() => {
      this.#noteSuspension();
      this.#timerDueMs = Infinity;
      this.answer({ kind: 'tick', progress: this.#ports.progress() });
    }, inMs);
  }
}
