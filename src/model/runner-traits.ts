/** How large and how long works should be, where each has a cost of its own besides its command's. */
export interface WorkBounds {
  /** The size of a job's first works, unless its command is a sort. */
  readonly firstBytes: number;
  /** The most that a persistent worker is given at once. */
  readonly persistentBytesMax: number;
  /** The least time that a persistent worker's work should take. */
  readonly persistentMsMin: number;
  /** The least time that any work should take, for each slot that there is. */
  readonly msPerSlot: number;
}

/** What a runner needs of those who use it. They never ask where its attempts run. */
export interface RunnerTraits {
  /** Unset, works are sized by their command alone. */
  readonly workBounds?: WorkBounds;
  /** An attempt may start only once all its range has arrived. */
  readonly needsWholeRange: boolean;
  /** An attempt may have read past a boundary by the time that it hears of a trim. */
  readonly hearsTrimsLate: boolean;
  /** The runner finds each attempt a worker, whatever its slot. */
  readonly choosesWorkers: boolean;
  /** A command may fail in one attempt and succeed in the next, because their hosts differ. */
  readonly hostsMayDiffer: boolean;
}

export const LOCAL_TRAITS: RunnerTraits = {
  needsWholeRange: false,
  hearsTrimsLate: false,
  choosesWorkers: false,
  hostsMayDiffer: false,
};
