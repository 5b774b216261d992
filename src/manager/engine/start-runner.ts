import type { ClusterOptions } from '../../model/cluster-options.js';
import { describeFailure } from '../../model/failure.js';
import type { Runner, RunnerListener } from '../../model/ports.js';
import { LocalRunner } from '../../workers/local-runner.js';
import { commandFilesOf } from '../command/command-files.js';
import { defaultWorkers, type JobOptions } from '../options.js';
import type { Context } from './context.js';

/** What a runner may ask of the engine, and tell it. */
export interface RunnerOwner extends Pick<RunnerListener, 'capacity' | 'closing' | 'broke'> {
  readonly workers: () => number;
}

/** Starts the local runner, or the cluster's. A local run loads nothing of the cluster. */
export async function startRunner(
  options: ClusterOptions,
  { guard, loop, emit, notice, stderr, isStopped }: Context,
  owner: RunnerOwner,
): Promise<Runner> {
  const listener: RunnerListener = {
    ...owner,
    spawned: (slot, pid) => emit({ event: 'worker-spawned', slot, pid }),
    died: (slot, pid, failure, idle) => {
      emit({ event: 'worker-died', slot, pid, cause: describeFailure(failure) });
      if (!idle || isStopped()) return;
      notice('warning', `the idle worker in slot ${slot} (pid ${pid}) died: ${describeFailure(failure)}`);
      loop.post({ kind: 'idleWorkerDied', slot });
    },
    stderr,
    notice: (text) => notice('warning', text, text),
  };
  if (options.cluster === undefined) return new LocalRunner(guard, owner.workers, listener);
  listener.capacity(0);
  const { RemoteRunner } = await import('../../cluster/client/remote-runner.js');
  return RemoteRunner.start(options, listener, {
    guard,
    slots: defaultWorkers(),
    findScripts: scriptsNamedBy,
  });
}

/** Of the runner that was started, the part that runs a job with these options. */
export function runnerFor(runner: Runner, { local }: JobOptions): Runner {
  return (local && runner.local) || runner;
}

async function scriptsNamedBy(command: readonly string[]): Promise<string[]> {
  const files = await commandFilesOf({ command });
  return files.map(({ name }) => name);
}
