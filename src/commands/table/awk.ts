import { judgeAwkProgram } from '../awk/objection.js';
import { parseArguments, valuesOf, type Arguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';
import { EXPANSION_IN_CODE, type Family } from './row.js';

const OPTIONS = '-F= -v=';

export const AWKS: Family = {
  'awk gawk mawk nawk': {
    split: 'analysed',
    options: OPTIONS,
    stopsAtOperand: true,
    textOperands: () => 1,
    // Setting RS changes what a record is, so that operand must remain an objection.
    settingOperand: /^(?!RS=)\w+=/,
    hiddenProgram: EXPANSION_IN_CODE,
    judge: judgeAwk,
    seesHeader: true,
    programFile: 'option',
  },
};

function judgeAwk(args: Arguments): Splitting | Objection | undefined {
  const program = args.operands[0] ?? '';
  const settings = valuesOf(args, '-v');
  if (settings.some((setting) => setting.startsWith('RS='))) return { kind: 'keyword', keyword: 'RS' };
  const joinsLines = /printf|ORS/.test([...args.operands, ...settings].join());
  const judgement = judgeAwkProgram(program);
  if (judgement === 'fastq' && /^F?NR=/m.test([...args.operands, ...settings].join('\n')))
    return { kind: 'keyword', keyword: 'NR' };
  const hasTotals = typeof judgement === 'object' && 'keyword' in judgement && judgement.keyword === 'END';
  if (hasTotals && args.operands.slice(1).some((operand) => !/^-$|=/.test(operand)))
    return { kind: 'totalsOfFile' };
  return typeof judgement === 'string' ? { merge: 'concat', reads: judgement, joinsLines } : judgement;
}

export function isAwk({ name }: { readonly name: string }): boolean {
  return /^[gmn]?awk$/.test(name);
}

export function awkArgumentsOf(words: readonly string[]): Arguments {
  return parseArguments(words, OPTIONS, true);
}
