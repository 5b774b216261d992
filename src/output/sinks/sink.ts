import type { FileState } from '../../model/file-state.js';
import type { Journal } from '../journal/journal.js';

/** How things stand with a sink's jobs when it is closed. */
export type SinkEnd =
  /** All of them are done. */
  | 'complete'
  /** It was given none. */
  | 'unused'
  /** Some are not done, and a later run may resume them. */
  | 'resumable'
  /** Some are not done, and no run will resume them. */
  | 'discarded';

/** Where bytes go: a file, a descriptor, a stream or memory. */
export interface Sink {
  /** The caller may reuse the buffers once the write has resolved. */
  write(buffers: readonly Buffer[]): Promise<void>;
  close(end: SinkEnd): Promise<void>;
  /**
   * Tells the sink of a file that one of its jobs reads, which may be the file that the sink will replace.
   */
  noteInput?(input: FileState): void;
  /** Only a sink that can be resumed has a journal. */
  journal?(): Journal;
}
