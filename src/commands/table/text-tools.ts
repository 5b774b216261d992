import { has, type Arguments } from '../arguments.js';
import type { Objection } from '../reasons.js';
import type { Splitting } from '../splitting.js';
import { lineByLine, linesOrNuls, type Family } from './row.js';

export const TEXT_TOOLS: Family = {
  cat: { split: 'vouched', options: '-u -v -T -E -A -e -t', judge: judgeCat },
  cut: {
    split: 'vouched',
    options: `-b= -c= -d= -f= -n -s -z --bytes= --characters= --delimiter= --fields= --complement
      --only-delimited --output-delimiter= --zero-terminated`,
    judge: lineByLine,
  },
  rev: { split: 'vouched', options: '', judge: lineByLine },
  tr: {
    split: 'vouched',
    options: '-c -C -d -s -t --complement --delete --squeeze-repeats --truncate-set1',
    textOperands: () => 2,
    judge: judgeTr,
  },
  wc: { split: 'vouched', options: '-l -w -c -m --lines --words --bytes --chars', judge: judgeWc },
  sort: {
    split: 'vouched',
    options: `-b -d -f -g -h -i -M -n -r -s -u -V -z -k= -t= -S= -T= --ignore-leading-blanks
      --dictionary-order --ignore-case --general-numeric-sort --human-numeric-sort --month-sort
      --numeric-sort --reverse --stable --unique --version-sort --zero-terminated --key= --field-separator=
      --buffer-size= --temporary-directory= --parallel=`,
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

function judgeWc(args: Arguments): Splitting {
  // A cut at any byte could tear a word, or a character of several bytes.
  const countsText = args.options.size === 0 || has(args, '-w -m --words --chars');
  return { merge: 'sum', reads: countsText ? 'lines' : undefined };
}

function judgeTr(args: Arguments): Splitting | Objection {
  const changesNewlines = has(args, '-c -C --complement') || mayHoldNewline(args.operands[0] ?? '');
  if (!has(args, '-s --squeeze-repeats')) return { merge: 'concat', joinsLines: changesNewlines };
  // A run of characters that holds a newline could lie across a cut.
  if (changesNewlines || args.operands.some(mayHoldNewline)) return { kind: 'squeezesNewlines' };
  return { merge: 'concat', reads: 'lines' };
}

/** Whether one of tr's sets could hold a newline: by an escape, a range from tab, a class, or literally. */
function mayHoldNewline(set: string): boolean {
  const withoutTabsAndReturns = set.replace(/\t(?!-)|\r/g, '');
  return /\\[^tr\\]|\\t-|\[:(space|cntrl):\]|\p{Cc}/u.test(withoutTabsAndReturns);
}
