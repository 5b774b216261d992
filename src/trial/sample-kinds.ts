import { MiB } from '../model/limits.js';
import type { TrialOptions } from './finding.js';
import { headerRulesOf } from './header-rules.js';
import { Judge, startJoined, type Agreed, type Case, type FailsOutOfOrder } from './judge.js';
import { objectionOnPair } from './pair-check.js';
import type { FirstPart, Parts } from './parts.js';
import type { SampledRecord, SampleResult } from './ports.js';
import { repetitionFor, type RepetitionBounds } from './repetition.js';
import {
  Settled,
  allOutputOf,
  causeOf,
  noVerdict,
  requireTriable,
  requireUndisturbed,
  succeeded,
  type SampleRuns,
} from './sample-runs.js';
import { bytesOf, mirrored, pairOf, printedRecordOf, withNoEqualNeighbours, withoutRare } from './sample.js';

/** A fast command's second part is repeated more often, which also shows how fast it is. */
const COPIES = { least: 2, most: 20, budgetMs: 60, bytesMax: 16 * MiB };

/** The kinds of sample. Each method judges by one, and throws `Settled` where the outputs disagree. */
export class SampleKinds {
  readonly #options: TrialOptions;
  readonly #runs: SampleRuns;
  readonly #parts: Parts;

  constructor(options: TrialOptions, runs: SampleRuns, parts: Parts) {
    this.#options = options;
    this.#runs = runs;
    this.#parts = parts;
  }

  /** The usual sample: a part that has succeeded, and its records backwards. They take `recordsMs`. */
  async judgeMirrored(part: FirstPart, recordsMs: number): Promise<Agreed> {
    const first = await part.run.result;
    // A rare record may be a title, which would set the state anew at each seam.
    const seam = printedRecordOf(withoutRare(part.body), allOutputOf(first));
    const mirror = seam ? mirrored(part.body, seam) : [];
    const { isPaired, isSorted } = this.#options.sampler;
    const secondInput = bytesOf(isPaired ? withNoEqualNeighbours(part.body) : mirror);
    const copies = this.#copiesOf(Math.max(secondInput.length, allOutputOf(first).length), recordsMs);
    const judged = await this.#judgeFor(part, first, { secondInput, copies, maySort: isSorted }).judge();
    if (judged.kind === 'failsOutOfOrder') return this.#judgeInOrder(part, judged);
    // An analysis has seen neither the files nor what is written to them.
    const isAnalysed = this.#options.isAnalysed && judged.files.size === 0;
    const triesPair = !isAnalysed && this.#isRepeatable(judged);
    const objection = triesPair ? await objectionOnPair(this.#parts, judged) : undefined;
    if (objection) throw new Settled(objection);
    const agreed = isAnalysed
      ? judged
      : await this.#judgeRepeated(judged, { secondInput, copies }, { firstPartMs: recordsMs });
    return { ...agreed, isMirrored: true };
  }

  /** Repeats the second part as often as is cheap, to reach a cap, a limit or a line of progress. */
  async #judgeRepeated(
    agreed: Agreed,
    second: Pick<Case, 'secondInput' | 'copies'>,
    seen: Pick<RepetitionBounds, 'firstPartMs' | 'overrunCopies'>,
  ): Promise<Agreed> {
    const { sampler, size, outputHeader, numbersLines } = this.#options;
    const bounds = { inputBytes: sampler.inputBytes, recordsMs: size.recordsMs, ...seen };
    const repetition = numbersLines ? undefined : repetitionFor(agreed, second, bounds);
    if (!repetition) return agreed;
    const { part, first, rule, secondRun } = agreed;
    const { copies, limitMs } = repetition;
    const sample: Case = { part, first, outputHeader, rules: [rule], secondRun, ...second, copies };
    const joinedRun = startJoined(this.#runs, part.input, sample, limitMs);
    const { effects } = await joinedRun.result;
    // The command is slower, or writes more, than it seemed to, so a shorter run must do.
    if (effects.exceeded !== undefined)
      return this.#judgeRepeated(agreed, second, { ...seen, overrunCopies: copies });
    const longer = requireAgreement(await new Judge(this.#runs, sample).judge(joinedRun));
    // That run has shown the command's pace better, and a still longer one may now be worth it.
    return this.#judgeRepeated(
      longer,
      { secondInput: second.secondInput, copies },
      { overrunCopies: seen.overrunCopies },
    );
  }

  /** For slow records: one leading record and two of `body`, and those two backwards. Unset if they fail. */
  async judgeSmallest(body: readonly SampledRecord[]): Promise<Agreed | undefined> {
    const { sampler, headerChoice } = this.#options;
    const pair = pairOf(body);
    const leading = Math.min(sampler.comments + 1, sampler.leading.length);
    const rest = { secondInput: bytesOf(pair.toReversed()), copies: 1 };
    // The longest run starts first.
    const joinedRun = startJoined(this.#runs, this.#parts.firstInput(pair, leading), rest);
    const part = this.#parts.startFirst(pair, { leading });
    const first = requireTriable(await part.run.result);
    if (!succeeded(first)) return undefined;
    const [likeliest] = headerRulesOf(sampler, headerChoice, leading);
    const secondRun = this.#parts.pairRun(body, likeliest);
    const judged = await this.#judgeFor(part, first, { ...rest, secondRun }).judge(joinedRun);
    return judged.kind === 'failsOutOfOrder' ? this.#judgeInOrder(part, judged) : judged;
  }

  /** Cuts a part in two. A command may add up all the records with one value, so no group is repeated. */
  async judgeGroups(part: FirstPart): Promise<Agreed> {
    const { leading, body } = part;
    if (body.length === 0) throw noVerdict({ kind: 'recordsTooLarge' });
    const cut = Math.floor(body.length / 2);
    const half = this.#parts.startFirst(body.slice(0, cut), { leading });
    const ofHalf = requireUndisturbed(await half.run.result);
    if (!succeeded(ofHalf)) throw noVerdict({ kind: 'failsAlways', cause: causeOf(ofHalf) });
    const judge = this.#judgeFor(half, ofHalf, { secondInput: bytesOf(body.slice(cut)), copies: 1 });
    return { ...requireAgreement(await judge.judge()), part, first: await part.run.result };
  }

  /** For a command that fails on records out of order: two parts of a stretch, with one record in both. */
  async #judgeInOrder(spread: FirstPart, failure: FailsOutOfOrder): Promise<Agreed> {
    await this.#requireOrderedEnd(spread);
    const records = spread.body.length;
    const stretch = await this.#options.sampler.stretch(2 * records);
    const cut = Math.min(records, Math.ceil(stretch.length / 2));
    const part = this.#parts.startFirst(stretch.slice(0, cut));
    const first = requireUndisturbed(await part.run.result);
    const rest = { secondInput: bytesOf(stretch.slice(Math.max(0, cut - 1))), copies: 1 };
    const judgement = succeeded(first) ? await this.#judgeFor(part, first, rest).judge() : failure;
    return requireAgreement(judgement);
  }

  /**
   * Records that are out of order fail the work in which the order resumes. After those at the input's end it
   * never does, so only a run that has seen earlier ones can tell.
   */
  async #requireOrderedEnd({ body, leading }: FirstPart): Promise<void> {
    const last = await this.#options.sampler.last();
    if (!last || body.at(-1)?.offset === last.offset) return;
    const result = requireUndisturbed(await this.#parts.startFirst([...body, last], { leading }).run.result);
    if (!succeeded(result)) throw new Settled({ kind: 'failsAtEnd', cause: causeOf(result) });
  }

  #judgeFor(
    part: FirstPart,
    first: SampleResult,
    rest: Pick<Case, 'secondInput' | 'secondRun' | 'copies' | 'maySort'>,
  ): Judge {
    const { sampler, headerChoice, outputHeader } = this.#options;
    const rules = headerRulesOf(sampler, headerChoice, part.leading);
    return new Judge(this.#runs, { part, first, outputHeader, rules, ...rest });
  }

  #copiesOf(bytesEach: number, msEach: number): number {
    if (this.#options.numbersLines) return 1;
    if (this.#options.isAnalysed) return COPIES.least;
    const affordable = Math.floor(
      Math.min(COPIES.budgetMs / Math.max(msEach, 1), COPIES.bytesMax / bytesEach),
    );
    return Math.max(COPIES.least, Math.min(COPIES.most, affordable));
  }

  /** Whether a record must give the same bytes in any other run. */
  #isRepeatable({ verdict, first }: Agreed): boolean {
    return verdict.judgedBy === 'bytes' && !first.isCompressed && !this.#options.numbersLines;
  }
}

function requireAgreement(judgement: Agreed | FailsOutOfOrder): Agreed {
  if (judgement.kind === 'agrees') return judgement;
  throw new Settled({ kind: 'failsWhenJoined', cause: judgement.cause });
}
