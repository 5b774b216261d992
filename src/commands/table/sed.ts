import { has, valuesOf, type Arguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';
import { lineByLine, type Family } from './row.js';

const SCRIPT_OPTIONS = '-e --expression';

export const SEDS: Family = {
  sed: {
    split: 'analysed',
    options: `-n -E -r -u -z -e= --quiet --silent --regexp-extended --unbuffered --null-data --posix
      --expression=`,
    textOperands: (args) => (has(args, SCRIPT_OPTIONS) ? 0 : 1),
    // A variable inside a script, as in "s/a/$b/", is taken for plain text.
    hiddenProgram: /^\$\{?\w+\}?\0$/,
    judge: judgeSed,
    seesHeader: true,
    programFile: 'option',
  },
  gsed: { split: 'unknown', programFile: 'option' },
};

/** Text up to an unescaped delimiter, which is the group of the given name. */
const upTo = (delimiter: string): string =>
  String.raw`(?:\\[^]|(?!\k<${delimiter}>)[^\\\n])*\k<${delimiter}>`;
const ADDRESS = String.raw`(?:/(?:\\.|[^\\/\n])*/[IM]*\s*)?(?:!\s*)?`;
const SUBSTITUTE = String.raw`[sy](?<delimiter>[^\\\n])${upTo('delimiter')}${upTo('delimiter')}[gpiImM\d]*`;
/** One command that looks at the current line alone, with at most a pattern for an address. */
const LINE_COMMAND = new RegExp(
  String.raw`[\s;]*(?:${ADDRESS}(?:\{|(?:${SUBSTITUTE}|[dp])(?=[ \t]*(?:[;\n}]|$)))|\}|$)`,
  'gy',
);

/** A command that writes its line to the file which the rest of the script's line names. */
const WRITE_COMMAND = new RegExp(String.raw`^(\s*${ADDRESS})w\s+\S.*$`, 'gm');

/** Whether a script treats each line by itself: no line address, range, hold space, `n`, `q` or file. */
function isLineByLine(script: string): boolean {
  return script.replace(LINE_COMMAND, '') === '';
}

function judgeSed(args: Arguments): Splitting | Objection {
  const scripts = has(args, SCRIPT_OPTIONS) ? valuesOf(args, SCRIPT_OPTIONS) : args.operands.slice(0, 1);
  const script = scripts.join('\n');
  if (isLineByLine(script)) return lineByLine(args);
  return { kind: isLineByLine(script.replace(WRITE_COMMAND, '$1p')) ? 'printsToFile' : 'spansLines' };
}
