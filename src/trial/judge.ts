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
import { furtherAgreementOf } from './further.js';
import type { TriedHeaderRule, TriedHeaderRules } from './header-rules.js';
import { linesOf } from './lines.js';
import type { FirstPart } from './parts.js';
import type { SampleResult, SampleRun } from './ports.js';
import {
  Settled,
  causeOf,
  noVerdict,
  onlyAppends,
  requireNoSharedFile,
  requireUndisturbed,
  succeeded,
  type SampleRuns,
} from './sample-runs.js';
import { reportsTotals } from './stderr-totals.js';

/** With a slower command, only the likeliest header rules are tried. */
const CHEAP_RUN_MS = 400;
const SLOW_RULES_MAX = 3;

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
  readonly joinedMs: number;
  /** The sample has had its records repeated, and out of order. */
  readonly isMirrored?: boolean;
  /** Whether the outputs show enough to judge by. Unset, `lines` tell. */
  readonly isTelling?: boolean;
  /** The --merge that they agree under. */
  readonly merge?: string;
}

/** The second part and the joined sample both fail, as they do for a command that demands sorted input. */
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

    // The first part is run again only now, so that a clock which it prints has moved on since the joined
    // run.
    const rerun = this.#runs.start(part.input);
    const mayAgreeInBytes = couldAgree(first.output, joined.output, this.#case.copies);
    const [, next] = rules;
    if (next && mayAgreeInBytes) this.#startSecond(next);
    const again = requireUndisturbed(await rerun.result);
    const otherOutput = succeeded(again) && !again.output.equals(first.output) ? again.output : undefined;
    if (otherOutput && isReordered(first.output, otherOutput)) throw new Settled({ kind: 'shuffles' });
    if (otherOutput && hasRunId(first.output, otherOutput)) throw new Settled({ kind: 'printsRunId' });
    if (otherOutput && linesOf(first.output).length !== linesOf(otherOutput).length)
      throw noVerdict({ kind: 'erratic' });
    for (const rule of mayAgreeInBytes || otherOutput ? rules : []) {
      const found = this.#agreement(rule, await this.#second(rule), joined, otherOutput);
      if (found) return found;
    }
    throw new Settled(await this.#objection(rules, joined));
  }

  #startSecond(rule: TriedHeaderRule): SampleRun {
    const { part, secondInput } = this.#case;
    const run =
      this.#secondRuns.get(rule) ?? this.#runs.start(Buffer.concat([rule.bytes, secondInput]), part.input);
    this.#secondRuns.set(rule, run);
    return run;
  }

  async #second(rule: TriedHeaderRule): Promise<SampleResult> {
    const second = await this.#startSecond(rule).result;
    if (!this.#runs.writesFilesByRecord) requireNoSharedFile(this.#case.first, second);
    return requireUndisturbed(second);
  }

  /**
   * With `again`, a second and different output for the first part, only the numbers of lines are compared.
   */
  #agreement(
    rule: TriedHeaderRule,
    second: SampleResult,
    joined: SampleResult,
    again: Buffer | undefined,
  ): Agreed | undefined {
    const { part, first, copies, outputHeader } = this.#case;
    const runs = { first, second, joined, copies };
    if (!succeeded(second) || !writtenLinesAgree(runs)) return undefined;
    const outputs = outputsOf(runs);
    const agreement = again ? agreementInLineCounts(outputs, again) : agreementOf(outputs, outputHeader);
    // Lines cannot be stripped from a compressed output.
    if (!agreement || (agreement.headerLines > 0 && second.isCompressed)) return undefined;
    const further = furtherAgreementOf(runs);
    if (further.kind === 'differs') return undefined;
    const { repeatsHeader, extraHeaderRecords } = rule;
    const judgedBy = again ? 'lineCounts' : 'bytes';
    return {
      kind: 'agrees',
      verdict: {
        kind: 'splits',
        repeatsHeader,
        extraHeaderRecords,
        outputHeaderLines: agreement.headerLines,
        ...(joined.further && { furtherHeaderLines: further.headerLines }),
        reportsTotals: reportsTotals(runs),
        judgedBy,
      },
      part,
      first,
      rule,
      secondRun: this.#startSecond(rule),
      headerOutput: Buffer.from(linesOf(second.output).slice(0, agreement.headerLines).join(''), 'latin1'),
      lines: agreement.lines,
      joinedMs: joined.ms,
    };
  }

  async #objection(rules: readonly TriedHeaderRule[], joined: SampleResult): Promise<Objection> {
    const { first, copies } = this.#case;
    let cause: string | undefined;
    for (const rule of rules) {
      const second = await this.#second(rule);
      if (succeeded(second)) return objectionTo({ first, second, joined, copies });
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

/**
 * A command that prints nothing shows only in its files that it drops its first line, or that it counts.
 * Any other may add a line to its log for each work.
 */
function writtenLinesAgree({ first, second, joined, copies }: Compared<SampleResult>): boolean {
  const inParts = first.effects.linesWritten + copies * second.effects.linesWritten;
  const whole = joined.effects.linesWritten;
  return onlyAppends(joined) ? inParts === whole : inParts >= whole;
}

function objectionTo(runs: Compared<SampleResult>): Objection {
  const further = furtherAgreementOf(runs);
  if (further.kind === 'differs') return { kind: 'fileDiffers', file: further.file };
  const outputs = outputsOf(runs);
  const difference = firstDifferenceOf(outputs.joined, outputOfParts(outputs));
  if (difference.whole === difference.parts) return { kind: 'losesRecords' };
  return { kind: 'differs', difference, addsUp: addsUp(outputs) };
}

function outputsOf({ first, second, joined, copies }: Compared<SampleResult>): Outputs {
  return { first: first.output, second: second.output, joined: joined.output, copies };
}
