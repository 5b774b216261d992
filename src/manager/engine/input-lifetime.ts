import { MiB } from '../../model/limits.js';
import type { Source } from '../../model/source.js';
import type { JobSetup } from '../setup/job-setup.js';
import type { OpenRequest } from '../setup/opened-job.js';
import type { DrivenJob } from './driven-job.js';

/** So much of a stream that cannot be opened again is kept for a fall-back. Memory holds no more. */
export const KEPT_STREAM_BYTES = 256 * MiB;

/**
 * What a job has begun to use for its input, so that its end can close that at any point: a wait for a server
 * or a producer, the source, the runs of a trial, and the demand for agents.
 */
export class InputLifetime {
  /** Set as soon as the source is open, which is before the rest of the job's setup is. */
  source: Source | undefined;
  /** Set while the opening waits for a server or a producer. */
  giveUpWait: (() => void) | undefined;
  /** Why the input turned out, after its last work, not to be what was opened. */
  change: Error | undefined;
  /** The source has been told to drop its bytes up to here. */
  droppedTo = 0;
  readonly #job: DrivenJob;
  /** Made on demand, since most jobs have no trial. */
  #controller: AbortController | undefined;
  #closing: Promise<void> | undefined;
  #endDemand: (() => void) | undefined;

  constructor(job: DrivenJob) {
    this.#job = job;
  }

  get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  /**
   * Whether the source is not yet that of the job's setup. A job that falls back may have an earlier setup.
   */
  get isOpening(): boolean {
    return this.source !== undefined && this.source !== this.#job.setup?.input.source;
  }

  readonly hooks: Pick<OpenRequest, 'onSource' | 'onWait' | 'inputSignal'> = {
    onSource: (source) => {
      this.source = source;
      this.droppedTo = 0;
      this.#throwIfClosing();
    },
    onWait: (giveUp) => {
      this.#throwIfClosing();
      this.giveUpWait = giveUp;
    },
    inputSignal: () => {
      this.#controller ??= new AbortController();
      if (this.isClosing) this.#controller.abort();
      return this.#controller.signal;
    },
  };

  /** No attempt and no check will read the input before `end`. */
  dropTo(end: number): void {
    const { input, needsStreamKept } = this.#job.requiredSetup;
    if (!this.#job.keepsInput || (needsStreamKept && end <= KEPT_STREAM_BYTES)) return;
    input.source.drop({ start: this.droppedTo, end });
    this.droppedTo = end;
  }

  /**
   * Tells a runner that launches agents how many slots the job could use, counting no further than `enough`.
   */
  requestAgents({ runner, input }: Pick<JobSetup, 'runner' | 'input'>, mayBeCut: boolean): void {
    const { task } = this.#job;
    if (this.isClosing) return;
    this.#endDemand ??= runner.addDemand?.(async (enough) => {
      // A sample needs an agent, but its records are counted with the job that it is from.
      if (task.sampleListener) return 0;
      if (task.input.kind === 'generated') return Math.max(1, task.input.lines ?? 1);
      return mayBeCut ? Math.max(1, await input.countRecords(enough)) : 1;
    });
  }

  close(): Promise<void> {
    this.#closing ??= this.#closeAfterNotices();
    return this.#closing;
  }

  /** A notice may still need the input, for its line numbers. */
  async #closeAfterNotices(): Promise<void> {
    const job = this.#job;
    const { source } = this;
    this.#endDemand?.();
    this.#controller?.abort();
    await source?.verifyWhole?.(() => job.isCancelled).catch((error: Error) => (this.change = error));
    if (source && source.growth > 0 && !this.change) job.notices.inputGrew(source.growth, source.size);
    await job.notices.allGiven;
    if (!job.isCancelled) await job.committingRejects;
    job.setup?.input.close();
    if (this.isOpening) this.source?.close();
    else this.giveUpWait?.();
  }

  #throwIfClosing(): void {
    if (this.isClosing) throw new Error('the job has ended');
  }
}
