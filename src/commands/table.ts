import { has, parseArguments, valuesOf, type Arguments } from './arguments.js';
import { awkCarry } from './awk.js';
import { MILLER_OPTIONS, millerForm } from './miller.js';
import { isLineByLine } from './sed.js';

/** How a command may be split. */
export interface Form {
  /** The works' outputs are joined, added up, or merged by `sort -m`. */
  readonly splits: 'each' | 'sum' | 'sorted';
  /** What its works must be made of. Unset, any bytes will do. */
  readonly needs?: 'lines' | 'nuls' | 'jsonLines' | 'table' | 'sequences';
  /** Its output may end mid-line, so that a later stage would see different lines. */
  readonly joinsLines?: boolean;
  /** It prints nothing more once it has read a NUL byte. Until then it prints whole lines, or parts of them. */
  readonly stopsAtNul?: 'printingLines' | 'printingParts';
  /** Lines of column names that it prints once it has a record. */
  readonly outputHeader?: number;
}

export interface Known {
  /** The options that are safe to split, in the form that `parseArguments` takes. Any other needs the whole input. */
  readonly options?: string;
  readonly stopsAtOperand?: boolean;
  /** How many operands are not files. */
  readonly operands?: (args: Arguments) => number;
  /** A string says what about this use needs the whole input. Unset, every use does. */
  readonly form?: (args: Arguments) => Form | string;
  /** It can tell a first line from the others, so under an explicit --merge every work needs the header. */
  readonly seesHeader?: boolean;
  /** Its exit 1 is an answer, and not a failure. */
  readonly isGrep?: boolean;
}

const linesOrNuls = (args: Arguments): Form['needs'] =>
  has(args, '-z --null-data --zero-terminated') ? 'nuls' : 'lines';
const eachLine = (args: Arguments): Form => ({ splits: 'each', needs: linesOrNuls(args) });
const programUnless =
  (options: string) =>
  (args: Arguments): number =>
    has(args, options) ? 0 : 1;

const GREP: Known = {
  options: `-E -F -G -P -e= -f= -i -y -v -w -x -o -h -H -a -s -c -z --extended-regexp --fixed-strings --basic-regexp --perl-regexp --regexp= --file=
    --ignore-case --invert-match --word-regexp --line-regexp --only-matching --no-filename --text --no-messages --count --null-data --color --colour --line-buffered`,
  operands: programUnless('-e -f --regexp --file'),
  form(args) {
    if (has(args, '-c --count')) return { splits: 'sum', needs: linesOrNuls(args) };
    if (has(args, '-a --text -z --null-data')) return eachLine(args);
    const printsParts = has(args, '-o --only-matching -H -r --replace');
    return { splits: 'each', needs: 'lines', stopsAtNul: printsParts ? 'printingParts' : 'printingLines' };
  },
  isGrep: true,
};

const AWK: Known = {
  options: '-F= -v=',
  stopsAtOperand: true,
  operands: () => 1,
  form(args) {
    const program = args.operands[0] ?? '';
    const carry = valuesOf(args, '-v').some((setting) => setting.startsWith('RS='))
      ? 'RS'
      : awkCarry(program);
    return carry === undefined
      ? {
          splits: 'each',
          needs: 'lines',
          joinsLines: /printf|ORS/.test(program + valuesOf(args, '-v').join()),
        }
      : `with ${carry}`;
  },
  seesHeader: true,
};

/** Whether a set of tr's could hold a newline. */
const mayHoldNewline = (set: string): boolean =>
  /\\[^tr\\]|\\t-|\[:(space|cntrl):\]|\p{Cc}/u.test(set.replace(/\t(?!-)|\r/g, ''));

const TR: Known = {
  options: '-c -C -d -s -t --complement --delete --squeeze-repeats --truncate-set1',
  operands: () => 2,
  form(args) {
    const changesNewlines = has(args, '-c -C --complement') || mayHoldNewline(args.operands[0] ?? '');
    if (!has(args, '-s --squeeze-repeats')) return { splits: 'each', joinsLines: changesNewlines };
    // A run that holds a newline could lie across a cut.
    return changesNewlines || args.operands.some(mayHoldNewline)
      ? '-s with newlines'
      : { splits: 'each', needs: 'lines' };
  },
};

const SEQKIT_VERBS = new Map(
  Object.entries({
    seq: '-n -i -s -q -r -p -u -l -g -m= -M= -Q= -R= --rna2dna --dna2rna',
    fq2fa: '',
    fx2tab: '-n -i -l -g -G -q',
    grep: '-p= -f= -s -n -r -v -i -m=',
    translate: '-f= -T= --trim',
    subseq: '-r=',
  }),
);

const WHOLE = `uniq tac nl shuf tsort comm join paste column fmt pr od xxd hexdump base32 base64 basenc split csplit hd datamash
  cksum sum md5 md5sum shasum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum b3sum xxhsum zcat gunzip bzcat xzcat zstdcat tar sponge`;

export const KNOWN: ReadonlyMap<string, Known> = new Map<string, Known>([
  ...WHOLE.split(/\s+/).map((name): [string, Known] => [name, {}]),
  ...['cmp', 'diff'].map((name): [string, Known] => [name, { isGrep: true }]),
  ['head', { seesHeader: true }],
  ['tail', { seesHeader: true }],
  ...['grep', 'egrep', 'fgrep', 'zgrep', 'ggrep'].map((name): [string, Known] => [name, GREP]),
  [
    'rg',
    {
      ...GREP,
      options:
        '-F -P -e= -f= -r= -i -S -s -v -w -x -o -N -I -a -c --fixed-strings --pcre2 --regexp= --file= --replace= --ignore-case --smart-case --invert-match --word-regexp --only-matching --no-line-number --text --count --color=',
    },
  ],
  ...['awk', 'gawk', 'mawk', 'nawk'].map((name): [string, Known] => [name, AWK]),
  [
    'cat',
    {
      options: '-u -v -T -E -A -e -t',
      form: (args) => ({ splits: 'each', needs: args.options.size > 0 ? 'lines' : undefined }),
    },
  ],
  [
    'cut',
    {
      options:
        '-b= -c= -d= -f= -n -s -z --bytes= --characters= --delimiter= --fields= --complement --only-delimited --output-delimiter= --zero-terminated',
      form: eachLine,
    },
  ],
  ['rev', { form: eachLine }],
  ['tr', TR],
  [
    'wc',
    {
      options: '-l -w -c -m --lines --words --bytes --chars',
      form: (args) => ({
        splits: 'sum',
        needs: args.options.size === 0 || has(args, '-w -m --words --chars') ? 'lines' : undefined,
      }),
    },
  ],
  [
    'sort',
    {
      options: `-b -d -f -g -h -i -M -n -r -s -u -V -z -k= -t= -S= -T= --ignore-leading-blanks --dictionary-order --ignore-case --general-numeric-sort --human-numeric-sort
      --month-sort --numeric-sort --reverse --stable --unique --version-sort --zero-terminated --key= --field-separator= --buffer-size= --temporary-directory= --parallel=`,
      form: (args) => ({ splits: 'sorted', needs: linesOrNuls(args) }),
    },
  ],
  [
    'sed',
    {
      options:
        '-n -E -r -u -z -e= --quiet --silent --regexp-extended --unbuffered --null-data --posix --expression=',
      operands: programUnless('-e --expression'),
      form: (args) =>
        isLineByLine(
          has(args, '-e --expression')
            ? valuesOf(args, '-e --expression').join('\n')
            : (args.operands[0] ?? ''),
        )
          ? eachLine(args)
          : 'with a line address, a range or a command that spans lines',
      seesHeader: true,
    },
  ],
  [
    'jq',
    {
      options: `-c -r -j -a -S -R -C -M --compact-output --raw-output --join-output --ascii-output --sort-keys --raw-input --monochrome-output --tab --unbuffered
      --indent= --arg== --argjson== --slurpfile== --rawfile==`,
      operands: () => 1,
      form(args) {
        const word = /(?<![.$\w])(inputs?|input_line_number|halt|halt_error)\b(?!\s*:)/.exec(
          withoutJqStrings(args.operands[0] ?? ''),
        )?.[0];
        return word === undefined
          ? {
              splits: 'each',
              needs: has(args, '-R --raw-input') ? 'lines' : 'jsonLines',
              joinsLines: has(args, '-j --join-output'),
            }
          : `with ${word}`;
      },
    },
  ],
  [
    'seqkit',
    {
      stopsAtOperand: true,
      operands: () => Infinity,
      form({ operands: [verb = '', ...words] }) {
        const { unknown, operands } = parseArguments(words, `${SEQKIT_VERBS.get(verb)} -w= -j= -t=`);
        if (!SEQKIT_VERBS.has(verb) || unknown !== undefined)
          return `${verb} ${SEQKIT_VERBS.has(verb) ? unknown : ''}`.trim();
        return operands.some((operand) => operand !== '-')
          ? 'with a file of its own'
          : { splits: 'each', needs: 'sequences' };
      },
    },
  ],
  [
    'mlr',
    {
      options: MILLER_OPTIONS,
      stopsAtOperand: true,
      operands: () => Infinity,
      form: millerForm,
      seesHeader: true,
    },
  ],
]);

/** A string with an interpolation is kept, since that holds code. */
function withoutJqStrings(program: string): string {
  return program.replace(/"(?:[^"\\]|\\[^(])*("?)/g, (text, closingQuote) => (closingQuote ? '' : text));
}
