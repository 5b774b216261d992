import { reasonOf } from '../model/errors.js';
import { isNamedMerge } from '../model/named-merges.js';
import type { Objection } from '../model/verdict.js';
import { agreementInLineCounts, firstDifferenceOf, isReordered, type Compared } from './comparison.js';
import { filesAgreementOf, type AgreedFile } from './file-agreement.js';
import type { TrialOptions } from './finding.js';
import { headerRulesOf, type TriedHeaderRule } from './header-rules.js';
import type { Agreed } from './judge.js';
import { linesOf } from './lines.js';
import { isSameAnswer, isSameButForOrder } from './merged-answers.js';
import type { FirstPart, Parts } from './parts.js';
import type { PartOutputs, SampleMerger, SampleResult } from './ports.js';
import { SampleRuns, Settled, causeOf, noVerdict, requireUndisturbed, succeeded } from './sample-runs.js';
import { bytesOf } from './sample.js';
import { reportsTotals } from './stderr-totals.js';

const SORTS = ['sort', 'sort -n', 'sort -r', 'sort -rn', 'sort -u'];
const DEDUPLICATIONS = ["awk '!seen[$0]++'", 'uniq'];
/** The largest or the smallest of one number from each work. */
const EXTREMES = ['sort -g | tail -n 1', 'sort -g | head -n 1'];

/** The command's runs on some records, whole and in two parts. */
interface Cut extends PartOutputs {
  readonly firstInput: Buffer;
  readonly whole: SampleResult;
  readonly reportsTotals: boolean;
  readonly files: ReadonlyMap<string, AgreedFile>;
}

type Merged = { readonly output: Buffer } | { readonly cause: string };

/** Judges a --merge: whether the answer for a sample stays the same when the sample is cut. */
export class MergeJudge {
  readonly #options: TrialOptions;
  readonly #merger: SampleMerger;
  readonly #runs: SampleRuns;
  readonly #parts: Parts;

  constructor(options: TrialOptions, merger: SampleMerger, runs: SampleRuns, parts: Parts) {
    this.#options = options;
    this.#merger = merger;
    this.#runs = runs;
    this.#parts = parts;
  }

  /** `part` has succeeded. Throws `Settled` where the sample contradicts the merge that was given. */
  async judge(part: FirstPart): Promise<Agreed> {
    const { sampler, headerChoice } = this.#options;
    const { given } = this.#merger;
    const [rule] = headerRulesOf(sampler, headerChoice, part.leading);
    const cuts = await this.#cutsOf(part, rule);
    // Where the parts and the whole all print the same, such as 0, most merges would do.
    const isTelling = cuts.some(
      ({ first, second, whole }) => !first.equals(second) || !first.equals(whole.output),
    );
    if (given !== undefined) for (const cut of cuts) await this.#requireAgreement(given, cut);
    const merge = given ?? (isTelling ? await this.#findMerge(cuts) : undefined);
    const first = await part.run.result;
    const { repeatsHeader, extraHeaderRecords } = rule;
    return {
      kind: 'agrees',
      verdict: {
        kind: 'splits',
        repeatsHeader,
        extraHeaderRecords,
        outputHeaderLines: undefined,
        reportsTotals: cuts.some((cut) => cut.reportsTotals),
        judgedBy: 'bytes',
      },
      rule,
      headerOutput: Buffer.alloc(0),
      lines: linesOf(first.output),
      files: cuts.at(-1)!.files,
      joinedMs: first.ms,
      part,
      first,
      isTelling,
      merge,
    };
  }

  /**
   * The part is cut unevenly, which shows a mean of means. Its last third also follows all of it once more,
   * which shows a count of distinct values.
   */
  async #cutsOf(part: FirstPart, rule: TriedHeaderRule): Promise<Cut[]> {
    const { sampler, numbersLines } = this.#options;
    if (part.body.length === 0) throw noVerdict({ kind: 'recordsTooLarge' });
    const headRecords = Math.floor((2 * part.body.length) / 3);
    const tail = bytesOf(part.body.slice(headRecords));
    const mayRepeat = !sampler.isGrouped && !numbersLines;
    const repeatedRun = mayRepeat ? this.#runs.start(Buffer.concat([part.input, tail])) : undefined;
    const head = this.#parts.startFirst(part.body.slice(0, headRecords), { leading: part.leading });
    const tailRun = this.#runs.start(Buffer.concat([rule.bytes, tail]), head.input);
    const headerRun = this.#merger.probesHeader ? this.#runs.start(sampler.header) : undefined;

    const whole = await part.run.result;
    const runs = { first: await head.run.result, second: await tailRun.result, joined: whole, copies: 1 };
    const [first, second] = [outputOfPart(runs.first), outputOfPart(runs.second)];
    const headerOutput = headerRun ? outputOfPart(await headerRun.result) : Buffer.alloc(0);
    const plain = {
      firstInput: head.input,
      first,
      second,
      headerOutput,
      whole,
      reportsTotals: reportsTotals(runs),
      files: agreedFilesOf(runs, part.input),
    };
    const repeated = repeatedRun && requireUndisturbed(await repeatedRun.result);
    // A command may demand that its records are in order, or unique.
    if (!repeated || !succeeded(repeated)) return [plain];
    const files = agreedFilesOf({ ...runs, first: whole, joined: repeated }, part.input);
    return [plain, { ...plain, firstInput: part.input, first: whole.output, whole: repeated, files }];
  }

  async #requireAgreement(merge: string, cut: Cut): Promise<void> {
    const objection = isNamedMerge(merge)
      ? objectionTo(await this.#merged(merge, cut), cut.whole.output)
      : await this.#objectionToCommand(merge, cut);
    if (objection) throw new Settled(objection);
  }

  /**
   * A merge command may go on to do more than the command does, as a reducer does after a mapper. So its
   * answer need not be the command's own, if it is the same for one work as for two.
   */
  async #objectionToCommand(script: string, cut: Cut): Promise<Objection | undefined> {
    const joined = await this.#merged('concat', cut);
    if ('cause' in joined) return objectionTo(joined, cut.whole.output);
    if (joined.output.equals(cut.whole.output)) return undefined;
    const [ofParts, ofWhole] = await Promise.all([
      this.#runMerge(script, joined.output),
      this.#runMerge(script, cut.whole.output),
    ]);
    if ('output' in ofParts && isSameAnswer(ofParts.output, cut.whole.output)) return undefined;
    if ('cause' in ofWhole) throw noVerdict({ kind: 'failsAlways', cause: ofWhole.cause });
    if ('output' in ofParts) {
      if (ofParts.output.length + ofWhole.output.length === 0)
        throw noVerdict({ kind: 'mergePrintsNothing' });
      if (isSameButForOrder(ofParts.output, ofWhole.output)) return undefined;
    }
    const objection = objectionTo(ofParts, ofWhole.output);
    return objection && (await this.#agreesButForIds(cut)) ? undefined : objection;
  }

  /** Whether the command treats each record by itself, and only prints times or random ids beside them. */
  async #agreesButForIds({ firstInput, first, second, whole }: Cut): Promise<boolean> {
    const again = requireUndisturbed(await this.#runs.start(firstInput).result);
    if (!succeeded(again) || again.output.equals(first)) return false;
    const agreement = agreementInLineCounts({ first, second, joined: whole.output, copies: 1 }, again.output);
    return agreement !== undefined && agreement.lines.length > 0 && !isReordered(first, again.output);
  }

  /** The first of the usual merges that gives the command's own answer. */
  async #findMerge(cuts: readonly Cut[]): Promise<string | undefined> {
    const agrees = async (merge: string): Promise<boolean> => {
      for (const cut of cuts) if (objectionTo(await this.#merged(merge, cut), cut.whole.output)) return false;
      return true;
    };
    // Where the parts agree as they are, this sample cannot tell one merge from another.
    if (await agrees('concat')) return undefined;
    const lines = Math.max(...cuts.map(({ whole }) => linesOf(whole.output).length));
    const candidates = ['sum', ...SORTS, ...DEDUPLICATIONS, ...(lines === 1 ? EXTREMES : [])];
    const isCapped = cuts.every(({ first }) => linesOf(first).length === lines);
    if (isCapped) candidates.push(`head -n ${lines}`, `tail -n ${lines}`);
    for (const merge of candidates) if (await agrees(merge)) return merge;
    return undefined;
  }

  async #merged(merge: string, outputs: PartOutputs): Promise<Merged> {
    let output: Buffer;
    try {
      output = merge === 'sum' ? this.#merger.sum(outputs) : this.#merger.join(outputs);
    } catch (error) {
      return { cause: reasonOf(error) };
    }
    return isNamedMerge(merge) ? { output } : this.#runMerge(merge, output);
  }

  /** A merge command is the user's too, so it runs confined. Its effects are not those of a work. */
  async #runMerge(script: string, input: Buffer): Promise<Merged> {
    const runs = new SampleRuns(await this.#merger.runnerFor(script));
    runs.seesOwnChanges = true;
    const result = requireUndisturbed(await runs.start(input).result);
    return succeeded(result) ? { output: result.output } : { cause: `the merge ${causeOf(result)}` };
  }
}

/** A merge is for the main output. The command's own files are joined, as they are without one. */
function agreedFilesOf(runs: Compared<SampleResult>, input: Buffer): ReadonlyMap<string, AgreedFile> {
  const own = (run: SampleResult): SampleResult => ({
    ...run,
    files: new Map([...run.files].filter(([, { kind }]) => kind !== 'declared')),
  });
  const owned = { ...runs, first: own(runs.first), second: own(runs.second), joined: own(runs.joined) };
  const agreement = filesAgreementOf(owned, input);
  if (agreement.kind === 'fileDiffers') throw new Settled(agreement);
  return agreement.files;
}

function outputOfPart(result: SampleResult): Buffer {
  if (succeeded(requireUndisturbed(result))) return result.output;
  throw new Settled({ kind: 'mergeFails', cause: `the command ${causeOf(result)}` });
}

function objectionTo(merged: Merged, wanted: Buffer): Objection | undefined {
  if ('cause' in merged) return { kind: 'mergeFails', cause: merged.cause };
  if (isSameAnswer(merged.output, wanted)) return undefined;
  return { kind: 'mergeDiffers', difference: firstDifferenceOf(wanted, merged.output) };
}
