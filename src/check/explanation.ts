import { adviceOn } from '../commands/wording/verdict-advice.js';
import { describeVerdict, excerptsOf } from '../commands/wording/verdict-text.js';
import { shellQuote } from '../model/text.js';
import { formatCount, plural } from '../model/units.js';
import type { CutObjection, Difference, Objection, Splits } from '../model/verdict.js';
import type { Finding } from '../trial/trial.js';
import type { CheckResult } from './check.js';
import type { RealCuts } from './real-cuts.js';

const ENDED = '(the output has ended)';
const CAVEAT = 'A job checks each of its own cuts too, and runs as one work if one fails.';
const ON_PIPELINES = 'Some stages of a pipeline can be split while the rest run once. --dry-run shows which.';

export interface Explanation {
  readonly lines: readonly string[];
  readonly status: 0 | 1;
  /** The end of the command's stderr, where it has failed. */
  readonly stderr?: string;
}

export function explain(result: CheckResult): Explanation {
  const explanation = explainFinding(result);
  return result.hasDivisions ? { ...explanation, lines: [...explanation.lines, ON_PIPELINES] } : explanation;
}

function explainFinding(result: CheckResult): Explanation {
  switch (result.kind) {
    case 'known':
      return { status: 0, lines: ['gangsaw knows how to split this command, so it needs no trial.'] };
    case 'oneWork':
      return { status: 0, lines: [`gangsaw runs this as one work, with no trial: ${result.reason}.`] };
    case 'tried':
      if (result.cuts?.objection) return explainCut(result.cuts.objection, result.cuts.nearLine);
      return explainTrial(result.finding, result.mendingMerge, result.cuts?.checked ?? 0);
    case 'merged':
      return explainMerge(result.finding);
  }
}

function explainCut(objection: CutObjection, nearLine: RealCuts['nearLine']): Explanation {
  const place = nearLine === undefined ? '' : `, soon after line ${formatCount(nearLine)}`;
  const finding =
    objection.kind === 'differsAtCut'
      ? [
          `The outputs agree on a sample, but differ at a real cut${place}:`,
          ...differingLines(objection.difference, 'one run', 'another'),
        ]
      : [`The outputs agree on a sample, but ${describeVerdict(objection)}${place}.`];
  const consequence =
    "gangsaw starts over as one work when it meets such a cut, which gives the serial run's output.";
  return { status: 1, lines: [...finding, consequence] };
}

function explainTrial(finding: Finding, merge: string | undefined, cuts: number): Explanation {
  const { verdict, records, runs, stderr } = finding;
  const onCuts = cuts === 0 ? '' : `, and then on ${plural(cuts, 'real cut')}`;
  const method = `Tried in ${plural(runs, 'confined run')}, on ${sampleOf(records)}${onCuts}.`;
  if (verdict.kind === 'splits') return { status: 0, lines: [method, ...linesOnSplitting(verdict), CAVEAT] };
  if (verdict.kind === 'none') {
    const lines = [
      `There is no verdict: ${describeVerdict(verdict)}.`,
      `gangsaw runs it as one work; ${adviceOn(verdict)}.`,
    ];
    return { status: 1, lines, stderr };
  }
  const found =
    verdict.kind === 'differs'
      ? ['The outputs differ when the sample is cut.', ...linesOnDifference(verdict.difference)]
      : [`It cannot be split: ${describeVerdict(verdict)}.`];
  const consequence = "gangsaw runs it as one work, which gives the serial run's output.";
  return { status: 1, lines: [method, ...found, consequence, ...linesOfAdvice(verdict, merge)] };
}

function linesOfAdvice(objection: Objection, merge: string | undefined): string[] {
  if (merge !== undefined) return [`With --merge ${shellQuote(merge)} they agree.`];
  if ((objection.kind === 'differs' && !objection.isBesideFiles) || objection.kind === 'printsOneAnswer')
    return ['No --merge that was tried mends it: the command needs the whole input.'];
  const advice = adviceOn(objection);
  return advice === undefined ? [] : [`Advice: ${advice}.`];
}

function linesOnSplitting({
  extraHeaderRecords,
  outputHeaderLines,
  reportsTotals,
  judgedBy,
}: Splits): string[] {
  const lines = ['The outputs agree, whole and in parts, so gangsaw splits this command.'];
  if (extraHeaderRecords > 0)
    lines.push(`Every work gets a header of ${plural(extraHeaderRecords, 'record')}.`);
  if (outputHeaderLines) lines.push(`Every output but the first loses ${plural(outputHeaderLines, 'line')}.`);
  if (reportsTotals) lines.push('Each work prints totals of its own on stderr, which are not added up.');
  if (judgedBy === 'lineCounts')
    lines.push('The command prints something else each time, so only the numbers of lines were compared.');
  return lines;
}

function explainMerge({ verdict, records, stderr }: Finding): Explanation {
  const sample = sampleOf(records);
  switch (verdict.kind) {
    case 'splits':
      return { status: 0, lines: [`The outputs agree on ${sample}, whole and merged from parts.`] };
    case 'mergeDiffers': {
      const finding = `The outputs differ on ${sample}, whole and merged.`;
      return { status: 1, lines: [finding, ...linesOnDifference(verdict.difference)] };
    }
    case 'none':
      return { status: 1, lines: [`There is no verdict: ${describeVerdict(verdict)}.`], stderr };
    default:
      return { status: 1, lines: [`It cannot be split: ${describeVerdict(verdict)}.`], stderr };
  }
}

function sampleOf(records: number): string {
  return `${plural(records, 'record')} from all over the input`;
}

function linesOnDifference(difference: Difference): string[] {
  return [
    `First difference, at output line ${formatCount(difference.line)}:`,
    ...differingLines(difference, 'whole', 'split'),
  ];
}

function differingLines(difference: Difference, label: string, otherLabel: string): string[] {
  const { whole = ENDED, parts = ENDED } = excerptsOf(difference);
  return [`  ${label}: ${whole}`, `  ${otherLabel}: ${parts}`];
}
