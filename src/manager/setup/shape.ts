import { holdingOf, probesHeader, type JobPlan } from '../../commands/job-plan.js';
import { analysisOf, isVouchedFor } from '../../commands/split-plan.js';
import { hasFiles } from '../../model/held-files.js';
import { KiB, LOOK_BACK_BYTES } from '../../model/limits.js';
import { keyOf, processPer } from '../../model/worker.js';
import type { JobShape } from '../../plan/facts.js';
import type { CommandSpec } from '../command/command-spec.js';
import type { JobSetup } from './job-setup.js';

const SMALL_BYTES_MAX = 256 * KiB;

/** What the scheduler needs to know of a job. */
export function shapeOf(
  job: Pick<
    JobSetup,
    'plan' | 'spec' | 'input' | 'runner' | 'journal' | 'checks' | 'needsStreamKept' | 'cache'
  > &
    Pick<JobShape, 'firstBytes'>,
  size: number,
): JobShape {
  const { plan, spec, input, runner, journal, checks, needsStreamKept = false } = job;
  const { worker } = spec;
  const holding = holdingOf(plan);
  const joinsFiles = holding !== undefined && hasFiles(holding.rules);
  const hasTrailers =
    plan.header.trailer !== undefined || Object.keys(plan.header.furtherTrailers ?? {}).length > 0;
  const hasTotals = plan.isSplit && plan.merge.kind === 'totals';
  const isJudgedOnRelease = joinsFiles || hasTrailers || hasTotals || holding?.writesContainer === true;
  const isAllHeld = worker.kind === 'filter' && worker.held?.followsUnheldWork === false;
  return {
    size,
    divisible: plan.isSplit,
    mayBeCutLater: plan.mayBeCutLater,
    hasLead: plan.hasLead,
    firstBytes: job.firstBytes,
    mayReuse: job.cache && true,
    headerEnd: plan.isSplit ? input.header.length : 0,
    probesHeader: probesHeader(plan),
    workerKey: keyOf(worker),
    style: spec.style ?? styleOf(plan, spec),
    runner: runner.traits,
    isModule: worker.shipped?.name === 'module',
    allowsUnread: spec.allowsUnread === true,
    merged: isMerged(plan, spec) || joinsFiles,
    mayHaveLastingEffect: worker.kind === 'filter' && !worker.shipped && !isKnown(spec) && !isAllHeld,
    hasLastingEffect: plan.trial?.lastingEffect !== undefined,
    cutChecks: checks && {
      passedEarlier: journal?.restored.passedCuts,
      mayLagBehind: needsStreamKept && !journal,
      lookBackBytes: LOOK_BACK_BYTES,
    },
    holding: holding || hasTotals ? { isJudgedOnRelease } : undefined,
    endsAtOnce: endsAtOnce(spec, size),
    lastWord: spec.each ? undefined : lastWordOf(spec),
  };
}

/** Whether the job is a known command on a small input. */
export function endsAtOnce(spec: CommandSpec, size: number): boolean {
  return size <= SMALL_BYTES_MAX && isKnown(spec);
}

export function isMerged({ merge }: JobPlan, { serial, ownMerge }: CommandSpec): boolean {
  return merge.kind !== 'concat' || serial !== undefined || ownMerge !== undefined;
}

function isKnown({ splitRequest }: CommandSpec): boolean {
  const analysis = analysisOf(splitRequest);
  return analysis !== undefined && isVouchedFor(analysis);
}

function styleOf({ merge }: JobPlan, { worker }: CommandSpec): JobShape['style'] {
  if (['sorted', 'counted', 'totals'].includes(merge.kind)) return 'sort';
  return processPer(worker) === 'slot' ? 'persistent' : 'filter';
}

/** No serial run says what a sample, a phase of a map/reduce or a merge of the user's prints on failing. */
function lastWordOf({ worker, splitRequest }: CommandSpec): JobShape['lastWord'] {
  if (worker.kind !== 'filter' || worker.shipped || worker.confined || worker.streaming) return undefined;
  if (splitRequest?.merge === undefined) return 'ofInput';
  return splitRequest.merge === 'concat' ? 'ofRange' : undefined;
}
