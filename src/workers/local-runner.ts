import { invariant } from '../model/invariant.js';
import {
  ENDED_ATTEMPT,
  type Attempt,
  type AttemptListener,
  type AttemptRequest,
  type Runner,
  type WorkerListener,
} from '../model/ports.js';
import { LOCAL_TRAITS } from '../model/runner-traits.js';
import type { FeedSource } from '../model/source.js';
import { keyOf, type FilterWorker, type PersistentWorker, type Worker } from '../model/worker.js';
import type { Guard } from '../posix/processes/guard.js';
import { withChecks } from './checked-program.js';
import { FilterAttempt } from './filter.js';
import { Launcher } from './launcher.js';
import { PersistentProcess } from './persistent.js';
import { startSleep } from './sleep.js';
import type { FileWatch } from './watching/file-watch.js';

/** Runs attempts in child processes, and keeps each slot's persistent worker between them. */
export class LocalRunner implements Runner {
  readonly traits = LOCAL_TRAITS;
  readonly #launcher: Launcher;
  readonly #guard: Guard;
  /** Each is loaded for the first worker that needs it, since most runs have none. */
  #confinedAttempts: typeof import('./confined-attempt.js') | undefined;
  #filesAttempts: typeof import('./files-attempt.js') | undefined;
  /** By slot. */
  readonly #persistent = new Map<number, { worker: PersistentWorker; process: PersistentProcess }>();

  constructor(guard: Guard, slots: () => number, listener: WorkerListener) {
    this.#guard = guard;
    this.#launcher = new Launcher(guard, slots, listener);
  }

  async prepare(worker: Worker): Promise<Worker> {
    if (worker.kind === 'filter' && (worker.confined || worker.held))
      this.#confinedAttempts ??= await import('./confined-attempt.js');
    if (worker.kind === 'filter' && worker.files) this.#filesAttempts ??= await import('./files-attempt.js');
    await this.#launcher.prepare(worker);
    return withChecks(worker);
  }

  start(request: AttemptRequest<FeedSource>, given: AttemptListener): Attempt {
    const { worker, slot } = request;
    const listener = worker.isWatched ? this.#addingFootprint(given) : given;
    if (worker.kind === 'sleep') return startSleep(worker.ms, listener);
    if (worker.kind === 'filter') return this.#startFilter(worker, request, listener);
    const current = this.#processFor(slot, worker);
    if (current instanceof PersistentProcess) return current.take(request, listener);
    listener.ended(current);
    return ENDED_ATTEMPT;
  }

  /** Whether the slot has a persistent worker running already. */
  hosts(slot: number): boolean {
    return this.#persistent.get(slot)?.process.isUsable === true;
  }

  respawn(slot: number): void {
    const worker = this.#persistent.get(slot)?.worker;
    // If the worker cannot be started, the slot's next work finds that out and reports it.
    if (worker) this.#processFor(slot, worker);
  }

  retire(slot: number): void {
    this.#persistent.get(slot)?.process.retire();
    this.#persistent.delete(slot);
  }

  close(how: 'finish' | 'ask' | 'force'): Promise<void> {
    for (const slot of this.#persistent.keys()) this.retire(slot);
    if (how !== 'finish') this.#launcher.stopAll(how);
    return this.#launcher.allGone();
  }

  #addingFootprint(listener: AttemptListener): AttemptListener {
    let watch: FileWatch | undefined;
    return {
      ...listener,
      started: (pid) => {
        watch = pid === null ? undefined : this.#launcher.watchOf(pid);
        listener.started(pid);
      },
      ended: (outcome) => {
        const hasRun = outcome.kind === 'done' || outcome.kind === 'failed';
        listener.ended(hasRun ? { ...outcome, footprint: watch?.footprint() } : outcome);
      },
    };
  }

  #startFilter(
    worker: FilterWorker,
    request: AttemptRequest<FeedSource>,
    listener: AttemptListener,
  ): Attempt {
    const [launcher, guard] = [this.#launcher, this.#guard];
    if (worker.confined || worker.held) {
      invariant(this.#confinedAttempts, 'a confined worker that was not prepared');
      return new this.#confinedAttempts.ConfinedAttempt({ launcher, guard }, worker, request, listener);
    }
    if (!worker.files) return new FilterAttempt(launcher, worker, request, listener);
    invariant(this.#filesAttempts, 'a worker with placeholders that was not prepared');
    return new this.#filesAttempts.FilesAttempt({
      worker,
      request,
      listener,
      guard,
      makeDirectory: () => guard.tempDirectory(),
      start: (...started) => new FilterAttempt(launcher, ...started),
    });
  }

  #processFor(slot: number, worker: PersistentWorker): ReturnType<typeof PersistentProcess.start> {
    const current = this.#persistent.get(slot);
    if (current?.process.isUsable && keyOf(current.worker) === keyOf(worker)) return current.process;
    this.retire(slot);
    const process = PersistentProcess.start(this.#launcher, worker, slot);
    if (process instanceof PersistentProcess) this.#persistent.set(slot, { worker, process });
    return process;
  }
}
