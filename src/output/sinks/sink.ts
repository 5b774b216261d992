import type { FileState } from '../../model/file-state.js';
import type { Table } from '../../model/table.js';
import type { Prefix } from '../../protocol/journal-entries.js';
import type { Journal } from '../journal/journal.js';
import type { Packing } from '../packing/packings.js';
import type { WrittenThrough } from './written-through.js';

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
  /** `trailer` is what a whole output ends in. It is written last, and only if no job is missing. */
  close(end: SinkEnd, trailer?: Buffer): Promise<void>;
  /**
   * Tells the sink of a file that one of its jobs reads, which may be the file that the sink will replace.
   */
  noteInput?(input: FileState): void;
  /** Tells the sink of a job whose input is a Parquet file's rows, by that source's `table`. */
  noteTable?(table: Table): void;
  /**
   * Calls `action` with a text by which the complete output is known again: for a file just before it gets
   * its name, and for an object once it is uploaded.
   */
  onStamp?(action: (stamp: string) => void): void;
  /** For a file, between two works: what it holds now. */
  mark?(): Promise<Prefix>;
  /** Drops all that has been written since such a mark, once the journal's entries so far are on disk. */
  cutBack?(mark: Prefix): Promise<void>;
  /** For the one attempt that gives a job's whole output. Unset where that could not be taken back. */
  writeThrough?(): WrittenThrough | undefined;
  /** Only a sink that can be resumed has a journal. */
  readonly journal?: () => Journal;
  /** The journal's notes, where this run carries on from output that an earlier one wrote. */
  readonly resumed?: ReadonlyMap<string, unknown>;
  /** Set for a sink that packs what it is given. */
  readonly packing?: SinkPacking;
}

/** What a sink that packs must be told, beyond the bytes. */
export interface SinkPacking {
  /** The compression's name. */
  readonly compression: string;
  /** Writes bytes that are packed already. */
  writeAsIs(buffers: readonly Buffer[]): Promise<void>;
  /** A job's command has packed its output so. */
  notePackedByCommand(packing: Packing): void;
  /** A work's output ends here. `onWritten` is called when the file ends with it, or with a later work. */
  endWork(onWritten: () => void): void;
  /** Packing is slow, so the rest of the output is dropped, as if its works had never been released. */
  abandon(): void;
  /** Call it between works. Resolves once the file ends with the last of them. */
  flush(): Promise<void>;
}
