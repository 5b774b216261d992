import type { JobId } from '../../model/events.js';
import { failureOf } from '../../model/failure.js';
import { invariant } from '../../model/invariant.js';
import { steadyMs } from '../../model/time.js';
import type { Destination } from '../../output/destination.js';
import type { JobRules } from '../../plan/facts.js';
import { mayRereadInput } from '../../plan/settling.js';
import { JobNotices, type FallBack } from '../messages/job-notices.js';
import { JobStderr } from '../messages/job-stderr.js';
import type { JobSetup } from '../setup/job-setup.js';
import { inputNameOf, type Task } from '../task.js';
import type { Context } from './context.js';
import { rulesOf } from './job-rules.js';

/** What the parts of one job's driver share: its opening, its attempts and its ending. */
export class DrivenJob {
  readonly context: Context;
  /** The plan's number for the job. */
  readonly key: number;
  readonly id: JobId;
  readonly task: Task;
  readonly destination: Destination;
  readonly rules: JobRules;
  readonly notices: JobNotices;
  readonly stderr: JobStderr;
  /** Set while the job is open. */
  setup: JobSetup | undefined;
  /** Set once a cut has failed its check. */
  fallBack: FallBack | undefined;
  isCancelled = false;
  /** Input bytes whose works have come from the cache. */
  reusedBytes = 0;
  /** Its lead has done what cannot be taken back, so it can no longer be split. */
  hasKeptLead = false;
  /** Resolves once every rejected record so far has been read from the input and committed. */
  committingRejects: Promise<void> | undefined;
  #startedMs: number | undefined;

  constructor(context: Context, job: Pick<DrivenJob, 'key' | 'id' | 'task' | 'destination'>) {
    this.context = context;
    this.key = job.key;
    this.id = job.id;
    this.task = job.task;
    this.destination = job.destination;
    this.rules = rulesOf(job.task, context);
    this.notices = new JobNotices(context, inputNameOf(job.task), job.task.options);
    this.stderr = new JobStderr(context.stderr);
  }

  /** For the effects that the plan gives only to a job that is open. */
  get requiredSetup(): JobSetup {
    invariant(this.setup, 'an effect for a job that is not open');
    return this.setup;
  }

  get ownsDestination(): boolean {
    return this.task.output.kind !== 'shared';
  }

  /** Whether a committed work's input must stay until the plan drops it. */
  get keepsInput(): boolean {
    const { input, shape, items } = this.requiredSetup;
    return (
      input.source.arrivesGradually && (mayRereadInput(this.rules, shape) || items?.areNumbered === true)
    );
  }

  /** Emits `job-started` once, and returns the start time. */
  markStarted(): number {
    if (this.#startedMs !== undefined) return this.#startedMs;
    const origin = this.task.input.kind === 'generated' ? { generated: true as const } : {};
    this.context.emit({ event: 'job-started', id: this.id, path: inputNameOf(this.task), ...origin });
    this.#startedMs = steadyMs();
    return this.#startedMs;
  }

  reportIoFailure(error: unknown): void {
    const destinationFailed = this.destination.error !== undefined;
    this.context.loop.post({ kind: 'ioFailed', job: this.key, failure: failureOf(error), destinationFailed });
  }
}
