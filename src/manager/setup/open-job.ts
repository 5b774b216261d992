import { planOfGenerated } from '../../commands/decide.js';
import type { JobPlan } from '../../commands/job-plan.js';
import { Input } from '../../input/input.js';
import type { FileState } from '../../model/file-state.js';
import type { Identity } from '../../model/identity.js';
import type { Runner } from '../../model/ports.js';
import { totalLengthOf } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { isUrl } from '../../model/url.js';
import type { Destination } from '../../output/destination.js';
import type { Sink } from '../../output/sinks/sink.js';
import type { CommandSpec } from '../command/command-spec.js';
import { CommandVersion } from '../command/command-version.js';
import type { Context } from '../engine/context.js';
import { runnerFor } from '../engine/start-runner.js';
import { noteAnswerForEachFile, noteWorks } from '../messages/plan-notices.js';
import { JobPlanner, type PlannedJob } from '../planning/job-planner.js';
import { factsOf, waysOf } from '../planning/planned-command.js';
import { readRecords } from './format-for.js';
import { identityOfTask } from './job-identity.js';
import type { JobSetup } from './job-setup.js';
import { openSourceOf } from './open-input.js';
import { openFurtherFiles, openOutput } from './open-output.js';
import { prepared, withOutExtension } from './prepare-spec.js';
import { shapeOf } from './shape.js';
import type { ShardRecord } from './shard-record.js';

export interface OpenRequest extends Pick<
  PlannedJob,
  'id' | 'task' | 'mayRunUncut' | 'signalFor' | 'onTrial'
> {
  readonly destination: Destination;
  /** The job's index among those that write to its destination. */
  readonly jobIndex: number;
  /**
   * Called with the source as soon as there is one, so that a cancel can close it.
   * It may throw to abandon the job.
   */
  readonly onSource: (source: Source) => void;
  /** Called when opening must wait for a server or a producer. `giveUp` ends that wait. */
  readonly onWait: (giveUp: () => void) => void;
  /** Called when the job's merge needs no further work. */
  readonly stopWorks: () => void;
}

/** A job whose input and journal are open, and whose plan is yet to be made. */
interface OpenedJob extends OpenRequest, Pick<JobSetup, 'commandVersion' | 'runner' | 'input' | 'journal'> {
  /** The whole command, as the runner has prepared it. */
  readonly spec: CommandSpec;
  /** The source before the task has adapted it. */
  readonly original: Source;
  readonly sink: Sink;
  readonly shardRecord: ShardRecord | undefined;
  /** Unset for bytes that a feature has made. */
  readonly planner: JobPlanner | undefined;
}

/** Opens a job's input and journal, decides its plan, and only then opens its output. */
export async function openJob(context: Context, request: OpenRequest): Promise<JobSetup> {
  const { task, destination, jobIndex, onSource } = request;
  const given = withOutExtension(await task.spec(), destination);
  const runner = runnerFor(await context.runner, task.options);
  const commandVersion = await CommandVersion.for(destination, given);
  const spec = await prepared({ ...given, worker: commandVersion.pin(given.worker) }, task, context, runner);
  const shardRecord = await shardRecordOf(context, request, { spec, commandVersion, runner });
  const skipped = shardRecord?.setupIfFinished();
  if (skipped) return skipped;
  const sink = await destination.sink;
  const outputJournal = sink.journal?.();

  const original = await openSourceFor(context, request, spec);
  onSource(original);
  // The sink will not replace a file that the run has read and that has changed since.
  for (const state of fileStatesOf(original)) sink.noteInput?.(state);
  const source = (await task.adaptSource?.(original)) ?? original;
  if (source !== original) onSource(source);
  const input =
    task.input.kind === 'path'
      ? await readRecords(task.input.path, source, task.options, spec)
      : new Input(source);

  const command = task.input.kind === 'path' ? await waysOf(given, task.options) : undefined;
  const facts = factsOf(input, original.isCompressedFile);
  const identity = (): Identity =>
    identityOfTask({
      task,
      spec,
      files: commandVersion.digests,
      unordered: context.unordered,
      version: task.input.kind === 'generated' ? task.input.version : original.identity.version(),
      state: original.identity.fileState,
      format: input.format,
      compression: sink.packing?.compression,
    });
  const journal = outputJournal?.openJob(jobIndex, identity(), context.rejects !== undefined);

  const job = { ...request, spec, commandVersion, runner, input, original, sink, journal, shardRecord };
  const planner = command && new JobPlanner(context, { ...job, command, facts });
  const mayCutLines = task.input.kind === 'generated' && task.input.lines !== undefined;
  const plan = (await planner?.plan()) ?? planOfGenerated(mayCutLines);
  refuseIfCutOtherwise(plan, job);
  const further = await openFurtherFiles(context, spec, destination, fileStatesOf(original));
  return setUp(context, { ...job, planner }, plan, further);
}

/** Opens what one plan needs. */
async function setUp(
  context: Context,
  job: OpenedJob,
  plan: JobPlan,
  further: ReadonlyMap<string, Destination>,
): Promise<JobSetup> {
  const { id, task, input, journal, runner, commandVersion, planner, shardRecord } = job;
  const way = planner?.specOf(plan) ?? job.spec;
  const spec = way.division ? await prepared(way, task, context, runner) : job.spec;
  const works = journal?.restored.works ?? [];
  const doneBytes = totalLengthOf(works);
  const isAllDone = works.length > 0 && (!plan.isSplit || doneBytes === journal?.restored.size);
  if (!isAllDone) noteWorks(context, task, plan, spec);
  if (job.jobIndex > 0) noteAnswerForEachFile(context, task, plan, spec);
  journal?.recordPlan(plan, planner?.trials?.storedSampleOf(plan));
  await input.extendHeader(plan.header.extraRecords);
  await planner?.trials?.reportHeaderCounters(plan, way);

  const planned = { plan, spec, commandVersion, runner, input, journal };
  const output = await openOutput(context, {
    ...planned,
    owner: { id, task },
    destination: job.destination,
    further,
    stopWorks: job.stopWorks,
    check: planner?.trials?.checkFor(plan, way, works.length > 0),
    onAccount: shardRecord && ((account) => shardRecord.recordWhenComplete(job.sink, account)),
  });
  return {
    ...planned,
    output,
    restored: output.restore(),
    // An archive that is all done need not be decompressed again to learn its size.
    shape: shapeOf(planned, isAllDone ? doneBytes : input.source.size),
    estimateSize: () => job.original.estimateSize(),
    replan: planner && (async () => setUp(context, job, await planner.replan(plan), further)),
  };
}

/** Earlier runs' works cannot be built on where the job is now to be one work. */
function refuseIfCutOtherwise(plan: JobPlan, { journal }: Pick<JobSetup, 'journal'>): void {
  if (!journal || plan.isSplit) return;
  const { works, size, counts } = journal.restored;
  const wasSplit = size === undefined ? works.length > 1 : works.length > 0 && totalLengthOf(works) < size;
  const wasFinished = counts !== undefined;
  if (wasSplit && !wasFinished) throw journal.refusal('it was split, and its command needs the whole input');
}

function fileStatesOf({ identity: { fileState, partStates = [] } }: Source): readonly FileState[] {
  return fileState ? [fileState] : partStates;
}

async function shardRecordOf(
  context: Context,
  request: OpenRequest,
  command: { spec: CommandSpec; commandVersion: CommandVersion; runner: Runner },
): Promise<ShardRecord | undefined> {
  const { task } = request;
  const shard = task.output.kind === 'file' ? task.output.shard : undefined;
  if (!shard) return undefined;
  const { ShardRecord } = await import('./shard-record.js');
  const version = await inputVersionOf(context, request, command.spec);
  return new ShardRecord(context, { task, shard, version, ...command }, await shard.prepare());
}

/** A file need not be opened for this, and a URL or a pair must be. */
async function inputVersionOf(
  context: Context,
  request: OpenRequest,
  spec: CommandSpec,
): Promise<string | undefined> {
  const { input } = request.task;
  const isOneFile = input.kind === 'path' && !isUrl(input.path) && (input.joined?.length ?? 1) === 1;
  if (isOneFile) return (await import('../../input/changes/path-version.js')).pathVersionAt(input.path);
  const source = await openSourceFor(context, request, spec);
  const version = source.identity.version();
  source.close();
  return version;
}

function openSourceFor(
  { guard, store }: Context,
  { task, onWait }: OpenRequest,
  spec: CommandSpec,
): Promise<Source> {
  return openSourceOf(task, spec, { guard, spill: store.spill, onWait });
}
