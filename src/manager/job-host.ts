import type { EventBody, JobId, Notice } from '../model/events.js';
import type { Destination } from '../output/destination.js';
import type { SpoolStore } from '../output/spool.js';
import type { Guard } from '../posix/processes/guard.js';
import type { Job } from './job.js';
import type { Task } from './task.js';

/** All that a feature, such as map/reduce or a flow, may ask of the engine. */
export interface JobHost {
  submit(task: Task): Job;
  /** The job with this id, if it has not ended. */
  find(id: JobId): Job | undefined;
  readonly unendedJobs: number;
  /** Resolves once no more than this many jobs are left. */
  drainTo(jobs: number): Promise<void>;
  /** Tells the progress figures how many jobs the caller has yet to submit. */
  expectJobs(count: number): void;
  /**
   * Runs jobs that follow one another.
   * In the gaps between those jobs, a terminating cluster still waits for the run.
   */
  asOneRun<Result>(run: () => Promise<Result>): Promise<Result>;
  /** How many attempts can run at once just now. */
  readonly width: number;
  /** Resolves once the runner has started, or has failed to and stopped the engine. */
  whenStarted(): Promise<void>;

  /** The manager's own `output`, if it was given one. */
  readonly sharedOutput: Destination | undefined;
  /** A further output for several jobs, which the caller closes. */
  openOutput(path: string, resume: boolean): Destination;
  /** Temporary files, which are removed however the run ends. */
  readonly temp: Guard;
  readonly store: SpoolStore;

  /** A notice with the same `once` as an earlier one is dropped. */
  readonly notice: (level: Notice['level'], text: string, once?: string) => void;
  readonly emit: (
    event: Extract<EventBody, { event: 'bad-directive' | 'trial-started' | 'trial-ended' }>,
  ) => void;

  readonly hasFailedJob: boolean;
  /** Cancels every job, and makes the manager's `close` reject with `reason`. */
  stop(reason: unknown): void;
  readonly stopped: { readonly reason: unknown } | undefined;
  readonly whenStopped: Promise<void>;
}
