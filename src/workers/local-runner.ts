import {
  ENDED_ATTEMPT,
  type Attempt,
  type AttemptListener,
  type Order,
  type Runner,
  type WorkerListener,
} from '../model/ports.js';
import type { Supply } from '../model/source.js';
import { keyOf, type Worker } from '../model/worker.js';
import type { Guard } from '../posix/guard.js';
import { withChecks } from './checked-program.js';
import { FilterAttempt } from './filter.js';
import { Launcher } from './launcher.js';
import { PersistentWorker } from './persistent.js';
import { startSleep } from './sleep.js';

type Persistent = Extract<Worker, { kind: 'persistent' }>;

/** Runs attempts in child processes, and keeps each slot's persistent worker between them. */
export class LocalRunner implements Runner {
  readonly isRemote = false;
  readonly #launcher: Launcher;
  readonly #residents = new Map<number, { worker: Persistent; process: PersistentWorker }>();

  constructor(guard: Guard, slots: () => number, listener: WorkerListener) {
    this.#launcher = new Launcher(guard, slots, listener);
  }

  prepare(worker: Worker): Promise<Worker> {
    return worker.kind === 'sleep' ? Promise.resolve(worker) : withChecks(worker);
  }

  start(order: Order<Supply>, listener: AttemptListener): Attempt {
    const { worker, slot } = order;
    if (worker.kind === 'sleep') return startSleep(worker.ms, listener);
    if (worker.kind === 'filter') return new FilterAttempt(this.#launcher, worker, order, listener);
    const resident = this.#residentFor(slot, worker);
    if (resident instanceof PersistentWorker) return resident.take(order, listener);
    listener.ended(resident);
    return ENDED_ATTEMPT;
  }

  /** Whether the slot has a persistent worker running already. */
  hosts(slot: number): boolean {
    return this.#residents.get(slot)?.process.isUsable === true;
  }

  respawn(slot: number): void {
    const worker = this.#residents.get(slot)?.worker;
    // If it cannot be started, the slot's next work finds that out and reports it.
    if (worker) this.#residentFor(slot, worker);
  }

  retire(slot: number): void {
    this.#residents.get(slot)?.process.retire();
    this.#residents.delete(slot);
  }

  close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    for (const slot of this.#residents.keys()) this.retire(slot);
    if (how !== 'finish') this.#launcher.stopAll(how);
    return this.#launcher.allGone();
  }

  #residentFor(slot: number, worker: Persistent): ReturnType<typeof PersistentWorker.start> {
    const resident = this.#residents.get(slot);
    if (resident?.process.isUsable && keyOf(resident.worker) === keyOf(worker)) return resident.process;
    this.retire(slot);
    const process = PersistentWorker.start(this.#launcher, worker, slot);
    if (process instanceof PersistentWorker) this.#residents.set(slot, { worker, process });
    return process;
  }
}
