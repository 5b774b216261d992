import type { JobStatus } from '../model/events.js';
import type { Progress } from '../model/ports.js';
import { Queue } from '../model/queue.js';
import type { Effect } from './effects.js';
import type { Committed, JobRules, JobShape } from './facts.js';
import type { Pace } from './pace.js';

/** A range that is waiting or running. The part of a job that is not cut yet is one long waiting work. */
export interface Work {
  start: number;
  end: number;
  /** The run on the header alone. Its range is empty. */
  probe?: boolean;
  /** Cut to size, and so ready to start. */
  ready?: boolean;
  /** Its first record is to be tried alone, to see whether anything works. */
  sample?: boolean;
  bytesMax?: number;
  /** Its length when it was last told to halve. */
  halvedFrom?: number;
  // The pieces of a work inherit these three, so that cutting never renews a budget.
  attempts: number;
  failures: number;
  halvings: number;
}

export interface Running {
  readonly id: number;
  readonly job: Job;
  readonly work: Work;
  readonly slot: number;
  readonly askedMs: number;
  /** How many attempts ran, this one included, when it was started. */
  readonly among: number;
  /** Unset until a worker has the work. */
  startedMs?: number;
  firstRecordEnd: number;
  progress: Progress;
  /** When it last read or wrote, or was last named for doing neither. */
  movedMs: number;
  tickedMs?: number;
  trim: 'possible' | 'asked' | 'spent';
  /** When a change of the worker count stops waiting for it. */
  yieldMs?: number;
  /** Set once it has been told to stop. Whatever it answers then, its output is dropped. */
  verdict?: 'timedOut' | 'resplit' | 'abandoned';
}

export interface Job {
  readonly key: number;
  readonly rules: JobRules;
  phase: 'queued' | 'working' | 'releasing' | 'ending';
  /** A cancel came while the job was ending. */
  cancelRequested?: boolean;
  status: JobStatus;
  /** Unset until the input is open. */
  shape?: JobShape;
  size: number;
  /** The `open` or `cut` that is out. */
  question?: { id: number; starved: boolean; work?: Work; purpose?: 'size' | 'sample' };
  /** In file order. */
  waiting: Work[];
  readonly running: Set<Running>;
  /** Not yet released, by start. */
  readonly committed: Map<number, Committed>;
  releasedTo: number;
  /** Being written. */
  releasing?: readonly Committed[];
  header: 'unneeded' | 'asked' | 'known';
  /** After a failure, when the attempts before it stop being waited for. */
  abandonMs?: number;
  bytes: number;
  works: number;
  retries: number;
  rejected: number;
  rejectedInARow: number;
  successes: number;
  noResult?: number;
  hadResult: boolean;
  /** Its neighbours in its lane. */
  before?: Job;
  after?: Job;
}

export interface Slot {
  running?: Running;
  /** In a row, with no work done between. */
  deaths: number;
  diedMs: number;
  /** The key of the worker that last did a work in it. */
  served?: string;
  /** The slot rests until then. */
  respawnMs?: number;
}

export class State {
  nowMs = 0;
  capacity = Infinity;
  /** Set while the machine has no descriptor or process to spare. */
  shortage?: { sinceMs: number; retryMs: number };
  /** After a shortage, fewer attempts run for a while, which leaves the workers room for their own children. */
  squeeze?: { width: number; atMs: number; easeMs: number };
  heldBytes = 0;
  heldWorks = 0;
  /** When the last release began. */
  releasedMs = 0;
  effects: Effect[] = [];
  readonly jobs = new Map<number, Job>();
  readonly queued = new Queue<Job>();
  /** The jobs whose input is open, in the order they came. */
  working: Job[] = [];
  readonly laneEnds = new Map<string, Job>();
  readonly running = new Map<number, Running>();
  readonly slots: Slot[] = [];
  readonly paces = new Map<string, Pace>();
  workers: number;
  readonly bufferBytes: number;
  #lastId = 0;

  constructor(workers: number, bufferBytes: number) {
    this.workers = workers;
    this.bufferBytes = bufferBytes;
  }

  /** How many attempts may run at once. */
  get width(): number {
    return Math.min(this.workers, this.capacity, this.squeeze?.width ?? Infinity);
  }

  nextId(): number {
    return ++this.#lastId;
  }

  slot(index: number): Slot {
    return (this.slots[index] ??= { deaths: 0, diedMs: 0 });
  }

  emit(effect: Effect): void {
    this.effects.push(effect);
  }
}
