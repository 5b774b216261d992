import type { SplitPlan } from '../../commands/split-plan.js';
import { Input } from '../../input/input.js';
import { describeSource, openSource } from '../../input/sources/open-source.js';
import type { Runner } from '../../model/ports.js';
import { totalLengthOf } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { isUrl } from '../../model/url.js';
import type { Destination } from '../../output/destination.js';
import { JobOutput } from '../../output/job-output.js';
import type { JobIdentity } from '../../protocol/journal-entries.js';
import { withChecks } from '../../workers/checked-program.js';
import type { CommandSpec } from '../command/command-spec.js';
import { CommandVersion } from '../command/command-version.js';
import { withPipesCopied } from '../command/piped-arguments.js';
import type { Context } from '../engine/context.js';
import { rejectTerminatorOf } from '../engine/framing.js';
import { runnerFor } from '../engine/start-runner.js';
import { noteAnswerForEachFile, oneWorkReasonOf } from '../messages/one-answer.js';
import type { Task } from '../task.js';
import type { TrialJob } from '../trial/tried-setup.js';
import { setUpDivided } from './divided-setup.js';
import { readRecords } from './format-for.js';
import { openFurtherOutputs, withOutExtension } from './further-files.js';
import { identityOf } from './job-identity.js';
import { splitSetup, stripperFor, type JobSetup } from './job-setup.js';
import { shapeOf, splitPlanOf } from './shape.js';
import type { ShardRecord } from './shard-record.js';

export interface OpenRequest extends Omit<TrialJob, 'worker' | 'request'> {
  readonly destination: Destination;
  /**
   * Called with the source as soon as there is one, so that a cancel can close it.
   * It may throw to abandon the job.
   */
  readonly onSource: (source: Source) => void;
  /** Called when the job's merge needs no further work. */
  readonly stopWorks: () => void;
  /** Called when opening must wait for a server or a producer. `giveUp` ends that wait. */
  readonly onWait: (giveUp: () => void) => void;
}

/** Opens a job's output and input, and settles how the job is to be cut and put together. */
export async function openJob(context: Context, request: OpenRequest): Promise<JobSetup> {
  const { task, destination, jobIndex, onSource } = request;
  const wholeSpec = withOutExtension(await task.spec(), destination);
  const runner = runnerFor(await context.runner, task.options);
  const commandVersion = await CommandVersion.for(destination, wholeSpec);
  const spec = await prepared(
    { ...wholeSpec, worker: commandVersion.pin(wholeSpec.worker) },
    task,
    context,
    runner,
  );
  const shardRecord = await shardRecordOf(context, request, { spec, commandVersion, runner });
  const skipped = shardRecord?.setupIfFinished();
  if (skipped) return skipped;
  const sink = await destination.sink;
  const outputJournal = sink.journal?.();

  const original = await openSourceOf(request, spec, context);
  onSource(original);
  const { fileState, partStates = [] } = original.identity;
  // The sink will not replace a file that the run has read and that has changed since.
  for (const state of fileState ? [fileState] : partStates) sink.noteInput?.(state);
  const source = (await task.adaptSource?.(original)) ?? original;
  if (source !== original) onSource(source);
  const input = await readInput(task, source, spec);

  const identity = (): JobIdentity =>
    identityOf({
      task,
      spec: {
        ...spec,
        identity: {
          ...spec.identity,
          ...task.extraIdentity?.(input, splitDecisionFor(task, spec, input, original)),
        },
      },
      commandVersion,
      unordered: context.unordered,
      version: task.input.kind === 'generated' ? task.input.version : original.identity.version(),
      state: fileState,
      format: input.format,
      compression: sink.packing?.compression,
    });
  const journal = outputJournal?.openJob(jobIndex, identity(), context.rejects !== undefined);
  const opened = {
    request,
    commandVersion,
    runner,
    input,
    original,
    journal,
    keepsAccount: shardRecord !== undefined,
  };
  const setup = await setUpDivided(context, {
    task,
    journal,
    whole: wholeSpec,
    inputBytes: source.size,
    mayRunUncut: request.mayRunUncut,
    setUp: async (division) =>
      setUpSpec(
        context,
        opened,
        division,
        division === wholeSpec ? spec : await prepared(division, task, context, runner),
      ),
  });
  if (jobIndex > 0) noteAnswerForEachFile(context, request, spec, splitPlanOf(spec, input, false));
  shardRecord?.recordWhenComplete(sink, setup.output);
  return applyResume(setup);
}

/** What a job has, whichever of its command's stages the works are to run. */
interface OpenedJob extends Pick<JobSetup, 'commandVersion' | 'runner' | 'input' | 'journal'> {
  readonly request: OpenRequest;
  /** The source before the task has adapted it. */
  readonly original: Source;
  readonly keepsAccount: boolean;
}

/** `spec` is `givenSpec` as the runner has prepared it. */
async function setUpSpec(
  context: Context,
  opened: OpenedJob,
  givenSpec: CommandSpec,
  spec: CommandSpec,
): Promise<JobSetup> {
  const { request, commandVersion, runner, input, original, journal, keepsAccount } = opened;
  const { id, task, destination, stopWorks } = request;
  const { source } = input;
  const { fileState } = original.identity;
  const { plan, divisible } = splitDecisionFor(task, spec, input, original);
  const output = new JobOutput({
    destination,
    further: await openFurtherOutputs(context, {
      spec,
      destination,
      inputs: fileState ? [fileState] : (original.identity.partStates ?? []),
    }),
    journal,
    store: context.store,
    rejects: context.rejects,
    terminator: rejectTerminatorOf(input.format),
    merge: spec.merge?.({
      guard: context.guard,
      store: context.store,
      prepare: async (program) => withChecks(await withPipesCopied(program, context.pipeCopies)),
      onStderr: context.stderr,
      stopWorks,
      runSerially: (stages, merged, printed) =>
        context.runSerially({
          owner: { id, task },
          stages,
          input: merged,
          output: printed,
          runner: runner.traits,
        }),
    }),
    verifyMerge: () => commandVersion.verify(),
    keepsAccount,
  });

  output.useSplitRule(stripperFor(spec, input, false, journal), undefined);
  const asOneWork: JobSetup = {
    spec,
    commandVersion,
    runner,
    input,
    output,
    journal,
    restored: output.restore(),
    oneWorkReason: plan && oneWorkReasonOf(plan, task.options),
    estimateSize: () => original.estimateSize(),
    shape: { ...shapeOf(spec, input, false, runner.traits), size: source.size },
  };
  if (!divisible) return asOneWork;
  const { worker } = givenSpec;
  // Under --split too, a journal may hold the header rule that an earlier run's trial has found.
  const mayHaveVerdict = plan?.trial !== undefined || (task.options.split === true && journal !== undefined);
  if (worker.kind !== 'filter' || !mayHaveVerdict) return splitSetup(asOneWork, spec);
  const { TriedSetup } = await import('../trial/tried-setup.js');
  const tried = new TriedSetup(context, { ...request, worker, request: plan?.trial }, asOneWork);
  try {
    return await tried.settle();
  } catch (error) {
    await output.close();
    throw error;
  }
}

function splitDecisionFor(
  task: Task,
  spec: CommandSpec,
  input: Input,
  original: Source,
): { plan?: SplitPlan; divisible: boolean } {
  if (task.input.kind !== 'path') return { divisible: task.input.lines !== undefined };
  const { split, merge, batch } = task.options;
  // The cuts between batches are the user's own, and so is a merged answer that depends on them.
  const skipsTrial = split === true || (merge !== undefined && batch !== undefined);
  const plan = splitPlanOf(spec, input, original.isCompressedFile, skipsTrial ? 'skipped' : undefined);
  return { plan, divisible: plan.oneWork === undefined };
}

/** Refuses to carry on from earlier runs' works, where the job can no longer be cut as they were. */
async function applyResume(setup: JobSetup): Promise<JobSetup> {
  const { restored, shape, journal, input } = setup;
  const doneBytes = totalLengthOf(restored);
  const size = journal?.restored.size;
  const wasSplit = size === undefined ? restored.length > 1 : restored.length > 0 && doneBytes < size;
  if (journal && wasSplit && !shape.divisible && !setup.output.wasFinishedEarlier) {
    await setup.output.close();
    throw journal.refusal('it was split, and its command needs the whole input');
  }
  // An archive that is all done need not be decompressed again to learn its size.
  const isAllDone = restored.length > 0 && (!shape.divisible || doneBytes === journal?.restored.size);
  return { ...setup, shape: { ...shape, size: isAllDone ? doneBytes : input.source.size } };
}

async function shardRecordOf(
  context: Context,
  request: OpenRequest,
  command: Pick<JobSetup, 'spec' | 'commandVersion' | 'runner'>,
): Promise<ShardRecord | undefined> {
  const { task } = request;
  const shard = task.output.kind === 'file' ? task.output.shard : undefined;
  if (!shard) return undefined;
  const { ShardRecord } = await import('./shard-record.js');
  const version = await inputVersionOf(request, command.spec, context);
  return new ShardRecord(context, { task, shard, version, ...command }, await shard.prepare());
}

/** A file need not be opened for this, and a URL or a pair must be. */
async function inputVersionOf(
  request: OpenRequest,
  spec: CommandSpec,
  context: Context,
): Promise<string | undefined> {
  const { input } = request.task;
  const isOneFile = input.kind === 'path' && !isUrl(input.path) && (input.joined?.length ?? 1) === 1;
  if (isOneFile) return (await import('../../input/changes/path-version.js')).pathVersionAt(input.path);
  const source = await openSourceOf(request, spec, context);
  const version = source.identity.version();
  source.close();
  return version;
}

/** The spec with copies in place of the pipes that it names, and its workers prepared for the runner. */
async function prepared(
  spec: CommandSpec,
  task: Task,
  context: Context,
  runner: Runner,
): Promise<CommandSpec> {
  const { worker } = spec;
  const isFlowCommand = worker.messages !== undefined;
  // A flow's command that runs once may stream from a FIFO which another of the flow's jobs fills.
  const runsOnce = isFlowCommand && task.options.retries === 0;
  const rereadable = runsOnce ? worker : await withPipesCopied(worker, context.pipeCopies);
  const later =
    spec.laterWorker &&
    (await prepared({ ...spec, worker: spec.laterWorker, laterWorker: undefined }, task, context, runner));
  return { ...spec, worker: await runner.prepare(rereadable), laterWorker: later?.worker };
}

async function openSourceOf(
  { task, onWait }: OpenRequest,
  spec: CommandSpec,
  { guard, store }: Context,
): Promise<Source> {
  const { input, options } = task;
  if (input.kind === 'generated') return input.open();
  const resources = { guard, spill: store.spill, onWait };
  if (options.paired) {
    const { openPair } = await import('./paired.js');
    return openPair(input, options, spec, resources);
  }
  if (!input.joined) return openSource(describeSource(input.path, options), resources);
  const { openJoinedInput } = await import('./joined-input.js');
  return openJoinedInput(input.joined, options, spec, resources);
}

async function readInput({ input, options }: Task, source: Source, spec: CommandSpec): Promise<Input> {
  if (input.kind === 'generated') return new Input(source);
  return readRecords(input.path, source, options, spec);
}
