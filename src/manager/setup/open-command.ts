import { extname } from 'node:path';
import type { Runner } from '../../model/ports.js';
import type { Worker } from '../../model/worker.js';
import { containerNamedBy } from '../../output/conversion/conversion.js';
import type { Destination } from '../../output/destination.js';
import { withoutCompressionExtension } from '../../records/compressions.js';
import type { CommandSpec } from '../command/command-spec.js';
import { CommandVersion } from '../command/command-version.js';
import { withPipesCopied } from '../command/piped-arguments.js';
import type { Context } from '../engine/context.js';
import { runnerFor } from '../engine/start-runner.js';
import { cacheOf, type JobOptions } from '../options.js';
import { waysOf, type CommandWays } from '../planning/planned-command.js';

/** What the jobs that run one command into one output have in common. */
export interface OpenCommand {
  /** The whole command, as the runner has prepared it. */
  readonly spec: CommandSpec;
  readonly ways: CommandWays;
  readonly commandVersion: CommandVersion;
  readonly runner: Runner;
}

interface Opening {
  readonly given: CommandSpec;
  readonly options: JobOptions;
  readonly command: Promise<OpenCommand>;
}

/** Each output's latest command, which its next job most likely runs too. */
const latestOpenings = new WeakMap<Destination, Opening>();

/** A command's many small jobs are to share one spec, as they do its key. */
const sharingSpecs = new WeakMap<CommandSpec, CommandSpec>();

/** The spec for a job that is split. */
export function sharingCores(spec: CommandSpec): CommandSpec {
  const { worker, laterWorker } = spec;
  const sharing = sharingSpecs.get(spec) ?? {
    ...spec,
    worker: { ...worker, sharesCores: true },
    laterWorker: laterWorker && { ...laterWorker, sharesCores: true },
  };
  sharingSpecs.set(spec, sharing);
  return sharing;
}

export function openCommand(
  context: Context,
  given: CommandSpec,
  options: JobOptions,
  destination: Destination,
): Promise<OpenCommand> {
  const latest = latestOpenings.get(destination);
  if (latest?.given === given && latest.options === options) return latest.command;
  const command = open(
    context,
    withRowFormat(withOutExtension(given, destination), destination),
    options,
    destination,
  );
  latestOpenings.set(destination, { given, options, command });
  // A job that was short of descriptors is opened again.
  command.catch(() => latestOpenings.delete(destination));
  return command;
}

async function open(
  context: Context,
  whole: CommandSpec,
  options: JobOptions,
  destination: Destination,
): Promise<OpenCommand> {
  const runner = runnerFor(await context.runner, options);
  const commandVersion = await CommandVersion.for(destination, whole);
  // A module has no trial to show what it reads, and is started so seldom that watching it costs little.
  const isModule = whole.worker.kind === 'persistent' && whole.worker.module !== undefined;
  const isWatched = isModule && destination.path !== undefined && !runner.traits.hostsMayDiffer;
  const pinned = {
    ...whole,
    worker: { ...commandVersion.pin(whole.worker), ...(isWatched && { isWatched }) },
  };
  const spec = await prepared(pinned, options, context, runner);
  return { spec, ways: await waysOf(whole, options), commandVersion, runner };
}

/** Gives `{out}` the extension of the file that the output is for. */
function withOutExtension(spec: CommandSpec, { path }: Destination): CommandSpec {
  const { worker } = spec;
  if (worker.kind !== 'filter' || !worker.files?.hasOut || path === undefined) return spec;
  const outExtension = extname(withoutCompressionExtension(path));
  if (outExtension === '') return spec;
  return { ...spec, worker: { ...worker, files: { ...worker.files, outExtension } } };
}

/** Tells a Python module's host what the output's name asks of the rows that the module returns. */
function withRowFormat(spec: CommandSpec, { path = '' }: Destination): CommandSpec {
  const table = /\.([ct]sv)$/.exec(withoutCompressionExtension(path).toLowerCase())?.[1];
  const format = containerNamedBy(path) ?? table;
  if (!spec.announcesColumns || format === undefined) return spec;
  return { ...spec, worker: { ...spec.worker, env: { ...spec.worker.env, GANGSAW_ROWS: format } } };
}

/** The spec with copies in place of the pipes that it names, and its workers prepared for the runner. */
export async function prepared(
  spec: CommandSpec,
  options: JobOptions,
  { pipeCopies }: Context,
  runner: Runner,
): Promise<CommandSpec> {
  const prepare = async (worker: Worker): Promise<Worker> => {
    const isFlowCommand = worker.messages !== undefined;
    // A flow's command that runs once may stream from a FIFO which another of the flow's jobs fills.
    const runsOnce = isFlowCommand && options.retries === 0;
    const ready = runsOnce ? worker : await withPipesCopied(worker, pipeCopies);
    return runner.prepare(cacheOf(options, worker) === undefined ? ready : { ...ready, isWatched: true });
  };
  const worker = await prepare(spec.worker);
  return { ...spec, worker, laterWorker: spec.laterWorker && (await prepare(spec.laterWorker)) };
}
