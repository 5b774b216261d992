// A --merge is tried on a sample, and the job is one work where the sample contradicts it.
import tap from 'tap';
import { assertOutput } from '../support/cluster.js';
import { awaitVerdicts, clusterTest, lines, seq, test } from '../support/sandbox.js';
import { assertOneWork, assertSplit, serialOutput } from './assertions.js';

awaitVerdicts();

const f = seq(30_000);
const FILES = { f, 't.csv': `n,rest\n${f.replace(/\d+/g, (n) => `${n},${n % 7}`)}` };
const awk = (program) => ['--', 'awk', '-F,', program];
const MEAN = awk('{ sum += $1 } END { print sum / NR }');
const SUM_AND_COUNT = awk('{ sum += $1 } END { print sum, NR }');

const runMerged = (box, input, merge, command) =>
  box.run([input, '-j', '2', '--range-size', '40K', '--merge', merge, ...command]);

tap.jobs = 2;

for (const [what, merge, command] of [
  ['a histogram', 'sum', awk('{ n[$1 % 2]++ } END { print 75, n[0]; print 76, n[1] }')],
  ['a histogram with padded keys', 'sum', awk('{ n[$1 % 2]++ } END { print "07", n[0]; print "08", n[1] }')],
  ['a mean', 'sum', MEAN],
  ['a small mean', 'sum', awk('END { printf "%.2f\\n", 0.01 * NR / NR }')],
  ['a maximum', 'sum', awk('$1 > max { max = $1 } END { print max }')],
  ['a count of distinct values', 'sum', awk('!seen[$1 % 5000]++ { n++ } END { print n }')],
  ['a share of rare records', 'sum', awk('$1 % 1000 == 500 { n++ } END { print n / NR }')],
  [
    'counts under other names',
    'sum',
    awk('{ n[length]++ } END { for (k = 1; k < 6; k++) if (n[k]) print "k" k, n[k] }'),
  ],
  ['a mean of means', "awk '{ sum += $1 } END { print sum / NR }'", MEAN],
  ['a sort that is not merged', 'cat', ['--', 'sort', '-rn']],
  ['numbered lines', 'sort -n', ['--', 'cat', '-n']],
])
  test(`--merge ${merge} on ${what} gives the serial answer`, FILES, async (t, box) => {
    const run = await runMerged(box, 'f', merge, command);
    assertOutput(t, run, await serialOutput(box, 'f', command), /^gangsaw: f: .*--merge .* is cut .*\n$/);
    assertOneWork(t, run);
  });

for (const [what, input, merge, command, expected] of [
  ['a sum and a count', 'f', 'sum', SUM_AND_COUNT, '450015000 30000\n'],
  ['a count that includes the header', 't.csv', 'sum', awk('END { print NR }'), '30001\n'],
  ['a count that skips the header', 't.csv', 'sum', awk('NR > 1 { n++ } END { print n + 0 }'), '30000\n'],
  [
    'a count of nothing beside another',
    'f',
    'sum',
    awk('/x/ { n++ } END { print n + 0, "errors in", NR }'),
    '0 errors in 30000\n',
  ],
  [
    'the few values that every part has',
    'f',
    'sort -u',
    ['-c', `perl -lne '$s{$_ % 2} = 1; END { print for sort keys %s }'`],
    '0\n1\n',
  ],
  ['a maximum', 'f', 'sort -n | tail -1', awk('$1 > max { max = $1 } END { print max }'), '30000\n'],
  ['the first lines', 'f', 'head -2', ['--', 'head', '-2'], '1\n2\n'],
  [
    'a merge that goes on to divide',
    'f',
    "awk '{ s += $1; n += $2 } END { print s / n }'",
    SUM_AND_COUNT,
    '15000.5\n',
  ],
  ['a filter with a header', 't.csv', 'wc -l', ['--', 'perl', '-pe', '1; # print'], '30001\n'],
  [
    'a filter with random ids',
    'f',
    'cut -d, -f1 | tail -1; echo $$ >/dev/null',
    ['-c', `perl -lne 'print "$_,", rand'`],
    '30000\n',
  ],
])
  test(`--merge ${merge} on ${what} is split`, FILES, async (t, box) => {
    const run = await runMerged(box, input, merge, command);
    assertOutput(t, run, expected);
    assertSplit(t, run);
  });

test('the rounding of fractions contradicts no sum', FILES, async (t, box) => {
  for (const print of ['print sum', 'printf "%.2f\\n", sum', 'printf "%.17g\\n", sum']) {
    const run = await runMerged(box, 'f', 'sum', awk(`{ sum += $1 / 7 } END { ${print} }`));
    assertSplit(t, run);
    t.ok(Math.abs(run.stdout / (450_015_000 / 7) - 1) < 1e-5, `${print} adds up: ${run.stdout}`);
  }
});

test("nor does a hash table's order contradict a merge command", FILES, async (t, box) => {
  // With few keys, the counts could come out sorted by chance, and then pass for a ranking.
  const tally = (amount) => `perl -lane '$n{$F[0] % 50} += ${amount}; END { print "$_ $n{$_}" for keys %n }'`;
  const run = await runMerged(box, 'f', tally('$F[1]'), ['-c', tally(1)]);
  assertSplit(t, run);
  t.same(lines(run.stdout).sort(), Array.from({ length: 50 }, (_, key) => `${key} 600`).sort(), 'the counts');
});

test(
  'a sum over groups is tried on whole groups',
  { g: f.replace(/\d+/g, (n) => n >> 3) },
  async (t, box) => {
    const run = await runMerged(box, 'g', 'sum', [
      '--group-by',
      '1',
      ...awk('!seen[$1]++ { n++ } END { print n }'),
    ]);
    assertOutput(t, run, '3751\n');
    assertSplit(t, run);
  },
);

test('--split takes the merge on trust', FILES, async (t, box) => {
  const run = await runMerged(box, 'f', 'sum', ['--split', ...awk('END { print 1 }')]);
  assertOutput(t, run, '5\n');
});

test('a merge that cannot be tried is split, and says so', FILES, async (t, box) => {
  const script = '[ "$TMPDIR" = "$REAL_TMPDIR" ] || exit 3; wc -l';
  const run = await box.run(['f', '--merge', 'sum', '--range-size', '40K', '-c', script], {
    env: { REAL_TMPDIR: box.temp },
  });
  assertOutput(t, run, '30000\n', /no evidence: .*only if the merge suits it\n$/);
  t.ok(run.all('work-done').length > 1, 'it is split');
});

test('a sum of nothing but zeros is no evidence', FILES, async (t, box) => {
  const meanOfRare = awk('/x/ { n++; sum += $1 } END { print n ? sum / n : 0 }');
  const run = await runMerged(box, 'f', 'sum', meanOfRare);
  assertOutput(t, run, '0\n', /no evidence: the command counts nothing in any sample/);
});

test('nor is a merge command that prints nothing', FILES, async (t, box) => {
  const run = await runMerged(box, 'f', 'sort -n | tail -1 >largest', awk('END { print $1 }'));
  assertOutput(t, run, '', /no evidence: the merge command prints nothing/);
  t.equal(box.read('largest'), '30000\n', 'its file');
});

test("a merge command's side effect happens once", FILES, async (t, box) => {
  const run = await runMerged(box, 'f', 'echo ran >>log; sort -n | tail -1', awk('END { print $1 }'));
  assertOutput(t, run, '30000\n');
  t.equal(box.read('log'), 'ran\n', 'its log');
});

test('check finds no merge where every part prints the same', FILES, async (t, box) => {
  const code = '$max < $_ && /x/ and $max = $_ while <>; print $max + 0, "\\n"';
  box.write('job.pl', code);
  const run = await box.run(['check', 'f', '--', 'perl', 'job.pl'], { events: false });
  t.match(run.stdout, /No --merge that was tried mends it/, 'a maximum of nothing is not said to be a sum');
});

for (const [code, merge] of [
  ['$max < $_ and $max = $_ while <>; print $max', 'sort -g | tail -n 1'],
  ['@all = <>; print "> $_" for @all[0 .. 2]', 'head -n 3'],
  ['$seen{$_ % 10}++ or print $_ % 10, "\\n" while <>', "awk '\\''!seen[$0]++'\\''"],
])
  test(`check finds --merge ${merge}`, FILES, async (t, box) => {
    box.write('job.pl', code);
    const run = await box.run(['check', 'f', '--', 'perl', 'job.pl'], { events: false });
    t.match(run.stdout, `With --merge '${merge}' they agree`, 'its last line');
  });

clusterTest('a merge is tried on a cluster too', FILES, { a: 2 }, async (t, box, cluster) => {
  const summed = await runMerged(box, 'f', 'sum', [...cluster.flags, ...MEAN]);
  assertOutput(t, summed, '15000.5\n', /one work/);
  const largest = await runMerged(box, 'f', 'sort -n | tail -1', [
    ...cluster.flags,
    ...awk('END { print $1 }'),
  ]);
  assertOutput(t, largest, '30000\n', /^/);
  assertSplit(t, largest);
});
