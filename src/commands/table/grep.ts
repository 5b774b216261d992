import { isStdin } from '../../model/stdin.js';
import { has, valuesOf, type Arguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';
import { lineByLine, linesOrNuls, type Family, type SplittableRow } from './row.js';

export const GREP: SplittableRow = {
  split: 'vouched',
  options: `-E -F -G -P -e= -f= -i -y -v -w -x -o -h -H -a -s -c -z --extended-regexp --fixed-strings
    --basic-regexp --perl-regexp --regexp= --file= --ignore-case --invert-match --word-regexp --line-regexp
    --only-matching --no-filename --text --no-messages --count --null-data --color --colour --line-buffered`,
  textOperands: (args) => (has(args, '-e -f --regexp --file') ? 0 : 1),
  judge: judgeGrep,
  selectsLines: true,
  answersWithExitOne: true,
};

export const GREPS: Family = {
  'grep egrep fgrep zgrep': { ...GREP, programFile: 'option' },
  ggrep: GREP,
  rg: {
    ...GREP,
    options: `-F -P -e= -f= -r= -i -S -s -v -w -x -o -N -I -a -c --fixed-strings --pcre2 --regexp= --file=
      --replace= --ignore-case --smart-case --invert-match --word-regexp --only-matching --no-line-number
      --text --count --color=`,
    programFile: 'option',
  },
};

function judgeGrep(args: Arguments): Splitting | Objection {
  if (valuesOf(args, '-f --file').some(isStdin)) return { kind: 'option', option: '-f -' };
  if (has(args, '-c --count')) return { merge: 'sum', mergeOption: '-c', reads: linesOrNuls(args) };
  if (has(args, '-a --text -z --null-data')) return lineByLine(args);
  const printsParts = has(args, '-o --only-matching -H -r --replace');
  return { merge: 'concat', reads: 'lines', stopsAtNul: printsParts ? 'printingParts' : 'printingLines' };
}
