import { planOfGenerated } from '../../commands/decide.js';
import { holdingOf, type JobPlan } from '../../commands/job-plan.js';
import { Input } from '../../input/input.js';
import type { SourceResources } from '../../input/sources/stored-input.js';
import type { FileState } from '../../model/file-state.js';
import type { Identity } from '../../model/identity.js';
import { totalLengthOf } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { isUrl } from '../../model/url.js';
import type { Destination } from '../../output/destination.js';
import { EarlyLines } from '../../output/early-lines.js';
import type { JobJournal } from '../../output/journal/job-journal.js';
import type { Sink } from '../../output/sinks/sink.js';
import { WrittenOutput } from '../../output/written-output.js';
import type { Committed } from '../../plan/facts.js';
import type { CachedJob, JobCache } from '../cache/job-cache.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import { cannotFallBack } from '../messages/failure-text.js';
import { noteAnswerForEachFile, noteUnusedHeader, noteWorks } from '../messages/plan-notices.js';
import { cacheOf } from '../options.js';
import { JobPlanner, type PlannedJob } from '../planning/job-planner.js';
import { factsOf } from '../planning/planned-command.js';
import { pathsReadBy } from '../task.js';
import { readRecords } from './format-for.js';
import { identityOfTask } from './job-identity.js';
import type { JobReads } from './job-reads.js';
import type { JobSetup } from './job-setup.js';
import { openCommand, prepared, sharingCores, type OpenCommand } from './open-command.js';
import { canBeOpenedAgain, openSourceOf } from './open-input.js';
import { openFurtherFiles, openOutput, type OutputRequest } from './open-output.js';
import { mayWriteThrough, printsAsItIs } from './plain-output.js';
import { endsAtOnce, shapeOf } from './shape.js';
import type { ShardRecord } from './shard-record.js';

export interface OpenRequest extends Pick<
  PlannedJob,
  'id' | 'task' | 'mayRunUncut' | 'mayLead' | 'inputSignal' | 'onTrial'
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

/** What a job keeps from one plan to the next. */
interface OpenedJob extends Pick<JobSetup, 'input' | 'journal' | 'earlyLines' | 'reads' | 'cache' | 'items'> {
  readonly request: OpenRequest;
  readonly command: OpenCommand;
  /** The source before the task has adapted it. */
  readonly original: Source;
  readonly sink: Sink;
  readonly shardRecord: ShardRecord | undefined;
  /** Unset for bytes that a feature has made. */
  readonly planner: JobPlanner | undefined;
  /** The destination of each `{out:FILE}`. */
  readonly further: OutputRequest['further'];
  /** Its first work began before its trial, and was not held. */
  readonly isCutLate?: boolean;
  /** Set once works have run that a fall-back may replace. */
  readonly written?: JobSetup['written'];
}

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
    cannotStartOver: whyNoStartOver(context, { input, request }),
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
    plan.hasLead && !needsNewStart && isPipe(opened) && printsAsItIs(context, request, plan, spec);
  return setUp(
    context,
    { earlyLines: printsEarly ? new EarlyLines(destination) : undefined, ...opened },
    plan,
  );
}

/** Opens what one plan needs. */
async function setUp(context: Context, job: OpenedJob, plan: JobPlan): Promise<JobSetup> {
  const { request, command, input, journal, planner, shardRecord, further, earlyLines, reads, cache } = job;
  const { task, destination, stopWorks } = request;
  const { runner, commandVersion } = command;
  const way = planner?.specOf(plan) ?? command.spec;
  const found = holdingOf(plan);
  // A cache must know of every file that a work looks at.
  const holding = found && cache ? { ...found, seesOwnChanges: true } : found;
  const held =
    holding &&
    (await import('./holding.js')).heldSpecOf(way, { task, input }, holding, job.isCutLate === true);
  const ready =
    held || way.division ? await prepared(held ?? way, task.options, context, runner) : command.spec;
  // The variables that share the cores out make each spawn dearer, which shows among many small files.
  const spec = plan.isSplit && !endsAtOnce(ready, input.source.size) ? sharingCores(ready) : ready;
  // A fall-back leaves the works in the journal until its own is done.
  const replacesWorks = plan.isFallBack === true && !journal?.restored.plan?.isFallBack;
  const works = replacesWorks ? [] : (journal?.restored.works ?? []);
  const doneBytes = totalLengthOf(works);
  const isAllDone = works.length > 0 && (!plan.isSplit || doneBytes === journal?.restored.size);
  if (!isAllDone) noteWorks(context, task, plan, spec);
  if (request.jobIndex > 0) noteAnswerForEachFile(context, task, plan, spec);
  const isStored = works.length > 0 && journal?.restored.plan?.trial !== undefined;
  if (!isStored && !plan.isFallBack) journal?.recordPlan(plan);
  await input.extendHeader(plan.header.extraRecords);
  await planner?.trials?.reportHeaderCounters(plan, way);

  const checks = await planner?.checksFor(plan);
  const mayFallBack = (checks ?? holding) !== undefined || (plan.isSplit && plan.merge.kind === 'totals');
  const written = mayFallBack || replacesWorks ? (job.written ?? writtenOutputsOf(job)) : undefined;
  if (replacesWorks) await takeBack(context, plan, written ?? []);
  const needsStreamKept = mayFallBack && isPipe(job);
  const planned = {
    plan,
    spec,
    commandVersion,
    runner,
    input,
    journal,
    checks,
    written,
    needsStreamKept,
    earlyLines,
    reads,
    cache,
    items: job.items,
  };
  const output = await openOutput(context, {
    owner: request,
    ...planned,
    destination,
    further,
    stopWorks,
    onAccount: shardRecord && ((account) => shardRecord.recordWhenComplete(job.sink, account, reads?.states)),
  });
  // A tap is not journalled, so a work whose cuts still need it runs again.
  const hasPassed = (at: number): boolean =>
    at === 0 || at === journal?.restored.size || journal?.restored.passedCuts.has(at) === true;
  const canBeChecked = ({ start, end, output: id, rejected }: Committed): boolean =>
    !checks ||
    !way.division?.hasTap ||
    id === undefined ||
    rejected === true ||
    [start, end].every(hasPassed);
  const firstBytes = cache && planner?.trials?.timelyBytesOf(plan);
  const lead = plan.hasLead
    ? (await import('./lead.js')).leadSpecOf(way, task, { journal, reads })
    : undefined;
  return {
    output,
    ...planned,
    restored: replacesWorks ? [] : output.restore().filter(canBeChecked),
    // An archive that is all done need not be decompressed again to learn its size.
    shape: shapeOf({ firstBytes, ...planned }, isAllDone ? doneBytes : input.source.size),
    estimateSize: () => (input.container?.records ?? job.original).estimateSize(),
    leadWorker: lead && (await prepared(lead, task.options, context, runner)).worker,
    cachedWorks:
      cache && new (await import('../cache/cached-works.js')).CachedWorks(cache, { ...planned, way }),
    writeThrough:
      !cache && mayWriteThrough(context, request, plan, spec) ? () => job.sink.writeThrough?.() : undefined,
    replan:
      planner &&
      (async (isForLead) => {
        const later = await (isForLead ? planner.replanForLead() : planner.replan(plan));
        const pace = planner.trials?.paceOf(later);
        return { plan: later, pace, setUp: () => setUp(context, { ...job, isCutLate: !isForLead }, later) };
      }),
    fallBack:
      planner &&
      (async (reason) => {
        const reopened = needsStreamKept ? undefined : await openInputAgain(context, job);
        return setUp(context, { ...job, ...reopened, written }, planner.fallBack(reason));
      }),
  };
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

function whyNoStartOver({ rejects }: Context, job: Pick<OpenedJob, 'input' | 'request'>): string | undefined {
  const { retries, rate } = job.request.task.options;
  if (isPipe(job)) return 'a pipe cannot be read again';
  if (retries === 0) return '--retries 0 lets no record run twice';
  if (rate !== undefined) return 'that could not keep to --rate';
  return rejects && '--rejects may have set records aside by then';
}

function isPipe({ input, request }: Pick<OpenedJob, 'input' | 'request'>): boolean {
  return input.source.arrivesGradually && !canBeOpenedAgain(request.task.input);
}

async function openInput(
  context: Context,
  request: OpenRequest,
  spec: CommandSpec,
): Promise<Pick<OpenedJob, 'original' | 'input'>> {
  const { task, onSource } = request;
  const resources = resourcesOf(context, request);
  const original = await openSourceOf(task, spec, resources);
  onSource(original);
  const source = (await task.adaptSource?.(original)) ?? original;
  if (source !== original) onSource(source);
  if (task.input.kind !== 'path') return { original, input: new Input(source) };
  const hasRejects = context.rejects !== undefined;
  const input = await readRecords(task.input.path, source, {
    options: task.options,
    spec,
    resources,
    hasRejects,
  });
  if (input.source !== source) onSource(input.source);
  return { original, input };
}

/** A stream's first bytes may be gone. Unset for any other input, which can still be read from its start. */
async function openInputAgain(
  context: Context,
  { request, command, input }: OpenedJob,
): Promise<Pick<OpenedJob, 'original' | 'input'> | undefined> {
  if (!input.source.arrivesGradually) return undefined;
  input.source.verify();
  input.close();
  return openInput(context, request, command.spec);
}

function writtenOutputsOf({ request, journal, further }: OpenedJob): WrittenOutput[] {
  const others = [...further.values()].map((destination) => new WrittenOutput(destination));
  return [new WrittenOutput(request.destination, journal), ...others];
}

async function takeBack(
  { unordered }: Context,
  plan: JobPlan,
  written: readonly WrittenOutput[],
): Promise<void> {
  for (const output of written) {
    if (await output.takeBack(unordered)) continue;
    throw cannotFallBack(plan.oneWorkReason ?? '', "its output cannot be told from other jobs' in the file");
  }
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

/** A file need not be opened for this, and a URL or a pair must be. */
async function inputVersionOf(
  context: Context,
  request: OpenRequest,
  spec: CommandSpec,
): Promise<string | undefined> {
  const { input } = request.task;
  const isOneFile = input.kind === 'path' && !isUrl(input.path) && (input.joined?.length ?? 1) === 1;
  if (isOneFile) return (await import('../../input/changes/path-version.js')).pathVersionAt(input.path);
  const source = await openSourceOf(request.task, spec, resourcesOf(context, request));
  const version = source.identity.version();
  source.close();
  return version;
}

function resourcesOf({ guard, store }: Context, { onWait }: OpenRequest): SourceResources {
  return { guard, spill: store.spill, onWait };
}
