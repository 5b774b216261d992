import { HitFinder, type Hit } from '../../cache/hit-finder.js';
import { idOf, type Item } from '../../cache/item.js';
import { holdingOf, needsCutChecks, type JobPlan } from '../../commands/job-plan.js';
import { analysisOf, isVouchedFor } from '../../commands/split-plan.js';
import type { Input } from '../../input/input.js';
import { isLog, type FileRead } from '../../model/footprint.js';
import { NO_FILES, hasFiles } from '../../model/held-files.js';
import type { Collector, Outcome, Reused } from '../../model/ports.js';
import type { Range } from '../../model/range.js';
import { processPer } from '../../model/worker.js';
import type { SpoolView } from '../../output/spool.js';
import type { Cut, EffectOf } from '../../plan/effects.js';
import type { CommandSpec } from '../command/command-spec.js';
import { placeNamedIn } from '../command/surroundings.js';
import type { Items } from '../setup/items.js';
import { inputNameOf } from '../task.js';
import type { JobCache } from './job-cache.js';

type Done = Extract<Outcome, { kind: 'done' }>;
/** What is kept of a work's outcome. */
type StoredOutcome = Pick<Done, 'noResult' | 'sawBinary' | 'report' | 'tapped' | 'startupMs'> &
  Pick<Reused, 'tookMs'>;
type FoundCut = { at: number; records?: number };

export interface CachedPlan {
  readonly plan: JobPlan;
  /** The plan's way to run the command, before it is prepared. */
  readonly way: CommandSpec;
  readonly input: Input;
  readonly items?: Items;
}

/** Reuses and stores the works of one plan of a job. */
export class CachedWorks {
  readonly #cache: JobCache;
  readonly #planned: CachedPlan;
  readonly #finder: HitFinder;
  /** The items of the works that have been reused or stored, by their starts and by their ends. */
  readonly #byStart = new Map<number, Item>();
  readonly #byEnd = new Map<number, Item>();
  readonly #place: { path: boolean; start: boolean };
  readonly #terms: string;

  constructor(cache: JobCache, planned: CachedPlan) {
    const { plan, way, input } = planned;
    const { worker } = way;
    const { commandVersion, task } = cache.job;
    this.#cache = cache;
    this.#planned = planned;
    this.#finder = new HitFinder({
      input,
      index: cache.shelf.works,
      kindAt: (start) => this.#kindAt(start),
      isCurrent: (work) => cache.isCurrent(work),
    });
    // A worker that speaks the protocol itself is told both with each work.
    const isToldPlace = processPer(worker) === 'slot' && !worker.shipped;
    const named = placeNamedIn(commandVersion.parts, worker.module !== undefined);
    this.#place = isToldPlace ? { path: true, start: true } : named;
    const { opensInput = false, rules = NO_FILES } = holdingOf(plan) ?? {};
    const files = worker.kind === 'filter' ? worker.files : undefined;
    const path = this.#place.path || opensInput || files?.hasIn ? inputNameOf(task) : undefined;
    const placeholders = way.each && [...way.each.placeholders.values()].map(({ text }) => text);
    const program = [worker.argv, worker.shipped, worker.env?.GANGSAW_ROWS];
    this.#terms = idOf(program, placeholders, files, hasFiles(rules), input.format, path);
  }

  /**
   * Moves a cut to the end of a stored work that starts at its `from`, or else back to where the next one
   * starts.
   */
  async cut({ from, limit }: EffectOf<'cut'>, findPlanned: () => Promise<FoundCut>): Promise<FoundCut> {
    const { merge, batch, rangeSize } = this.#cache.job.task.options;
    // The answer of such a merge depends on where the cuts are.
    const hasFixedMerge = merge !== undefined && (batch ?? rangeSize) !== undefined;
    const isFixed = hasFixedMerge || this.#planned.items !== undefined;
    const hit = isFixed ? undefined : await this.#finder.at({ start: from, end: limit }, false);
    if (hit) return { at: hit.range.end, records: 0 };
    const planned = await findPlanned();
    const range = { start: from, end: Math.min(planned.at, limit) };
    if (isFixed) return (await this.#finder.at(range, true)) ? { ...planned, records: 0 } : planned;
    const next = await this.#finder.after(range, limit);
    return next ? { ...planned, at: next.range.start } : planned;
  }

  /** The stored work that is all of this range, if there is one. */
  find(range: Range): Promise<Hit | undefined> {
    return this.#finder.at(range, true);
  }

  /** Gives `output` a stored work's. Unset where that has been lost since it was found. */
  async load(hit: Hit, output: Collector): Promise<Done | undefined> {
    const { shelf } = this.#cache;
    const stored = await shelf.read<StoredOutcome>(hit.work, output);
    // Without its tap, nothing could show what the work has carried to its end.
    const isUncheckable = this.#hasTap && !stored?.tapped && !this.#isMarked(endOf(hit.work));
    this.#finder.take(hit, !stored || isUncheckable);
    if (!stored || isUncheckable) return undefined;
    shelf.noteUsed(hit.work);
    this.#noteItem(hit.range, hit.work);
    const { tookMs, ...outcome } = stored;
    const passedCuts = [hit.range.start, hit.range.end].filter((at) => this.#isMarked(this.#itemOfCut(at)));
    return { kind: 'done', reused: { passedCuts, tookMs }, ...outcome };
  }

  /** Stores a work that has just succeeded, if its output can stand in for another run of it. */
  async store(range: Range, outcome: Done, output: SpoolView, tookMs?: number): Promise<void> {
    const cache = this.#cache;
    const { plan, input } = this.#planned;
    const { noResult, sawBinary, report, startupMs, footprint, unreadFrom, hiddenStatus, effects } = outcome;
    this.#byStart.delete(range.start);
    this.#byEnd.delete(range.end);
    if (effects?.obstacle || hiddenStatus !== undefined) return;
    const obstacle = this.#obstacleOf(outcome);
    if (obstacle !== undefined) return cache.noteUnstored(obstacle);
    // It may have left a stream unread. A file that it has opened in its stdin's place is among its reads.
    if (unreadFrom !== undefined && (plan.isSplit || input.source.arrivesGradually)) return;
    const isStaged = holdingOf(plan)?.opensInput === true;
    const read = (footprint?.reads ?? []).filter(({ name }) => !isStaged || !cache.job.reads.isInput(name));
    // Its files need not be written again for as long as they stay as it has left them.
    const left = this.#filesLeftBy(outcome);
    const names = new Set(left.map(({ name }) => name));
    const reads = [...read.filter(({ name, use }) => use !== 'presence' || !names.has(name)), ...left];
    const process = processPer(this.#planned.way.worker) === 'slot' ? footprint?.process : undefined;
    // Any other work has the cut at its end checked in this run.
    const tapped = range.end >= input.source.size ? outcome.tapped : undefined;
    const stored: StoredOutcome = { noResult, sawBinary, report, tapped, startupMs, tookMs };
    const item = await cache.keep({ reads, process }, async (needs) => {
      const made = await this.#finder.itemOf(range, needs);
      input.source.verify(range);
      if (await cache.shelf.put(made, stored, output)) return made;
      cache.noteUnstored("a work's output is larger than --cache-size");
      return undefined;
    });
    if (item) this.#noteItem(range, item);
  }

  /** A rejected record and a failed range have no item, so their cuts leave no mark. */
  notePassed(cuts: readonly Cut[]): void {
    const marks = cuts.flatMap(({ left }) => {
      const before = this.#hasTap ? this.#byEnd.get(left.end) : undefined;
      return [this.#itemOfCut(left.end), before && endOf(before)];
    });
    try {
      for (const item of marks) if (item) this.#cache.shelf.mark(item);
    } catch {
      // The next run checks them again.
    }
  }

  get #hasTap(): boolean {
    const { plan, way } = this.#planned;
    return needsCutChecks(plan) && way.division?.hasTap === true;
  }

  #isMarked(item: Item | undefined): boolean {
    const { shelf } = this.#cache;
    return item !== undefined && shelf.find(item.id) !== undefined && shelf.noteUsed(item);
  }

  /** All the works of a filter write over one log, which none of them leaves as it stays. */
  #filesLeftBy({ footprint }: Done): readonly FileRead[] {
    const isShared = this.#planned.plan.isSplit && !this.#planned.items;
    return footprint?.left.filter(({ name }) => !isShared || !isLog(name)) ?? [];
  }

  #obstacleOf(outcome: Done): string | undefined {
    const { footprint } = outcome;
    const [left] = this.#filesLeftBy(outcome);
    const isOutOfSight =
      processPer(this.#planned.way.worker) === 'slot' || this.#cache.job.runner.traits.hostsMayDiffer;
    const cause = footprint?.unrepeatable ?? (left && isOutOfSight ? `it writes ${left.name}` : undefined);
    if (footprint) return cause && `the command must run for every record, since ${cause}`;
    const { plan, way } = this.#planned;
    const analysis = analysisOf(way.splitRequest);
    const isTakenOnTrust = plan.isSplit || (analysis !== undefined && isVouchedFor(analysis));
    return isTakenOnTrust ? undefined : 'this system cannot show which files the command reads and writes';
  }

  /** Says that the cut between the works on both sides of this offset has passed its check. */
  #itemOfCut(at: number): Item | undefined {
    const [before, after] = [this.#byEnd.get(at), this.#byStart.get(at)];
    return before && after && { id: idOf(before.id, after.id), parent: after.id, label: 'cut' };
  }

  #noteItem({ start, end }: Range, item: Item): void {
    if (end === start) return;
    this.#byStart.set(start, item);
    this.#byEnd.set(end, item);
  }

  /** All that the worker is given, or told, besides its range's bytes. */
  async #kindAt(start: number): Promise<string> {
    const { plan, way, input, items } = this.#planned;
    const { header, frame } = input;
    const isFirst = start === 0;
    const isSetApart = header.length > 0 || way.laterWorker !== undefined;
    const repeated = plan.header.isRepeated ? [header.toString('latin1'), frame?.indent] : undefined;
    const front =
      isFirst && isSetApart ? ['first', header.length, repeated] : [repeated, way.laterWorker?.argv];
    const numbersLines = this.#cache.job.task.options.lineNumbers === true || plan.merge.kind === 'offset';
    const line = numbersLines && !isFirst ? await input.lines.at(start) : undefined;
    const number = items?.areNumbered ? await items.countBefore(start) : undefined;
    return idOf(this.#terms, front, [line, number], this.#place.start ? start : undefined).slice(0, 16);
  }
}

/** Says that a cut at this work's end has passed its check. */
function endOf({ id }: Item): Item {
  return { id: idOf(id), parent: id, label: 'end' };
}
