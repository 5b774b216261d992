import { KiB, MiB, SPOOL_MEMORY_BYTES } from '../model/limits.js';
import { lengthOf } from '../model/range.js';
import type { JobShape } from './facts.js';
import type { Pace } from './pace.js';
import type { Job, State, Work } from './state.js';

interface Style {
  /** Before anything is known of the pace. */
  readonly firstBytes: number;
  readonly bytesMax: number;
  /** From one work to the next. */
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
  // A sort: nothing flows before the end, and every further work makes the merge dearer.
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

/** Each work on a cluster costs Redis about a millisecond, so none is meant to be shorter than a second. */
const REMOTE_PERSISTENT: Style = {
  firstBytes: 16 * KiB,
  bytesMax: 8 * MiB,
  growthMax: 16,
  targetMs: (overheadMs) => Math.max(1000, 20 * overheadMs),
};

const REMOTE_STYLES: typeof STYLES = {
  // A filter that reads all its input first cannot be trimmed. Other clients, and agents that are yet to come, would wait for it.
  filter: { ...STYLES.filter, firstBytes: 16 * KiB },
  sort: STYLES.sort,
  persistent: REMOTE_PERSISTENT,
  mapping: REMOTE_PERSISTENT,
  quick: REMOTE_PERSISTENT,
};

/** A stream's works lie on disk until they are committed. */
const STREAM_BYTES_FIRST = 4 * MiB;
const STREAM_BYTES_MAX = 32 * MiB;
/** A work is worth its start-up once it runs this many times as long. */
export const WORTHWHILE_OVERHEADS = 8;
const SLOW_START_MS = 100;

/** How many bytes to cut from the front of a waiting work. Infinity takes all of it. */
export function bytesWanted(state: State, job: Job, work: Work): number {
  const shape = job.shape!;
  if (!shape.divisible) return Infinity;
  if (work.sample) return 1;
  const bytesMax = work.bytesMax ?? Infinity;
  if (job.rules.rangeBytes !== undefined) return Math.min(job.rules.rangeBytes, bytesMax);
  const pace = state.paces.get(shape.workerKey);
  const stream = job.size === Infinity;
  const streamBytes = pace ? STREAM_BYTES_MAX : STREAM_BYTES_FIRST;
  const pacedBytes = pace ? bytesAtPace(state, job, pace) : styleOf(job).firstBytes;
  const bytes = Math.max(
    1,
    Math.floor(Math.min(pacedBytes, stream ? streamBytes : fairShare(state, job, pace))),
  );
  // A sliver left over would cost a start of its own.
  return Math.min(lengthOf(work) <= bytes * 1.2 ? Infinity : bytes, bytesMax);
}

export function targetMs(job: Job, overheadMs: number): number {
  return Math.min(styleOf(job).targetMs(overheadMs), (job.rules.timeoutMs ?? Infinity) / 3);
}

/** The output of one work that lets every slot's stay in memory, with twice as much waiting to be written. */
export function outputBytesMax(state: State, job: Job): number {
  if (job.shape!.style === 'sort') return Infinity;
  return Math.max(MiB, Math.min(SPOOL_MEMORY_BYTES, state.bufferBytes) / (3 * state.width));
}

function styleOf({ shape }: Job): Style {
  return (shape!.isRemote ? REMOTE_STYLES : STYLES)[shape!.style];
}

function bytesAtPace(state: State, job: Job, pace: Pace): number {
  const style = styleOf(job);
  const { last, overheadMs, bytesPerMs } = pace;
  const byTime = bytesPerMs * Math.max(targetMs(job, overheadMs) - overheadMs, overheadMs);
  // Works of one size would never show what their fixed cost is.
  const explores = !pace.calibrated && job.rules.timeoutMs === undefined && byTime > last.bytes / 2;
  const byOutput = (outputBytesMax(state, job) * last.bytes) / Math.max(1, last.outputBytes);
  return Math.min(
    explores ? Math.max(byTime, 2.2 * last.bytes) : byTime,
    Math.max(byOutput, worthwhileBytes(pace)),
    Math.max(last.bytes * style.growthMax, style.firstBytes),
    style.bytesMax,
  );
}

/** One slot's part of what is left, so that all slots end together. */
function fairShare(state: State, job: Job, pace: Pace | undefined): number {
  // With this many jobs waiting, whole jobs keep the slots busy at fewer starts.
  if (state.queued.length >= 2 * state.width) return Infinity;
  let [waitingBytes, runningBytes] = [0, 0];
  for (const work of job.waiting) waitingBytes += lengthOf(work);
  // Works that cannot be trimmed must dwindle towards the end instead.
  for (const { work, progress } of job.shape!.style === 'filter' ? job.running : [])
    runningBytes += lengthOf(work) - progress.consumed;
  // The first works go by what is left for the slots that are left, so that rounding up to records costs no slot its work.
  const share =
    job.successes === 0
      ? waitingBytes / Math.max(1, state.width - job.running.size)
      : (waitingBytes + runningBytes) / state.width;
  const floorBytes =
    pace && (job.successes > 0 || pace.overheadMs > SLOW_START_MS) ? worthwhileBytes(pace) : 0;
  return Math.max(share, floorBytes);
}

function worthwhileBytes(pace: Pace): number {
  return pace.bytesPerMs * Math.max(WORTHWHILE_OVERHEADS * pace.overheadMs, 5);
}
