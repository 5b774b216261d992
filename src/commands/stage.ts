import { basename } from 'node:path';
import { isStdin } from '../model/stdin.js';
import { parseArguments } from './arguments.js';
import { KNOWN, type Form } from './table.js';
import { programIndexOf } from './wrappers.js';

/** One command of a pipeline. With neither `form` nor `whole`, nothing is known of it. */
export interface Stage {
  readonly name: string;
  readonly form?: Form;
  /** The use that needs the whole input, as in "grep -n". */
  readonly whole?: string;
  /** It is given files, and so may not read its stdin at all. */
  readonly namesFiles?: boolean;
  /** A header is one more line to it. */
  readonly linewise: boolean;
  readonly isGrep: boolean;
}

export function stageOf(argv: readonly string[]): Stage {
  const [program = '', ...words] = argv.slice(programIndexOf(argv));
  const name = basename(program);
  const known = KNOWN.get(name);
  if (!known) return { name, linewise: false, isGrep: false, whole: unknownsWhole(name, words) };
  const stage = { name, linewise: known.seesHeader !== true, isGrep: known.isGrep === true };
  const args = parseArguments(words, known.options ?? '', known.stopsAtOperand);
  const namesFiles = known.form
    ? args.operands
        .slice(known.operands?.(args) ?? 0)
        .some((operand) => !isStdin(operand) && !(name.endsWith('awk') && /^(?!RS=)\w+=/.test(operand)))
    : words.some((word) => !/^[-+\d]/.test(word) && !isStdin(word));
  if (!known.form) return { ...stage, namesFiles, whole: name };
  if (args.unknown !== undefined) return { ...stage, whole: `${name} ${args.unknown}` };
  if (namesFiles) return { ...stage, namesFiles, whole: `${name} with a file of its own` };
  const form = known.form(args);
  return typeof form === 'string'
    ? { ...stage, whole: `${name} ${form}` }
    : { ...stage, form, linewise: form.needs !== 'table' && form.needs !== 'sequences' };
}

/** Commands that are split like any unknown one, but for a use that plainly cannot be. */
function unknownsWhole(name: string, words: readonly string[]): string | undefined {
  const isOneFile = (word: string): boolean => !/^(-|\/dev\/)|[$\0]/.test(word);
  if (name === 'env' && words.some((word) => /^(-S|--split)/.test(word))) return 'env -S';
  if (name === 'iconv' && /(-t|--to-code)[ =]*utf-?(16|32)(?![lb]e)/i.test(words.join(' ')))
    return 'iconv with a byte order mark';
  // What any other command prints for several arguments is what it prints for each.
  if (name === 'xargs' && /^(-n ?(?!1\b)\d+|-0|-r)*( ?echo)?$/.test(words.join(' ')))
    return 'xargs joining lines';
  if (name === 'tee' && !words.some((word) => /^(-\w*a|--append)/.test(word)) && words.some(isOneFile))
    return 'tee to a file';
  if (
    name === 'perl' &&
    words.some(
      (word) =>
        /^-\w*0(0|777)|\bEND\b|\$\.(?!\w)|\beof\b|\}\+\+|\/\s*\.\.\s*\/|\+=/.test(word) ||
        reordersAllInput(word),
    )
  )
    return 'perl with END, $., a range or a tally';
  if (
    ['gzip', 'pigz', 'bzip2', 'xz', 'zstd'].includes(name) &&
    words.some((word) => /^(-\w*d|--decompress)/.test(word))
  )
    return `${name} -d`;
  return undefined;
}

/** As Perl's `print sort <>` does. */
function reordersAllInput(program: string): boolean {
  const linesFromSort = program.match(/(reverse|sort).*/g) ?? [];
  return linesFromSort.some((line) => line.includes('<>'));
}

/** The indexes of the arguments of a known command that only say to read stdin, such as the `-` in `sort -n -`. */
export function stdinArgumentsOf(argv: readonly string[]): number[] {
  const first = programIndexOf(argv) + 1;
  const known = KNOWN.get(basename(argv[first - 1] ?? ''));
  const { nonOptionIndexes } = parseArguments(argv.slice(first), known?.options ?? '');
  return nonOptionIndexes.map((index) => first + index);
}
