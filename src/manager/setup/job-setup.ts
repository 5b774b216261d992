import type { JobPlan } from '../../commands/job-plan.js';
import type { Input } from '../../input/input.js';
import type { Runner } from '../../model/ports.js';
import type { Pace } from '../../model/verdict.js';
import type { Worker } from '../../model/worker.js';
import type { EarlyLines } from '../../output/early-lines.js';
import type { JobOutput } from '../../output/job-output.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { WrittenThrough } from '../../output/sinks/written-through.js';
import type { WrittenOutput } from '../../output/written-output.js';
import type { Committed, JobShape } from '../../plan/facts.js';
import type { CachedWorks } from '../cache/cached-works.js';
import type { JobCache } from '../cache/job-cache.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { CommandVersion } from '../command/command-version.js';
import type { JobChecks } from '../trial/job-checks.js';
import type { JobReads } from './job-reads.js';
import type { Items } from './items.js';
import type { OverwriteCheck } from './overwrite-check.js';

/** What a trial has made of a job that began as one work. */
export interface LaterPlan {
  readonly plan: JobPlan;
  readonly pace: Pace | undefined;
  /** Gives a setup with an output of its own. */
  readonly setUp: () => Promise<JobSetup>;
}

/** A job's plan, and all that has been opened to carry it out. */
export interface JobSetup {
  readonly plan: JobPlan;
  /** The plan's way to run the command. Its workers are as the runner has prepared them. */
  readonly spec: CommandSpec;
  readonly commandVersion: CommandVersion;
  readonly runner: Runner;
  readonly input: Input;
  readonly output: JobOutput;
  readonly journal: JobJournal | undefined;
  /** Set where the output is kept track of, by a journal, a cache or a feature. */
  readonly reads?: JobReads;
  /** These two are set under --cache. */
  readonly cache?: JobCache;
  readonly cachedWorks?: CachedWorks;
  readonly shape: JobShape;
  /** The works that earlier runs have done. */
  readonly restored: readonly Committed[];
  /** An earlier run has finished the job's output, which this one leaves alone. */
  readonly isSkipped?: boolean;
  /** A guess at the size of an input that has not all arrived, or Infinity. */
  readonly estimateSize: () => number;
  /** Where the plan has a lead: the worker for that. */
  readonly leadWorker?: Worker;
  /** Set where the job began with a lead that may print as it goes. */
  readonly earlyLines?: EarlyLines;
  /** Set where each attempt gives the job's whole output, as it is to be written. */
  readonly writeThrough?: () => WrittenThrough | undefined;
  /** Where the plan may be cut later: decides again. */
  readonly replan?: (isForLead: boolean) => Promise<LaterPlan>;
  /** Set where the plan's cuts are checked. */
  readonly checks?: JobChecks;
  /** For such a plan, or one whose works are held: what its works have written to each destination. */
  readonly written?: readonly WrittenOutput[];
  /** For such a plan: the input is a stream that cannot be opened again, so a fall-back needs it kept. */
  readonly needsStreamKept?: boolean;
  /** Set where the works are split on the user's word, and their files have not been seen. */
  readonly overwrites?: OverwriteCheck;
  /** Set under --each. */
  readonly items?: Items;
  /** For such a plan, once `output` is closed: gives the setup of the serial run. */
  readonly fallBack?: (reason: string) => Promise<JobSetup>;
}
