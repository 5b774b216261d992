import type { Input } from '../input/input.js';
import type { Runner } from '../model/ports.js';
import type { JobOutput } from '../output/job-output.js';
import type { JobJournal } from '../output/journal/job-journal.js';
import type { Committed, JobShape } from '../plan/facts.js';
import type { CommandSpec } from './command-spec.js';
import type { CommandVersion } from './command-version.js';

/** All that a job's attempts need, once its input and output are open. */
export interface JobSetup {
  /** Its worker is as the runner has prepared it. */
  readonly spec: CommandSpec;
  readonly commandVersion: CommandVersion;
  readonly runner: Runner;
  readonly input: Input;
  readonly output: JobOutput;
  readonly journal: JobJournal | undefined;
  readonly shape: JobShape;
  /** The works that earlier runs have done. */
  readonly restored: readonly Committed[];
  /** Why the job runs as one work, in words, where the user might expect several. */
  readonly oneWorkReason: string | undefined;
  /** A guess at the size of an input that has not all arrived, or Infinity. */
  readonly estimateSize: () => number;
}
