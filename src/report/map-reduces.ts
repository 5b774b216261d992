import type { JobId, JobStatus } from '../model/events.js';
import { Durations } from './durations.js';

/**
 * A map/reduce's jobs have ids such as `map-1` or `reduce-2`, and in a flow, its job's id and a dot in front.
 */
const PHASE_JOB_ID = /^(?<run>.*\.|)(?<phase>[a-z][a-z-]*)-\d+$/s;

export interface MapReduce {
  readonly fromMs: number;
  toMs: number;
  runningJobs: number;
  hasFailed: boolean;
}

/** Times each map/reduce in a log as a whole, from its first job's start to its last job's end. */
export class MapReduces {
  readonly times = new Durations();
  /** By the part of their jobs' ids that comes before the phase. */
  readonly #runs = new Map<string, MapReduce>();

  /** Returns the map/reduce that the job belongs to, if any. */
  jobStarted(id: JobId, isGenerated: boolean, atMs: number): MapReduce | undefined {
    const { run: name, phase } = PHASE_JOB_ID.exec(String(id))?.groups ?? {};
    // The map phase reads the user's input, and any other phase reads what gangsaw made of it.
    if (name === undefined || (phase !== 'map' && !isGenerated)) return undefined;
    if (id === `${name}map-1`) this.#finish(name);
    if (phase === 'map' && !this.#runs.has(name))
      this.#runs.set(name, { fromMs: atMs, toMs: atMs, runningJobs: 0, hasFailed: false });
    const run = this.#runs.get(name);
    if (run) run.runningJobs++;
    return run;
  }

  jobEnded(run: MapReduce, status: JobStatus, atMs: number): void {
    run.runningJobs--;
    run.toMs = Math.max(run.toMs, atMs);
    if (status !== 'done') run.hasFailed = true;
  }

  /** Call at the end of the log. */
  close(): void {
    for (const name of this.#runs.keys()) this.#finish(name);
  }

  #finish(name: string): void {
    const run = this.#runs.get(name);
    this.#runs.delete(name);
    if (run?.runningJobs === 0 && !run.hasFailed) this.times.add(run.toMs - run.fromMs);
  }
}
