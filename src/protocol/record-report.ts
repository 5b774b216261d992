/**
 * What a module's host says of a work in which a record has failed. It sends the JSON in a `report` frame,
 * between its last `data` and its `fail`. The report follows the output in the attempt's spool, so a cluster
 * carries it like any output. worker-bin/python/gangsaw_host/results.py writes it too.
 */
export interface RecordReport {
  /** How many of the first records are the header's. */
  readonly headerRecords: number;
  /** The work's records in order, from its first. Those after the last stretch have not been run. */
  readonly stretches: readonly Stretch[];
}

/** Records side by side, and the size of their output. With a `reason` they have failed, and have none. */
export type Stretch = readonly [records: number, outputBytes: number, reason?: string];
