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
