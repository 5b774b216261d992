import { lstatSync, mkdtempSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { GangsawError, explain, isShortage, reasonOf } from '../model/errors.js';
import { hasFiles, type HeldFile } from '../model/held-files.js';
import { KiB, MiB } from '../model/limits.js';
import {
  CUT_OFF,
  hasOutput,
  type Attempt,
  type AttemptListener,
  type AttemptRequest,
  type Outcome,
  type Progress,
} from '../model/ports.js';
import { lengthOf } from '../model/range.js';
import type { FeedSource } from '../model/source.js';
import { steadyMs } from '../model/time.js';
import type { SideEffects } from '../model/verdict.js';
import type { FilterWorker } from '../model/worker.js';
import { wasKilledFromOutside } from '../plan/kills.js';
import { Confinement, type ConfinedRun, type Report } from '../posix/confinement/confinement.js';
import { LeadConfinement } from '../posix/confinement/lead-confinement.js';
import { confinementSupport } from '../posix/confinement/support.js';
import { WorkConfinement } from '../posix/confinement/work-confinement.js';
import { isDiskFull } from '../posix/files/disk-full.js';
import type { Guard } from '../posix/processes/guard.js';
import { listOf } from '../protocol/held-part.js';
import { FileCollector } from './collect.js';
import { FilesAttempt, diskFull, failedBy } from './files-attempt.js';
import { FilterAttempt, type ConfinementHooks } from './filter.js';
import type { Launcher } from './launcher.js';
import { effectsOfSample, effectsOfWork, namedFilesOf, type NamedFile } from './side-effects.js';

const CANNOT_GO_ON =
  'a lead that has used the network can neither gain privileges nor use a descriptor that it inherits; ' +
  'set GANGSAW_LEAD=0';
const CHECK_MS = 10;
/** A sample's run that prints more than this is taken to print without end. */
const OUTPUT_MAX = { bytes: 32 * MiB, perInputByte: 8 };
const STDERR_BYTES_KEPT = 2 * KiB;

type Ended = Extract<Outcome, { kind: 'done' | 'failed' }>;

/**
 * A filter's attempt that changes none of the user's files: a sample's run, or a real work that is held. The
 * files that it leaves follow its output, and its outcome says what else it has done.
 */
export class ConfinedAttempt implements Attempt {
  readonly #worker: FilterWorker;
  readonly #request: AttemptRequest<FeedSource>;
  readonly #listener: AttemptListener;
  readonly #collector: FileCollector;
  #confinement: ConfinedRun | undefined;
  /** The same, for a lead. */
  #lead: LeadConfinement | undefined;
  readonly #startedMs = steadyMs();
  /** How long a lead has taken to open its input. */
  #openedInputMs: number | undefined;
  #attempt: Attempt | undefined;
  #timer: NodeJS.Timeout | undefined;
  #stderr: Buffer = Buffer.alloc(0);
  /** Resolves once a work's processes have gone, with the name of one that had to be killed. */
  #gone: Promise<string | undefined> | undefined;
  #floodsOutput = false;
  #cannotConfine: string | undefined;

  constructor(
    { launcher, guard }: { launcher: Launcher; guard: Guard },
    worker: FilterWorker,
    request: AttemptRequest<FeedSource>,
    listener: AttemptListener,
  ) {
    this.#worker = worker;
    this.#request = request;
    this.#listener = listener;
    this.#collector = new FileCollector(request.output);
    const confinement = this.#confine(guard);
    if (!confinement) return;
    this.#timer = setInterval(() => this.#check(confinement), CHECK_MS);
    const hooks = this.#hooksOf(confinement);
    this.#attempt = new FilesAttempt({
      worker,
      request,
      listener: {
        ...listener,
        ...(worker.held?.lead && this.#leadStderr()),
        ended: (outcome) => void this.#end(outcome),
      },
      guard,
      makeDirectory: () => mkdtempSync(join(confinement.tmpdir, 'work-')),
      locate: (path) => confinement.files.stageInput(within(worker.directory, path)),
      start: (...started) => new FilterAttempt(launcher, ...started, hooks),
    });
  }

  progress(): Progress {
    const progress = this.#attempt?.progress() ?? { consumed: 0, produced: 0 };
    if (this.#lead) return this.#progressOfLead(progress, this.#lead);
    const readShare = this.#worker.staged?.stdin === 'work' ? undefined : this.#confinement?.files.readShare;
    return readShare === undefined
      ? progress
      : { ...progress, consumed: Math.ceil(readShare * progress.consumed) };
  }

  coresUsed(): number {
    return (this.#lead?.cpuMs() ?? 0) / (steadyMs() - this.#startedMs);
  }

  trim(keepShare: number): void {
    this.#attempt?.trim?.(keepShare);
  }

  /** A sample's run has nothing to save, so it is never asked first. */
  stop(how: 'ask' | 'force'): void {
    this.#collector.isStopped = true;
    this.#attempt?.stop(this.#worker.held ? how : 'force');
  }

  #progressOfLead(progress: Progress, { inputPosition, files }: LeadConfinement): Progress {
    const readShare = inputPosition.share;
    const holdsFiles = files.hasChanges;
    // One that reads its stdin opens its input only to look something up.
    if (readShare === undefined || progress.consumed > 0) return { ...progress, holdsFiles };
    if (readShare > 0) this.#openedInputMs ??= steadyMs() - this.#startedMs;
    return { ...progress, holdsFiles, readShare, startupMs: this.#openedInputMs };
  }

  /** What a lead says once it is cut off, the serial run would not. */
  #leadStderr(): Pick<AttemptListener, 'stderr'> {
    return {
      stderr: (lines) => {
        if (!this.#lead?.isCutOff) this.#listener.stderr?.(lines);
      },
    };
  }

  /** Where that fails, the attempt is ended. */
  #confine(guard: Guard): ConfinedRun | undefined {
    const { confined, held } = this.#worker;
    const support = confinementSupport();
    try {
      if (support.kind === 'unsupported') throw new Error(support.reason);
      const options = { kernel: support.kernel, guard, seesOwnChanges: (held ?? confined)!.seesOwnChanges };
      const letsGo = (): boolean => this.#listener.letsLeadGo?.() === true;
      const lead = held?.lead && { ...held.lead, letsGo, onCutOff: () => this.stop('force') };
      this.#lead = lead && new LeadConfinement(options, lead);
      const work = this.#lead ?? (held && new WorkConfinement(options));
      this.#confinement = work ?? new Confinement({ ...options, yields: confined?.yields });
    } catch (error) {
      if (!held || support.kind === 'unsupported') this.#cannotConfine = reasonOf(error);
      void this.#end(failedBy(error));
    }
    return this.#confinement;
  }

  #hooksOf(confinement: ConfinedRun): ConfinementHooks {
    const spawn: ConfinementHooks['spawn'] = (...args) => {
      try {
        return confinement.spawn(...args);
      } catch (error) {
        // An error of `spawn` itself, such as a missing program, is the command's own.
        const isOwn = (error as NodeJS.ErrnoException).syscall === 'spawn';
        if (!isOwn && !(this.#worker.held && isShortage(error))) this.#cannotConfine = reasonOf(error);
        throw error;
      }
    };
    if (this.#worker.held) return { spawn, onDisposing: (gone) => (this.#gone = gone) };
    return {
      spawn,
      onStderr: (lines) => (this.#stderr = Buffer.concat([this.#stderr, lines]).subarray(-STDERR_BYTES_KEPT)),
    };
  }

  #check(confinement: ConfinedRun): void {
    const { output, range } = this.#request;
    const outputBytesMax = OUTPUT_MAX.bytes + OUTPUT_MAX.perInputByte * lengthOf(range);
    this.#floodsOutput ||= !this.#worker.held && output.size > outputBytesMax;
    // A command that has been cut off may keep trying for long, and has shown all that it can.
    if (this.#floodsOutput || confinement.isCutOff) this.stop('force');
  }

  async #end(outcome: Outcome): Promise<void> {
    clearInterval(this.#timer);
    let final = outcome;
    try {
      if (outcome.kind === 'done' || outcome.kind === 'failed') final = await this.#withEffects(outcome);
    } catch (error) {
      final = failedBy(explain("cannot read the command's files", error));
      if (!this.#worker.held || this.#lead) this.#cannotConfine ??= reasonOf(error);
    }
    if (this.#worker.held?.lead && this.#cannotConfine !== undefined && !this.#lead?.isLetGo) final = CUT_OFF;
    // The guard removes whatever cannot be removed now.
    await this.#confinement?.remove(hasOutput(final)).catch(() => {});
    this.#listener.ended(
      final.kind === 'done' || final.kind === 'failed' ? this.#withOwnEffects(final) : final,
    );
  }

  async #withEffects(outcome: Ended): Promise<Outcome> {
    const worker = this.#worker;
    const leftBehind = await this.#gone;
    const report = await this.#confinement?.end();
    if (!report) return outcome;
    const files = namedFilesOf(report, worker);
    if (this.#lead) return this.#outcomeOfLead(outcome, this.#lead, { report, files, leftBehind });
    // With no room, a command may fail, or cut a file short and succeed. No record is at fault.
    if (worker.held && report.changes.length > 0 && isDiskFull(this.#confinement!.tmpdir))
      return failedBy(diskFull());
    const readsStdin = hasOutput(outcome) && outcome.unreadFrom !== 0;
    const succeeded = outcome.kind === 'done';
    const ending = { worker, files, succeeded, hasOutput: hasOutput(outcome), readsStdin, leftBehind };
    const effects = worker.held ? effectsOfWork(report, ending) : effectsOfSample(report, ending);
    const sendsFiles = worker.held ? hasFiles(worker.held.rules) && hasOutput(outcome) : succeeded;
    if (sendsFiles) await this.#collect(effects.obstacle ? [] : files);
    // How far it has read in the file is not known.
    const readsFile = (report.opensInput || (worker.held && worker.staged)) && !readsStdin;
    return { ...outcome, effects, ...(readsFile && { unreadFrom: undefined }) };
  }

  /** A lead is kept only where nothing suggests that being held has changed its course. */
  async #outcomeOfLead(
    outcome: Ended,
    lead: LeadConfinement,
    { report, files, leftBehind }: { report: Report; files: readonly NamedFile[]; leftBehind?: string },
  ): Promise<Outcome> {
    if (lead.isLetGo) return lead.isCutOff ? failedBy(new GangsawError(CANNOT_GO_ON)) : outcome;
    if (lead.isCutOff) return { kind: 'cutOff', mayYetSplit: lead.hasOpenedLargeFile };
    if (report.changes.length === 0) return outcome;
    if (outcome.kind === 'failed') return wasKilledFromOutside(outcome) ? outcome : CUT_OFF;
    const isUnholdable = (report.changedInPlace ?? report.unholdable ?? leftBehind) !== undefined;
    if (isUnholdable || isDiskFull(lead.tmpdir)) return CUT_OFF;
    if (files.length === 0) return outcome;
    // The order of their times is the serial run's, which make goes by.
    const timeOf = ({ location }: NamedFile): number | undefined =>
      lstatSync(location, { throwIfNoEntry: false })?.mtimeMs;
    await this.#collect(files.map((file) => ({ ...file, mtimeMs: timeOf(file) })));
    return { ...outcome, hasFiles: true };
  }

  #withOwnEffects(outcome: Ended): Outcome {
    const effects: SideEffects = outcome.effects ?? { overwritten: [] };
    const cause = this.#cannotConfine;
    if (this.#worker.held)
      return cause === undefined
        ? outcome
        : { ...outcome, effects: { ...effects, obstacle: { kind: 'notHeld', cause } } };
    const exceeded = this.#floodsOutput ? 'output' : effects.exceeded;
    const cannotConfine = cause ?? effects.cannotConfine;
    return { ...outcome, effects: { ...effects, exceeded, cannotConfine, stderr: this.#stderr.toString() } };
  }

  async #collect(files: readonly NamedFile[]): Promise<void> {
    const held: HeldFile[] = [];
    for (const { path: _path, isGivenRelative: _isGivenRelative, location, from, ...file } of files) {
      const size = file.size > 0 ? await this.#collector.collect(location, from) : 0;
      held.push({ ...file, size });
    }
    this.#request.output.append(listOf(held));
  }
}

/** With its dots as they are, since a link may lie before them. */
function within(directory: string | undefined, path: string): string {
  return path.startsWith('/') ? path : `${resolve(directory ?? '.')}/${path}`;
}
