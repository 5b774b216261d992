import type { PipeCopies } from '../../input/pipe-copies.js';
import type { Producer } from '../../input/sources/producer.js';
import type { JobId } from '../../model/events.js';
import type { Runner } from '../../model/ports.js';
import type { RunnerTraits } from '../../model/runner-traits.js';
import type { Destination } from '../../output/destination.js';
import type { SerialRun, SerialStages } from '../../output/merges/merge.js';
import type { Packers } from '../../output/packing/packers.js';
import type { Rejects } from '../../output/rejects.js';
import type { Spool, SpoolStore } from '../../output/spool.js';
import type { Guard } from '../../posix/processes/guard.js';
import type { RunCaches } from '../cache/run-caches.js';
import type { Announcer } from '../messages/announcer.js';
import type { JobOptions } from '../options.js';
import type { Task } from '../task.js';
import type { SampleHost } from '../trial/sample-jobs.js';
import type { SharedTrials } from '../trial/shared-trials.js';
import type { Loop } from './loop.js';

/** Asks for the last stages of a job's pipeline to be run once. */
export interface SerialRequest {
  readonly owner: { readonly id: JobId; readonly task: Task };
  readonly stages: SerialStages;
  readonly input: Producer;
  readonly output: Spool;
  readonly runner: RunnerTraits;
}

/** The parts of an engine that all its jobs share. */
export interface Context extends Pick<Announcer, 'emit' | 'notice' | 'stderr'> {
  readonly loop: Loop;
  readonly guard: Guard;
  readonly pipeCopies: PipeCopies;
  readonly store: SpoolStore;
  /** The --rejects file. */
  readonly rejects: Rejects | undefined;
  /** The destination for `{out:FILE}`, which is complete when `main` is. */
  readonly openFurther: (main: Destination, path: string) => Destination;
  readonly caches: () => Promise<RunCaches>;
  readonly packers: () => Promise<Packers>;
  /** Whether the user has given the run more than one input. */
  readonly hasSeveralJobs: () => boolean;
  readonly unordered: boolean;
  /** The promise rejects where the cluster cannot be reached. */
  readonly runner: Promise<Runner>;
  /** Whether the whole engine has been stopped. The reason is then told once, and not by each job. */
  readonly isStopped: () => boolean;
  readonly runSerially: (request: SerialRequest) => SerialRun;
  readonly trials: SharedTrials;
  /** Takes the jobs that run a trial's samples. */
  readonly sampleHost: SampleHost;
  /** Whether the user has said, in any way, that a job with these options is to run in several works. */
  readonly asksForWorkers: (options: JobOptions) => boolean;
}
