import { edgesOfOutputs } from '../model/edges.js';
import type { CutObjection, Difference } from '../model/verdict.js';
import { CutOutputs, type OutputRule, type Side, type Sides } from './cut-outputs.js';
import type { Baseline } from './finding.js';
import type { SamplePosition, SampleResult, Window } from './ports.js';
import { causeOf, isHindered, outputsOf, succeeded, wasKilled } from './sample-runs.js';

/** Another place than the trial's, so that an output which depends on the GANGSAW_ variables shows that. */
const OTHER_POSITION = { start: 1, line: 1, slot: 1 };
/** A command that shuffles its lines may keep their order by chance, so it gets this many more runs. */
const RERUNS = 2;
/** The last of them waits, where the difference could be a clock's that the baseline does not print. */
const CLOCK_TICK_MS = 1100;

export interface CutJudgeOptions {
  /** Runs the command, confined, on a whole input. */
  readonly run: (input: Buffer, position: SamplePosition) => Promise<SampleResult>;
  readonly pause: (ms: number) => Promise<void>;
  /** Makes such an input of some records, as a later work gets them. */
  readonly inputOf: (records: Buffer) => Buffer;
  /** The outputs that every work has. A run's other outputs are compared too, if there is a rule for them. */
  readonly names: readonly string[];
  readonly ruleOf: (name: string) => OutputRule | undefined;
  /** It is older than any work, so whatever the clock has changed since shows in a second run on it. */
  readonly baseline: Baseline | undefined;
}

type Printed = ReadonlyMap<string, Buffer>;

/** A cut's windows. `wider` gives the same with more records on the left, if the work has more. */
export interface CutWindows extends Sides {
  readonly wider?: () => Promise<CutWindows | undefined>;
}

/** Judges a job's cuts: a run on the records around each must print what the works have printed for them. */
export class CutJudge {
  readonly #options: CutJudgeOptions;
  /** By name. */
  readonly #outputs = new Map<string, CutOutputs>();

  constructor(options: CutJudgeOptions) {
    this.#options = options;
  }

  /**
   * One run on all these cuts' windows passes most of them. Gives the others, which must each be examined.
   */
  async sift<Cut extends Sides>(cuts: readonly Cut[]): Promise<readonly Cut[]> {
    const known = cuts.filter(({ left, right }) => left.edges && right.edges);
    if (known.length === 0) return cuts;
    const apart = known.map((cut, index) => withoutOverlap(known[index - 1], cut));
    const windows = apart.flatMap(({ left, right }) => [left, right]);
    const joined = await this.#run(windows);
    if (!succeeded(joined)) return cuts;
    if (!this.#doubtfulCuts(apart, joined)) await this.#learnNoise(windows, joined);
    const doubtful = this.#doubtfulCuts(apart, joined) ?? apart;
    const passed = known.filter((_, index) => !doubtful.includes(apart[index]!));
    return cuts.filter((cut) => !passed.includes(cut));
  }

  /** Unset where the cut passes, or where the confinement keeps the command from being run on it. */
  async examine(cut: CutWindows): Promise<CutObjection | undefined> {
    const { left, right } = cut;
    const [joined, alone, knownLeft] = await Promise.all([
      this.#run([left, right]),
      this.#run([right]),
      this.#withEdges(left),
    ]);
    if (!succeeded(joined) || !succeeded(alone)) return this.#objectionToFailure(cut, joined, alone);
    const [ofBoth, ofRight] = [outputsOf(joined), outputsOf(alone)];
    for (let reruns = 0; ; reruns++) {
      const [difference] = this.#comparedIn(joined, alone).flatMap(
        (output) => output.differenceAt({ left: knownLeft, right }, ofBoth, ofRight) ?? [],
      );
      if (!difference) break;
      if (reruns === RERUNS) return { kind: 'differsAtCut', difference };
      if (reruns === RERUNS - 1 && differsInDigits(difference)) await this.#options.pause(CLOCK_TICK_MS);
      await this.#learnNoise([left, right], joined);
    }
    const isLeftQuiet =
      left.edges && this.#comparedIn().some((output) => output.isLeftQuiet(cut, ofBoth, ofRight));
    const wider = isLeftQuiet ? await cut.wider?.() : undefined;
    return wider && this.examine(wider);
  }

  /** `window` begins before a work that has failed, and ends with all that the work had read. */
  async examineFailure(window: Window): Promise<CutObjection | undefined> {
    const result = await this.#run([window]);
    const { ending } = result;
    if (ending.kind !== 'succeeded' || ending.hidesFailure || isHindered(result)) return undefined;
    return { kind: 'failsAtCut', cause: 'it succeeds with the records before this range' };
  }

  /** Where a work's output is gone, a run on its window alone stands in for it. */
  async #withEdges(side: Side): Promise<Side> {
    if (side.edges || !side.hasSucceeded) return side;
    const alone = await this.#run([side]);
    return succeeded(alone) ? { ...side, edges: edgesOfOutputs(outputsOf(alone)) } : side;
  }

  #doubtfulCuts(cuts: readonly Sides[], joined: SampleResult): Sides[] | undefined {
    const printed = outputsOf(joined);
    const byOutput = this.#comparedIn(joined).map((output) => output.doubtfulCuts(cuts, printed));
    return byOutput.every((doubtful) => doubtful !== undefined) ? byOutput.flat() : undefined;
  }

  /** Runs the command again on the windows that have given `first`, and on the baseline. */
  async #learnNoise(windows: readonly Window[], first: SampleResult): Promise<void> {
    const { baseline, run } = this.#options;
    const [again, ofBaseline] = await Promise.all([
      this.#run(windows),
      baseline && run(baseline.input, OTHER_POSITION),
    ]);
    const pairs: [Printed, Printed][] = succeeded(again) ? [[outputsOf(first), outputsOf(again)]] : [];
    if (baseline && ofBaseline && succeeded(ofBaseline))
      pairs.push([baseline.outputs, outputsOf(ofBaseline)]);
    for (const output of this.#comparedIn(first)) for (const pair of pairs) output.learnNoise(...pair);
  }

  #comparedIn(...results: readonly SampleResult[]): CutOutputs[] {
    const { names, ruleOf } = this.#options;
    const all = new Set([...names, ...results.flatMap(({ files }) => [...files.keys()])]);
    return [...all].flatMap((name) => {
      const rule = ruleOf(name);
      if (!rule) return [];
      const output = this.#outputs.get(name) ?? new CutOutputs(name, rule, names.includes(name));
      this.#outputs.set(name, output);
      return output;
    });
  }

  /** A command may fail by chance, so it must fail in the same way twice. */
  async #objectionToFailure(
    cut: CutWindows,
    joined: SampleResult,
    alone: SampleResult,
  ): Promise<CutObjection | undefined> {
    const died = [joined, alone].find((result) => wasKilled(result) || result.effects.exceeded === 'time');
    if (died) return { kind: 'diesAtCut', cause: causeOf(died) };
    if (isHindered(joined) || isHindered(alone)) return undefined;
    const { left, right } = cut;
    // A bad record on the right fails both runs. The left work has shown that it has none.
    const failsTwice = !succeeded(joined) && !succeeded(alone);
    if (failsTwice && !left.hasSucceeded) return undefined;
    const suspect = failsTwice ? [left] : succeeded(joined) ? [right] : [left, right];
    const again = await this.#run(suspect);
    return succeeded(again) || isHindered(again) ? undefined : { kind: 'failsAtCut', cause: causeOf(again) };
  }

  #run(windows: readonly Window[]): Promise<SampleResult> {
    const { run, inputOf } = this.#options;
    const { start = 0, line = 1 } = windows[0] ?? {};
    return run(inputOf(Buffer.concat(windows.map(({ bytes }) => bytes))), {
      start,
      line,
      slot: 0,
    });
  }
}

/** A short work's two windows may share records, which a command that wants them in order would refuse. */
function withoutOverlap(previous: Sides | undefined, { left, right }: Sides): Sides {
  const previousEnd = previous ? previous.right.start + previous.right.bytes.length : 0;
  return { left: { ...left, bytes: left.bytes.subarray(Math.max(0, previousEnd - left.start)) }, right };
}

function differsInDigits({ whole = '', parts = '' }: Difference): boolean {
  return whole.replace(/\d/g, '0') === parts.replace(/\d/g, '0');
}
