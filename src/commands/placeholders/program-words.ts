import { has, parseArguments } from '../programs/arguments.js';
import { programIndexOf } from '../programs/wrappers.js';
import { rowOf } from '../table/index.js';
import { isSplittable } from '../table/row.js';

const PROGRAM_OPTIONS = ['-e', '--regexp', '--expression', '--source'];
const PROGRAM_FILE_OPTIONS = ['-f', '--file', '--from-file'];

/** The indexes of the words that are a known command's program or pattern, such as jq's `{out}`. */
export function programIndexesOf(argv: readonly string[]): Set<number> {
  const first = programIndexOf(argv) + 1;
  const row = rowOf(argv[first - 1] ?? '');
  const textOperands = isSplittable(row) ? row.textOperands : undefined;
  if (!textOperands && !row.programFile) return new Set();

  const words = argv.slice(first);
  // jq's -e is a switch.
  const programOptions = row.programFile === 'jq' ? [] : PROGRAM_OPTIONS;
  const givesProgram = row.programFile ? [...programOptions, ...PROGRAM_FILE_OPTIONS] : [];
  let known = [isSplittable(row) ? row.options : '', ...givesProgram.map((name) => `${name}=`)].join(' ');
  let args = parseArguments(words, known);
  // An option that the table does not list is taken for a switch.
  for (let tries = 0; args.unknown !== undefined && tries < words.join('').length; tries++) {
    known += ` ${args.unknown}`;
    args = parseArguments(words, known);
  }
  const count = has(args, givesProgram.join(' ')) ? 0 : (textOperands?.(args) ?? 1);
  // Such a command, as Miller, has verbs and files among its operands.
  if (count === Infinity && row.split === 'analysed') return new Set();
  const operands = args.nonOptionIndexes.filter((index) => words[index] !== '--').slice(0, count);
  const values = [...words.keys()].filter((index) =>
    programOptions.some((name) => words[index - 1] === name || words[index]?.startsWith(`${name}=`)),
  );
  return new Set([...operands, ...values].map((index) => first + index));
}
