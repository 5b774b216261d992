import { has, parseArguments, valuesOf, type Arguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';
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
  ['fx2tab', '-n -i -l -g -G -q -a -B= -C= -I -Q -s'],
  ['grep', '-p= -f= -s -n -r -v -i -m='],
  ['translate', '-f= -T= -F -M -x --clean --trim'],
  ['subseq', '-r='],
  ['sliding', '-s= -W= -g -c -C'],
]);
const GLOBAL_OPTIONS = '-w= -j= -t= -o= --out-file=';
/**
 * The options whose effect depends on the alphabet. Without `-t`, seqkit guesses it from its first record.
 */
const ALPHABET_OPTIONS = new Map([
  ['seq', ['-p', '--rna2dna', '--dna2rna']],
  ['grep', ['-s', '-m']],
]);

function judgeSeqkit(args: Arguments): Splitting | Objection {
  const [verb = '', ...words] = args.operands;
  const options = VERB_OPTIONS.get(verb);
  if (options === undefined) return { kind: 'unlisted', words: verb };
  const verbArgs = parseArguments(words, `${options} ${GLOBAL_OPTIONS}`);
  const { unknown, operands } = verbArgs;
  if (unknown !== undefined) return { kind: 'unlisted', words: `${verb} ${unknown}` };
  if (verb === 'grep' && valuesOf(verbArgs, '-f').includes('-'))
    return { kind: 'option', option: 'grep -f -' };
  const namesAlphabet = valuesOf(verbArgs, '-t').some((alphabet) => alphabet !== 'auto');
  const guessing = ALPHABET_OPTIONS.get(verb)?.find((option) => has(verbArgs, option));
  if (guessing !== undefined && !namesAlphabet)
    return { kind: 'guessesAlphabet', words: `${verb} ${guessing}` };
  if (operands.some((operand) => operand !== '-')) return { kind: 'fileOperand' };
  if (has(verbArgs, '-o --out-file')) return { kind: 'printsToFile' };
  return { merge: 'concat', reads: 'sequences' };
}
