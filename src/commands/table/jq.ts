import { has, type Arguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';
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

/** What reads further values, stops the run or loads code, but not a field or a variable so named. */
const BEYOND_ONE_VALUE = /(?<![.$\w])(inputs?|input_line_number|halt|halt_error|include|import)\b/;
/** A key in an object, as in `{input: .a}`. */
const KEY = /(?<=[{,]\s{0,80})\w+\s*:/g;

/** A path from `.[]`, alone or before a pipe. The rest of the program then sees one element at a time. */
const TAKES_EACH_ELEMENT = /^\s*\.\[\s*\](\?|\.\w+|\[\d*\])*\s*($|\|(?!=))/;

function judgeJq(args: Arguments): Splitting | Objection {
  const code = withoutStrings(args.operands[0] ?? '');
  const keyword = BEYOND_ONE_VALUE.exec(code.replace(KEY, ''))?.[0];
  if (keyword !== undefined) return { kind: 'keyword', keyword };
  const values = TAKES_EACH_ELEMENT.test(code) ? 'jsonElements' : 'jsonLines';
  return {
    merge: 'concat',
    reads: has(args, '-R --raw-input') ? 'lines' : values,
    joinsLines: has(args, '-j --join-output'),
  };
}

/** A program without its comments and the text of its strings. The code in a string's `\(…)` is kept. */
function withoutStrings(program: string): string {
  const kept: string[] = [];
  /** For each open parenthesis, whether it began an interpolation. */
  const resumesString: boolean[] = [];
  let state: 'code' | 'string' | 'comment' = 'code';
  for (const [piece] of program.matchAll(/\\[^]|[^]/g)) {
    if (state === 'comment') {
      if (piece.endsWith('\n')) state = 'code';
    } else if (state === 'string') {
      if (piece === '\\(') resumesString.push(true);
      if (piece === '"' || piece === '\\(') state = 'code';
      if (state === 'code') kept.push(' ');
    } else {
      if (piece === '(') resumesString.push(false);
      if (piece === '"' || (piece === ')' && resumesString.pop())) state = 'string';
      else if (piece === '#') state = 'comment';
      kept.push(state === 'code' ? piece : ' ');
    }
  }
  return kept.join('');
}
