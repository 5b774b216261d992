import type { Range } from './range.js';

/** A run of bytes in an open file. */
export interface Extent {
  readonly fd: number;
  readonly position: number;
  readonly length: number;
}

/** Bytes to feed a worker with. */
export interface Supply {
  /** Infinity until a stream has ended. */
  readonly size: number;
  /** How many bytes have arrived. */
  readonly available: number;
  /** The bytes from `offset` on, or where they lie. `offset` is below `available`. */
  locate(offset: number): Extent | Buffer;
  /** Resolves once `available` has reached `offset`, or the stream has ended short of it. */
  reach(offset: number): Promise<void>;
  /** Throws if the bytes are no longer those that were opened. */
  verify(): void;
}

/** An input's bytes. They can be read again and again until they are dropped. */
export interface Source extends Supply {
  locate(offset: number): Extent;
  /** Says that no work needs this range any more. */
  drop(range: Range): void;
  close(): void;
}
