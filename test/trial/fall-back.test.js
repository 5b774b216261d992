// What becomes of the works' output, and of their effects, when a job starts over as one work.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import tap from 'tap';
import { assertFailure, assertOutput } from '../support/cluster.js';
import { awaitVerdicts, seq, test, until } from '../support/sandbox.js';
import { assertFellBack } from './assertions.js';

awaitVerdicts();
tap.jobs = 2;

const f = seq(30_000);
const FLAGS = ['-j', '1', '--range-size', '16K', '--buffer', '1'];
const COMMAND = ['--', 'perl', 'job.pl'];
/** The works before the one with this record are right. */
const LATCH = 'while (<>) { $on = 1 if $_ == 23456; print $on ? "x$_" : $_ }';
const LATCHED = f.replace(/^\d+$/gm, (line) => (line >= 23_456 ? `x${line}` : line));
/** Here they are wrong. */
const LOOKS_AHEAD = '@all = <>; $odd = grep { $_ == 23456 } @all; print $odd ? "x$_" : $_ for @all';
const ALL_MARKED = f.replace(/^\d/gm, 'x$&');
/** The serial run, which alone gets from the first record to the last, waits for a file. */
const HOLDS_SERIAL = 'if (@all == 30000) { select undef, undef, undef, 0.02 until -e "go" }';

test('what stdout has had is not printed again', { f, 'job.pl': LATCH }, async (t, box) => {
  const run = await box.run(['f', ...FLAGS, ...COMMAND]);
  assertOutput(
    t,
    run,
    LATCHED,
    /^gangsaw: f lines .*: starting over as one work, which may take .*"x\d+" in one run/,
  );
  t.match(run.all('job-ended'), [{ works: 1, bytes: f.length }], 'the summary is that of the serial run');
});

test('if that was wrong, the job fails', { f, 'job.pl': LOOKS_AHEAD }, async (t, box) => {
  assertFailure(
    t,
    await box.run(['f', ...FLAGS, ...COMMAND]),
    125,
    /what was printed .* is not the serial run's/,
  );
  box.write('job.pl', `${LOOKS_AHEAD}; exit 3 if @all == 30000`);
  assertFailure(t, await box.run(['f', ...FLAGS, ...COMMAND]), 125, /what was printed/);
});

test('a serial run that fails has the last word', { f }, async (t, box) => {
  box.write('job.pl', `${LATCH} exit 3 if $. == 30000`);
  const run = await box.run(['f', ...FLAGS, ...COMMAND]);
  t.same([run.status, run.stdout === LATCHED], [3, true], 'its status and its output');
});

for (const output of ['out', 'out.gz'])
  test(
    `${output} starts over where the job began`,
    { a: seq(9000), f, 'job.pl': LOOKS_AHEAD },
    async (t, box) => {
      const run = await box.run(['a', 'f', 'a', '-o', output, ...FLAGS, ...COMMAND]);
      assertFellBack(t, run);
      const bytes = readFileSync(box.path(output));
      const text = (output === 'out' ? bytes : gunzipSync(bytes)).toString();
      t.ok(text === seq(9000) + ALL_MARKED + seq(9000), "the output is the serial runs'");
    },
  );

test('and under --unordered, where the last work is the first to be written', { f }, async (t, box) => {
  box.write('job.pl', 'while (<>) { $on = sleep 1 if $_ == 1234 && $. == $_; print $on ? "x$_" : $_ }');
  const run = await box.run(['f', '-o', 'out', '--unordered', '-j', '2', '--range-size', '40K', ...COMMAND]);
  assertFellBack(t, run);
  t.ok(box.read('out').replaceAll('x', '') === f, 'every record is there once');
});

test('so does a further output', { f }, async (t, box) => {
  box.write(
    'job.pl',
    `open OUT, '>', shift; @all = <>; print @all; select OUT; ${LOOKS_AHEAD.replace('@all = <>;', '')}`,
  );
  const run = await box.run(['f', ...FLAGS, ...COMMAND, '{out:marked}']);
  assertOutput(t, run, f, /starting over/);
  t.ok(box.read('marked') === ALL_MARKED, "it is the serial run's");
});

async function killDuringFallBack(box, args) {
  const run = box.start(args);
  await until(() => box.read('out.gangsaw-journal')?.includes('fall-back'));
  run.child.kill('SIGKILL');
  await run.ended;
  box.write('go', '');
}

test('a resume carries on with the fall-back', { a: seq(9000), f }, async (t, box) => {
  box.write('job.pl', `${LOOKS_AHEAD}; ${HOLDS_SERIAL}`);
  const args = ['a', 'f', '-o', 'out', ...FLAGS, ...COMMAND];
  await killDuringFallBack(box, args);
  const run = await box.run(['--resume', ...args]);
  assertOutput(
    t,
    run,
    '',
    /f: not split, so running as one work: the output depends on where the input is cut/,
  );
  t.ok(box.read('out') === seq(9000) + ALL_MARKED, "the output is the serial runs'");
});

test('--resume --split accepts the works instead', { f }, async (t, box) => {
  box.write('job.pl', `${LOOKS_AHEAD}; ${HOLDS_SERIAL}`);
  const args = ['f', '-o', 'out', ...FLAGS, ...COMMAND];
  await killDuringFallBack(box, args);
  const run = await box.run(['--resume', '--split', ...args]);
  assertOutput(t, run, '', /resuming/);
  t.ok(box.read('out').startsWith(seq(9000)), 'their output is kept');
  t.ok(box.read('out').replaceAll('x', '') === f, 'with every record once');
});

/** A check runs as the command's last attempt would. */
const HOLDS_CHECK = 'select undef, undef, undef, 0.02 until -e "go" || $ENV{GANGSAW_ATTEMPT} < 3';

for (const [what, script, rest, output] of [
  ['', LOOKS_AHEAD, '', ALL_MARKED],
  [', also before a merge', LATCH.replace('23456', '1234'), ' | grep -c x', '28767\n'],
])
  test(`a resume checks the cuts that are left unchecked${what}`, { f }, async (t, box) => {
    box.write('job.pl', `${HOLDS_CHECK}; ${script}`);
    const args = ['f', '-o', 'out', '-j', '2', '--range-size', '85K', '-c', `perl job.pl${rest}`];
    const first = box.start(args);
    await until(() => box.read('out.gangsaw-journal')?.match(/"held"/g)?.length === 2);
    first.child.kill('SIGKILL');
    await first.ended;
    box.write('go', '');
    assertOutput(t, await box.run(['--resume', ...args]), '', /starting over/);
    t.ok(box.read('out') === output, "the output is the serial run's");
  });

test('and the one after what a run under --split has written', { f }, async (t, box) => {
  const holdsSecond = 'select undef, undef, undef, 0.02 until -e "go" || $all[0] != 16359';
  box.write('job.pl', `${LOOKS_AHEAD}; ${holdsSecond}`);
  const args = ['f', '-o', 'out', '--resume', '-j', '1', '--range-size', '85K', ...COMMAND];
  const killAt = async (flags, entry) => {
    const run = box.start([...flags, ...args]);
    await until(() => box.read('out.gangsaw-journal')?.includes(entry));
    run.child.kill('SIGKILL');
    await run.ended;
  };
  await killAt([], '"held"');
  await killAt(['--split'], '"written"');
  box.write('go', '');
  assertOutput(t, await box.run(args), '', /starting over/);
  t.ok(box.read('out') === ALL_MARKED, "the output is the serial run's");
});

test('a lasting effect is not repeated unasked', { f }, async (t, box) => {
  const call = 'socket S, AF_UNIX, SOCK_STREAM, 0; connect S, pack_sockaddr_un("service")';
  box.write(
    'job.pl',
    `use Socket; ${LATCH.replace('print', `if ($_ == 4321) { warn "call"; ${call} } print`)}`,
  );
  const run = await box.run(['f', ...FLAGS, ...COMMAND]);
  assertFailure(t, run, 125, /it uses the network; --retries N[^]*cannot start over as one work/);
  t.equal(run.stderr.match(/^call /gm).length, 1, 'the call is made once');
  const args = ['f', '-o', 'out', '--resume', ...FLAGS, ...COMMAND];
  await box.run(args);
  assertFailure(t, await box.run(args), 2, /cannot resume .*it uses the network; --retries 1/);
  assertOutput(t, await box.run(['--retries', '1', ...args]), '', /one work/);
  t.ok(box.read('out') === LATCHED, 'with that leave, the job starts over');
});

test("nor is a serial stage's", { f, 'job.pl': LATCH }, async (t, box) => {
  box.write('log.pl', "open LOG, '>>log'; print LOG while <>; print $., qq(\\n)");
  const run = await box.run(['f', ...FLAGS, '-c', 'perl job.pl | tac | perl log.pl']);
  assertFailure(t, run, 125, /it appends to log/);
});

test('--retries 0 lets no record run twice', { f, 'job.pl': LATCH }, async (t, box) => {
  const run = await box.run(['f', '--retries', '0', ...FLAGS, ...COMMAND]);
  assertFailure(t, run, 125, /cannot start over as one work, since --retries 0/);
  t.ok(LATCHED.startsWith(run.stdout), 'what is printed is a prefix of the answer');
});

test('a pipe is kept for its first 256 MiB, and no further', {}, async (t, box) => {
  box.write('job.pl', 'while (<>) { $on = 1 if /^00012345 /; print $on + 0, substr($_, 0, 8), "\\n" }');
  const numbered = (from, to) => `perl -e 'printf "%08d %s\\n", $_, "a" x 16000 for ${from}..${to}'`;
  const run = (from) =>
    box.sh(
      `{ ${numbered(from, 40_000)}; ${numbered(12_345, 13_345)}; } | gangsaw - --range-size 8M -- perl job.pl`,
    );
  const kept = await run(39_000);
  t.match(
    kept,
    { status: 0, stdout: /^000039000\n[^]*\n100013345\n$/, stderr: /starting over/ },
    'a short one',
  );
  assertFailure(t, await run(20_000), 125, /only the first 256 MiB of a pipe are kept/);
});

test("a mapper's counters are those of its serial run", { f }, async (t, box) => {
  box.write(
    'map.pl',
    '$on = 0; while (<>) { $on = 1 if $_ == 23456; print "$on\\t$_" } warn "reporter:counter:rows,all,$.\\n"',
  );
  const run = await box.run([
    'mapreduce',
    'f',
    ...FLAGS,
    '--map',
    'perl map.pl',
    '--reduce',
    'cut -f1 | uniq -c',
  ]);
  t.match(run.stdout, /^ *23455 0\n *6545 1\n$/, 'the output');
  t.match(run.stderr, /starting over[^]*counter rows.all: 30000\n/, 'the counter');
});

test('check shows the two lines that differ at a real cut', { f, 'job.pl': LATCH }, async (t, box) => {
  const { status, stdout } = await box.sh('gangsaw check f -- perl job.pl');
  t.equal(status, 1, 'the status');
  t.match(
    stdout,
    /differ at a real cut, soon after line 2\d,\d+:\n {2}one run: "x(\d+)"\n {2}another: "\1"\n/,
    'the lines',
  );
});
