// Builds random awk programs that gather totals, and compares gangsaw with the serial run under three awks.
// An odd seed's program has a near miss, which must keep it in one work.
// `node test/commands/random-awk.js COUNT [FIRST_SEED]` runs that many, and prints each that differs.
import { fileURLToPath } from 'node:url';
import { Random } from '../support/random.js';
import { compareSeeds, report } from './serial-comparison.js';

const AWKS = ['gawk', 'mawk', 'busybox awk'];
const listed = (text) => text.trim().split(/\n\s*/);

// The columns are a word, a small number, a whole number, a fraction, and an odd value.
const KEYS = listed(String.raw`
  $1
  $2
  $5
  $1, $2
  $2 ":" $1
  tolower($1)
  substr($1, 2)
  $2 + 0
  int($3 / 7)
  length($0)
  $3 % 100 * 1000
  NF`);
const WHOLE = ['$3', '$2', '$3 * $2', 'length($1)', 'NF', '($3 > 5)', 'int($4)', '2', '0', '$3 - 400'];
const NUMBERS = ['$3', '$4', '$2', '$3 * $4', 'length($1)', '-$2'];
const CONDITIONS = listed(String.raw`
  NR > 1
  FNR >= 3
  NR != 1 && $2 < 9
  /1/
  $3 > 0
  $1 ~ /^k1/ || $2 == 3
  $3 > limit
  !/nowhere/
  /nowhere/`);

// A capital stands for one of the above, and `v` and `w` for new names. `@` begins a BEGIN's statement.
const SCALARS = listed(String.raw`
  {v++}
  {v += W}
  {v -= W}
  {v = v + (W)}
  {v = (W) + v; --w}
  {if (C) v++; else w += W}
  {for (i = 2; i <= 3; i++) v += $i}
  {t = 0; for (i = 2; i <= 3; i++) t += $i; v += t * t; w = t}
  {n = split($1, parts, "1"); v += n; w = parts[n]}
  {if (match($0, /[0-9]+/)) v += RLENGTH}
  {s = $1; v += gsub(/1/, "", s); w = s}
  {v = $1; w = NR}
  {v += W} @v = 7
  {v += length; w = length} @v = 0.0
  {if (N > v) v = N}
  {if (N >= v) {v = N; w = $0}}
  {if (v < N) {w = NR; v = N}}
  {if (v == "" || N < v) {v = N; w = $1}}
  {if (NR == 1 || N <= v) {v = N; w = NR}}
  {if ((N) + 0 > v + 0) v = N}
  {if (N < v) v = N} @v = 1e9
  {v = N > v ? N : v}
  {v = (v < N) ? v : N}
  {if (NR == 1) v = w = N; if (N < v) v = N; if (N > w) w = N}
  {for (i = 2; i <= 4; i++) if ($i + 0 > v) {v = $i + 0; w = i}}
  {if (NR <= 2) {print "head", NR, $0; v = $1}}
  {if (NR == 1) next}`);
const ARRAYS = listed(String.raw`
  {v[K]++}
  {v[K] += W}
  {v[K] += W; w[K]++}
  {v[K] = v[K] + (W)}
  {v[$1]++; v[$5]--}
  {for (i = 1; i <= NF; i++) v[$i]++}
  {for (i = 2; i <= 3; i++) v[i] += $i}
  {key = $1 "/" $2; v[key] += W}
  {split($1, parts, "1"); v[parts[1]]++}
  {v[K]}
  {v[K] = 1}
  {v[K] = $3; w[K] = NR}
  {if (N > v[K]) v[K] = N}
  {if (N > v[K]) {v[K] = N; w[K] = $0}}
  {if (!((K) in v) || N <= v[K]) {v[K] = N; w[K] = NR}}
  {if (v[K] == "" || N < v[K]) v[K] = N}
  {v[K] = N > v[K] ? N : v[K]}
  {v[names[$2]]++} @names[1] = "one"; names[2] = "two"`);
const CHANGES = [
  '{sub(/k/, "K")}',
  '{gsub(/1/, "", $1)}',
  '{$5 = $1 $2}',
  '{$0 = toupper($0)}',
  '{$1 = toupper($1)}',
];

// Each of these would be wrong on some input, if it were merged. The last few are so on every input.
const NEAR_SCALARS = listed(String.raw`
  {v += $3 - w; w = $3}
  {v++; w += v}
  {v = v * 2 % 1000 + $2}
  {v = v $2}
  {v = $3 - v}
  {v += $3; if (v > 100) v = 0}
  {if ($2 == 1) v = 0; v += $3}
  {if ($3 > v) {v = $3; w++}}
  {if ($3 > v) v = $3; else if ($3 < w) w = $3}
  {if ($3 > v) v = $2}
  {if (!v || $2 < v) v = $2}
  {if ($3 > v) v = $3; w += v}
  {if ($3 > v) v = $3; if ($2 < v) v = $2}
  {if ($3 > v) {v = $3; w = $1}; if ($2 == 1) w = "x"}
  {if ($3 > v + 1) v = $3}
  {if (substr($3, 1, 2) > v) v = substr($3, 1, 2)}
  {v += NR}
  {v++} @NR = -1
  {if ($2 > v) {v = $2; w = $3 / ($2 + 1)}}
  {if (NR % 3 == 0) v++}
  {w = NR; v += w}
  {if ($2 > 2) w = $3; v += w}
  {if ($2 > 2) match($0, /1/); v += RSTART}
  {if (NR == 1) w = 3; v += $w}
  {if (!seen[$1]++) v++}
  {if (!($1 in seen)) {seen[$1]; v++}}
  {if (v++ > 5) w++}
  {v++; if ($2 == 3) exit}
  {v++; getline}
  {v++; print $1}
  {v++; if ($2 == 3) FS = "1"}
  {v += $3} @v = 0.1
  {if ($3 > v) v = $3} @v = "5x"
  {v += $2 + 0.1}
  {v -= $3 * $3 + 1 / 3}
  {v += 4503599627370496 + $2}
  {if ($1 > v) v = $1}`);
const NEAR_ARRAYS = listed(String.raw`
  {v[K] = v[K] "," $2}
  {v[K]++; if ($2 == 1) delete v[K]}
  {w[++v[K]]++}
  {v[NR] = $1}
  {v[K] += v[$2]}
  {if (v[K] < 3) v[K]++}
  {if (!((K) in v)) v[K] = $3}
  {if ($3 > v[$1]) {v[$1] = $3; w[$2] = $0}}
  {if (NR == 1) v[$1] = $3; if ($3 < v[$1]) v[$1] = $3}
  {v[$2 + 0]++; v[$1]++}
  {v[K]++} @v[0] = 1
  {v[K] += $2 + 0.3}
  {v[$2 + 0.5]++}
  {v[$1 "\n"]++}`);
const ENDINGS = ['', 'print NR', 'print NR, FNR, NF, $0', 'print "end"; exit'];

function randomInput(random) {
  const keyCount = random.pick([3, 40, 400]);
  const odd = ['', '007', '7', '7.0', '-0', '1e3', 'é', 'É', '0x1A', '+7', 'a\\b', '"', '%s', 'a\0b', '7\r'];
  const line = () =>
    [
      `k${random.int(1, keyCount)}`,
      random.int(0, 12),
      random.int(-random.pick([0, 900]), 900),
      random.int(-400, 400) / 8,
      random.pick(odd),
    ].join(' ');
  const lines = Array.from({ length: random.pick([12, 60, 900]) }, line);
  if (random.chance(0.1)) lines[0] = 'name size count share note';
  if (random.chance(0.1)) lines[random.int(1, lines.length)] = '';
  return lines.join('\n') + (random.chance(0.8) ? '\n' : '');
}

function randomPart(random, index, isNearMiss) {
  const isArray = random.chance(isNearMiss ? 0.3 : 0.5);
  const templates = isNearMiss ? [NEAR_SCALARS, NEAR_ARRAYS] : [SCALARS, ARRAYS];
  const [v, w] = [`v${index}`, `w${index}`];
  const [K, W, N, C] = [KEYS, WHOLE, NUMBERS, CONDITIONS].map((choices) => random.pick(choices));
  const text = random
    .pick(templates[+isArray])
    .replace(/\b[vwKWNC]\b/g, (name) => ({ v, w, K, W, N, C })[name]);
  const [action, begin] = text.split(' @');
  const pattern = !isNearMiss && random.chance(0.3) ? random.pick(CONDITIONS) : '';
  const shown = (name) => (isArray ? `for (k in ${name}) print k, ${name}[k]` : `print "[" ${name} "]"`);
  return { rule: `${pattern} ${action}`, begin, end: `${shown(v)}; ${shown(w)}` };
}

function casesOf(seed) {
  const random = new Random(seed);
  const hasNearMiss = seed % 2 === 1;
  const parts = Array.from({ length: random.int(1, 3) }, (_, index) =>
    randomPart(random, index, hasNearMiss && index === 0),
  );
  const change = random.chance(0.1) ? [random.pick(CHANGES)] : [];
  const begins = [...parts.flatMap(({ begin }) => begin ?? []), ...(random.chance(0.2) ? ['print "t"'] : [])];
  const program = [
    `BEGIN {${[...begins, random.pick(['OFS = "|"', 'ORS = ";"', 'unused = 1'])].join('; ')}}`,
    ...parts.map(({ rule }) => rule).toSpliced(1, 0, ...change),
    `END {${[...parts.map(({ end }) => end), random.pick(ENDINGS)].join('; ')}}`,
  ].join(random.pick(['\n', ' ']));
  const input = randomInput(random);
  // A stage before awk is split in any case.
  const before = !hasNearMiss && random.chance(0.2) ? random.pick(['grep -av 77 | ', 'tail -n +2 | ']) : '';
  const rangeSize = Math.floor(input.length / random.int(2, 4));
  return AWKS.map((awk) => {
    const script = `${before}${awk} -v limit=100 '${program}'`;
    return {
      seed,
      input,
      script,
      mustBeOneWork: hasNearMiss,
      options: { script, rangeSize, format: 'lines' },
    };
  });
}

export const runCases = (count, firstSeed) => compareSeeds(casesOf, count, firstSeed);

if (process.argv[1] === fileURLToPath(import.meta.url)) await report(runCases);
