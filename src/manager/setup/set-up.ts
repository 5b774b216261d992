import { hasUnseenFiles, holdingOf, type JobPlan } from '../../commands/job-plan.js';
import { totalLengthOf } from '../../model/range.js';
import { WrittenOutput } from '../../output/written-output.js';
import type { Committed } from '../../plan/facts.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { Context } from '../engine/context.js';
import { cannotFallBack } from '../messages/failure-text.js';
import { noteAnswerForEachFile, noteWorks } from '../messages/plan-notices.js';
import type { JobSetup } from './job-setup.js';
import { prepared, sharingCores } from './open-command.js';
import { isPipe, openInput, type OpenInput } from './open-input.js';
import { openOutput } from './open-output.js';
import type { OpenedJob } from './opened-job.js';
import { mayWriteThrough } from './plain-output.js';
import { endsAtOnce, shapeOf } from './shape.js';

/** Opens what one plan needs: a job's first, that of a late cut, or that of a fall-back. */
export async function setUp(context: Context, job: OpenedJob, plan: JobPlan): Promise<JobSetup> {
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
  const needsStreamKept = mayFallBack && isPipe(input, task);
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
  // Agents write such files in directories of their own.
  const mayOverwrite = hasUnseenFiles(plan) && !runner.traits.hostsMayDiffer;
  return {
    output,
    ...planned,
    restored: replacesWorks ? [] : output.restore().filter(canBeChecked),
    // An archive that is all done need not be decompressed again to learn its size.
    shape: shapeOf({ firstBytes, ...planned }, isAllDone ? doneBytes : input.source.size),
    estimateSize: () => (input.container?.records ?? job.original).estimateSize(),
    leadWorker: lead && (await prepared(lead, task.options, context, runner)).worker,
    overwrites: mayOverwrite ? await overwriteCheckOf(context, job, way, plan) : undefined,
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

async function overwriteCheckOf(
  context: Context,
  { request, command, journal }: OpenedJob,
  way: CommandSpec,
  { trial }: JobPlan,
): Promise<JobSetup['overwrites']> {
  const { worker, laterWorker } = way;
  const watched = {
    ...way,
    worker: { ...worker, isWatched: true },
    laterWorker: laterWorker && { ...laterWorker, isWatched: true },
  };
  const ready = await prepared(watched, request.task.options, context, command.runner);
  const { OverwriteCheck } = await import('./overwrite-check.js');
  return new OverwriteCheck(sharingCores(ready), journal, trial?.lastingEffect);
}

/** A stream's first bytes may be gone. Unset for any other input, which can still be read from its start. */
async function openInputAgain(
  context: Context,
  { request, command, input }: OpenedJob,
): Promise<OpenInput | undefined> {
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
