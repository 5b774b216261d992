import type { TriedHeaderRule } from './header-rules.js';
import type { SampledRecord, Sampler, SampleRun } from './ports.js';
import {
  Settled,
  causeOf,
  noVerdict,
  requireTriable,
  succeeded,
  wasKilled,
  type SampleRuns,
} from './sample-runs.js';
import { bytesOf, pairOf, primeUpTo, withoutRare } from './sample.js';

/** Fewer records would show no more than the smallest sample has. */
export const WORTHWHILE_RECORDS = 7;
/** At most this share of a sample is rare records, and at most so many. */
const RARE = { share: 1 / 4, countMax: 32 };
/** For samples that are drawn again after a failure, in the hope that they hold no bad record. */
const REDRAWN_RECORDS = [23, 7, 3];

/** A sample's first part, which stands for a job's first work, and the command's run on it. */
export interface FirstPart {
  /** How many of the input's leading records it starts with. */
  readonly leading: number;
  readonly body: readonly SampledRecord[];
  readonly input: Buffer;
  readonly run: SampleRun;
}

/** Draws the parts of samples, and starts the command on them. */
export class Parts {
  readonly #sampler: Sampler;
  readonly #runs: SampleRuns;
  #seeksRare: boolean;
  #lastPair: { readonly input: Buffer; readonly run: SampleRun; readonly view: string } | undefined;

  constructor(sampler: Sampler, runs: SampleRuns, seeksRare: boolean) {
    this.#sampler = sampler;
    this.#runs = runs;
    this.#seeksRare = seeksRare;
  }

  /**
   * Records that make a prime number together with the leading ones. Each `draw` gives others, and only the
   * first has the input's rare records among them.
   */
  async draw(records: number, draw: number = 0): Promise<SampledRecord[]> {
    const spread = await this.#sampler.spread(Math.floor(records), draw);
    const rare = draw === 0 ? await this.#rareBeside(spread) : [];
    const others = this.#sampler.leading.length + rare.length;
    const wanted = primeUpTo(others + spread.length) - others;
    // The last record stays, since an input often ends in something special.
    const common =
      wanted >= WORTHWHILE_RECORDS ? spread.toSpliced(wanted - 1, spread.length - wanted) : spread;
    return [...common, ...rare].sort((one, other) => one.offset - other.offset);
  }

  firstInput(body: readonly SampledRecord[], leading: number): Buffer {
    const records = [...this.#sampler.leading.slice(0, leading), ...body];
    return Buffer.concat([this.#sampler.header, bytesOf(records)]);
  }

  /** By default the part starts with all of the input's leading records. */
  startFirst(
    body: readonly SampledRecord[],
    options: { leading?: number; limitMs?: number } = {},
  ): FirstPart {
    const { leading = this.#sampler.leading.length, limitMs } = options;
    const input = this.firstInput(body, leading);
    return { leading, body, input, run: this.#runs.start(input, undefined, limitMs) };
  }

  /** The run on two of these records, backwards, as a later work. The last one is used again if it fits. */
  pairRun(body: readonly SampledRecord[], rule: TriedHeaderRule): SampleRun {
    const pair = pairOf(body);
    const input = Buffer.concat([rule.bytes, bytesOf(pair.toReversed())]);
    const before = this.firstInput(pair, this.#sampler.comments + 1);
    const { view } = this.#runs;
    if (!this.#lastPair?.input.equals(input) || this.#lastPair.view !== view)
      this.#lastPair = { input, view, run: this.#runs.start(input, before) };
    return this.#lastPair.run;
  }

  rerunPair(body: readonly SampledRecord[], rule: TriedHeaderRule): SampleRun {
    this.#lastPair = undefined;
    return this.pairRun(body, rule);
  }

  /** The part itself if it succeeds, or else a smaller one that does, so that bad records hide nothing. */
  async succeeding(part: FirstPart): Promise<FirstPart> {
    if (await succeeds(part)) return part;
    const failed = [part];
    const common = withoutRare(part.body);
    if (common.length < part.body.length) {
      // A larger draw would fail on the same record.
      this.#seeksRare = false;
      const plain = this.startFirst(common, { leading: part.leading });
      if (await succeeds(plain)) return this.#requireBadRecord(part).then(() => plain);
      failed.push(plain);
    }
    for (const [round, records] of REDRAWN_RECORDS.entries()) {
      const withLeading = this.startFirst(await this.draw(records, 2 * round + 1), { leading: part.leading });
      // The bad record may be one of the leading ones.
      const without = this.startFirst(await this.draw(records, 2 * round + 2), { leading: 0 });
      if (await succeeds(withLeading)) return withLeading;
      if (await succeeds(without)) return without;
      failed.push(withLeading, without);
    }
    const results = await Promise.all(failed.map(({ run }) => run.result));
    const killed = results.find(wasKilled);
    if (killed) throw noVerdict({ kind: 'killed', cause: causeOf(killed) });
    throw noVerdict({ kind: 'failsAlways', cause: causeOf(await part.run.result) });
  }

  /** Unset where the input has no more records than `part` has, or where they fail or take too long. */
  async larger(part: FirstPart, records: number, limitMs: number): Promise<FirstPart | undefined> {
    const body = await this.draw(records);
    if (body.length <= part.body.length) return undefined;
    const larger = this.startFirst(body, { leading: part.leading, limitMs });
    const { effects } = await larger.run.result;
    return effects.exceeded !== 'time' && (await succeeds(larger)) ? larger : undefined;
  }

  /**
   * For a part that fails only with its rare records. Throws unless one of them fails it alone: a command
   * that gives up at its sixth broken line would never do so in works that each have fewer.
   */
  async #requireBadRecord({ body, leading, run }: FirstPart): Promise<void> {
    const failure = await run.result;
    let suspects = wasKilled(failure) ? [] : body.filter(({ isRare }) => isRare);
    while (suspects.length > 1) {
      const middle = Math.ceil(suspects.length / 2);
      const halves = [suspects.slice(0, middle), suspects.slice(middle)];
      const parts = halves.map((half) => body.filter((record) => !record.isRare || half.includes(record)));
      const passes = await Promise.all(parts.map((part) => succeeds(this.startFirst(part, { leading }))));
      const failing = halves[passes.indexOf(false)];
      if (!failing) throw new Settled({ kind: 'failsWhenJoined', cause: causeOf(failure) });
      suspects = failing;
    }
  }

  async #rareBeside(spread: readonly SampledRecord[]): Promise<SampledRecord[]> {
    const count = Math.min(RARE.countMax, Math.floor(RARE.share * spread.length));
    if (!this.#seeksRare || count === 0) return [];
    const drawn = new Set(spread.map(({ offset }) => offset));
    return (await this.#sampler.rare(count)).filter(({ offset }) => !drawn.has(offset));
  }
}

async function succeeds({ run }: FirstPart): Promise<boolean> {
  return succeeded(requireTriable(await run.result));
}
