import type { Objection, Splits } from '../model/verdict.js';
import {
  addsUp,
  agreementInLineCounts,
  agreementOf,
  couldAgree,
  firstDifferenceOf,
  hasRunId,
  isReordered,
  outputOfParts,
  type Compared,
  type Outputs,
} from './comparison.js';
import { filesAgreementOf, filesCouldAgree, type AgreedFile } from './file-agreement.js';
import { declaredRulesOf } from './file-rules.js';
import type { TriedHeaderRule, TriedHeaderRules } from './header-rules.js';
import { linesOf } from './lines.js';
import type { FirstPart } from './parts.js';
import type { SampleResult, SampleRun } from './ports.js';
import {
  Settled,
  allOutputOf,
  causeOf,
  noVerdict,
  requireUndisturbed,
  succeeded,
  type SampleRuns,
} from './sample-runs.js';
import { reportsTotals } from './stderr-totals.js';

/** With a slower command, only the likeliest header rules are tried. */
const CHEAP_RUN_MS = 400;
const SLOW_RULES_MAX = 3;
const HEADER_LINE = /^#.*\n/gm;

/** A sample whose first part has been run, and has succeeded. */
export interface Case {
  readonly part: FirstPart;
  readonly first: SampleResult;
  /** With no header. */
  readonly secondInput: Buffer;
  /** The second part's run under the first of the rules, where that has been started already. */
  readonly secondRun?: SampleRun;
  readonly copies: number;
  readonly rules: TriedHeaderRules;
  /** --output-header. */
  readonly outputHeader: number | undefined;
  /** The sample is out of an order that the format demands, so a command that sorts it may still be split. */
  readonly maySort?: boolean;
}

/** A sample on which the outputs agree. */
export interface Agreed {
  readonly kind: 'agrees';
  readonly verdict: Splits;
  readonly part: FirstPart;
  readonly first: SampleResult;
  readonly rule: TriedHeaderRule;
  /** The second part's run under that rule. Unset under a merge. */
  readonly secondRun?: SampleRun;
  /** The second part's output, cut where its header ends. */
  readonly headerOutput: Buffer;
  readonly lines: readonly string[];
  readonly files: ReadonlyMap<string, AgreedFile>;
  readonly joinedMs: number;
  /** The sample has had its records repeated, and out of order. */
  readonly isMirrored?: boolean;
  /** Whether the outputs show enough to judge by. Unset, `lines` tell. */
  readonly isTelling?: boolean;
  /** The --merge that they agree under. */
  readonly merge?: string;
}

/** The command needs sorted input: it fails on the second part and the joined sample, or sorts them. */
export interface FailsOutOfOrder {
  readonly kind: 'failsOutOfOrder';
  readonly cause: string;
}

/** Runs the rest of one sample, and looks for a header rule under which the outputs agree. */
export class Judge {
  readonly #runs: SampleRuns;
  readonly #case: Case;
  readonly #secondRuns = new Map<TriedHeaderRule, SampleRun>();

  constructor(runs: SampleRuns, sample: Case) {
    this.#runs = runs;
    this.#case = sample;
    const [likeliest] = sample.rules;
    if (sample.secondRun) this.#secondRuns.set(likeliest, sample.secondRun);
  }

  /** Throws `Settled` for an objection. `startedRun` is the joined sample's, if it has been started. */
  async judge(startedRun?: SampleRun): Promise<Agreed | FailsOutOfOrder> {
    const { part, first } = this.#case;
    const joinedRun = startedRun ?? startJoined(this.#runs, part.input, this.#case);
    const rules = this.#case.rules.slice(0, first.ms < CHEAP_RUN_MS ? undefined : SLOW_RULES_MAX);
    const [likeliest] = this.#case.rules;
    const second = await this.#second(likeliest);
    const joined = requireUndisturbed(await joinedRun.result);
    if (!succeeded(joined)) {
      const cause = causeOf(joined);
      if (succeeded(second)) throw new Settled({ kind: 'failsWhenJoined', cause });
      return { kind: 'failsOutOfOrder', cause };
    }
    const agreed = this.#agreement(likeliest, second, joined, undefined);
    if (agreed) return agreed;
    const { copies, maySort } = this.#case;
    if (maySort && sortsRecords({ first, second, joined, copies }))
      return { kind: 'failsOutOfOrder', cause: 'it sorts the records' };

    // The first part is run again only now, so that a clock which it prints has moved on since the joined
    // run.
    const rerun = this.#runs.start(part.input);
    const mayAgreeInBytes =
      couldAgree(first.output, joined.output, copies) && filesCouldAgree(first, joined, copies);
    const [, next] = rules;
    if (next && mayAgreeInBytes) this.#startSecond(next);
    const again = requireUndisturbed(await rerun.result);
    const otherOutput = succeeded(again) && !again.output.equals(first.output) ? again.output : undefined;
    if (otherOutput && isReordered(first.output, otherOutput)) throw new Settled({ kind: 'shuffles' });
    if (otherOutput && hasRunId(first.output, otherOutput)) throw new Settled({ kind: 'printsRunId' });
    if (otherOutput && linesOf(first.output).length !== linesOf(otherOutput).length)
      throw noVerdict({ kind: 'erratic' });
    const isNoisy = succeeded(again) && !allOutputOf(again).equals(allOutputOf(first));
    const noisy = isNoisy ? again : undefined;
    for (const rule of mayAgreeInBytes || noisy ? rules : []) {
      const found = this.#agreement(rule, await this.#second(rule), joined, noisy);
      if (found) return found;
    }
    throw new Settled(await this.#objection(rules, joined, noisy));
  }

  #startSecond(rule: TriedHeaderRule): SampleRun {
    const { part, secondInput } = this.#case;
    const run =
      this.#secondRuns.get(rule) ?? this.#runs.start(Buffer.concat([rule.bytes, secondInput]), part.input);
    this.#secondRuns.set(rule, run);
    return run;
  }

  async #second(rule: TriedHeaderRule): Promise<SampleResult> {
    return requireUndisturbed(await this.#startSecond(rule).result);
  }

  /**
   * `again` is a second run on the first part. Of an output that differs there, only the numbers of lines are
   * compared.
   */
  #agreement(
    rule: TriedHeaderRule,
    second: SampleResult,
    joined: SampleResult,
    again: SampleResult | undefined,
  ): Agreed | undefined {
    const { part, first, copies, outputHeader } = this.#case;
    const runs = { first, second, joined, copies };
    if (!succeeded(second)) return undefined;
    const outputs = outputsOf(runs);
    const isNoisy = again !== undefined && !again.output.equals(first.output);
    const agreement = isNoisy
      ? agreementInLineCounts(outputs, again.output)
      : agreementOf(outputs, outputHeader);
    // Lines cannot be stripped from a compressed output.
    if (!agreement || ((agreement.headerLines > 0 || agreement.trailer) && second.isCompressed))
      return undefined;
    const ofFiles = filesAgreementOf(runs, part.input, again);
    if (ofFiles.kind === 'fileDiffers') return undefined;
    const { repeatsHeader, extraHeaderRecords } = rule;
    const judgedBy = isNoisy ? 'lineCounts' : 'bytes';
    return {
      kind: 'agrees',
      verdict: {
        kind: 'splits',
        repeatsHeader,
        extraHeaderRecords,
        outputHeaderLines: agreement.headerLines,
        ...(agreement.trailer && { trailer: agreement.trailer }),
        ...declaredRulesOf(ofFiles.files),
        reportsTotals: reportsTotals(runs),
        judgedBy,
      },
      part,
      first,
      rule,
      secondRun: this.#startSecond(rule),
      headerOutput: Buffer.from(linesOf(second.output).slice(0, agreement.headerLines).join(''), 'latin1'),
      lines: agreement.lines,
      files: ofFiles.files,
      joinedMs: joined.ms,
    };
  }

  async #objection(
    rules: readonly TriedHeaderRule[],
    joined: SampleResult,
    again: SampleResult | undefined,
  ): Promise<Objection> {
    const { part, first, copies } = this.#case;
    let cause: string | undefined;
    for (const rule of rules) {
      const second = await this.#second(rule);
      if (succeeded(second)) return objectionTo({ first, second, joined, copies }, part.input, again);
      cause ??= causeOf(second);
    }
    return { kind: 'failsOnLaterPart', cause: cause ?? '' };
  }
}

export function startJoined(
  runs: SampleRuns,
  firstInput: Buffer,
  { secondInput, copies }: Pick<Case, 'secondInput' | 'copies'>,
  limitMs?: number,
): SampleRun {
  const input = Buffer.concat([firstInput, ...Array<Buffer>(copies).fill(secondInput)]);
  return runs.start(input, undefined, limitMs);
}

function objectionTo(
  runs: Compared<SampleResult>,
  input: Buffer,
  again: SampleResult | undefined,
): Objection {
  const ofFiles = filesAgreementOf(runs, input, again);
  if (ofFiles.kind === 'fileDiffers') return ofFiles;
  const outputs = outputsOf(runs);
  const difference = firstDifferenceOf(outputs.joined, outputOfParts(outputs));
  if (difference.whole === difference.parts) return { kind: 'cannotJoin', file: undefined };
  const isBesideFiles = [...ofFiles.files.values()].some(({ lines }) => lines.length > 0);
  return { kind: 'differs', difference, addsUp: addsUp(outputs), isBesideFiles };
}

/** Whether the joined sample gives the parts' lines in another order. A header's lines may tell the time. */
function sortsRecords({ first, second, joined, copies }: Compared<SampleResult>): boolean {
  const recordsOf = (result: SampleResult): Buffer =>
    Buffer.from(allOutputOf(result).toString('latin1').replaceAll(HEADER_LINE, ''), 'latin1');
  const ofParts = Buffer.concat([recordsOf(first), ...Array<Buffer>(copies).fill(recordsOf(second))]);
  const ofWhole = recordsOf(joined);
  return !ofWhole.equals(ofParts) && isReordered(ofWhole, ofParts);
}

function outputsOf({ first, second, joined, copies }: Compared<SampleResult>): Outputs {
  return { first: first.output, second: second.output, joined: joined.output, copies };
}
