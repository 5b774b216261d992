import { parseArguments, type Arguments } from '../arguments.js';
import type { Objection } from '../reasons.js';
import type { Splitting } from '../splitting.js';
import type { Family } from './row.js';

export const SEQKIT: Family = {
  seqkit: {
    split: 'analysed',
    options: '',
    stopsAtOperand: true,
    textOperands: () => Infinity,
    judge: judgeSeqkit,
  },
};

/** The verbs that treat each sequence by itself, with the options that keep it so. */
const VERB_OPTIONS = new Map([
  ['seq', '-n -i -s -q -r -p -u -l -g -m= -M= -Q= -R= --rna2dna --dna2rna'],
  ['fq2fa', ''],
  ['fx2tab', '-n -i -l -g -G -q'],
  ['grep', '-p= -f= -s -n -r -v -i -m='],
  ['translate', '-f= -T= --trim'],
  ['subseq', '-r='],
]);
const GLOBAL_OPTIONS = '-w= -j= -t=';

function judgeSeqkit(args: Arguments): Splitting | Objection {
  const [verb = '', ...words] = args.operands;
  const options = VERB_OPTIONS.get(verb);
  if (options === undefined) return { kind: 'verb', verb };
  const { unknown, operands } = parseArguments(words, `${options} ${GLOBAL_OPTIONS}`);
  if (unknown !== undefined) return { kind: 'verb', verb, option: unknown };
  if (operands.some((operand) => operand !== '-')) return { kind: 'fileOperand' };
  return { merge: 'concat', reads: 'sequences' };
}
