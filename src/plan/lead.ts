// The lead is a job's serial run, which starts before any verdict. All that it does is held, so it can still
// be dropped. What becomes of it goes by how long it has left.
import { MiB } from '../model/limits.js';
import type { SplitOffer } from './facts.js';
import { stopAttempt } from './halt.js';
import type { Attempt, OpenJob } from './job.js';
import type { State } from './state.js';

/**
 * A trial takes about so long, and so many of the command's start-ups, so it begins only for a lead with more
 * left. A moment's reading shows that. A lead that shows no pace gets its trial once it has run for long.
 */
const TRIAL = { ms: 1500, starts: 5, afterReadingMs: 100, afterUnpacedMs: 1000 };
/** A split must promise to save this share of the time that is left, and this much besides. */
const GAIN = { share: 0.1, ms: 150 };
/** A lead that stays one work starts again unconfined if it has so many times as long to go as it has had. */
const UNCONFINED_AFTER = 10;
/** Such a lead has met slow records that no sample had, and is taken to have done a quarter of its work. */
const OVERDUE = { afterMs: 3000, times: 2, leftTimes: 3 };
/** Until it has read so much, most of that may only be lying in its buffer. */
const BUFFERED_BYTES_MAX = 2 * MiB;

export function isWorthATrial(state: State, lead: Attempt): boolean {
  const { startupMs, waiting } = lead.progress;
  // A stream that keeps its lead waiting may bring any amount, and leaves a core idle meanwhile.
  if (waiting) return state.nowMs - lead.assignedMs >= TRIAL.afterReadingMs;
  const elapsedMs = elapsedMsOf(state, lead);
  if (startupMs === undefined) return elapsedMs >= TRIAL.afterUnpacedMs;
  const readingMs = elapsedMs - startupMs;
  if (readingMs < TRIAL.afterReadingMs) return false;
  if ((leftMsAtLeast(state, lead) ?? 0) > Math.max(TRIAL.ms, TRIAL.starts * startupMs)) return true;
  return measuredLeftMs(state, lead) === undefined && readingMs >= TRIAL.afterUnpacedMs;
}

/** Unset where the lead should end soonest by itself. */
export function quickestWayToSplit(
  state: State,
  lead: Attempt,
  offer: SplitOffer,
): 'trim' | 'drop' | undefined {
  const { startupMs = offer.pace?.startMs ?? 0, holdsFiles, hasPrinted } = lead.progress;
  const readingMs = Math.max(0, elapsedMsOf(state, lead) - startupMs);
  const leftMs = measuredLeftMs(state, lead) ?? expectedLeftMs(lead.job, offer, readingMs);
  const wholeMs = readingMs + leftMs;
  const unreadShare = 1 - (readShareOf(lead) ?? 0);
  const isMostlyUnread = leftMs === Infinity ? unreadShare > 0.5 : unreadShare * wholeMs >= leftMs / 2;
  const way = offer.keepsLead && !holdsFiles && isMostlyUnread ? 'trim' : 'drop';
  if (way === 'drop' && hasPrinted) return undefined;
  if (leftMs === Infinity) return way;
  const speedUp = Math.min(state.concurrency, offer.speedUpMax ?? Infinity);
  // The works start once, and so does the check of their last cut.
  const splitMs = 2 * startupMs + (way === 'trim' ? leftMs : wholeMs) / speedUp;
  return splitMs + GAIN.ms < (1 - GAIN.share) * leftMs ? way : undefined;
}

/**
 * For a lead that is to stay one work. While it is held its files are not to be seen, and anything that
 * cannot be held would cost it all its time so far.
 */
export function unconfineIfWorthIt(state: State, job: OpenJob, foreseesObstacle: boolean): void {
  const [lead] = job.running;
  if (lead) {
    const leftMs = measuredLeftMs(state, lead);
    const isLong =
      leftMs === undefined ? lead.progress.holdsFiles : leftMs > UNCONFINED_AFTER * elapsedMsOf(state, lead);
    if (lead.progress.hasPrinted || (!isLong && !foreseesObstacle)) return;
    stopAttempt(state, lead, { kind: 'resplit' });
  }
  job.lead = undefined;
}

function elapsedMsOf(state: State, { startedMs = state.nowMs }: Attempt): number {
  return state.nowMs - startedMs;
}

/** Unset for a stream of unknown length. */
function readShareOf({ job, progress }: Attempt): number | undefined {
  const size = sizeOf(job);
  return progress.readShare ?? (size === Infinity ? undefined : Math.min(1, progress.consumed / size));
}

/** As if it were done with all that it has read. Unset where that is none of its input, or all. */
function leftMsAtLeast(state: State, lead: Attempt): number | undefined {
  const share = readShareOf(lead) ?? 0;
  if (share === 0 || share === 1) return undefined;
  const readingMs = elapsedMsOf(state, lead) - (lead.progress.startupMs ?? 0);
  return (readingMs * (1 - share)) / share;
}

/** Unset unless the lead is seen to read its input as it goes. */
function measuredLeftMs(state: State, lead: Attempt): number | undefined {
  const readBytes = (readShareOf(lead) ?? 0) * sizeOf(lead.job);
  return readBytes >= BUFFERED_BYTES_MAX ? leftMsAtLeast(state, lead) : undefined;
}

/** By the pace of the trial's runs, unless the lead has long outlasted that. */
function expectedLeftMs(job: OpenJob, { pace }: SplitOffer, readingMs: number): number {
  const size = sizeOf(job);
  if (!pace || size === Infinity) return Infinity;
  const wholeMs = size * pace.msPerByte;
  const isOverdue = readingMs > Math.max(OVERDUE.afterMs, OVERDUE.times * wholeMs);
  return isOverdue ? OVERDUE.leftTimes * readingMs : Math.max(0, wholeMs - readingMs);
}

function sizeOf({ size, estimatedSize = Infinity }: OpenJob): number {
  return size === Infinity ? estimatedSize : size;
}
