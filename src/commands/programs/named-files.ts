import { rowOf } from '../table/index.js';
import type { Traits } from '../table/row.js';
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

/** After one of these, an interpreter's program is on its command line, and its operands are data. */
const INLINE_PROGRAM = /^(-[a-zA-Z]*[ceE]|--eval|--print)$/;
const SHELL_INLINE_PROGRAM = /^-[abd-z]*c[a-z]*$/;
const SCRIPT_EXTENSION = /\.(py|sh|bash|awk|sed|jq|mlr|pl|rb|[cm]?[jt]s|r|php|lua|jl|tcl|jar)$/i;
const PROGRAM_FILE_OPTION = /^(?:-[a-zA-Z]*?f|--(?:from-)?file(?:=|$))(.*)$/s;
const OUTPUT_OPTION = /^(?:-o$|--(?:out|log)[\w-]*(?:=|$))(.*)$/s;

/** An argument that could as well be written as read, such as `db` in `job.py db`, is in neither list. */
export function namedFilesOf(argv: readonly string[]): NamedFiles {
  const [program = '', ...words] = argv.slice(programIndexOf(argv));
  const { writesOperands, programFile, interpreter } = rowOf(program);
  if (writesOperands) return { program, scripts: [], written: words };
  if (programFile) return { program, scripts: programFilesOf(programFile, words), written: [] };
  const written = valuesAfter(OUTPUT_OPTION, words);
  // The extension finds the script behind a launcher, as in `uv run job.py`.
  // A second such argument may be an output, as in `node convert.js out.js`.
  const scripts = words.filter((word) => SCRIPT_EXTENSION.test(word) && !written.includes(word)).slice(0, 1);
  if (!interpreter) return { program, scripts, written };

  const operandIndex = words.findIndex((word) => !word.startsWith('-'));
  const operand = words[operandIndex];
  const options = words.slice(0, operandIndex);
  const inline = interpreter === 'shell' ? SHELL_INLINE_PROGRAM : INLINE_PROGRAM;
  if (operand === undefined || options.some((option) => inline.test(option)))
    return { program, scripts, written };
  if (interpreter === 'python' && /^-\w*m$/.test(options.at(-1) ?? ''))
    return { program, scripts, pythonModule: operand, written };
  return { program, scripts: [operand, ...scripts], written };
}

function programFilesOf(style: Traits['programFile'], words: readonly string[]): string[] {
  const files = valuesAfter(PROGRAM_FILE_OPTION, words);
  if (style !== 'jq') return files;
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
