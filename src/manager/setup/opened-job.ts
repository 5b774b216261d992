import type { Destination } from '../../output/destination.js';
import type { Sink } from '../../output/sinks/sink.js';
import type { JobPlanner, PlannedJob } from '../planning/job-planner.js';
import type { JobSetup } from './job-setup.js';
import type { OpenCommand } from './open-command.js';
import type { InputRequest, OpenInput } from './open-input.js';
import type { OutputRequest } from './open-output.js';
import type { ShardRecord } from './shard-record.js';

export interface OpenRequest
  extends InputRequest, Pick<PlannedJob, 'id' | 'mayRunUncut' | 'mayLead' | 'inputSignal' | 'onTrial'> {
  readonly destination: Destination;
  /** The job's index among those that write to its destination. */
  readonly jobIndex: number;
  /** Called when the job's merge needs no further work. */
  readonly stopWorks: () => void;
}

/** What a job keeps from one plan to the next. */
export interface OpenedJob
  extends OpenInput, Pick<JobSetup, 'journal' | 'earlyLines' | 'reads' | 'cache' | 'items'> {
  readonly request: OpenRequest;
  readonly command: OpenCommand;
  readonly sink: Sink;
  readonly shardRecord: ShardRecord | undefined;
  /** Unset for bytes that a feature has made. */
  readonly planner: JobPlanner | undefined;
  /** The destination of each `{out:FILE}`. */
  readonly further: OutputRequest['further'];
  /** Its first work began before its trial, and was not held. */
  readonly isCutLate?: boolean;
  /** Set once works have run that a fall-back may replace. */
  readonly written?: JobSetup['written'];
}
