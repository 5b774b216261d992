import { BLAMELESS, type GangsawEvent, type JobId, type WorkFields } from '../model/events.js';
import { Durations } from './durations.js';
import { MapReduces, type MapReduce } from './map-reduces.js';
import { Timeline, type Outcome, type Track } from './timeline.js';

type EventOf<Name> = Extract<GangsawEvent, { event: Name }>;

const SLOWEST_MAX = 10;
const RESIZES_MAX = 40;
const BLAMELESS_CAUSES: readonly string[] = Object.values(BLAMELESS);

/** A job as a log shows it. Its id may be used again once it has ended. */
export interface LoggedJob {
  readonly path: string;
  /** In epoch milliseconds. */
  readonly startTime: number;
  readonly fromMs: number;
  /** Whether gangsaw made its input, as it makes a map/reduce's partitions. */
  readonly isGenerated: boolean;
  readonly mapReduce?: MapReduce;
  /** Known once the job has ended. */
  bytes?: number;
}

export interface FinishedWork {
  readonly job: LoggedJob;
  readonly work: WorkFields;
  readonly ms: number;
}

interface RunningAttempt {
  readonly job: LoggedJob;
  readonly work: WorkFields;
  readonly track: Track;
  readonly fromMs: number;
}

/** Adds up one log as it is read. Each `…Ms` counts from the log's first event. */
export class LogTally {
  readonly timeline = new Timeline();
  readonly workTimes = new Durations();
  readonly jobTimes = new Durations();
  readonly mapReduces = new MapReduces();
  readonly works = { done: 0, reused: 0, failed: 0, stopped: 0, unfinished: 0 };
  readonly jobs = { done: 0, failed: 0, cancelled: 0, unfinished: 0 };
  readonly counts = {
    events: 0,
    bytes: 0,
    reusedBytes: 0,
    intermediateBytes: 0,
    retries: 0,
    resplits: 0,
    deaths: 0,
  };
  /** Slowest first. */
  readonly slowest: FinishedWork[] = [];
  readonly resizes: { atMs: number; workers: number }[] = [];
  firstTime: number | undefined;
  elapsedMs = 0;
  readonly #openJobs = new Map<JobId, LoggedJob>();
  readonly #running = new Map<string, RunningAttempt>();
  /** Where each slot's latest attempt was drawn, since `worker-died` names only a slot. */
  readonly #lastTracks = new Map<number, Track>();

  accept(event: GangsawEvent): void {
    this.firstTime ??= event.time;
    // The wall clock can be set back during a run.
    const atMs = Math.max(0, event.time - this.firstTime);
    this.elapsedMs = Math.max(this.elapsedMs, atMs);
    this.counts.events++;
    switch (event.event) {
      case 'job-started':
        return this.#jobStarted(event, atMs);
      case 'job-ended':
        return this.#jobEnded(event, atMs);
      case 'work-started':
        return this.#workStarted(event, atMs);
      case 'work-done':
        return this.#workDone(event, atMs);
      case 'work-reused':
        this.works.reused++;
        this.counts.reusedBytes += Math.max(0, event.end - event.start);
        return;
      case 'work-failed':
        return this.#workFailed(event, atMs);
      case 'resplit':
        this.counts.resplits++;
        return this.timeline.mark(this.timeline.general, 'resplit', atMs);
      case 'worker-died':
        this.counts.deaths++;
        return this.timeline.mark(this.#lastTracks.get(event.slot) ?? this.timeline.general, 'death', atMs);
      case 'resized':
        if (this.resizes.length < RESIZES_MAX) this.resizes.push({ atMs, workers: event.workers });
        return;
      case 'trial-started':
      case 'trial-ended':
      case 'cuts-checked':
      case 'fell-back':
      case 'serial-started':
      case 'serial-done':
      case 'serial-failed':
      case 'worker-spawned':
      case 'bad-directive':
    }
  }

  /** Call at the end of the log. Whatever is still open then counts as unfinished. */
  close(): void {
    for (const attempt of this.#running.values()) this.#abandon(attempt, this.elapsedMs);
    this.jobs.unfinished += this.#openJobs.size;
    this.#openJobs.clear();
    this.mapReduces.close();
  }

  #jobStarted(event: EventOf<'job-started'>, fromMs: number): void {
    const { id, path, time } = event;
    if (this.#openJobs.has(id)) this.jobs.unfinished++;
    const isGenerated = event.generated === true;
    const mapReduce = this.mapReduces.jobStarted(id, isGenerated, fromMs);
    this.#openJobs.set(id, { path, startTime: time, fromMs, isGenerated, mapReduce });
  }

  #jobEnded({ id, status, bytes }: EventOf<'job-ended'>, atMs: number): void {
    const job = this.#openJobs.get(id);
    this.#openJobs.delete(id);
    this.jobs[status]++;
    if (!job) return;
    job.bytes = bytes;
    if (status === 'done') this.jobTimes.add(Math.max(0, atMs - job.fromMs));
    if (job.mapReduce) this.mapReduces.jobEnded(job.mapReduce, status, atMs);
  }

  #workStarted(work: WorkFields & { time: number }, fromMs: number): void {
    const key = keyOf(work);
    const earlier = this.#running.get(key);
    if (earlier) this.#abandon(earlier, fromMs);
    const track = this.timeline.occupy(work.slot, work.agent);
    this.#lastTracks.set(work.slot, track);
    const unknownJob = { path: `job ${work.id}`, startTime: work.time, fromMs, isGenerated: false };
    const job = this.#openJobs.get(work.id) ?? unknownJob;
    this.#running.set(key, { job, work, track, fromMs });
  }

  #workDone(work: WorkFields, atMs: number): void {
    const bytes = Math.max(0, (work.end ?? 0) - work.start);
    if (this.#openJobs.get(work.id)?.isGenerated) this.counts.intermediateBytes += bytes;
    else this.counts.bytes += bytes;
    const attempt = this.#endAttempt(work, 'done', atMs);
    if (!attempt) return;
    const ms = Math.max(0, atMs - attempt.fromMs);
    this.workTimes.add(ms);
    const msToBeat = this.slowest[SLOWEST_MAX - 1]?.ms ?? -1;
    if (ms <= msToBeat) return;
    this.slowest.push({ job: attempt.job, work, ms });
    this.slowest.sort((a, b) => b.ms - a.ms);
    this.slowest.splice(SLOWEST_MAX);
  }

  #workFailed(work: EventOf<'work-failed'>, atMs: number): void {
    const { cause, next } = work;
    const isAtFault = !BLAMELESS_CAUSES.includes(cause);
    const runsAgain = next === 'retry' || next === 'resplit';
    if (isAtFault && runsAgain) this.counts.retries++;
    const attempt = this.#endAttempt(work, isAtFault ? 'failed' : 'stopped', atMs, cause);
    const track = attempt?.track ?? this.timeline.general;
    if (runsAgain) this.timeline.mark(track, next, atMs);
    else if (isAtFault) this.timeline.mark(track, 'failure', atMs);
  }

  /** For an attempt whose end is not in the log. */
  #abandon({ work, track }: RunningAttempt, atMs: number): void {
    this.#endAttempt(work, 'unfinished', atMs);
    this.timeline.mark(track, 'unfinished', atMs);
  }

  /** Returns the attempt, unless its start is not in the log. */
  #endAttempt(work: WorkFields, outcome: Outcome, atMs: number, cause?: string): RunningAttempt | undefined {
    const key = keyOf(work);
    const attempt = this.#running.get(key);
    this.#running.delete(key);
    this.works[outcome]++;
    if (!attempt) return undefined;
    const { track, fromMs, job } = attempt;
    const { start, end, line } = work;
    const toMs = Math.max(fromMs, atMs);
    this.timeline.add({ track, fromMs, toMs, outcome, path: job.path, start, end, line, cause });
    return attempt;
  }
}

/** Pairs an attempt's start with its end. `end` is left out, because a trim changes it. */
function keyOf({ id, start, attempt, slot }: WorkFields): string {
  return `${start} ${attempt} ${slot} ${typeof id} ${id}`;
}
