import type { Journal } from './journal.js';

/** Where jobs' bytes go. */
export interface Output {
  /** The buffers may be used again once this has resolved. */
  write(buffers: readonly Buffer[]): Promise<void>;
  /** `complete`: all its jobs are done. `resumable`: some are not, and may be taken up later. `abandoned`: they will not be. */
  close(state: 'complete' | 'resumable' | 'abandoned'): Promise<void>;
  readonly journal?: Journal;
}
