import type { Source } from '../../model/source.js';
import type { JobSetup } from '../setup/job-setup.js';
import type { OpenRequest } from '../setup/open-job.js';
import type { TrialEnd } from '../trial/job-trials.js';
import type { DrivenJob } from './driven-job.js';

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
  readonly #job: DrivenJob;
  /** Made on demand, since most jobs have no trial. */
  readonly #controllers = new Map<TrialEnd, AbortController>();
  #closing: Promise<void> | undefined;
  #endDemand: (() => void) | undefined;

  constructor(job: DrivenJob) {
    this.#job = job;
  }

  get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  readonly hooks: Pick<OpenRequest, 'onSource' | 'onWait' | 'signalFor'> = {
    onSource: (source) => {
      this.source = source;
      this.#throwIfClosing();
    },
    onWait: (giveUp) => {
      this.#throwIfClosing();
      this.giveUpWait = giveUp;
    },
    signalFor: (ending) => {
      const controller = this.#controllers.get(ending) ?? new AbortController();
      this.#controllers.set(ending, controller);
      if (ending === 'cancelled' ? this.#job.isCancelled : this.isClosing) controller.abort();
      return controller.signal;
    },
  };

  /** Ends the trial's runs that are to end at this point. */
  abortTrials(ending: TrialEnd): void {
    this.#controllers.get(ending)?.abort();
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
    this.abortTrials('inputClosed');
    await source?.verifyWhole?.(() => job.isCancelled).catch((error: Error) => (this.change = error));
    if (source && source.growth > 0 && !this.change) job.notices.inputGrew(source.growth, source.size);
    await job.notices.allGiven;
    if (!job.isCancelled) await job.committingRejects;
    if (job.setup) job.setup.input.close();
    else if (this.source) this.source.close();
    else this.giveUpWait?.();
  }

  #throwIfClosing(): void {
    if (this.isClosing) throw new Error('the job has ended');
  }
}
