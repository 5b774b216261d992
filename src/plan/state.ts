import { Queue } from '../model/queue.js';
import type { CostModel } from './cost-model.js';
import type { Effect } from './effects.js';
import type { Attempt, Job, OpeningJob, OpenJob, QueuedJob, Turn } from './job.js';
import type { RateLimiter } from './rate-limiter.js';

export interface Slot {
  attempt?: Attempt;
  /** How many of the slot's workers have died in a row, with no work done between. */
  deaths: number;
  lastDeathMs: number;
  /** The key of the worker that last did a work in this slot. */
  lastWorkerKey?: string;
  /** The slot takes no work until then. */
  respawnAtMs?: number;
}

/** What the plan has concluded about the machine's memory from the workers that were killed. */
interface Memory {
  /** How many attempts seem to fit. */
  limit: number;
  /** How long the limit stays as it is before it is raised. */
  holdMs: number;
  changedMs: number;
  /** Whether the limit's last change was upward. */
  wasRaised: boolean;
  lastKillMs: number;
}

/** Everything that the plan knows. */
export class State {
  nowMs = 0;
  /** The worker count that the user has asked for. */
  workers: number;
  /** How many slots the runner has. */
  capacity = Infinity;
  /** Set while the machine has no descriptor or process to spare. */
  shortage?: { sinceMs: number; retryAtMs: number };
  /** After a shortage, fewer attempts run for a while, which leaves workers room for their own children. */
  throttle?: { limit: number; loweredMs: number; raiseAtMs: number };
  readonly memory: Memory = {
    limit: Infinity,
    holdMs: 0,
    changedMs: -Infinity,
    wasRaised: false,
    lastKillMs: -Infinity,
  };
  readonly rateLimiters = new Map<string, RateLimiter>();
  /** When a work that a rate or a retry's delay holds back may start. Each scheduling sets it anew. */
  wakeAtMs = Infinity;
  /** The bound on `heldBytes`, from --buffer. */
  readonly bufferBytes: number;
  /** The output that is committed and not yet written. */
  heldBytes = 0;
  heldWorks = 0;
  /** When the last release began. */
  lastReleaseMs = 0;
  effects: Effect[] = [];
  readonly jobs = new Map<number, Job>();
  /** A job that was aborted while it waited stays here until it reaches the front. */
  readonly queued = new Queue<QueuedJob>();
  /** Urgent jobs wait here, and not in `queued`. */
  readonly urgent = new Queue<QueuedJob>();
  /** The jobs whose input is open or being opened, in the order in which they came. */
  active: (OpeningJob | OpenJob)[] = [];
  /** The last job in line for each shared output, by `JobRules.outputKey`. */
  readonly lastTurns = new Map<string, Turn>();
  readonly running = new Map<number, Attempt>();
  readonly slots: Slot[] = [];
  /** By `JobShape.workerKey`. */
  readonly costModels = new Map<string, CostModel>();
  #lastId = 0;

  constructor(workers: number, bufferBytes: number) {
    this.workers = workers;
    this.bufferBytes = bufferBytes;
  }

  /** How many attempts may run at once. */
  get concurrency(): number {
    return Math.min(this.workers, this.capacity, this.throttle?.limit ?? Infinity, this.memory.limit);
  }

  /** Whether whole jobs can keep every slot busy. */
  get hasManyQueued(): boolean {
    return this.queued.length >= 2 * this.concurrency;
  }

  /** Whether the slot is one that may keep a persistent worker. */
  keepsWorkerIn(slot: number): boolean {
    return slot < Math.min(this.workers, this.memory.limit);
  }

  wakeBy(ms: number): void {
    this.wakeAtMs = Math.min(this.wakeAtMs, ms);
  }

  nextId(): number {
    return ++this.#lastId;
  }

  slot(index: number): Slot {
    return (this.slots[index] ??= { deaths: 0, lastDeathMs: 0 });
  }

  emit(effect: Effect): void {
    this.effects.push(effect);
  }

  /** Takes a job off the active list, and has its input closed. */
  closeInput(job: OpeningJob | OpenJob): void {
    this.active = this.active.filter((other) => other !== job);
    this.emit({ kind: 'closeInput', job: job.key });
  }
}
