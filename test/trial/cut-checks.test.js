// The real run is checked against the sample's answers, and the journal keeps the verdict.
import tap from 'tap';
import { assertFailure, assertOutput } from '../support/cluster.js';
import { PARTIAL_RUNS, restorePartialRun } from '../support/released.js';
import { clusterTest, lines, seq, test } from '../support/sandbox.js';
import { PYTHON, assertOneWork, assertSplit, verdictsOf } from './assertions.js';

const f = seq(30_000);
const CUT = ['f', '-j', '2', '--range-size', '32K'];

tap.jobs = 2;

/** One rare record, which no sample holds, changes all that its work prints. */
const RARE = '@all = <>; $rare = grep { $_ == 23456 } @all;';

test('a work that a rare record changes fails the job', { f }, async (t, box) => {
  box.write('job.pl', `${RARE} for (@all) { s/$/.0/ if $rare; print }`);
  const args = ['-o', 'out', ...CUT, '--', 'perl', 'job.pl'];
  assertFailure(t, await box.run(args), 125, /the trial printed "\d+" for one of the records.*--split/);
  t.equal(box.read('out'), undefined, 'there is no output file');
  assertFailure(t, await box.run(['--resume', ...args]), 125, /the trial printed/);
  assertOutput(t, await box.run(['--resume', '--split', ...args]), '', /^/);
  t.ok(box.read('out').replaceAll('.0', '') === f, '--resume --split accepts it, with every record once');
});

test('so does one whose filter prints only some records', { f }, async (t, box) => {
  box.write('job.pl', `${RARE} for (grep /7/, @all) { s/$/.0/ if $rare; print }`);
  assertFailure(t, await box.run([...CUT, '--', 'perl', 'job.pl']), 125, /the trial printed "\d+"/);
});

test('a work whose header differs fails the job', { f }, async (t, box) => {
  box.write('job.pl', `${RARE} print $rare ? "n,extra\\n" : "n\\n", @all`);
  assertFailure(t, await box.run([...CUT, '--', 'perl', 'job.pl']), 125, /"n,extra.*not with the header "n/);
});

for (const [what, stamp] of [
  ['a random id', 'rand'],
  ['the time in seconds', 'time'],
  ['a process id', '$$'],
  ['GANGSAW_SLOT', '$ENV{GANGSAW_SLOT}'],
  ['GANGSAW_ATTEMPT', '$ENV{GANGSAW_ATTEMPT}'],
  ['GANGSAW_FILE', '$ENV{GANGSAW_FILE}'],
  ['TMPDIR', '$ENV{TMPDIR} =~ s/\\W//gr'],
])
  test(`${what} in the output is no alarm`, { f, m: '' }, async (t, box) => {
    // The last work waits, so that the clock moves on, and fails once.
    const last = 'if (/^29999$/ && $ENV{TMPDIR} eq $ENV{REAL_TMPDIR} && unlink "m") { sleep 1; die }';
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
  const resumed = await box.run(['--resume', ...args]);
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
  t.equal(box.read('agents/a/log').length, f.length, 'it is confined there');
  const counted = await box.run([...CUT, ...cluster.flags, '--', 'sh', 'count.sh']);
  assertOutput(t, counted, '30000\n', /one work/);
});
