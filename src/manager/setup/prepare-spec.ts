import { extname } from 'node:path';
import type { Runner } from '../../model/ports.js';
import type { Worker } from '../../model/worker.js';
import type { Destination } from '../../output/destination.js';
import { withoutCompressionExtension } from '../../records/compressions.js';
import type { CommandSpec } from '../command/command-spec.js';
import { withPipesCopied } from '../command/piped-arguments.js';
import type { Context } from '../engine/context.js';
import type { Task } from '../task.js';

/** Gives `{out}` the extension of the file that the output is for. */
export function withOutExtension(spec: CommandSpec, { path }: Destination): CommandSpec {
  const { worker } = spec;
  if (worker.kind !== 'filter' || !worker.files?.hasOut || path === undefined) return spec;
  const outExtension = extname(withoutCompressionExtension(path));
  if (outExtension === '') return spec;
  return { ...spec, worker: { ...worker, files: { ...worker.files, outExtension } } };
}

/** The spec with copies in place of the pipes that it names, and its workers prepared for the runner. */
export async function prepared(
  spec: CommandSpec,
  { options }: Task,
  { pipeCopies }: Context,
  runner: Runner,
): Promise<CommandSpec> {
  const prepare = async (worker: Worker): Promise<Worker> => {
    const isFlowCommand = worker.messages !== undefined;
    // A flow's command that runs once may stream from a FIFO which another of the flow's jobs fills.
    const runsOnce = isFlowCommand && options.retries === 0;
    return runner.prepare(runsOnce ? worker : await withPipesCopied(worker, pipeCopies));
  };
  const worker = await prepare(spec.worker);
  return { ...spec, worker, laterWorker: spec.laterWorker && (await prepare(spec.laterWorker)) };
}
