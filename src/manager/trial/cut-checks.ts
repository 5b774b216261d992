import { windowAtEnd, windowAtStart } from '../../input/cutting/windows.js';
import type { Input } from '../../input/input.js';
import { readRange } from '../../input/read.js';
import { EDGE_BYTES, MAIN_OUTPUT, type Edges, type WorkEdges } from '../../model/edges.js';
import { KiB, LOOK_BACK_BYTES, MiB } from '../../model/limits.js';
import { lengthOf, type Range } from '../../model/range.js';
import type { CutObjection } from '../../model/verdict.js';
import type { SpoolView } from '../../output/spool.js';
import type { CheckRequest, Cut } from '../../plan/effects.js';
import type { Guard } from '../../posix/processes/guard.js';
import type { OutputLayout } from '../../protocol/named-parts.js';
import type { CutJudge, CutWindows } from '../../trial/cut-judge.js';
import type { Side } from '../../trial/cut-outputs.js';
import type { Window } from '../../trial/ports.js';
import { edgesIn } from './output-edges.js';

/** All of one run's windows together. A cut next to a larger record goes unchecked. */
const RUN_BYTES_MAX = 16 * MiB;
/** A window is meant to print this much, so that the end of a work's output holds all of it. */
const PRINTED_BYTES = EDGE_BYTES / 2;
/** For a resumed job, until one of its works has shown the command's pace. */
const UNTIMED_WINDOW_BYTES = 4 * KiB;
/** The manager itself must read and write a container's records for a window. */
const CONTAINED_WINDOW_BYTES = 64 * KiB;
const WIDENING = 8;
/** A work that took so long, at a pace so many times below the job's, has slower records than others. */
const SLOW_WORK = { ms: 200, times: 4 };
/** The check of a failure holds up its report, so it has this long. */
const LOOK_BACK_MS = 5000;

export interface CheckedJob {
  readonly input: Input;
  readonly judge: CutJudge;
  readonly guard: Guard;
  readonly layout: OutputLayout;
  /** The works run further stages, so only a tap shows what the tried ones print. */
  readonly hidesTriedOutput: boolean;
  /** The first work treats the input's first line in a way of its own. */
  readonly setsFirstLineApart: boolean;
  readonly numbersLines: boolean;
  /**
   * Set where the trial was on another input. It gives this one's rare records, as if they stood at a cut.
   */
  readonly rareRecords?: () => Promise<CutWindows | undefined>;
}

export interface CheckResult {
  /** The cuts that were passed with no run, as those between slow records are. */
  readonly skipped: number;
  readonly objection?: CutObjection;
  /** The records that have shown it, where they stand together. */
  readonly near?: Range;
}

/**
 * Checks one job's cuts. It keeps the ends of the works' outputs, and chooses the records to run at each cut.
 */
export class CutChecks {
  readonly #job: CheckedJob;
  /** By the offsets at which their works start, and by those at which they end. */
  readonly #edgesByStart = new Map<number, WorkEdges | Promise<WorkEdges>>();
  readonly #edgesByEnd = new Map<number, WorkEdges | Promise<WorkEdges>>();
  #rareRecords: CheckedJob['rareRecords'];
  /** The time that further windows may take. */
  #creditMs = 0;

  constructor(job: CheckedJob) {
    this.#job = job;
    this.#rareRecords = job.rareRecords;
  }

  /** `tapped` is what the work's tap has seen, if it has one. */
  noteOutput(work: Range, output: SpoolView, tapped: Edges | undefined): void {
    if (lengthOf(work) >= this.#job.input.source.size) return;
    const { hidesTriedOutput, layout, guard } = this.#job;
    if (hidesTriedOutput && !tapped) return;
    const edges = edgesIn(output, layout, guard);
    this.noteEdges(work, tapped ? edges.then((all) => new Map([...all, [MAIN_OUTPUT, tapped]])) : edges);
  }

  noteEdges({ start, end }: Range, edges: WorkEdges | Promise<WorkEdges>): void {
    // The check that needs them meets any error.
    Promise.resolve(edges).catch(() => {});
    this.#edgesByStart.set(start, edges);
    this.#edgesByEnd.set(end, edges);
  }

  /** Takes note of a work that an earlier run has left, once it is known to have a cut to check. */
  noteRestored(cuts: readonly Cut[], outputOf: (output: number) => SpoolView | undefined): void {
    for (const work of cuts.flatMap(({ left, right }) => [left, right])) {
      const output = work.output === undefined ? undefined : outputOf(work.output);
      if (output && !work.rejected) this.noteOutput(work, output, undefined);
    }
  }

  /** For a cut that needs no further check. */
  forget(at: number): void {
    this.#edgesByEnd.delete(at);
    this.#edgesByStart.delete(at);
  }

  async check(request: CheckRequest): Promise<CheckResult> {
    const { cuts, keptFrom, budgetMs, bytesPerMs } = request;
    const { judge, numbersLines } = this.#job;
    this.#creditMs += budgetMs;
    const chosen: CutWindows[] = [];
    for (const [index, cut] of cuts.entries()) {
      const windows = await this.#chooseWindows(cut, cuts.length - index, request);
      if (windows) chosen.push(windows);
      this.forget(cut.left.end);
    }
    const skipped = cuts.length - chosen.length;
    // A command that is told its first line's number can be given only one stretch of the input.
    for (const batch of numbersLines ? chosen.map((windows) => [windows]) : [chosen]) {
      for (const windows of await judge.sift(batch)) {
        const objection = await judge.examine(windows);
        const { left, right } = windows;
        if (objection)
          return { skipped, objection, near: { start: left.start, end: right.start + right.bytes.length } };
      }
    }
    for (const { right } of cuts) {
      const window = await this.#windowOfFailure(right, keptFrom, bytesPerMs);
      const objection = window && (await judge.examineFailure(window));
      if (objection) return { skipped, objection, near: right };
    }
    const rare = await this.#rareRecords?.();
    this.#rareRecords = undefined;
    return { skipped, objection: rare && (await judge.examine(rare)) };
  }

  /** Unset where a side has no record to run, or its nearest one would take more time than there is. */
  async #chooseWindows(
    cut: Cut,
    cutsLeft: number,
    { cuts, aimMs = Infinity, bytesPerMs }: CheckRequest,
  ): Promise<CutWindows | undefined> {
    const { input } = this.#job;
    if (cut.left.rejected || cut.right.rejected) return undefined;
    const leftWork = await this.#recordsOf(cut.left);
    const leftEdges = await this.#edgesByEnd.get(cut.left.end);
    const rightEdges = await this.#edgesByStart.get(cut.right.start);
    const windowMs = Math.min(this.#creditMs / cutsLeft, aimMs / cuts.length) / 2;
    const bytesIn = (work: Cut['right'], edges: WorkEdges | undefined): number => {
      const timelyBytes = bytesPerMs ? windowMs * paceIn(work, bytesPerMs) : UNTIMED_WINDOW_BYTES;
      const sizes = edges ? Array.from(edges.values(), ({ size }) => size) : [lengthOf(work)];
      const printedBytes = sizes.reduce((largest, size) => Math.max(largest, size), 0);
      const fittingBytes = (PRINTED_BYTES * lengthOf(work)) / Math.max(1, printedBytes);
      const bytesMax = input.container ? CONTAINED_WINDOW_BYTES : Infinity;
      return Math.min(timelyBytes, fittingBytes, RUN_BYTES_MAX / (4 * cuts.length), bytesMax);
    };
    const left = await windowAtEnd(input, leftWork, bytesIn(cut.left, leftEdges));
    const right = await windowAtStart(input, cut.right, bytesIn(cut.right, rightEdges));
    const bytes = lengthOf(left) + lengthOf(right);
    const msOf = (window: Range, work: Cut['right']): number =>
      bytesPerMs ? lengthOf(window) / paceIn(work, bytesPerMs) : 0;
    const ms = msOf(left, cut.left) + msOf(right, cut.right);
    const isTooDear = ms > Math.max(0, 2 * this.#creditMs) || bytes > RUN_BYTES_MAX;
    if (lengthOf(left) === 0 || lengthOf(right) === 0 || isTooDear) return undefined;
    this.#creditMs -= ms;

    const rightSide = await this.#sideOf(right, cut.right, cut.right.output !== undefined, rightEdges);
    const withLeft = async (window: Range): Promise<CutWindows> => ({
      left: await this.#sideOf(window, cut.left, true, leftEdges),
      right: rightSide,
      wider: async () => {
        const widerBytes = Math.min(WIDENING * lengthOf(window), RUN_BYTES_MAX / 2);
        const wider = await windowAtEnd(input, leftWork, widerBytes);
        return wider.start < window.start && lengthOf(wider) <= RUN_BYTES_MAX ? withLeft(wider) : undefined;
      },
    });
    return withLeft(left);
  }

  /** Unset for a work that has not failed, or has itself read more records than the check could. */
  async #windowOfFailure(
    work: Cut['right'],
    keptFrom: number,
    bytesPerMs = Infinity,
  ): Promise<Window | undefined> {
    const { input } = this.#job;
    if (work.failedBefore === undefined) return undefined;
    const end = await input.recordCutter.next(
      work.start,
      Math.max(work.start + 1, work.failedBefore),
      work.end,
    );
    const bytes = Math.min(LOOK_BACK_BYTES, LOOK_BACK_MS * bytesPerMs);
    if (end - bytes >= work.start) return undefined;
    const range = await windowAtEnd(input, await this.#recordsOf({ start: keptFrom, end }), bytes);
    if (range.start >= work.start) return undefined;
    const window = await this.#read(range);
    const records = input.frame && end >= input.source.size ? input.frame.reopen(window.bytes) : window.bytes;
    return records && { ...window, bytes: records };
  }

  /** The part of a work that a later work would treat in the same way. */
  async #recordsOf({ start, end }: Range): Promise<Range> {
    const { input, setsFirstLineApart } = this.#job;
    return { start: start === 0 && setsFirstLineApart ? await input.cutter.next(0, 1, end) : start, end };
  }

  async #sideOf(
    window: Range,
    work: Range,
    hasSucceeded: boolean,
    edges: WorkEdges | undefined,
  ): Promise<Side> {
    return { ...(await this.#read(window)), workBytes: lengthOf(work), hasSucceeded, edges };
  }

  async #read(range: Range): Promise<Window> {
    const { input, numbersLines } = this.#job;
    const line = numbersLines ? await input.lines.at(range.start) : undefined;
    return { start: range.start, line, bytes: await readRange(input.source, range) };
  }
}

/** In bytes per millisecond. A short work's time tells more of the command's start than of its records. */
function paceIn(work: Cut['right'], jobsPace: number): number {
  const { tookMs = 0 } = work;
  const ownPace = lengthOf(work) / tookMs;
  return tookMs >= SLOW_WORK.ms && ownPace < jobsPace / SLOW_WORK.times ? ownPace : jobsPace;
}
