import { basename } from 'node:path';
import { programIndexOf } from './wrappers.js';

/** What one command line plainly says about files. Any of the names may turn out to be no file. */
export interface NamedFiles {
  readonly program: string;
  /** Scripts, and files of patterns or rules. */
  readonly scripts: readonly string[];
  /** The name after `python -m`. */
  readonly pythonModule?: string;
  readonly written: readonly string[];
}

const INTERPRETER =
  /^((python|pypy|perl|ruby|php|lua)[\d.]*|node(js)?|Rscript|julia|tclsh|(ba|da|a|k|z)?sh|source|\.)$/;
/** After one of these, an interpreter's program is on its command line, and its operands are data. */
const INLINE_PROGRAM = /^(-[a-zA-Z]*[ceE]|--eval|--print)$/;
const SHELL_INLINE_PROGRAM = /^-[abd-z]*c[a-z]*$/;
const SCRIPT_EXTENSION = /\.(py|sh|bash|awk|sed|jq|mlr|pl|rb|[cm]?[jt]s|r|php|lua|jl|tcl|jar)$/i;
const TAKES_PROGRAM_FILE = /^([gmn]?awk|g?sed|[efz]?grep|rg|(go)?jq|mlr)$/;
const PROGRAM_FILE_OPTION = /^(?:-[a-zA-Z]*?f|--(?:from-)?file(?:=|$))(.*)$/s;
const OUTPUT_OPTION = /^(?:-o$|--(?:out|log)[\w-]*(?:=|$))(.*)$/s;
const WRITES_OPERANDS = /^(tee|sponge|touch|cp|mv|rm|ln|install|sqlite3)$/;

/** An argument that could as well be written as read, such as `db` in `job.py db`, is in neither list. */
export function namedFilesOf(argv: readonly string[]): NamedFiles {
  const [program = '', ...words] = argv.slice(programIndexOf(argv));
  const name = basename(program);
  if (WRITES_OPERANDS.test(name)) return { program, scripts: [], written: words };
  if (TAKES_PROGRAM_FILE.test(name)) return { program, scripts: programFilesOf(name, words), written: [] };
  const written = valuesAfter(OUTPUT_OPTION, words);
  // The extension finds the script behind a launcher, as in `uv run job.py`.
  // A second such argument may be an output, as in `node convert.js out.js`.
  const scripts = words.filter((word) => SCRIPT_EXTENSION.test(word) && !written.includes(word)).slice(0, 1);
  if (!INTERPRETER.test(name)) return { program, scripts, written };

  const operandIndex = words.findIndex((word) => !word.startsWith('-'));
  const operand = words[operandIndex];
  const options = words.slice(0, operandIndex);
  const inline = name.endsWith('sh') ? SHELL_INLINE_PROGRAM : INLINE_PROGRAM;
  if (operand === undefined || options.some((option) => inline.test(option)))
    return { program, scripts, written };
  if (name.startsWith('py') && /^-\w*m$/.test(options.at(-1) ?? ''))
    return { program, scripts, pythonModule: operand, written };
  return { program, scripts: [operand, ...scripts], written };
}

function programFilesOf(name: string, words: readonly string[]): string[] {
  const files = valuesAfter(PROGRAM_FILE_OPTION, words);
  if (!name.endsWith('jq')) return files;
  // jq's -f is a switch, so other options may stand between it and the file.
  const isNamed = (word: string, index: number): boolean =>
    word.endsWith('.jq') || /^--(slurp|raw)file$/.test(words[index - 2] ?? '');
  return [...files, ...words.filter(isNamed)];
}

/** The values of an option. The pattern's group is a value that is attached to it. */
function valuesAfter(option: RegExp, words: readonly string[]): string[] {
  return words.flatMap((word, index) => {
    const match = option.exec(word);
    const value = match && (match[1] || words[index + 1]);
    return value ? [value] : [];
  });
}
