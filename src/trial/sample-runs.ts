import { MAIN_OUTPUT } from '../model/edges.js';
import type { LastingEffect, NoVerdict, Pace, Verdict } from '../model/verdict.js';
import { countNewlines } from '../records/newlines.js';
import type { RunSample, SamplePosition, SampleRequest, SampleResult, SampleRun } from './ports.js';

/** A command that takes longer over one sample is taken to hang. */
const RUN_MS_MAX = 10_000;
/** A command may load a model before it reads a record, so its start has more time than its records. */
export const DEFAULT_LIMITS = { limitMs: 60_000, readingMsMax: RUN_MS_MAX };
const FIRST_POSITION: SamplePosition = { start: 0, line: 1, slot: 0 };

/** Ends a trial early, where a run has shown something that no further run could change. */
export class Settled extends Error {
  readonly verdict: Verdict;

  constructor(verdict: Verdict) {
    super(verdict.kind);
    this.verdict = verdict;
  }
}

interface Timing {
  readonly bytes: number;
  readonly ms: number;
}

/** The runs of one trial. */
export class SampleRuns {
  count = 0;
  /** Set once the command is known to write files, which it may then read back. */
  seesOwnChanges = false;
  stagedStdin: SampleRequest['stagedStdin'];
  /** How often the runs so far have turned out to see the wrong input. */
  viewChanges = 0;
  /** Whether any run has changed a file, even a temporary one. */
  changesFiles = false;
  writesContainer = false;
  /** The end of the stderr of the last run that failed. */
  lastStderr: string | undefined;
  /** The first that any run has shown. */
  lastingEffect: LastingEffect | undefined;
  readonly #runSample: RunSample;
  readonly #runs: SampleRun[] = [];
  /** Of the runs that have succeeded: the one that took least time, and the one with most input. */
  #quickest: Timing | undefined;
  #longest: Timing | undefined;

  constructor(runSample: RunSample) {
    this.#runSample = runSample;
  }

  get longestInputBytes(): number {
    return this.#longest?.bytes ?? 0;
  }

  /** Unset until a run has succeeded. */
  get pace(): Pace | undefined {
    const [quickest, longest] = [this.#quickest, this.#longest];
    if (!quickest || !longest) return undefined;
    const msPerByte = (longest.ms - quickest.ms) / Math.max(1, longest.bytes - quickest.bytes);
    return { startMs: Math.max(0, quickest.ms - msPerByte * quickest.bytes), msPerByte };
  }

  /** Changes whenever a new run would see other files than an earlier one. */
  get view(): string {
    return `${this.seesOwnChanges} ${this.viewChanges}`;
  }

  /** `before` is what the input pretends to follow, as a later work follows the first. */
  start(input: Buffer, before?: Buffer, limitMs?: number): SampleRun {
    const position = before
      ? { start: before.length, line: countNewlines(before) + 1, slot: 0 }
      : FIRST_POSITION;
    const limits = limitMs === undefined ? DEFAULT_LIMITS : { limitMs };
    const { seesOwnChanges, stagedStdin } = this;
    const run = this.#runSample({ input, position, ...limits, seesOwnChanges, stagedStdin });
    this.count++;
    this.#runs.push(run);
    run.result.then(
      (result) => this.#note(result, input),
      // Whoever awaits the result hears of the error.
      () => {},
    );
    return run;
  }

  /** Ends the runs that are no longer waited for. */
  async stopAll(): Promise<void> {
    for (const run of this.#runs) run.limitTo(0);
    await Promise.allSettled(this.#runs.map(({ result }) => result));
  }

  #noteTiming(timing: Timing): void {
    if (timing.ms < (this.#quickest?.ms ?? Infinity)) this.#quickest = timing;
    if (timing.bytes > this.longestInputBytes) this.#longest = timing;
  }

  #note({ ending, effects, ms, hasContainer }: SampleResult, input: Buffer): void {
    if (ending.kind === 'succeeded') this.#noteTiming({ bytes: input.length, ms });
    this.lastingEffect ??= effects.lasting;
    this.writesContainer ||= hasContainer === true;
    this.changesFiles ||= effects.changesFiles === true;
    if (ending.kind !== 'succeeded') this.lastStderr = effects.stderr ?? this.lastStderr;
  }
}

/** What `judge` finds, or else what follows from the verdict that ends it early. No run outlasts it. */
export async function judgeAndStop<Found>(
  allRuns: readonly SampleRuns[],
  judge: () => Promise<Found>,
  ifSettled: (verdict: Verdict) => Found,
): Promise<Found> {
  try {
    return await judge();
  } catch (error) {
    if (!(error instanceof Settled)) throw error;
    return ifSettled(error.verdict);
  } finally {
    await Promise.all(allRuns.map((runs) => runs.stopAll()));
  }
}

export function succeeded({ ending }: SampleResult): boolean {
  return ending.kind === 'succeeded';
}

/** Whether a run was killed, and not by the trial itself for something that it did. */
export function wasKilled(result: SampleResult): boolean {
  return result.ending.kind === 'killed' && !isHindered(result);
}

/** Whether the confinement, or a limit, has got in a run's way. */
export function isHindered({ effects }: SampleResult): boolean {
  const { obstacle, readsOnce, cannotConfine, network, exceeded } = effects;
  return (obstacle ?? readsOnce ?? cannotConfine ?? network ?? exceeded) !== undefined;
}

/** The main output and each file, by name. */
export function outputsOf({ output, files }: SampleResult): Map<string, Buffer> {
  return new Map([[MAIN_OUTPUT, output], ...[...files].map(([name, { bytes }]) => [name, bytes] as const)]);
}

/** All of those as one. */
export function allOutputOf(result: SampleResult): Buffer {
  return result.files.size === 0 ? result.output : Buffer.concat([...outputsOf(result).values()]);
}

export function causeOf({ ending }: SampleResult): string {
  return ending.kind === 'succeeded' ? '' : ending.cause;
}

export function noVerdict(why: NoVerdict['why']): Settled {
  return new Settled({ kind: 'none', why });
}

/** Throws where a run proves nothing, because a kill, the confinement or a limit has got in its way. */
export function requireUndisturbed(result: SampleResult): SampleResult {
  return requireTriable(requireNotKilled(result));
}

export function requireNotKilled(result: SampleResult): SampleResult {
  if (wasKilled(result)) throw noVerdict({ kind: 'killed', cause: causeOf(result) });
  return result;
}

/** Throws where a run has met something that a run on other records would meet too. */
export function requireTriable(result: SampleResult): SampleResult {
  const { obstacle, readsOnce, cannotConfine, network, exceeded } = result.effects;
  if (obstacle) throw new Settled(obstacle);
  if (readsOnce !== undefined) throw new Settled({ kind: 'readsOnce', path: readsOnce });
  if (cannotConfine !== undefined) throw noVerdict({ kind: 'cannotConfine', reason: cannotConfine });
  if (network !== undefined) throw noVerdict({ kind: 'needsNetwork', address: network });
  if (exceeded !== undefined) throw noVerdict({ kind: 'overBudget', limit: exceeded });
  if (result.ending.kind === 'failed' && !result.ending.isRetryable) throw noVerdict({ kind: 'cannotRun' });
  return result;
}

/** A file that is among those of two works. */
export function sharedFileOf(one: readonly string[] = [], other: readonly string[] = []): string | undefined {
  const others = new Set(other);
  // The shortest name is the file itself, and not its journal or its temporary copy.
  return one.filter((path) => others.has(path)).sort((a, b) => a.length - b.length)[0];
}

/** For works that will not be held: throws where the runs of two have written over one file. */
export function requireNoSharedFile(one: SampleResult, other: SampleResult): void {
  const path = sharedFileOf(one.effects.overwritten, other.effects.overwritten);
  if (path !== undefined) throw new Settled({ kind: 'overwrites', path });
}
