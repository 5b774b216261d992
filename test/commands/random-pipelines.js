// Builds random pipelines from the table's commands, and compares gangsaw's bytes and status with the serial
// run's. `node test/commands/random-pipelines.js COUNT [FIRST_SEED]` runs that many, and prints each that
// differs.
import { fileURLToPath } from 'node:url';
import { Random } from '../support/random.js';
import { compareSeeds, report } from './serial-comparison.js';

const ASCII_WORDS = [
  'a',
  'A',
  'b',
  'ab',
  'aB',
  'a-b',
  '1',
  '01',
  '1.0',
  '2',
  '10',
  '-3',
  '',
  ' ',
  ',',
  '\\:\\:',
  '\\:',
];
/** The last two are not in glibc's collation tables, and so compare as equal. */
const OTHER_WORDS = ['é', 'É', '\u{1FAE0}', '\u{1FAE1}', '\u{1FAE0}', '\u{1FAE1}'];

const forms = (text) => text.trim().split(/\n\s*/);
const LINEWISE = forms(String.raw`
  cat
  cat -E
  cut -d' ' -f1
  cut -d' ' -f2-
  cut -s -d, -f2
  cut -f1
  grep a
  grep -v a
  grep -i -e A -e 1
  grep -ao '[a-z0-9]*'
  grep zzz
  tr a-z A-Z
  tr -d a
  tr -d '\r'
  tr -d '\n'
  tr '\n' ,
  tr ' ' '\n'
  tr ', ' '\n\n'
  tr '\n,' ',\n'
  tr -c A-Za-z '\n'
  tr -cd 'a-z\n'
  tr -s ' '
  sed 's/a/x/g'
  sed '/^$/d'
  awk '{print $1}'
  awk '{printf "%s", $2}'`);
const FIRST_LINE_APART = forms(String.raw`
  tail -n +2
  tail -n +3
  sed 1d
  sed '1d;s/b/c/'
  sed -n '2,$p'
  sed '1s/^/#/'
  awk 'NR > 1'
  awk 'NR == 1 || /b/'
  awk 'NR==1 {print "h" $0; next} {print $2}'
  tr -cs A-Za-z '\n'
  tr -s ' ' '\n'
  tr -s '\n'
  tr -s '[:space:]' ' '
  tr -ds '\n' a`);
const MERGED = forms(String.raw`
  wc
  wc -l
  wc -c
  wc -w
  grep -c a
  grep -n a
  grep -vn zzz
  grep -on '[ab]'
  grep -m2 a
  grep -m1 zzz
  head -n 3
  head -1
  head
  head -c 9
  head -n -1
  tail -n 2
  tail -1
  tail -c 5
  uniq
  uniq -c
  uniq -d
  uniq -ci
  nl
  nl -ba
  cat -n
  cat -b
  cat -s
  tac
  paste -sd,`);
const SORT_OPTIONS = [
  '',
  '',
  '',
  '-r',
  '-n',
  '-rn',
  '-f',
  '-u',
  '-nu',
  '-fu',
  '-g',
  '-V',
  '-h',
  '-s -k1,1',
  '-k2',
  '-b',
];
const AFTER_SORT = ['', ' | uniq', ' | uniq -c', ' | uniq -c', ' | head -n 2', ' | tail -n 2'];
const PREAMBLES = ['cd / && ', 'export X=1; ', 'X="a b"\n', 'set -e; '];

function randomStage(random) {
  const roll = random.next();
  if (roll < 0.4) return random.pick(LINEWISE);
  if (roll < 0.55) return random.pick(FIRST_LINE_APART);
  if (roll < 0.8) return random.pick(MERGED);
  const locale = random.chance(0.1) ? 'LC_ALL=C ' : '';
  return `${locale}sort ${random.pick(SORT_OPTIONS)}${random.pick(AFTER_SORT)}`;
}

function randomInput(random) {
  const words = random.chance(0.4) ? [...ASCII_WORDS, ...OTHER_WORDS] : ASCII_WORDS;
  const line = () =>
    Array.from({ length: random.int(0, 3) }, () => random.pick(words)).join(
      random.pick([' ', ' ', ',', '\t']),
    );
  // Few different lines, so that many are repeated, within works and across them.
  const pool = Array.from({ length: random.int(1, 6) }, line);
  if (words !== ASCII_WORDS) pool.push(...OTHER_WORDS.slice(-2));
  const ending = random.chance(0.15) ? '\r\n' : '\n';
  const text = Array.from({ length: random.int(0, 16) }, () => random.pick(pool) + ending).join('');
  return random.chance(0.25) ? text.replace(/\r?\n$/, '') : text;
}

function caseOf(seed) {
  const random = new Random(seed);
  const input = randomInput(random);
  const preamble = random.chance(0.1) ? random.pick(PREAMBLES) : '';
  const script = preamble + Array.from({ length: random.int(1, 3) }, () => randomStage(random)).join(' | ');
  const command = random.chance(0.15) ? { command: ['sh', '-c', script] } : { script };
  const rangeSize = Math.max(1, Math.floor(Buffer.byteLength(input) / random.int(2, 4)));
  return { seed, input, script, options: { ...command, rangeSize, split: true } };
}

export const runCases = (count, firstSeed) => compareSeeds((seed) => [caseOf(seed)], count, firstSeed);

if (process.argv[1] === fileURLToPath(import.meta.url)) await report(runCases);
