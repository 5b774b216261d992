import type { Engine } from '../manager/engine.js';
import { firstFailure, type Job } from '../manager/job.js';
import type { WorkOptions } from '../manager/options.js';
import { usageError } from '../model/errors.js';
import type { JobId } from '../model/events.js';
import { WORKERS_MAX } from '../model/limits.js';
import type { Destination } from '../output/destination.js';
import { Shuffle } from './shuffle.js';
import type { Stages } from './stages.js';

export interface MapReduceRun {
  readonly inputs: readonly string[];
  readonly stages: Stages;
  readonly reducers?: number;
  readonly options: WorkOptions;
  readonly destination: Destination;
  /** Starts the ids of its jobs, where other runs share the manager. */
  readonly id?: JobId;
}

export function checkReducers(reducers: number | undefined): void {
  if (reducers !== undefined && !(Number.isInteger(reducers) && reducers >= 1 && reducers <= WORKERS_MAX))
    throw usageError(`--reducers must be 1 to ${WORKERS_MAX}`);
}

/** One job for each input, and once they are all done, one for each partition. Gives the jobs, all ended. */
export async function runMapReduce(
  engine: Engine,
  { inputs, stages, reducers, options, destination, id }: MapReduceRun,
): Promise<Job[]> {
  const shuffle = new Shuffle();
  const idOf = (stage: string, index: number): string =>
    `${id === undefined ? '' : `${id}.`}${stage}-${index + 1}`;
  const identity = {
    ...stages.map.identity,
    ...(reducers === undefined ? {} : { '--reducers': String(reducers) }),
  };
  engine.pledges++;
  try {
    const maps = inputs.map((path, index) =>
      engine.submit({
        path,
        options,
        destination,
        id: idOf('map', index),
        recipe: () => Promise.resolve({ ...stages.map, identity, merge: () => shuffle.intake(index) }),
      }),
    );
    if (await firstFailure(maps)) return maps;

    const { journal } = await destination.output;
    const choose = (): string[] => shuffle.splitters(reducers ?? Math.max(1, engine.width));
    // A resumed run must cut where the last one did, whatever its worker count.
    const splitters = journal ? journal.remember('splitters', choose) : choose();
    const partitions = await shuffle.partitions(splitters);
    const { retries, timeout } = options;
    const reduces = partitions.map((source, index) =>
      engine.submit({
        path: `partition ${index + 1} of ${partitions.length}`,
        id: idOf('reduce', index),
        made: { source: () => source, version: JSON.stringify([splitters[index - 1], splitters[index]]) },
        options: { retries, timeout },
        destination,
        recipe: () => Promise.resolve(stages.reduce),
      }),
    );
    await firstFailure(reduces);
    return [...maps, ...reduces];
  } finally {
    engine.pledges--;
    shuffle.free();
  }
}
