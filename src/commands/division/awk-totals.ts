import { parseAwk } from '../awk/parse.js';
import { programsFor } from '../awk/totals-programs.js';
import { totalsOf } from '../awk/totals.js';
import { valuesOf } from '../programs/arguments.js';
import type { Call, Stage } from '../stage.js';
import { awkArgumentsOf } from '../table/awk.js';
import { textWith } from './call.js';
import type { MergedStages } from './merge-site.js';

/**
 * An awk whose rules only gather totals for END. Where those turn out not to be exact, the whole pipeline
 * starts over as one work, so the stages before it must be known to be quick and harmless to repeat.
 */
export function awkTotals(call: Call, leading: readonly Stage[]): MergedStages | undefined {
  const args = awkArgumentsOf(call.words);
  const [text, ...others] = args.operands;
  const settings = valuesOf(args, '-v');
  const isPlainCall = args.unknown === undefined && others.length === 0;
  const setsRecords = settings.some((setting) => /^(RS|NR|FNR)=/.test(setting));
  const isRepeatable = leading.every(({ verdict }) => verdict.kind === 'vouched');
  const program = text !== undefined && isPlainCall && !setsRecords && isRepeatable && parseAwk(text);
  if (!program || !program.root.children.some(({ kind }) => kind === 'END')) return undefined;
  const found = totalsOf(program, settings);
  if ('kind' in found) return undefined;

  const { firstWork, laterWork, lastRun } = programsFor(found);
  const { earlyLines, countsReadLines } = found.rules;
  const sums = found.totals.filter(({ kind }) => kind === 'sum').map(({ name }) => name);
  const running = (other: string): string => textWith(call, call.words.with(-1, other));
  return {
    inWorks: [running(laterWork)],
    inFirstWork: [running(firstWork)],
    finisher: running(lastRun),
    splitting: { reads: countsReadLines ? 'fastq' : 'lines' },
    merge: { kind: 'totals', sums, earlyLines, countsReadLines },
    stageCount: 1,
    endsEarly: true,
  };
}
