import type { JobHost } from '../manager/job-host.js';
import type { Job } from '../manager/job.js';
import { usageError } from '../model/errors.js';
import { WORKERS_MAX } from '../model/limits.js';
import { ScriptSteps } from './script-steps.js';
import { BY_KEY, chooseSplitters, partition } from './shuffle.js';
import type { ModuleStages, Stages } from './stages.js';
import { FellShort, Steps, type Setting } from './steps.js';

export interface MapReduceRun extends Setting {
  readonly stages: Stages;
}

export function checkReducers(reducers: number | undefined): void {
  if (reducers !== undefined && !(Number.isInteger(reducers) && reducers >= 1 && reducers <= WORKERS_MAX))
    throw usageError(`--reducers must be 1 to ${WORKERS_MAX}`);
}

/** One job for each input, and once they are all done, one for each partition. Gives the jobs, all ended. */
export async function runMapReduce(host: JobHost, run: MapReduceRun): Promise<Job[]> {
  const { stages } = run;
  const steps = new Steps(host, run);
  try {
    await host.asOneRun(() =>
      stages.kind === 'module'
        ? runModule(steps, stages, run.reducers)
        : new ScriptSteps(steps, stages, run, host).run(),
    );
  } catch (error) {
    run.destination.markIncomplete();
    if (!(error instanceof FellShort)) throw error;
  } finally {
    steps.free();
  }
  return steps.jobs;
}

async function runModule(steps: Steps, stages: ModuleStages, reducers: number | undefined): Promise<void> {
  const runs = await steps.map(() => ({ spec: stages.map }));
  const choose = (): string[] => chooseSplitters(runs, BY_KEY, reducers ?? steps.width);
  const splitters = await steps.remember('splitters', choose);
  await steps.reduce(
    await partition(runs, BY_KEY, splitters),
    (index) => JSON.stringify([splitters[index - 1], splitters[index]]),
    () => ({ spec: stages.reduce }),
  );
}
