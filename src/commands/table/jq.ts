import { has, type Arguments } from '../arguments.js';
import type { Objection } from '../reasons.js';
import type { Splitting } from '../splitting.js';
import type { Family } from './row.js';

export const JQS: Family = {
  jq: {
    split: 'analysed',
    options: `-c -r -j -a -S -R -C -M --compact-output --raw-output --join-output --ascii-output --sort-keys
      --raw-input --monochrome-output --tab --unbuffered --indent= --arg== --argjson== --slurpfile==
      --rawfile==`,
    textOperands: () => 1,
    judge: judgeJq,
    programFile: 'jq',
  },
  gojq: { split: 'unknown', programFile: 'jq' },
};

/** The functions that read further values or stop the run, but not a field, variable or key so named. */
const BEYOND_ONE_VALUE = /(?<![.$\w])(inputs?|input_line_number|halt|halt_error)\b(?!\s*:)/;

/** A path from `.[]`, alone or before a pipe. The rest of the program then sees one element at a time. */
const TAKES_EACH_ELEMENT = /^\s*\.\[\s*\](\?|\.\w+|\[\d*\])*\s*($|\|(?!=))/;

function judgeJq(args: Arguments): Splitting | Objection {
  const code = withoutStrings(args.operands[0] ?? '');
  const keyword = BEYOND_ONE_VALUE.exec(code)?.[0];
  if (keyword !== undefined) return { kind: 'keyword', keyword };
  const values = TAKES_EACH_ELEMENT.test(code) ? 'jsonElements' : 'jsonLines';
  return {
    merge: 'concat',
    reads: has(args, '-R --raw-input') ? 'lines' : values,
    joinsLines: has(args, '-j --join-output'),
  };
}

/** A string with an interpolation is kept, since that holds code. */
function withoutStrings(program: string): string {
  return program.replace(/"(?:[^"\\]|\\[^(])*("?)/g, (text, closingQuote) => (closingQuote ? '' : text));
}
