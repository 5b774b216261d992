import { planOfGenerated } from '../../commands/decide.js';
import type { Input } from '../../input/input.js';
import type { FileState } from '../../model/file-state.js';
import type { Identity } from '../../model/identity.js';
import { totalLengthOf } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { EarlyLines } from '../../output/early-lines.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { CachedJob, JobCache } from '../cache/job-cache.js';
import type { Context } from '../engine/context.js';
import { noteUnusedHeader } from '../messages/plan-notices.js';
import { cacheOf } from '../options.js';
import { JobPlanner } from '../planning/job-planner.js';
import { factsOf } from '../planning/planned-command.js';
import { pathsReadBy, type Task } from '../task.js';
import { identityOfTask } from './job-identity.js';
import type { JobReads } from './job-reads.js';
import type { JobSetup } from './job-setup.js';
import { openCommand, type OpenCommand } from './open-command.js';
import { inputVersionOf, isPipe, openInput } from './open-input.js';
import { openFurtherFiles } from './open-output.js';
import type { OpenRequest } from './opened-job.js';
import { printsAsItIs } from './plain-output.js';
import { setUp } from './set-up.js';
import type { ShardRecord } from './shard-record.js';

/** Opens a job's input and journal, decides its plan, and only then opens its output. */
export async function openJob(context: Context, request: OpenRequest): Promise<JobSetup> {
  const { id, task, destination, jobIndex, mayRunUncut, mayLead, onTrial, inputSignal } = request;
  const command = await openCommand(context, await task.spec(), task.options, destination);
  const { spec, ways, commandVersion, runner } = command;
  const shardRecord = await shardRecordOf(context, request, command);
  const skipped = shardRecord && (await shardRecord.setupIfFinished());
  if (skipped) return skipped;
  const sink = await destination.sink;
  const outputJournal = sink.journal?.();

  const { original, input } = await openInput(context, request, spec);
  const items = spec.each && new (await import('./items.js')).Items(spec.each, input, task.options.separator);
  if (items && task.options.header === undefined) noteUnusedHeader(context, task, items.unusedHeader);
  // The sink will not replace a file that the run has read and that has changed since.
  for (const state of fileStatesOf(original)) sink.noteInput?.(state);
  if (original.table) sink.noteTable?.(original.table);

  const reads = await readsOf(request, command, outputJournal !== undefined);
  const identity = (): Identity =>
    identityOfTask({
      task,
      spec,
      commandVersion,
      reads: reads?.states,
      unordered: context.unordered,
      version: task.input.kind === 'generated' ? task.input.version : original.identity.version(),
      state: original.identity.fileState,
      format: input.format,
      derivation: original.derivation,
      compression: sink.packing?.compression,
    });
  const journal = outputJournal?.openJob(jobIndex, identity(), context.rejects !== undefined);
  reads?.tell((states) => {
    journal?.recordIdentity(identity());
    task.onReads?.(states);
  }, journal?.restored.identity?.reads);

  // A file that cannot be written is refused before any trial, as the destination is.
  const further = await openFurtherFiles(context, spec, destination, fileStatesOf(original));

  const cache = reads && (await cacheFor(context, { task, reads, ...command }));
  const facts = {
    cannotStartOver: whyNoStartOver(context, input, task),
    ...factsOf(input, original.isCompressedFile),
  };
  const job = {
    id,
    task,
    input,
    runner,
    commandVersion,
    ways,
    facts,
    journal,
    reads,
    cache,
    mayRunUncut: mayRunUncut && !cache,
    mayLead: mayLead && !cache,
    onTrial,
    inputSignal,
  };
  const planner = task.input.kind === 'path' ? new JobPlanner(context, job) : undefined;
  const mayCutLines = task.input.kind === 'generated' && task.input.lines !== undefined;
  const plan = (await planner?.plan()) ?? planOfGenerated(mayCutLines);
  if (journal && !plan.isSplit && !plan.isFallBack) refuseIfSplitEarlier(journal);
  const opened = {
    request,
    command,
    input,
    journal,
    original,
    sink,
    shardRecord,
    planner,
    further,
    reads,
    cache,
    items,
  };
  // A lead that has printed is not dropped, and only that could split these.
  const needsNewStart =
    (input.frame ?? input.container) !== undefined || ways.ways.some(({ division }) => division);
  const printsEarly =
    plan.hasLead && !needsNewStart && isPipe(input, task) && printsAsItIs(context, request, plan, spec);
  const earlyLines = printsEarly ? new EarlyLines(destination) : undefined;
  return setUp(context, { earlyLines, ...opened }, plan);
}

/** Unset where nothing keeps track of the output, or the input is a feature's own. */
async function readsOf(
  { task, destination }: OpenRequest,
  { spec, commandVersion, runner }: OpenCommand,
  hasJournal: boolean,
): Promise<JobReads | undefined> {
  const isKeptTrackOf = hasJournal || task.onReads || cacheOf(task.options, spec.worker) !== undefined;
  if (task.input.kind !== 'path' || !isKeptTrackOf) return undefined;
  const { JobReads } = await import('./job-reads.js');
  const scripts = commandVersion.parts.files.map(({ path }) => path);
  return new JobReads({
    named: commandVersion.dataFiles,
    inputs: pathsReadBy(task.input),
    others: [...scripts, destination.path ?? ''],
    isLocal: !runner.traits.hostsMayDiffer,
  });
}

async function cacheFor(context: Context, job: CachedJob): Promise<JobCache | undefined> {
  const directory = cacheOf(job.task.options, job.spec.worker);
  if (directory === undefined || job.task.inspect) return undefined;
  const { JobCache } = await import('../cache/job-cache.js');
  return new JobCache(await context.caches(), directory, job);
}

function whyNoStartOver({ rejects }: Context, input: Input, task: Task): string | undefined {
  const { retries, rate } = task.options;
  if (isPipe(input, task)) return 'a pipe cannot be read again';
  if (retries === 0) return '--retries 0 lets no record run twice';
  if (rate !== undefined) return 'that could not keep to --rate';
  return rejects && '--rejects may have set records aside by then';
}

/** Earlier runs' works cannot be built on where the job is now to be one work. */
function refuseIfSplitEarlier(journal: JobJournal): void {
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
  command: OpenCommand,
): Promise<ShardRecord | undefined> {
  const { task } = request;
  const shard = task.output.kind === 'file' ? task.output.shard : undefined;
  if (!shard) return undefined;
  const { ShardRecord } = await import('./shard-record.js');
  const version = await inputVersionOf(context, request, command.spec);
  return new ShardRecord(context, { task, shard, version, ...command }, await shard.prepare());
}
