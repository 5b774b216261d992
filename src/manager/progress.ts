export interface RunProgress {
  /** Input bytes that are committed, or that running workers have read. */
  bytes: number;
  /** Unset while a stream's size is unknown. For a packed file it is a guess. */
  totalBytes?: number;
  /** Of `bytes`, those that an earlier run did. */
  resumedBytes: number;
  jobs: number;
  jobsEnded: number;
  workers: number;
  retries: number;
}

/** One job's part of a run's progress. */
export interface JobProgress extends Pick<RunProgress, 'bytes' | 'resumedBytes' | 'retries'> {
  /** Unset until the input is open, and Infinity for a stream that gives nothing to guess by. */
  readonly totalBytes: number | undefined;
}
