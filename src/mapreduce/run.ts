import type { JobHost } from '../manager/job-host.js';
import type { Job } from '../manager/job.js';
import { usageError } from '../model/errors.js';
import { WORKERS_MAX } from '../model/limits.js';
import { ScriptPhases } from './script-phases.js';
import { BY_KEY, chooseSplitters, partition } from './shuffle.js';
import type { ModuleCommands, MapReduceCommands } from './commands.js';
import { PhaseIncompleteError, PhaseRunner, type MapReduceConfig } from './phases.js';

export interface MapReduceRun extends MapReduceConfig {
  readonly commands: MapReduceCommands;
}

export function checkReducers(reducers: number | undefined): void {
  if (reducers !== undefined && !(Number.isInteger(reducers) && reducers >= 1 && reducers <= WORKERS_MAX))
    throw usageError(`--reducers must be 1 to ${WORKERS_MAX}`);
}

/** Runs one job for each input, and then one for each partition. Returns the jobs, all ended. */
export async function runMapReduce(host: JobHost, run: MapReduceRun): Promise<Job[]> {
  const { commands } = run;
  const phases = new PhaseRunner(host, run);
  try {
    await host.asOneRun(() =>
      commands.kind === 'module'
        ? runModule(phases, commands, run.reducers)
        : new ScriptPhases(phases, commands, run, host).run(),
    );
  } catch (error) {
    run.destination.markIncomplete();
    if (!(error instanceof PhaseIncompleteError)) throw error;
  } finally {
    phases.free();
  }
  return phases.jobs;
}

async function runModule(
  phases: PhaseRunner,
  commands: ModuleCommands,
  reducers: number | undefined,
): Promise<void> {
  const runs = await phases.map(() => ({ spec: commands.map }));
  const choose = (): string[] => chooseSplitters(runs, BY_KEY, reducers ?? phases.width);
  const splitters = await phases.remember('splitters', choose);
  await phases.reduce(await partition(runs, BY_KEY, splitters), splitters, () => ({ spec: commands.reduce }));
}
