import { has, valuesOf, type Arguments } from '../programs/arguments.js';
import type { Splitting } from '../splitting.js';
import type { Objection } from '../wording/reasons.js';
import { lineByLine, linesOrNuls, type Family } from './row.js';

export const SORT_OPTIONS = `-b -d -f -g -h -i -M -n -r -s -u -V -z -k= -t= -S= -T= --ignore-leading-blanks
  --dictionary-order --ignore-case --general-numeric-sort --human-numeric-sort --month-sort
  --numeric-sort --reverse --stable --unique --version-sort --zero-terminated --key= --field-separator=
  --buffer-size= --temporary-directory= --parallel=`;

const DELIMITER = '-d --delimiter';

export const TEXT_TOOLS: Family = {
  cat: { split: 'vouched', options: '-u -v -T -E -A -e -t', judge: judgeCat },
  cut: {
    split: 'vouched',
    options: `-b= -c= -d= -f= -n -s -z --bytes= --characters= --delimiter= --fields= --complement
      --only-delimited --output-delimiter= --zero-terminated`,
    decisiveOptions: DELIMITER,
    judge: judgeCut,
  },
  rev: { split: 'vouched', options: '', judge: lineByLine },
  wc: { split: 'vouched', options: '-l -w -c -m --lines --words --bytes --chars', judge: judgeWc },
  sort: {
    split: 'vouched',
    options: SORT_OPTIONS,
    judge: (args) => ({ merge: 'sorted', reads: linesOrNuls(args) }),
  },
  'head tail': { split: 'never', seesHeader: true },
  'cmp diff': { split: 'never', answersWithExitOne: true },
  'uniq tac nl shuf tsort comm join paste column fmt pr split csplit datamash': { split: 'never' },
  sponge: { split: 'never', writesOperands: true },
};

function judgeCat(args: Arguments): Splitting {
  if (args.options.size > 0) return { merge: 'concat', reads: 'lines' };
  return { merge: 'concat', copiesInput: true };
}

/** Where the delimiter is what ends a record, the whole input is one record, and its lines are the fields. */
function judgeCut(args: Arguments): Splitting | Objection {
  // cut takes an empty delimiter for a NUL.
  const terminator = linesOrNuls(args) === 'nuls' ? '' : '\n';
  const cutsAtTerminator = valuesOf(args, DELIMITER).includes(terminator);
  return cutsAtTerminator
    ? { kind: 'keyword', keyword: "a record's end as its delimiter" }
    : lineByLine(args);
}

function judgeWc(args: Arguments): Splitting {
  // A cut at any byte could tear a word, or a character of several bytes.
  const countsText = args.options.size === 0 || has(args, '-w -m --words --chars');
  return { merge: 'sum', reads: countsText ? 'lines' : undefined };
}
