import { has, parseArguments, type Arguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';
import { EXPANSION_IN_CODE, type Family } from './row.js';

export const MILLER: Family = {
  mlr: {
    split: 'analysed',
    options: `--csv --tsv --icsv --itsv --ocsv --otsv --ojsonl --c2t --t2c --c2l --t2l -c -t --fs= --ifs=
      --ofs= --quote-all --quote-original --lazy-quotes -S --infer-none --from= --inidx --onidx --nidx
      --idkvp --odkvp --dkvp --ijsonl --jsonl --repifs --ips= --ops=`,
    stopsAtOperand: true,
    textOperands: () => Infinity,
    hiddenProgram: EXPANSION_IN_CODE,
    judge: judgeMiller,
    seesHeader: true,
    programFile: 'option',
  },
};

const OTHER_FORMATS = '--inidx --onidx --nidx --idkvp --odkvp --dkvp --ijsonl --jsonl';

interface Verb {
  /** The options with which the verb still treats each record by itself. */
  readonly options: string;
  /** What the verb's one operand is, if it takes one. Any further operand is a file. */
  readonly operand?: 'text' | 'expression';
  readonly writesFiles?: boolean;
}

/** The verbs that treat each record by itself. */
const VERBS = new Map<string, Verb>([
  ['cat', { options: '' }],
  ['cut', { options: '-f= -o -x -r --complement' }],
  ['rename', { options: '-r -g', operand: 'text' }],
  ['reorder', { options: '-f= -e' }],
  ['grep', { options: '-i -v -a', operand: 'text' }],
  ['filter', { options: '-x -f= -s=', operand: 'expression' }],
  ['put', { options: '-q -f= -s=', operand: 'expression' }],
  ['sort-within-records', { options: '-r' }],
  ['fill-empty', { options: '-v= -S --only-if-blank' }],
  ['sec2gmt', { options: '', operand: 'text' }],
  ['label', { options: '', operand: 'text' }],
  ['split', { options: '-g= --prefix= --suffix= -a -v', writesFiles: true }],
]);
/** What makes an expression remember, count, print, or give records different columns. */
const BEYOND_ONE_RECORD =
  /[@{]|\$[*[]|\b(F?NR|emit\w*|tee|dump|e?printn?|unset|urand\w*|split\w*|json_decode|map\w+|M_\w+)\b/;
/** A variable of the environment keeps its value from record to record. */
const SETS_ENVIRONMENT = /\bENV\[[^\]]{0,80}\] *[-+*/.|&?]{0,3}=(?![=~])/;

function judgeMiller(args: Arguments): Splitting | Objection | undefined {
  // No argument can hold a NUL, so one can stand between them while the chain is split at each `then`.
  const verbCalls = args.operands
    .join('\0')
    .split('\0then\0')
    .map((verbCall) => verbCall.split('\0'));
  const objections = verbCalls.flatMap((verbCall) => findVerbObjection(verbCall) ?? []);
  // A trial may overrule an objection to files, so any other comes first.
  const objection = objections.find(({ kind }) => kind !== 'printsToFile') ?? objections[0];
  if (objection) return objection;
  if (has(args, '--from')) return { kind: 'fileOperand' };
  const readsTable = has(args, '--csv --tsv --icsv --itsv --c2t --t2c --c2l --t2l -c -t');
  if (!readsTable || has(args, OTHER_FORMATS) || verbCalls.some(hasProgramFile)) return undefined;
  // Miller prints no header when it has no record, so a run on the header alone would not show this.
  const printsHeader = has(args, '--csv --tsv --ocsv --otsv --c2t --t2c -c -t') && !has(args, '--ojsonl');
  return { merge: 'concat', reads: 'table', outputHeader: printsHeader ? 1 : 0 };
}

function hasProgramFile([name = '', ...words]: readonly string[]): boolean {
  const verb = VERBS.get(name);
  return verb?.operand === 'expression' && has(parseArguments(words, verb.options), '-f');
}

function findVerbObjection([name = '', ...words]: readonly string[]): Objection | undefined {
  const verb = VERBS.get(name);
  if (!verb) return { kind: 'unlisted', words: name };
  const { unknown, operands } = parseArguments(words, verb.options);
  const operand = hasProgramFile([name, ...words]) ? undefined : verb.operand;
  if (unknown !== undefined) return { kind: 'unlisted', words: `${name} ${unknown}` };
  const [expression = ''] = operand === 'expression' ? operands : [];
  if (BEYOND_ONE_RECORD.test(expression) || SETS_ENVIRONMENT.test(expression))
    return { kind: 'verbExpression', verb: name };
  if (operands.length > (operand ? 1 : 0)) return { kind: 'fileOperand' };
  return verb.writesFiles ? { kind: 'printsToFile' } : undefined;
}
