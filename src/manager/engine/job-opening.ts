import type { Source } from '../../model/source.js';
import type { OpenRequest } from '../setup/open-job.js';

/**
 * What a job has begun to open, so that its end can close that at any point: a wait for a server or a
 * producer, the source, and the runs of a trial.
 */
export class JobOpening {
  /** Set as soon as the source is open, which is before the rest of the job's setup is. */
  source: Source | undefined;
  #giveUpWait: (() => void) | undefined;
  /** Made on demand, since most jobs have no trial. */
  readonly #controllers = new Map<Ending, AbortController>();
  readonly #endings = new Set<Ending>();

  readonly hooks: Pick<OpenRequest, 'onSource' | 'onWait' | 'signalFor'> = {
    onSource: (source) => {
      this.source = source;
      this.#throwIfClosed();
    },
    onWait: (giveUp) => {
      this.#throwIfClosed();
      this.#giveUpWait = giveUp;
    },
    signalFor: (ending) => {
      const controller = this.#controllers.get(ending) ?? new AbortController();
      this.#controllers.set(ending, controller);
      if (this.#endings.has(ending)) controller.abort();
      return controller.signal;
    },
  };

  /** Ends the trial's runs that are to end at this point, now and in future. */
  announce(ending: Ending): void {
    this.#endings.add(ending);
    this.#controllers.get(ending)?.abort();
  }

  /** Call it once the open has succeeded or failed. */
  forgetWait(): void {
    this.#giveUpWait = undefined;
  }

  /** Closes the source, or gives up the wait for it. */
  close(): void {
    if (this.source) this.source.close();
    else this.#giveUpWait?.();
  }

  #throwIfClosed(): void {
    if (this.#endings.has('inputClosed')) throw new Error('the job has ended');
  }
}

type Ending = Parameters<OpenRequest['signalFor']>[0];
