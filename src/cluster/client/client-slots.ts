import type { Attempt, AttemptListener, AttemptRequest, Runner, WorkerListener } from '../../model/ports.js';
import { LOCAL_TRAITS } from '../../model/runner-traits.js';
import type { Worker } from '../../model/worker.js';
import type { Guard } from '../../posix/processes/guard.js';
import { LocalRunner } from '../../workers/local-runner.js';

export interface ClientSlotsOptions {
  readonly guard: Guard;
  readonly slots: number;
  readonly listener: WorkerListener;
  /** The cluster's. The plan's slots are the agents', so even a local job needs an agent to be launched. */
  readonly addDemand: Runner['addDemand'];
}

/**
 * Runs a cluster's local jobs on the client. The plan may start as many works as the cluster has slots, so
 * they wait here for one of the client's own, as they would on an agent's queue.
 */
export class ClientSlots implements Runner {
  readonly traits = LOCAL_TRAITS;
  readonly addDemand: Runner['addDemand'];
  readonly #runner: LocalRunner;
  readonly #freeSlots: number[];
  /** Each starts a waiting attempt in a slot. The oldest is first. */
  readonly #waiting = new Set<(slot: number) => void>();

  constructor({ guard, slots, listener, addDemand }: ClientSlotsOptions) {
    this.addDemand = addDemand;
    this.#runner = new LocalRunner(guard, () => slots, listener);
    this.#freeSlots = Array.from({ length: slots }, (_, slot) => slot);
  }

  prepare(worker: Worker): Promise<Worker> {
    return this.#runner.prepare(worker);
  }

  start(request: AttemptRequest, listener: AttemptListener): Attempt {
    let running: Attempt | undefined;
    const startIn = (slot: number): void => {
      const ended: AttemptListener['ended'] = (outcome) => {
        this.#freeSlots.unshift(slot);
        listener.ended(outcome);
        this.#startWaiting();
      };
      running = this.#runner.start({ ...request, slot }, { ...listener, ended });
    };
    const giveBack = (): void => {
      if (this.#waiting.delete(startIn)) listener.ended({ kind: 'deferred' });
    };
    this.#waiting.add(startIn);
    this.#startWaiting();
    return {
      progress: () => running?.progress() ?? { consumed: 0, produced: 0, waiting: true },
      trim: (keepShare) => running?.trim?.(keepShare),
      withdraw: () => (running ? running.withdraw?.() : giveBack()),
      stop: (how) => (running ? running.stop(how) : giveBack()),
    };
  }

  close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    return this.#runner.close(how);
  }

  #startWaiting(): void {
    for (const startIn of this.#waiting) {
      const slot = this.#freeSlots.shift();
      if (slot === undefined) return;
      this.#waiting.delete(startIn);
      startIn(slot);
    }
  }
}
