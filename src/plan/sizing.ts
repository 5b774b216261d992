import { KiB, MiB, SPOOL_MEMORY_BYTES } from '../model/limits.js';
import { lengthOf } from '../model/range.js';
import type { CostModel } from './cost-model.js';
import type { JobShape } from './facts.js';
import type { OpenJob } from './job.js';
import type { State } from './state.js';
import type { Work } from './work.js';

interface Style {
  /** The size of a work before any has been measured. */
  readonly firstBytes: number;
  readonly bytesMax: number;
  /** How many times as large as the last work the next may be. */
  readonly growthMax: number;
  /** How long a work should take, given its fixed cost. */
  targetMs(overheadMs: number): number;
}

const STYLES: Record<JobShape['style'], Style> = {
  // A filter can start large, because it can be trimmed if that proves too much.
  filter: {
    firstBytes: 64 * MiB,
    bytesMax: 1024 * MiB,
    growthMax: Infinity,
    targetMs: (overheadMs) => Math.max(1000, 25 * overheadMs),
  },
  // A sort prints nothing before its end, and every further work makes the merge dearer.
  sort: {
    firstBytes: 256 * MiB,
    bytesMax: 256 * MiB,
    growthMax: Infinity,
    targetMs: (overheadMs) => Math.max(10_000, 25 * overheadMs),
  },
  persistent: {
    firstBytes: KiB,
    bytesMax: 8 * MiB,
    growthMax: 8,
    targetMs: (overheadMs) => Math.max(250, Math.min(20 * overheadMs, 2000 + 2 * overheadMs)),
  },
  // A module's mapper: the larger its work, the more its combiner can save the shuffle.
  mapping: { firstBytes: 4 * KiB, bytesMax: 32 * MiB, growthMax: 16, targetMs: () => 2000 },
  // A shipped worker that is known to be fast.
  quick: { firstBytes: 8 * MiB, bytesMax: 64 * MiB, growthMax: 8, targetMs: () => 250 },
};

/** A stream's works lie on disk until they are committed. */
const STREAM_BYTES_FIRST = 4 * MiB;
const STREAM_BYTES_MAX = 32 * MiB;
/** A work is worth its start-up once it runs this many times as long. */
export const WORTHWHILE_OVERHEADS = 8;
/** A command with a higher fixed cost than this is not started for a tiny work, even to fill a slot. */
const SLOW_START_MS = 100;
/** Where slow work is saved, a work takes no longer than this, unless its start alone takes a large share. */
const SAVED_WORK_MS_MAX = 2500;
/** The last slot's share of a compressed file must reach its end, though the size was guessed too low. */
const ESTIMATE_MARGIN = 1.1;

/** How many bytes to cut from the front of a waiting work. Infinity takes all of it. */
export function bytesWanted(state: State, job: OpenJob, work: Work): number {
  if (!job.shape.divisible) return Infinity;
  if (work.kind === 'sample' || recordsWanted(job, work) !== undefined) return 1;
  const bytesMax = work.bytesMax ?? Infinity;
  if (job.rules.rangeBytes !== undefined) return Math.min(job.rules.rangeBytes, bytesMax);

  const costs = state.costModels.get(job.shape.workerKey);
  const byCost = costs ? bytesByCost(state, job, costs) : firstBytes(job);
  const share = job.size === Infinity ? streamShare(state, job, costs) : fairShare(state, job, costs);
  const bytes = Math.max(1, Math.floor(Math.min(byCost, share)));
  // A small remainder would cost a start of its own.
  const takesAll = lengthOf(work) <= bytes * 1.2;
  return takesAll ? bytesMax : Math.min(bytes, bytesMax);
}

/** How many records to cut from the front of a waiting work, where a count and not a size decides. */
export function recordsWanted(job: OpenJob, work: Work): number | undefined {
  return work.kind === 'records' && work.resplits === 0 ? job.rules.batchRecords : undefined;
}

/** How long one of the job's works should take. */
export function targetMs(state: State, job: OpenJob, overheadMs: number): number {
  const runnerMs = state.concurrency * (job.shape.runner.workBounds?.msPerSlot ?? 0);
  const wantedMs = Math.max(styleOf(job).targetMs(overheadMs), runnerMs);
  const savedMs = Math.max(SAVED_WORK_MS_MAX, WORTHWHILE_OVERHEADS * overheadMs);
  const longestMs = job.shape.savesSlowWork ? savedMs : Infinity;
  return Math.min(wantedMs, longestMs, (job.rules.timeoutMs ?? Infinity) / 3);
}

/** How much a work may print, if memory is to hold every slot's output and twice as much that is waiting. */
export function outputBytesMax(state: State, job: OpenJob): number {
  if (job.shape.style === 'sort') return Infinity;
  const memoryBytes = Math.min(SPOOL_MEMORY_BYTES, state.bufferBytes);
  return Math.max(MiB, memoryBytes / (3 * state.concurrency));
}

function styleOf({ shape }: OpenJob): Style {
  const bounds = shape.runner.workBounds;
  if (!bounds || shape.style === 'sort') return STYLES[shape.style];
  const { firstBytes, persistentBytesMax, persistentMsMin } = bounds;
  if (shape.style === 'filter') return { ...STYLES.filter, firstBytes };
  return {
    firstBytes,
    bytesMax: persistentBytesMax,
    growthMax: 16,
    targetMs: (overheadMs) => Math.max(persistentMsMin, 20 * overheadMs),
  };
}

/**
 * Whether the first works are single records. A trim cannot shorten a work that its worker has read at once,
 * and any fixed size may hold minutes of a slow command's work. A filter pays for this with more starts.
 */
function growsFromOneRecord({ shape }: OpenJob): boolean {
  return shape.savesSlowWork === true || (shape.style === 'persistent' && !shape.runner.workBounds);
}

function firstBytes(job: OpenJob): number {
  return growsFromOneRecord(job) ? (job.shape.firstBytes ?? 1) : styleOf(job).firstBytes;
}

function bytesByCost(state: State, job: OpenJob, costs: CostModel): number {
  const style = styleOf(job);
  const { last, overheadMs, bytesPerMs } = costs;
  const readingMs = Math.max(targetMs(state, job, overheadMs) - overheadMs, overheadMs);
  const timelyBytes = bytesPerMs * readingMs;
  // Works of one size would never show what their fixed cost is, so a larger one is tried.
  const calibrates = !costs.calibrated && job.rules.timeoutMs === undefined && timelyBytes > last.bytes / 2;
  const byTime = calibrates ? Math.max(timelyBytes, 2.2 * last.bytes) : timelyBytes;
  const fittingBytes = (outputBytesMax(state, job) * last.bytes) / Math.max(1, last.outputBytes);
  const byOutput = Math.max(fittingBytes, worthwhileBytes(costs));
  const byGrowth = Math.max(last.bytes * style.growthMax, style.firstBytes);
  const bytes = Math.min(byTime, byOutput, byGrowth, style.bytesMax);
  if (!growsFromOneRecord(job)) return bytes;
  // However long one record took, only a second shows whether that was the record or a fixed cost.
  const triesTwoRecords = last.isOneRecord && !costs.calibrated && job.rules.timeoutMs === undefined;
  return Math.min(
    triesTwoRecords ? Math.max(bytes, 2 * last.bytes) : bytes,
    bytesByProvenCost(state, job, costs),
  );
}

/**
 * How many bytes a work can have and still end in its target time, but at least twice the last work's. Only
 * the proven fixed cost is left out of the last work's time: all the rest is taken to grow with the bytes.
 */
function bytesByProvenCost(state: State, job: OpenJob, { last, provenOverheadMs }: CostModel): number {
  const readingMs = Math.max(last.ms - provenOverheadMs, 0.01);
  const growth = (targetMs(state, job, provenOverheadMs) - provenOverheadMs) / readingMs;
  return Math.ceil(last.bytes * Math.max(2, growth));
}

/** A compressed file is shared out as a plain one, until its command is known to start quickly. */
function streamShare(state: State, job: OpenJob, costs: CostModel | undefined): number {
  const streamBytes = costs ? STREAM_BYTES_MAX : STREAM_BYTES_FIRST;
  const startsQuickly = costs !== undefined && costs.overheadMs <= SLOW_START_MS;
  if (job.estimatedSize === undefined || startsQuickly) return streamBytes;
  return Math.max(STREAM_BYTES_FIRST, fairShare(state, job, costs));
}

/** One slot's part of what is left, so that all slots end together. */
function fairShare(state: State, job: OpenJob, costs: CostModel | undefined): number {
  // With this many jobs waiting, whole jobs keep the slots busy at fewer starts.
  if (state.hasManyQueued) return Infinity;
  const size = job.size === Infinity ? ESTIMATE_MARGIN * (job.estimatedSize ?? Infinity) : job.size;
  const waitingBytes = job.waiting.reduce((bytes, { start, end }) => bytes + Math.min(end, size) - start, 0);
  const isFirstRound = job.counts.successes === 0;
  // The first works share what is waiting among the slots that are still free. Thus no slot goes without
  // because earlier works were rounded up to whole records.
  const share = isFirstRound
    ? waitingBytes / Math.max(1, state.concurrency - job.running.size)
    : (waitingBytes + trimmableBytes(job)) / state.concurrency;
  const hasMinimum = costs !== undefined && (!isFirstRound || costs.overheadMs > SLOW_START_MS);
  return hasMinimum ? Math.max(share, worthwhileBytes(costs)) : share;
}

/** What running filters have yet to read. Other works do not count, and so get smaller towards the end. */
function trimmableBytes(job: OpenJob): number {
  if (job.shape.style !== 'filter') return 0;
  let bytes = 0;
  for (const { work, progress } of job.running) bytes += lengthOf(work) - progress.consumed;
  return bytes;
}

/** The smallest work that is worth its fixed cost. */
function worthwhileBytes(costs: CostModel): number {
  return costs.bytesPerMs * Math.max(WORTHWHILE_OVERHEADS * costs.overheadMs, 5);
}
