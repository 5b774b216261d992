// Every cut is checked against the real outputs, with no false alarm, and the journal keeps the verdict.
import tap from 'tap';
import { assertOutput } from '../support/cluster.js';
import { gunzipSync, gzipSync } from 'node:zlib';
import { PARTIAL_RUNS, restorePartialRun } from '../support/released.js';
import { PYTHON, awaitVerdicts, clusterTest, lines, seq, test, until } from '../support/sandbox.js';
import { assertFellBack, assertOneWork, assertSplit, runLikeSerial, verdictsOf } from './assertions.js';

awaitVerdicts();

const f = seq(30_000);
const CUT = ['f', '-j', '2', '--range-size', '32K'];

tap.jobs = 2;

/** A record that looks like any other, so that no sample holds it. */
const ODD = 12_345;
const WHOLE = `@all = <>; $odd = grep { $_ == ${ODD} } @all;`;
const LATCH = `while (<>) { $on = 1 if $_ == ${ODD}; print $on ? "x$_" : $_ }`;
const HALVES = ['--range-size', '85K'];

for (const [what, script] of Object.entries({
  'a latch': LATCH,
  'a record that changes all that its work prints': `${WHOLE} for (@all) { s/$/.0/ if $odd; print }`,
  'one that changes what a filter keeps': `${WHOLE} for (grep /7/, @all) { s/$/.0/ if $odd; print }`,
  'one that changes the header': `${WHOLE} print $odd ? "n,extra\\n" : "n\\n", @all`,
  'a record after which nothing is printed': `while (<>) { $off = 1 if $_ == ${ODD}; print unless $off }`,
  'one after which more is': `while (<>) { $on = 1 if $_ == ${ODD}; print if $on || $_ < 9000 }`,
  'a latch beside a random id and a clock': `while (<>) { $on = 1 if $_ == ${ODD}; print rand, " ", $on + 0, " ", time, " $_" }`,
}))
  test(`${what} is found at a cut`, { f, 'job.pl': script }, async (t, box) => {
    const steady = (text) => text.replace(/^\S+ (\d) \d+ /gm, '$1 ');
    const run = await box.run(['f', '-j', '2', ...HALVES, '--', 'perl', 'job.pl']);
    t.equal(run.status, 0, `the job succeeds: ${run.stderr}`);
    t.ok(
      steady(run.stdout) === steady((await box.sh('perl job.pl <f')).stdout),
      "with the serial run's output",
    );
    assertFellBack(t, run);
  });

const FAR = seq(50_000);
const needsEarlier = (needy) =>
  `while (<>) { $on = 1 if $_ == ${ODD}; die if $_ == ${needy} && !$on; print }`;

for (const [what, needy, input, command] of [
  ['a work that fails for want of an earlier record is no failure', 16_400, 'f', ['--', 'perl', 'job.pl']],
  ['nor where that record lies two works back', 32_000, 'f', ['--', 'perl', 'job.pl']],
  ['nor on a stream', 32_000, 'f.gz', ['--', 'perl', 'job.pl']],
  ['nor where a script hides the failure', 32_000, 'f', ['--', 'sh', 'job.sh']],
  ['nor where it hides that of the last work', 49_990, 'f', ['--', 'sh', 'job.sh']],
])
  test(
    what,
    { f: FAR, 'f.gz': gzipSync(FAR), 'job.pl': needsEarlier(needy), 'job.sh': 'perl job.pl | cat' },
    async (t, box) => {
      const run = await box.run([input, '-j', '2', ...HALVES, ...command]);
      t.equal(run.status, 0, `the job succeeds: ${run.stderr}`);
      t.ok(run.stdout === FAR, "with the serial run's output");
      t.match(run.stderr, /starting over.*whether the command fails depends on where/, 'and says why');
    },
  );

test('a failure that no earlier record would prevent is not run again serially', { f }, async (t, box) => {
  box.write('job.pl', 'while (<>) { die if $_ == 20_000; print }');
  for (const [script, status] of [
    ['exec perl job.pl', 255],
    ['perl job.pl | cat', 0],
  ]) {
    box.write('job.sh', script);
    const run = await box.run(['f', '-j', '2', ...HALVES, '--', 'sh', 'job.sh']);
    t.ok(run.stdout === seq(19_999), `${script}: the output`);
    t.same([run.status, run.all('fell-back')], [status, []], `${script}: the status, and the fall-backs`);
  }
});

test("a failure on an array's last element is checked with that element", {}, async (t, box) => {
  box.write('f.json', `${JSON.stringify(lines(seq(20_000)).map(Number), null, 1)}\n`);
  const failing = (condition) => {
    const loop = `for n in all:\n if n == 20000 and ${condition}: sys.exit(3)\n print(n)`;
    return box.run([
      'f.json',
      ...HALVES,
      '--',
      PYTHON,
      '-c',
      `import json, sys; all = json.load(sys.stdin)\n${loop}`,
    ]);
  };
  const bad = await failing('True');
  t.ok(bad.stdout === seq(19_999), 'a bad one: the output');
  t.same([bad.status, bad.all('fell-back')], [3, []], 'its status, and the fall-backs');
  assertOutput(t, await failing('9000 not in all and 19990 in all'), seq(20_000), /starting over/);
});

for (const rest of ['sort', 'cut -c1 | uniq', 'grep -c x', 'sort | uniq -c | sort -k2 | tail -3', 'tac'])
  test(`state is found before | ${rest}`, { f, 'job.pl': LATCH }, async (t, box) => {
    assertFellBack(t, await runLikeSerial(t, box, 'f', ['-c', `perl job.pl | ${rest}`], HALVES));
  });

test('and before a compressor', { f, 'job.pl': LATCH }, async (t, box) => {
  const run = await box.run(['f', '-j', '2', ...HALVES, '-c', 'perl job.pl | gzip']);
  assertFellBack(t, run);
  t.ok(gunzipSync(run.raw).toString() === (await box.sh('perl job.pl <f')).stdout, 'the output');
});

test('and where no sample has given any output', { f: seq(300_000) }, async (t, box) => {
  box.write('job.pl', 'while (<>) { $on = 1 if $_ == 151_234; print if $on }');
  const run = await runLikeSerial(t, box, 'f', ['--', 'perl', 'job.pl'], ['--range-size', '1M']);
  t.same(verdictsOf(run), ['none'], 'the trial has no verdict');
  t.match(run.stderr, /starting over/, 'the job falls back');
});

test('and on a pipe and in an archive', { 'f.gz': gzipSync(f), 'job.pl': LATCH }, async (t, box) => {
  const serial = (await box.sh('zcat f.gz | perl job.pl')).stdout;
  for (const input of ['f.gz', '-']) {
    const run = await box.run([input, ...CUT.slice(1), '--', 'perl', 'job.pl'], { stdin: f });
    assertOutput(t, run, serial, /starting over/);
  }
});

test(
  "a second input's first line is no less a cause",
  { a: seq(30_000, 20_000), b: seq(30_000, ODD) },
  async (t, box) => {
    box.write('job.pl', LATCH);
    const run = await box.run(['a', 'b', ...CUT.slice(1), '--', 'perl', 'job.pl']);
    assertOutput(
      t,
      run,
      (await box.sh('perl job.pl <a; perl job.pl <b')).stdout,
      /^gangsaw: b .*starting over/,
    );
    t.same(verdictsOf(run), ['splits'], 'the two inputs share a trial');
  },
);

test('nor are its rare records, which lie at no cut', { a: seq(200_000) }, async (t, box) => {
  box.write('b', seq(200_000).replace(/^(5000|190000)$/gm, 'broken'));
  box.write('job.pl', 'while (<>) { print /^\\d/ ? $_ : "bad row " . ++$bad . "\\n" }');
  const run = await box.run(['a', 'b', '-j', '2', '--range-size', '700K', '--', 'perl', 'job.pl']);
  const serial = await box.sh('perl job.pl <a; perl job.pl <b');
  assertOutput(t, run, serial.stdout, /^gangsaw: b: starting over/);
});

test(
  'later inputs are not split once one has fallen back',
  { a: f, b: f, 'job.pl': LATCH },
  async (t, box) => {
    const run = box.start([...CUT.slice(1), '--', 'perl', 'job.pl']);
    run.send('a\n');
    await until(() => run.all('job-ended').length === 1);
    await run.finish('b\n');
    t.equal(run.stdout, (await box.sh('perl job.pl <a')).stdout.repeat(2), 'the output');
    t.equal(run.all('work-started').filter(({ id }) => id === 2).length, 1, 'the second has one work');
  },
);

test(
  'many short works share a few runs, and every cut is checked',
  { f, 'job.pl': 'print while <>' },
  async (t, box) => {
    const run = await runLikeSerial(t, box, 'f', ['--', 'perl', 'job.pl'], ['--range-size', '1K']);
    const total = (field) => run.all('cuts-checked').reduce((sum, event) => sum + event[field], 0);
    t.equal(total('cuts'), run.all('work-done').length - 1, 'the cuts');
    t.equal(total('skipped'), 0, 'none is skipped');
    t.ok(total('runs') < total('cuts') / 2, `${total('runs')} runs`);
  },
);

test('a key that comes back at the very end fails the job, as it does the serial run', {}, async (t, box) => {
  box.write(
    'job.pl',
    'while (<>) { $key = int($_ / 9000); exit 3 if $key != $last && $seen{$last}++ + $seen{$key}; $last = $key; print }',
  );
  box.write('f', `${f}9500\n`);
  const run = await box.run([...CUT, '--', 'perl', 'job.pl']);
  t.same([run.status, run.stdout === f], [3, true], 'its status and its output');
  box.write('f', f);
  assertSplit(t, await box.run([...CUT, '--', 'perl', 'job.pl']));
});

test('--split has no checks', { f, 'job.pl': LATCH }, async (t, box) => {
  const run = await box.run([...CUT, '--split', '--', 'perl', 'job.pl']);
  t.same([run.status, run.all('cuts-checked')], [0, []], 'the status and the checks');
});

test(
  "a slow pipe's line is printed before the next one comes",
  { 'job.pl': 'print "x$_" while <>' },
  async (t, box) => {
    const run = box.start(['-', '-j', '2', '--', 'perl', 'job.pl']);
    for (const [index, text] of [seq(5), '6\n', '7\n'].entries()) {
      run.send(text);
      await until(() => lines(run.stdout).length === 5 + index);
    }
    await run.finish();
    assertOutput(t, run, seq(7).replace(/^\d/gm, 'x$&'));
  },
);

test('lines that come in any order are never a failure', { f: seq(6000) }, async (t, box) => {
  const script =
    'import sys, multiprocessing as m\nwith m.Pool(2) as p: sys.stdout.writelines(p.imap_unordered(str, sys.stdin, 700))';
  box.write('job.py', script);
  const run = await box.run(['f', '-j', '2', '--range-size', '8K', '--', PYTHON, 'job.py']);
  t.equal(run.status, 0, `the job succeeds: ${run.stderr}`);
  t.same(lines(run.stdout).sort(), lines(seq(6000)).sort(), 'with every line once');
});

clusterTest(
  'on a cluster too, a cut that fails gives the serial run',
  { f, 'job.pl': LATCH },
  { a: 2 },
  async (t, box, cluster) => {
    for (const script of ['perl job.pl', 'perl job.pl | sort'])
      assertFellBack(t, await runLikeSerial(t, box, 'f', ['-c', script], [...HALVES, ...cluster.flags]));
  },
);

for (const [what, stamp] of [
  ['a random id', 'rand'],
  ['the time in seconds', 'time'],
  ['a process id', '$$'],
  ['GANGSAW_SLOT', '$ENV{GANGSAW_SLOT}'],
  ['GANGSAW_ATTEMPT', '$ENV{GANGSAW_ATTEMPT}'],
  ['GANGSAW_FILE', '$ENV{GANGSAW_FILE}'],
  ['TMPDIR', '$ENV{TMPDIR} =~ s/\\W//gr'],
])
  test(`${what} in the output is no alarm`, { f }, async (t, box) => {
    // The last work waits, so that the clock moves on, and fails once.
    const last =
      'if (/^29999$/ && $ENV{TMPDIR} eq $ENV{REAL_TMPDIR} && $ENV{GANGSAW_ATTEMPT} == 1) { sleep 1; die }';
    box.write('job.pl', `while (<>) { ${last} chomp; print "$_ ", ${stamp}, "\\n" }`);
    const run = await box.run([...CUT, '--', 'perl', 'job.pl'], { env: { REAL_TMPDIR: box.temp } });
    t.equal(run.status, 0, `the job succeeds: ${run.stderr}`);
    t.ok(run.stdout.replace(/ .*/g, '') === f, 'with a line for each record');
    assertSplit(t, run);
  });

test('a random id does not hide a counter beside it', { f }, async (t, box) => {
  box.write('job.pl', 'print rand, ",$.,$_" while <>');
  const run = await box.run([...CUT, '--', 'perl', 'job.pl']);
  assertOneWork(t, run);
  t.match(run.stdout.slice(-20), /,30000,30000\n$/, 'the count goes on to the end');
});

test('one id for the whole run is one id, and an id for each row is split', { f }, async (t, box) => {
  const runWith = (id) => {
    box.write(
      'job.py',
      `import sys, uuid\nrun = uuid.uuid4()\nfor line in sys.stdin: print(${id}, line, end='')`,
    );
    return box.run([...CUT, '--', PYTHON, 'job.py']);
  };
  const shared = await runWith('run');
  assertOneWork(t, shared, /one random id in all its lines/);
  t.equal(new Set(shared.stdout.match(/^\S+/gm)).size, 1, 'the ids');
  assertSplit(t, await runWith('uuid.uuid4()'));
});

test('a banner with the time in it is printed once', { f }, async (t, box) => {
  const run = await box.run([...CUT, '-c', 'date +"# at %s.%N"; cat']);
  t.ok(run.stdout.replace(/^# at .*\n/, '') === f, 'and the records follow');
  assertSplit(t, run);
});

test('a command that numbers by GANGSAW_LINE is split', { f }, async (t, box) => {
  box.write('job.pl', 'print $ENV{GANGSAW_LINE} + $. - 1, "\\n" while <>');
  const run = await box.run([...CUT, '--line-numbers', '--', 'perl', 'job.pl']);
  assertOutput(t, run, f);
  assertSplit(t, run);
});

test('a resumed job is split by the verdict in its journal', { f: `n\n${f}`, bad: '' }, async (t, box) => {
  box.write('job.pl', '$h = <>; print "title $h"; while (<>) { die if $_ == 23456 && -e "bad"; print }');
  const args = ['-o', 'out', ...CUT, '--retries', '0', '--', 'perl', 'job.pl'];
  t.same(verdictsOf(await box.run(args)), ['splits'], 'the first run is tried');
  await box.sh('rm bad');
  const resumed = await box.run(['--resume', '--allow-changed', ...args]);
  assertOutput(t, resumed, '', /resum/);
  t.same(resumed.all('trial-started'), [], 'the second is not');
  t.ok(box.read('out') === `title n\n${f}`, "the output is the serial run's");
});

test('a journal of release 0.1.0, which has no verdict, resumes', { go: '' }, async (t, box) => {
  const { args, output } = PARTIAL_RUNS.plain;
  restorePartialRun(box, 'plain');
  const run = await box.run(['-o', 'out', '--resume', '-j', '2', ...args]);
  t.same(verdictsOf(run), ['splits'], 'the command is tried');
  t.equal(box.read('out'), output, 'the output is whole');
  t.same(lines(box.read('seen')), ['5'], 'only the unfinished line is run');
});

clusterTest('on a cluster, the trial runs on an agent', { f }, { a: 2 }, async (t, box, cluster) => {
  // Only the agent has these scripts.
  box.write('agents/a/banner.sh', 'echo "from $AGENT"; tee -a log');
  box.write('agents/a/count.sh', 'wc -l');
  const run = await box.run([...CUT, ...cluster.flags, '--', 'sh', 'banner.sh']);
  assertOutput(t, run, `from a\n${f}`);
  assertSplit(t, run);
  t.ok(box.read('log') === f, 'it is confined there');
  const counted = await box.run([...CUT, ...cluster.flags, '--', 'sh', 'count.sh']);
  assertOutput(t, counted, '30000\n', /one work/);
});
