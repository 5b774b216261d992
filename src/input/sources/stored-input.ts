import type { Source } from '../../model/source.js';
import type { BlockFile } from '../../posix/files/block-file.js';
import type { Guard } from '../../posix/processes/guard.js';
import type { CountingProducer, Producer } from './producer.js';
import type { StreamOrigin } from './stream-source.js';

export interface SourceResources {
  /** Sees to it that a decompressor does not outlive gangsaw. */
  readonly guard: Guard;
  /** Holds a stream's bytes until they are dropped, where memory does not. */
  readonly spill: BlockFile;
  /**
   * Called before an open waits for a server or a producer, with the way to give up. It may throw to do so.
   */
  readonly onWait?: (giveUp: () => void) => void;
}

/** One of several files that are read together. */
export interface NamedSource {
  /** As messages give it. */
  readonly name: string;
  readonly source: Source;
}

/** An input that is open, and not yet decompressed. */
export type StoredInput = StoredRanges | StoredStream;

export interface StoredRanges {
  readonly kind: 'ranges';
  readonly source: Source;
  /** Its first bytes, which are enough to tell its compression. */
  readonly start: Buffer;
  /** For a file, which may grow: a producer that reads to whatever end it has by then, and closes it. */
  readonly readToEnd?: () => CountingProducer;
  /** For a file whose bytes are read as they are stored: lets `source` see a write that an append hides. */
  readonly takeChecksums?: () => void;
}

interface StoredStream {
  readonly kind: 'stream';
  readonly producer: Producer;
  readonly origin: StreamOrigin;
}
