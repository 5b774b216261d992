export interface RunProgress {
  /** Input bytes that are committed, or that running workers have read. */
  bytes: number;
  /** Unset while a stream's size is unknown. For a compressed file it is an estimate. */
  totalBytes?: number;
  /** The part of `bytes` that an earlier run committed. */
  resumedBytes: number;
  jobs: number;
  jobsEnded: number;
  workers: number;
  /** A command is being tried on samples. */
  inTrial: boolean;
  retries: number;
}

/** One job's part of a run's progress. */
export interface JobProgress extends Pick<RunProgress, 'bytes' | 'resumedBytes' | 'retries'> {
  /** Unset until the input is open, and Infinity for a stream whose size cannot be estimated. */
  readonly totalBytes: number | undefined;
}
