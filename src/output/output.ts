import type { FileState } from '../model/file-state.js';
import type { Journal } from './journal.js';

/**
 * `complete`: all its jobs are done. `unused`: it was given none. `resumable`: some are not done, and may be taken
 * up later. `abandoned`: they will not be.
 */
export type OutputEnd = 'complete' | 'unused' | 'resumable' | 'abandoned';

/** Where jobs' bytes go. */
export interface Output {
  /** The buffers may be used again once this has resolved. */
  write(buffers: readonly Buffer[]): Promise<void>;
  close(end: OutputEnd): Promise<void>;
  /** Tells it of a file that one of its jobs reads, which may be the one that it will replace. */
  noteInput?(input: FileState): void;
  readonly journal?: Journal;
}
