import { seq, test } from '../support/sandbox.js';

const MAP = `awk '{print "k" $1 * $1 % 211 "\\t" $1 % 17}'`;
const PYTHON_SUMS = `import sys, collections
sums = collections.Counter()
for line in sys.stdin:
    key, value = line.split("\\t")
    sums[key] += int(value)
`;
const FILES = {
  f: seq(3000),
  'sums.py': `${PYTHON_SUMS}for key, sum in sums.items(): print(key, sum, sep="\\t")\n`,
  'total.py': `${PYTHON_SUMS}print(sum(sums.values()))\n`,
  'top.py': `${PYTHON_SUMS}for key, sum in sums.most_common(3): print(key, sum, sep="\\t")\n`,
  'rank.py': `${PYTHON_SUMS}for key, sum in sums.most_common(): print(key, sum, sep="\\t")\n`,
  'names.py': `${PYTHON_SUMS}for key, sum in sums.most_common(): print(key, "x", sep="\\t")\n`,
  'share.py': `${PYTHON_SUMS}for key, sum in sums.items(): print(key, sum / sums.total(), sep="\\t")\n`,
};
const AWK_SUMS = `awk -F'\\t' '{s[$1] += $2} END {for (k in s) print k "\\t" s[k]}'`;
const AWK_MEANS = `awk -F'\\t' '{s[$1] += $2; n[$1]++} END {for (k in s) print k "\\t" s[k] / n[k]}'`;

async function mapReduce(box, flags, { file = 'f', map = MAP } = {}) {
  const run = await box.run(['mapreduce', file, '-j3', '--map', map, ...flags]);
  const jobsOf = (phase) =>
    run.events.filter(({ event, id }) => event === 'job-ended' && id.startsWith(`${phase}-`)).length;
  const { stdout, stderr } = run;
  return { stdout, stderr, partitions: jobsOf('reduce'), combinerRuns: jobsOf('combine') };
}

test('a reducer that needs all the keys gets one partition', FILES, async (t, box) => {
  const scripts = ['total', 'top', 'rank', 'names', 'share'].map((name) => `python3 ${name}.py`);
  for (const reduce of [
    ...scripts,
    'wc -l',
    'echo title; cat',
    `${AWK_SUMS} | sort -r`,
    'cat >all; cat all',
  ]) {
    const serial = await box.sh(`${MAP} f | LC_ALL=C sort | { ${reduce}; }`);
    const run = await mapReduce(box, ['--reduce', reduce]);
    t.equal(run.stdout, serial.stdout, `output of ${reduce}`);
    t.equal(run.partitions, 1, `partitions for ${reduce}`);
  }
});

test('the notice says what differed, and --reducers overrides it', FILES, async (t, box) => {
  const tried = await mapReduce(box, ['--reduce', 'python3 total.py']);
  t.match(
    tried.stderr,
    /the reducer runs as one partition: the output differs .* for its parts\)\n$/,
    'notice',
  );
  const told = await mapReduce(box, ['--reduce', 'python3 total.py', '--reducers', '2']);
  t.equal(told.partitions, 2, 'partitions under --reducers');
});

test('a reducer that treats each key by itself gets several partitions', FILES, async (t, box) => {
  const perl = `perl -lane '$s{$F[0]} += $F[1]; END {print "$_\\t$s{$_}" for keys %s}'`;
  const serial = await box.sh(`${MAP} f | LC_ALL=C sort | python3 sums.py`);
  for (const reduce of ['python3 sums.py', AWK_SUMS, perl]) {
    const run = await mapReduce(box, ['--reduce', reduce]);
    t.equal(run.stdout, serial.stdout, `output of ${reduce}`);
    t.equal(run.partitions, 3, `partitions for ${reduce}`);
  }
});

test('a ranking of two keys is noticed', FILES, async (t, box) => {
  const map = `awk '{print ($1 % 3 ? "b" : "a") "\\t1"}'`;
  const run = await mapReduce(box, ['--reduce', 'python3 rank.py'], { map });
  t.equal(run.stdout, 'b\t2000\na\t1000\n', 'output');
});

test('a combiner runs on each run only if that changes nothing', { big: seq(400_000) }, async (t, box) => {
  const map = `awk '{print "k" $1 % 7 "\\t" $1 % 1009}'`;
  for (const script of [AWK_SUMS, AWK_MEANS]) {
    const serial = await box.sh(`${map} big | ${script} | ${script} | LC_ALL=C sort`);
    const run = await mapReduce(box, ['--combine', script, '--reduce', script], { file: 'big', map });
    t.equal((await box.sh(`printf %s '${run.stdout}' | LC_ALL=C sort`)).stdout, serial.stdout, script);
    t.equal(run.combinerRuns > 1, script === AWK_SUMS, `whether each run is combined by ${script}`);
  }
});

test("a reducer's side effect happens once", FILES, async (t, box) => {
  await mapReduce(box, ['--reduce', 'tee -a log']);
  t.equal((await box.sh('wc -l <log')).stdout, '3000\n', 'lines in the log');
});
