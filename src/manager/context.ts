import type { PipeCopies } from '../input/pipe-copies.js';
import type { Runner } from '../model/ports.js';
import type { Destination } from '../output/destination.js';
import type { Rejects } from '../output/rejects.js';
import type { SpoolStore } from '../output/spool.js';
import type { Guard } from '../posix/guard.js';
import type { Announcer } from './announcer.js';
import type { Loop } from './loop.js';
import type { JobOptions } from './options.js';
import type { SampleHost } from './trial/sample-jobs.js';
import type { SharedTrials } from './trial/shared-trials.js';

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
  readonly unordered: boolean;
  /** The promise rejects where the cluster cannot be reached. */
  readonly runner: Promise<Runner>;
  /** Whether the whole engine has been stopped. The reason is then told once, and not by each job. */
  readonly isStopped: () => boolean;
  readonly trials: SharedTrials;
  /** Takes the jobs that run a trial's samples. */
  readonly sampleHost: SampleHost;
  /** Whether the user has said, in any way, that a job with these options is to run in several works. */
  readonly asksForWorkers: (options: JobOptions) => boolean;
}
