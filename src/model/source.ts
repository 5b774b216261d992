import type { FileState } from './file-state.js';
import type { Range } from './range.js';
import type { Table } from './table.js';

/**
 * Plain data from which `openSource` opens a source, in this process or another.
 * Whether a path is a file, a stream or an archive is found out only by opening it.
 */
export interface SourceDescription {
  readonly kind: 'path' | 'url';
  /** `-` is stdin. A URL is whole, with its secrets: show or store only its `publicPath`. */
  readonly path: string;
  /** Whether compressed bytes are decompressed. */
  readonly decompresses: boolean;
}

/** Who is to get a Parquet file's rows, in place of its bytes. */
export type RowsFor = 'module' | 'command';

/** What a journal stores of a source, to tell on a resume whether the source is the same. */
export interface SourceIdentity {
  /** A text that changes when the bytes do. A pipe has none. */
  version(): string | undefined;
  /** Set where the bytes come from a regular file: its state when it was opened. */
  readonly fileState?: FileState;
  /** Set where the bytes come from several inputs: the state of each regular file among them. */
  readonly partStates?: readonly FileState[];
}

/** One of several files that are read as one input. */
export interface InputPart {
  readonly name: string;
  /** Where its bytes begin in the joined input, and how many newlines that has before them. */
  readonly start: number;
  readonly newlinesBefore: number;
  /** The size of its header, where the joined input leaves that out. */
  readonly skippedBytes: number;
  readonly skippedLines: number;
}

/** A run of bytes in an open file. */
export interface Extent {
  readonly fd: number;
  readonly position: number;
  readonly length: number;
  /** Set where a shared copy has these bytes too, at `position` plus `shift`. */
  readonly copy?: SharedCopy & { readonly shift: number };
}

/** A file in a cluster's shared folder that holds a work's output, from which agents can read it. */
export interface SharedCopy {
  readonly name: string;
  readonly size: number;
  readonly remove: () => void;
}

/** Bytes in a source's own memory. */
export interface LentBytes {
  readonly bytes: Buffer;
  /** Lets the source use the memory again. Call it once at most. */
  giveBack(): void;
}

/** A source's line numbers. */
export interface LineIndex {
  /**
   * The number, from 1, of the line that holds the byte at `offset`.
   * The byte may be dropped right after the call.
   */
  at(offset: number): Promise<number>;
  /** Gives up any long count that is under way, whose `at` then rejects. */
  close(): void;
}

/** Bytes that may not all have arrived yet. */
interface ArrivingBytes {
  /** Infinity until a stream has ended. */
  readonly size: number;
  /** How many bytes have arrived. */
  readonly available: number;
  /** Resolves once `available` has reached `offset`, or the stream has ended short of it. */
  reach(offset: number): Promise<void>;
  /**
   * Throws if the bytes are no longer those that were opened.
   * `read` is a range that has just been read, at which a source may take a closer look.
   */
  verify(read?: Range): void;
}

/** An input's bytes. Any range can be read again and again, until it is dropped. */
export interface Source extends ArrivingBytes {
  /** Unset for bytes that gangsaw itself has made. */
  readonly description?: SourceDescription;
  readonly identity: SourceIdentity;
  /** The name whose extension gives the format, where the input's path does not: a URL's path, for one. */
  readonly contentName?: string;
  /** Set where these bytes cannot be packed back into a file like the input: what they are, in words. */
  readonly derivation?: string;
  /** Set where these are a Parquet file's rows. */
  readonly table?: Table;
  /** Set where several files are read as one: those that have begun to arrive, in order. */
  readonly parts?: readonly InputPart[];
  readonly lines: LineIndex;
  /** Set where every read is a download, so that nothing is to be read only for a message. */
  readonly isCostlyToRead?: boolean;
  /** Set once a stream's producer has failed: its message, which is about no range. */
  readonly producerError?: string;
  /** Whether `reach` may have to wait for a producer, such as a pipe's writer or a decompressor. */
  readonly arrivesGradually: boolean;
  /** Whether these are the decompressed bytes of a stored file. */
  readonly isCompressedFile: boolean;
  /** How many bytes were appended after it was opened and are left out of it, as of the last `verify`. */
  readonly growth: number;
  /**
   * Fills `into` with the bytes from `offset` on, as far as they have arrived,
   * and gives the part that it filled.
   */
  read(into: Buffer, offset: number): Promise<Buffer>;
  /**
   * Where the bytes from `offset` on lie, for `splice`. `offset` is below `available`.
   * Unset for a source that has no descriptor.
   */
  locate?(offset: number): Extent;
  /** The same for a source of which some parts are in memory. Unset where the others have no descriptor. */
  partAt?(offset: number): Extent | Buffer | undefined;
  /**
   * For a reader that goes through `range` once, in order: the range's first bytes, with no copy. They have
   * arrived. The source may get the rest of the range ready meanwhile.
   */
  take?(range: Range): Promise<LentBytes>;
  /** After the last `verify`, a closer look at all the bytes. Unset for a source that has none to take. */
  verifyWhole?(isAbandoned?: () => boolean): Promise<void>;
  /** An estimate of the size while `size` is Infinity. It is Infinity too if there is nothing to go by. */
  estimateSize(): number;
  /** Calls `listener` when `size` stops being Infinity, before any `reach` resolves. */
  onSized(listener: () => void): void;
  /**
   * Lets a source that arrives gradually read ahead.
   * It then shows `observer` all its bytes in order, from the first.
   */
  startReadAhead(observer?: (chunk: Buffer) => void): void;
  /** Says that no work needs this range any more. */
  drop(range: Range): void;
  close(): void;
}

/** Bytes that are read once, in order, of which only the latest chunk is held. */
export interface ForwardSource extends ArrivingBytes {
  /** The bytes of the latest chunk from `offset` on. */
  locate(offset: number): Buffer;
}

/** What a worker's stdin can be fed from. */
export type FeedSource = Source | ForwardSource;
