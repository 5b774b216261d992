// A tried command's cuts are checked against its works' real outputs. A work is released only once the cuts
// at both its ends have passed. If one fails, the job is opened again, to run as one work.
import type { Range } from '../model/range.js';
import type { Cut } from './effects.js';
import type { Committed, Fact } from './facts.js';
import { failJob, haltForFallBack } from './halt.js';
import type { OpenJob } from './job.js';
import { retriesOf } from './repeats.js';
import type { State } from './state.js';

/** Cuts wait to share one run until the slots have worked for this many of the command's start-ups. */
const STARTS_PER_CHECK = 35;
const CUTS_PER_CHECK_MAX = 64;
/** The records at the cuts may take this share of the works' time, and a little more to begin with. */
const BUDGET = { share: 0.05, firstMs: 100 };
/** Nothing runs beside the last check, so its windows aim at this share of the job's time, or this long. */
const LAST_CHECK = { share: 0.02, ms: 100 };

export function noteCut(job: OpenJob, at: number): void {
  if (job.shape.cutChecks && at > 0 && at < job.size) job.uncheckedCuts.set(at, undefined);
}

/** A work whose output is lost runs again, and may then bring other state to the cut at its end. */
export function noteRestoredCuts(job: OpenJob, restored: readonly Committed[]): void {
  const passed = job.shape.cutChecks?.passedEarlier;
  for (const [index, { start, end }] of restored.entries()) {
    if (restored[index - 1]?.end !== start) noteCut(job, start);
    if (!passed?.has(end)) noteCut(job, end);
  }
}

/** Takes note of the work that ends at a cut. */
export function noteWorkBeforeCut(job: OpenJob, work: Committed): void {
  if (job.uncheckedCuts.has(work.end)) job.uncheckedCuts.set(work.end, work);
}

/**
 * For a range that has failed for good, other than by an exit. Its cut is not to blame, and a check could
 * hang where it has hung. The work before it is released unchecked, unless a resumed run could check it.
 */
export function waiveCutBefore(job: OpenJob, { start }: Range): void {
  if (!job.shape.cutChecks?.passedEarlier) job.uncheckedCuts.delete(start);
}

/** A pipe's next records may be long in coming, so the work before them does not wait for their cut. */
export function hasPassedCuts(job: OpenJob, { start, end }: Committed): boolean {
  const { uncheckedCuts, request, shape } = job;
  const isLatest = request?.awaitingInput === true && request.work.start === end;
  const mayGoAhead = isLatest && shape.cutChecks?.mayLagBehind === true;
  return !uncheckedCuts.has(start) && (mayGoAhead || !uncheckedCuts.has(end));
}

export function awaitsCheck(job: OpenJob): boolean {
  return !job.halted && (job.checking !== undefined || dueCuts(job).length > 0);
}

/** `isHeldUp` says that the job's unreleased works keep further ones from starting. */
export function checkDueCuts(state: State, job: OpenJob, isHeldUp: boolean): void {
  if (job.checking || job.halted) return;
  const cuts = dueCuts(job);
  if (cuts.length === 0) return;
  const costs = state.costModels.get(job.shape.workerKey);
  const intervalMs = (STARTS_PER_CHECK * (costs?.overheadMs ?? 0)) / Math.max(1, state.concurrency);
  const dueMs = (job.lastCheck?.atMs ?? job.openedMs) + intervalMs;
  const mayWait = expectsMoreCuts(job) && !isHeldUp && cuts.length < CUTS_PER_CHECK_MAX;
  if (mayWait && state.nowMs < dueMs) return state.wakeBy(dueMs);

  const { workedMs } = job.counts;
  const earnedMs = BUDGET.share * (workedMs - (job.lastCheck?.workedMs ?? 0));
  const budgetMs = earnedMs + (job.lastCheck ? 0 : BUDGET.firstMs);
  job.lastCheck = { atMs: state.nowMs, workedMs };
  job.checking = cuts.slice(0, CUTS_PER_CHECK_MAX);
  // The model goes by the last work alone, which may have been tiny, or held up by a busy machine.
  const bytesPerMs = costs && Math.max(costs.bytesPerMs, job.counts.workedBytes / Math.max(1, workedMs));
  const lastCheckMs = Math.max(LAST_CHECK.ms, LAST_CHECK.share * (state.nowMs - job.openedMs));
  const aimMs = expectsMoreCuts(job) ? undefined : lastCheckMs;
  const keptFrom = job.droppedTo;
  state.emit({ kind: 'check', job: job.key, cuts: job.checking, keptFrom, budgetMs, aimMs, bytesPerMs });
}

export function acceptChecked(state: State, job: OpenJob, fact: Extract<Fact, { kind: 'checked' }>): void {
  const cuts = job.checking ?? [];
  job.checking = undefined;
  if (!fact.failure) for (const { left } of cuts) job.uncheckedCuts.delete(left.end);
  acceptObserved(state, job, fact);
}

export function acceptObserved(
  state: State,
  job: OpenJob,
  fact: Extract<Fact, { kind: 'checked' | 'observed' }>,
): void {
  job.hasLastingEffect ||= fact.hasLastingEffect;
  if (!fact.failure) return;
  if (mayFallBack(job)) haltForFallBack(state, job, fact.failure);
  else failJob(state, job, fact.failure, { isKeptFromRetry: retriesOf(job) < job.rules.retries });
}

/** The serial run repeats every record so far, and takes them as fast as it likes. */
export function mayFallBack(job: OpenJob): boolean {
  return retriesOf(job) > 0 && job.rules.rate === undefined;
}

function expectsMoreCuts({ running, waiting, request }: OpenJob): boolean {
  return running.size > 0 || (waiting.length > 0 && request?.awaitingInput !== true);
}

/** In file order. A command may have exited only because it began at a cut, so that cut is checked too. */
function dueCuts({ uncheckedCuts, committed, fault }: OpenJob): Cut[] {
  const cuts: Cut[] = [];
  for (const [at, left] of uncheckedCuts) {
    const isAtExit = fault?.exit !== undefined && at === fault.range.start;
    const isBeforeFault = at < (fault?.range.start ?? Infinity);
    const right = isAtExit ? { ...fault.range, failedBefore: fault.exit.readTo } : committed.get(at);
    if (left && right && (isAtExit || isBeforeFault)) cuts.push({ left, right });
  }
  return cuts.sort((one, other) => one.left.start - other.left.start);
}
