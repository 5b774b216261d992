import { MiB } from '../model/limits.js';
import type { Verdict } from '../model/verdict.js';
import { answersOf, type Answers } from './answers.js';
import { headerRulesOf, type HeaderChoice } from './header-rules.js';
import { Judge, startJoined, type Judgement } from './judge.js';
import { linesOf, shownLine } from './lines.js';
import type { RunSample, SampledRecord, Sampler, SampleResult, SampleRun } from './ports.js';
import {
  SampleRuns,
  Settled,
  causeOf,
  noVerdict,
  requireNoSharedFile,
  requireUndisturbed,
  succeeded,
} from './sample-runs.js';
import { bytesOf, mirrored, primeUpTo, printedRecordOf } from './sample.js';

/** For the first part of a sample, while the command has printed too little to judge by. */
const GROWN_RECORDS = [2003, 20_011];
/** For samples that are drawn again after a failure, in the hope that they hold no bad record. */
const REDRAWN_RECORDS = [23, 7, 3];
/** Fewer records would show no more than the smallest sample has. */
const WORTHWHILE_RECORDS = 7;
/**
 * The second part is repeated more often for a fast command, to reach what it does every thousand records.
 */
const COPIES = { least: 2, most: 20, budgetMs: 60, bytesMax: 16 * MiB };
/** A part may take this many times as long as two records do, and `recordsMs` more. */
const START_UP_MARGIN = 1.3;

export interface TrialOptions {
  readonly sampler: Sampler;
  readonly runSample: RunSample;
  readonly headerChoice: HeaderChoice;
  /** --output-header. */
  readonly outputHeader: number | undefined;
  /** An analysis of each stage has found no state, so an output that stays empty is no reason for doubt. */
  readonly isAnalysed: boolean;
  /** The command is told its first line's number, so each part can stand in only one place. */
  readonly numbersLines: boolean;
  /** How many records the first part is meant to hold, and how long they may take beyond the start-up. */
  readonly size: { readonly records: number; readonly recordsMs: number };
}

/** What the real run is checked against. */
export interface Evidence {
  /** The first part of the sample, and what the command printed for it. */
  readonly input: Buffer;
  readonly output: Buffer;
  /** The lines that later works' outputs are to lose. */
  readonly headerOutput: Buffer;
  readonly answers: Answers;
}

export interface Finding {
  readonly verdict: Verdict;
  readonly evidence?: Evidence;
  /** The records in the last sample's first part. */
  readonly records: number;
  readonly runs: number;
  /** The end of the stderr of the last run that failed. */
  readonly stderr?: string;
}

/** A sample's first part, which stands for a job's first work, and the command's run on it. */
interface FirstPart {
  readonly leading: number;
  readonly body: readonly SampledRecord[];
  readonly input: Buffer;
  readonly run: SampleRun;
}

/** Finds out whether a command treats each record by itself, by running it on samples, whole and in parts. */
export class Trial {
  readonly #options: TrialOptions;
  readonly #runs: SampleRuns;
  #records = 0;
  #evidence: Evidence | undefined;
  /** How long the command takes over two records. Unset where a larger sample was done sooner. */
  #pairMs: number | undefined;

  constructor(options: TrialOptions) {
    this.#options = options;
    this.#runs = new SampleRuns((request) =>
      options.runSample({ ...request, input: this.#closed(request.input) }),
    );
  }

  async run(): Promise<Finding> {
    let verdict: Verdict;
    try {
      verdict = await this.#findVerdict();
    } catch (error) {
      if (!(error instanceof Settled)) throw error;
      verdict = error.verdict;
    } finally {
      await this.#runs.stopAll();
    }
    const evidence = verdict.kind === 'splits' ? this.#evidence : undefined;
    return {
      verdict,
      evidence,
      records: this.#records,
      runs: this.#runs.count,
      stderr: this.#runs.lastStderr,
    };
  }

  /**
   * A pair of records and a whole first part start side by side. If the part keeps up with the pair, records
   * are cheap, and even a slow start is paid only twice. If not, the pair is the second part of the smallest
   * sample.
   */
  async #findVerdict(): Promise<Verdict> {
    const { sampler, size } = this.#options;
    if (sampler.leading.length === 0) throw noVerdict({ kind: 'recordsTooLarge' });
    const body = await this.#draw(size.records, 0);
    const pair = [body[0], body.at(-1)].filter((record) => record !== undefined);
    const smallest = this.#firstInput(sampler.comments + 1, pair);
    const [likeliest] = headerRulesOf(sampler, this.#options.headerChoice, 0);
    const pairInput = bytesOf(pair.toReversed());
    const pairRun = this.#runs.start(
      Buffer.concat([likeliest?.bytes ?? sampler.header, pairInput]),
      smallest,
    );
    let part = this.#startFirst(sampler.leading.length, body);
    void pairRun.result.then(
      ({ ms }) => part.run.limitTo(this.#limitAfter(ms)),
      () => {},
    );
    const first = await part.run.result;
    const isClean = succeeded(first) && first.effects.overwritten.length === 0;
    // The pair has nothing more to show, unless it is done already and tells what a record costs.
    if (isClean) pairRun.limitTo(0);
    const ofPair = await pairRun.result;
    if (ofPair.effects.exceeded === undefined) this.#pairMs = ofPair.ms;
    requireNoSharedFile(first, ofPair);
    if (!isClean) requireUndisturbed(ofPair);
    if (first.effects.overwritten.length + ofPair.effects.overwritten.length > 0) {
      this.#runs.seesOwnChanges = true;
      part = this.#startFirst(part.leading, body, this.#limitAfter(3 * ofPair.ms));
    }
    const isTooSlow = (await part.run.result).effects.exceeded === 'time';
    if (!isTooSlow) return this.#judgeAndGrow(await this.#succeedingPart(part));
    return this.#judgeSlowRecords(pair, this.#runs.seesOwnChanges ? undefined : pairRun);
  }

  /** Judges by three records and two, and then by as many as the command's pace allows. */
  async #judgeSlowRecords(pair: readonly SampledRecord[], pairRun: SampleRun | undefined): Promise<Verdict> {
    const leading = Math.min(this.#options.sampler.comments + 1, this.#options.sampler.leading.length);
    if (this.#options.sampler.isGrouped) {
      const groups = this.#startFirst(this.#options.sampler.leading.length, await this.#draw(2, 0));
      return this.#judgeAndGrow(await this.#succeedingPart(groups));
    }
    const parts = {
      firstInput: this.#firstInput(leading, pair),
      secondInput: bytesOf(pair.toReversed()),
      copies: 1,
    };
    // The longest run starts first.
    const joinedRun = startJoined(this.#runs, parts);
    const part = this.#startFirst(leading, pair);
    const first = requireUndisturbed(await part.run.result);
    if (!succeeded(first)) return this.#judgeAndGrow(await this.#succeedingPart(part));
    const judge = new Judge(this.#runs, { ...this.#caseOf(part, first), ...parts, secondRun: pairRun });
    const judgement = await this.#inOrderIfNeeded(await judge.judge(joinedRun), pair.length);
    if (judgement.kind === 'objects') return judgement.verdict;
    const msPerRecord = Math.max(judgement.joinedMs - (this.#pairMs ?? 0), 1) / (pair.length + 1);
    const { records, recordsMs } = this.#options.size;
    const affordable = Math.min(records, (2 * recordsMs) / msPerRecord);
    if (affordable < WORTHWHILE_RECORDS) return this.#verdictOn(judgement, first);
    const larger = this.#startFirst(this.#options.sampler.leading.length, await this.#draw(affordable, 0));
    return this.#judgeAndGrow(await this.#succeedingPart(larger));
  }

  /**
   * Judges by this part, and by larger ones for as long as the command prints too little and they are cheap.
   */
  async #judgeAndGrow(smallest: FirstPart): Promise<Verdict> {
    let part = smallest;
    for (const records of this.#options.isAnalysed ? [] : GROWN_RECORDS) {
      const first = await part.run.result;
      const hasShownNothing = first.output.length === 0 && first.effects.linesWritten === 0;
      const judgement = hasShownNothing ? undefined : await this.#judge(part);
      if (judgement?.kind === 'objects') return judgement.verdict;
      if (judgement && isTelling(judgement.lines, first, part.body.length))
        return this.#verdictOn(judgement, first);
      const larger = await this.#grown(part, records);
      if (!larger && judgement) return this.#verdictOn(judgement, first);
      if (!larger) break;
      part = larger;
    }
    const judgement = await this.#judge(part);
    return judgement.kind === 'objects'
      ? judgement.verdict
      : this.#verdictOn(judgement, await part.run.result);
  }

  /** Unset where the input has no more records, or where they fail or take too long. */
  async #grown(part: FirstPart, records: number): Promise<FirstPart | undefined> {
    const body = await this.#draw(records, 0);
    if (body.length <= part.body.length) return undefined;
    const { ms } = await part.run.result;
    const larger = this.#startFirst(part.leading, body, this.#limitAfter(ms));
    const result = await larger.run.result;
    return result.effects.exceeded !== 'time' && succeeded(requireUndisturbed(result)) ? larger : undefined;
  }

  /**
   * The part itself if it succeeds. Otherwise a smaller one that does, so that a bad record hides nothing.
   */
  async #succeedingPart(part: FirstPart): Promise<FirstPart> {
    const first = requireUndisturbed(await part.run.result);
    if (succeeded(first)) return part;
    for (const [round, records] of REDRAWN_RECORDS.entries()) {
      // The bad record may be one of the leading ones.
      const withLeading = this.#startFirst(part.leading, await this.#draw(records, 2 * round + 1));
      const without = this.#startFirst(0, await this.#draw(records, 2 * round + 2));
      for (const other of [withLeading, without])
        if (succeeded(requireUndisturbed(await other.run.result))) return other;
    }
    throw noVerdict({ kind: 'failsAlways', cause: causeOf(first) });
  }

  async #judge(part: FirstPart): Promise<Exclude<Judgement, { kind: 'failsOutOfOrder' }>> {
    const first = await part.run.result;
    if (first.ending.kind === 'succeeded' && first.ending.leftInputUnread)
      throw new Settled({ kind: 'ignoresInput' });
    this.#records = part.leading + part.body.length;
    if (this.#options.sampler.isGrouped) return this.#judgeGroups(part);
    const seam = printedRecordOf(part.body, first.output);
    const secondInput = bytesOf(seam ? mirrored(part.body, seam) : []);
    const copies = this.#copiesOf(first, secondInput);
    const judgement = await new Judge(this.#runs, {
      ...this.#caseOf(part, first),
      secondInput,
      copies,
    }).judge();
    const canBeChecked =
      judgement.kind === 'agrees' && judgement.verdict.judgedBy === 'bytes' && !first.isCompressed;
    this.#evidence = undefined;
    if (canBeChecked && !this.#options.numbersLines) {
      const answers = answersOf(part.body, first.output, judgement.lines);
      this.#evidence = {
        input: this.#closed(part.input),
        output: first.output,
        headerOutput: judgement.headerOutput,
        answers,
      };
    }
    return this.#inOrderIfNeeded(judgement, part.body.length);
  }

  /** Cuts a part in two. A command may add up all the records with one value, so no group is repeated. */
  async #judgeGroups({ leading, body }: FirstPart): Promise<Exclude<Judgement, { kind: 'failsOutOfOrder' }>> {
    if (body.length === 0) throw noVerdict({ kind: 'recordsTooLarge' });
    const cut = Math.floor(body.length / 2);
    const half = this.#startFirst(leading, body.slice(0, cut));
    const first = requireUndisturbed(await half.run.result);
    if (!succeeded(first)) throw noVerdict({ kind: 'failsAlways', cause: causeOf(first) });
    const sample = { ...this.#caseOf(half, first), secondInput: bytesOf(body.slice(cut)), copies: 1 };
    const judgement = await new Judge(this.#runs, sample).judge();
    if (judgement.kind !== 'failsOutOfOrder') return judgement;
    return { kind: 'objects', verdict: { kind: 'failsWhenJoined', cause: judgement.cause } };
  }

  /** For a command that fails on records out of order: two parts of a stretch, with one record in both. */
  async #inOrderIfNeeded(
    judgement: Judgement,
    records: number,
  ): Promise<Exclude<Judgement, { kind: 'failsOutOfOrder' }>> {
    if (judgement.kind !== 'failsOutOfOrder') return judgement;
    const { sampler } = this.#options;
    const stretch = await sampler.stretch(2 * records);
    const cut = Math.min(records, Math.ceil(stretch.length / 2));
    const part = this.#startFirst(sampler.leading.length, stretch.slice(0, cut));
    const first = requireUndisturbed(await part.run.result);
    const secondInput = bytesOf(stretch.slice(Math.max(0, cut - 1)));
    const inOrder = succeeded(first)
      ? await new Judge(this.#runs, { ...this.#caseOf(part, first), secondInput, copies: 1 }).judge()
      : judgement;
    if (inOrder.kind !== 'failsOutOfOrder') return inOrder;
    return { kind: 'objects', verdict: { kind: 'failsWhenJoined', cause: inOrder.cause } };
  }

  /** Outputs that agree prove nothing if the second part has added nothing to them. */
  #verdictOn(
    { verdict, lines, headerOutput }: Extract<Judgement, { kind: 'agrees' }>,
    first: SampleResult,
  ): Verdict {
    if (lines.length > 0) return verdict;
    const printsHeader = headerOutput.length > 0;
    if (this.#options.isAnalysed)
      return printsHeader ? verdict : { ...verdict, outputHeaderLines: undefined };
    if (first.output.length > 0)
      return { kind: 'printsOneAnswer', answer: shownLine(linesOf(first.output)[0]) ?? '' };
    return first.effects.linesWritten > 0 ? verdict : { kind: 'none', why: { kind: 'printsNothing' } };
  }

  #copiesOf(first: SampleResult, secondInput: Buffer): number {
    const { numbersLines, isAnalysed } = this.#options;
    if (numbersLines) return 1;
    if (isAnalysed) return COPIES.least;
    const recordsMs = Math.max(first.ms - (this.#pairMs ?? first.ms), 1);
    const affordable = Math.min(
      COPIES.budgetMs / recordsMs,
      COPIES.bytesMax / Math.max(secondInput.length, first.output.length),
    );
    return Math.max(COPIES.least, Math.min(COPIES.most, Math.floor(affordable)));
  }

  #caseOf(
    { input, leading }: FirstPart,
    first: SampleResult,
  ): Omit<ConstructorParameters<typeof Judge>[1], 'secondInput' | 'copies'> {
    const { sampler, headerChoice, outputHeader } = this.#options;
    return { firstInput: input, first, outputHeader, rules: headerRulesOf(sampler, headerChoice, leading) };
  }

  /** Records that make a prime number together with the leading ones. */
  async #draw(records: number, draw: number): Promise<SampledRecord[]> {
    const { sampler } = this.#options;
    const leading = sampler.leading.length;
    const body = await sampler.spread(Math.floor(records), draw);
    const wanted = primeUpTo(leading + body.length) - leading;
    // The last record stays, since an input often ends in something special.
    return wanted >= WORTHWHILE_RECORDS ? body.toSpliced(wanted - 1, body.length - wanted) : body;
  }

  #firstInput(leading: number, body: readonly SampledRecord[]): Buffer {
    const { sampler } = this.#options;
    return Buffer.concat([sampler.header, bytesOf([...sampler.leading.slice(0, leading), ...body])]);
  }

  #startFirst(leading: number, body: readonly SampledRecord[], limitMs?: number): FirstPart {
    const input = this.#firstInput(leading, body);
    this.#records ||= leading + body.length;
    return { leading, body, input, run: this.#runs.start(input, undefined, limitMs) };
  }

  #closed(input: Buffer): Buffer {
    return this.#options.sampler.closeFrame?.(input) ?? input;
  }

  #limitAfter(startUpMs: number): number {
    return START_UP_MARGIN * startUpMs + this.#options.size.recordsMs;
  }
}

/** One line, or one line again and again for a few records, could not show that the command sorts. */
function isTelling(lines: readonly string[], first: SampleResult, records: number): boolean {
  return new Set(lines).size > 1 || lines.length >= records / 2 || first.effects.linesWritten > 0;
}
