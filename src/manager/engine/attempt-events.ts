import { BLAMELESS, type WorkFields } from '../../model/events.js';
import { describeFailure } from '../../model/failure.js';
import type { Range } from '../../model/range.js';
import type { EffectOf } from '../../plan/effects.js';
import type { DrivenJob } from './driven-job.js';

/** Emits the events of one attempt. In these, each of its parts is a work. */
export class AttemptEvents {
  /** Unset until a worker has taken the work. */
  worker: Pick<WorkFields, 'pid' | 'agent'> | undefined;
  readonly #job: DrivenJob;
  readonly #start: EffectOf<'start'>;

  constructor(job: DrivenJob, start: EffectOf<'start'>) {
    this.#job = job;
    this.#start = start;
  }

  started(pid: number | null, agent: string | undefined): void {
    this.worker = agent === undefined ? { pid } : { pid, agent };
    this.#announce(this.#start.range);
  }

  committed(work: Range): void {
    this.#announceIfLaterPart(work);
    const fields = this.#fieldsOf(work);
    if (fields) this.#job.context.emit({ event: 'work-done', ...fields });
  }

  discarded({ range, failure, next }: EffectOf<'discard'>): void {
    this.#announceIfLaterPart(range);
    const fields = this.#fieldsOf(range);
    const resplitCause = this.#start.isLead ? BLAMELESS.replaced : BLAMELESS.resized;
    const blamelessCause = next === 'resplit' ? resplitCause : BLAMELESS.stopped;
    const cause = failure ? describeFailure(failure) : blamelessCause;
    if (fields) this.#job.context.emit({ event: 'work-failed', ...fields, cause, next });
  }

  /** Only the first part has been said to start. */
  #announceIfLaterPart(range: Range): void {
    if (range.start > this.#start.range.start) this.#announce(range);
  }

  #announce(range: Range): void {
    const fields = this.#fieldsOf(range);
    if (fields) this.#job.context.emit({ event: 'work-started', ...fields });
  }

  /** Unset where no worker took the work, and for the run on the header alone, which is not a work. */
  #fieldsOf({ start, end }: Range): WorkFields | undefined {
    const { number: attempt, slot, probe } = this.#start;
    if (!this.worker || probe) return undefined;
    return { id: this.#job.id, start, end: end === Infinity ? null : end, attempt, slot, ...this.worker };
  }
}
