import { BLAMELESS, type GangsawEvent, type JobId, type WorkFields } from '../model/events.js';
import { Durations } from './durations.js';
import { Timeline, type Lane, type Outcome } from './timeline.js';

type Of<Name> = Extract<GangsawEvent, { event: Name }>;

const SLOWEST_MAX = 10;
const RESIZES_MAX = 40;
const BLAMELESS_CAUSES: readonly string[] = Object.values(BLAMELESS);

/** One use of a job's id. Its `bytes` are known once it has ended. */
export interface Job {
  readonly path: string;
  readonly fromMs: number;
  bytes?: number;
}

export interface Finished {
  readonly job: Job;
  readonly work: WorkFields;
  readonly ms: number;
}

interface Running {
  readonly job: Job;
  readonly work: WorkFields;
  readonly lane: Lane;
  readonly fromMs: number;
}

/** Adds up one log as it is read. Times are from its first event. */
export class Tally {
  readonly timeline = new Timeline();
  readonly workTimes = new Durations();
  readonly jobTimes = new Durations();
  readonly works = { done: 0, failed: 0, stopped: 0, unfinished: 0 };
  readonly jobs = { done: 0, failed: 0, cancelled: 0, unfinished: 0 };
  readonly counts = { events: 0, bytes: 0, retries: 0, resplits: 0, deaths: 0 };
  readonly slowest: Finished[] = [];
  readonly resizes: { atMs: number; workers: number }[] = [];
  firstTime: number | undefined;
  elapsedMs = 0;
  readonly #jobs = new Map<JobId, Job>();
  readonly #running = new Map<string, Running>();
  /** A death names only a slot. */
  readonly #lastLanes = new Map<number, Lane>();

  accept(event: GangsawEvent): void {
    // The wall clock can be set back during a run.
    const atMs = Math.max(0, event.time - (this.firstTime ??= event.time));
    this.elapsedMs = Math.max(this.elapsedMs, atMs);
    this.counts.events++;
    switch (event.event) {
      case 'job-started':
        if (this.#jobs.has(event.id)) this.jobs.unfinished++;
        return void this.#jobs.set(event.id, { path: event.path, fromMs: atMs });
      case 'job-ended':
        return this.#jobEnded(event, atMs);
      case 'work-started':
        return this.#started(event, atMs);
      case 'work-done':
        return this.#done(event, atMs);
      case 'work-failed':
        return this.#failed(event, atMs);
      case 'resplit':
        this.counts.resplits++;
        return this.timeline.mark(this.timeline.general, 'resplit', atMs);
      case 'worker-died':
        this.counts.deaths++;
        return this.timeline.mark(this.#lastLanes.get(event.slot) ?? this.timeline.general, 'death', atMs);
      case 'resized':
        if (this.resizes.length < RESIZES_MAX) this.resizes.push({ atMs, workers: event.workers });
        return;
      case 'worker-spawned':
      case 'bad-directive':
    }
  }

  /** Whatever is still open at the end of the log never ended. */
  close(): void {
    for (const { work } of this.#running.values()) this.#abandon(work, this.elapsedMs);
    this.jobs.unfinished += this.#jobs.size;
    this.#jobs.clear();
  }

  #jobEnded({ id, status, bytes }: Of<'job-ended'>, atMs: number): void {
    const job = this.#jobs.get(id);
    this.#jobs.delete(id);
    this.jobs[status]++;
    if (!job) return;
    job.bytes = bytes;
    if (status === 'done') this.jobTimes.add(Math.max(0, atMs - job.fromMs));
  }

  #started(work: WorkFields, fromMs: number): void {
    const key = keyOf(work);
    if (this.#running.has(key)) this.#abandon(work, fromMs);
    const lane = this.timeline.take(work.slot, work.agent);
    this.#lastLanes.set(work.slot, lane);
    this.#running.set(key, {
      job: this.#jobs.get(work.id) ?? { path: `job ${work.id}`, fromMs },
      work,
      lane,
      fromMs,
    });
  }

  #done(work: WorkFields, atMs: number): void {
    this.counts.bytes += Math.max(0, (work.end ?? 0) - work.start);
    const running = this.#end(work, 'done', atMs);
    if (!running) return;
    const ms = Math.max(0, atMs - running.fromMs);
    this.workTimes.add(ms);
    if (ms <= (this.slowest[SLOWEST_MAX - 1]?.ms ?? -1)) return;
    this.slowest.push({ job: running.job, work, ms });
    this.slowest.sort((a, b) => b.ms - a.ms).splice(SLOWEST_MAX);
  }

  #failed(work: Of<'work-failed'>, atMs: number): void {
    const { cause, next } = work;
    const atFault = !BLAMELESS_CAUSES.includes(cause);
    const again = next === 'retry' || next === 'resplit';
    if (atFault && again) this.counts.retries++;
    const lane = this.#end(work, atFault ? 'failed' : 'stopped', atMs, cause)?.lane ?? this.timeline.general;
    if (again || atFault) this.timeline.mark(lane, again ? next : 'failure', atMs);
  }

  #abandon(work: WorkFields, atMs: number): void {
    this.timeline.mark(this.#end(work, 'unfinished', atMs)!.lane, 'unfinished', atMs);
  }

  #end(work: WorkFields, outcome: Outcome, atMs: number, cause?: string): Running | undefined {
    const key = keyOf(work);
    const running = this.#running.get(key);
    this.#running.delete(key);
    this.works[outcome]++;
    if (!running) return undefined;
    const { lane, fromMs, job } = running;
    this.timeline.add({
      lane,
      fromMs,
      toMs: Math.max(fromMs, atMs),
      outcome,
      path: job.path,
      start: work.start,
      end: work.end,
      cause,
    });
    return running;
  }
}

/** Without `end`, which a trim changes. */
function keyOf({ id, start, attempt, slot }: WorkFields): string {
  return `${start} ${attempt} ${slot} ${typeof id} ${id}`;
}
