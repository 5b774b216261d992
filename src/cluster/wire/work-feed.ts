import type { BoundaryRequest } from './wire.js';

export interface FeedListener {
  /** The agent can have enough of the input for a worker to start on. */
  readyToStart(): Promise<void>;
  trimmed(end: number): void;
}

/** The client's side of a work's input, whether it sends the bytes or the agent reads them itself. */
export interface WorkFeed {
  /** The end of the range, after any trims. */
  readonly end: number;
  /** How far the feed itself can tell that the worker has read. */
  readonly readTo: number;
  run(): Promise<void>;
  /** Ends the work at a record boundary past what the worker has been given. */
  trim(keepShare: number): void;
  workerStarted?(): void;
  answer?(request: BoundaryRequest): Promise<void>;
}
