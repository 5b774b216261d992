// Commands and systems that get in a trial's way.
import tap from 'tap';
import { shellQuote } from '../../dist/lib/src/model/text.js';
import { assertOutput } from '../support/cluster.js';
import { withoutCalls } from '../support/kernels.js';
import { PYTHON, awaitVerdicts, kill, lines, seq, test, until } from '../support/sandbox.js';
import { assertOneWork, assertSplit, runLikeSerial } from './assertions.js';

awaitVerdicts();

const f = seq(30_000);

/** A script that does this only in a trial, where it has a TMPDIR of its own. */
const inTrial = (statement) => ['-c', `if [ "$TMPDIR" != "$REAL_TMPDIR" ]; then ${statement}; fi; cat`];
const envOf = (box) => ({ env: { REAL_TMPDIR: box.temp } });

tap.jobs = 2;

for (const [fault, statement, reason] of [
  ['hangs', 'trap "" TERM; read -r line; sleep 600', /takes too long/],
  ['forks', 'for i in $(seq $((300 + 4 * $(nproc)))); do sleep 600 & done; wait', /too many processes/],
  ['floods its stdout', 'yes', /prints too much/],
  ['floods a file', 'cat /dev/zero >$TMPDIR/big', /writes too much/],
])
  test(`a command that ${fault} in the trial is ended`, { f }, async (t, box) => {
    const run = await box.run(['f', '-j', '2', ...inTrial(statement)], envOf(box));
    assertOutput(t, run, f, /^/);
    t.match(run.all('trial-ended')[0], { verdict: 'none', reason }, 'the trial says why it has no verdict');
    t.same(box.list(), ['f'], 'no file is made');
  });

test('a command that ignores its stdin runs once', { f }, async (t, box) => {
  const run = await box.run(['f', '-j', '2', '--', PYTHON, '-c', 'print("hello")']);
  assertOutput(t, run, 'hello\n', /does not read all of its stdin\n$/);
});

test('a process that a trial leaves running is ended', { f }, async (t, box) => {
  const run = await box.run(['f', '-j', '2', ...inTrial('(setsid sleep 600 &>/dev/null &)')], envOf(box));
  assertSplit(t, run);
});

const withBadRecords = (isBad) => f.replace(/\d+/g, (number) => (isBad(Number(number)) ? 'bad' : number));

for (const [where, isBad] of [
  ['among the first', (number) => number === 2],
  ['all over', (number) => number % 30 === 17],
])
  test(`bad records ${where} do not hide the verdict`, { f: withBadRecords(isBad) }, async (t, box) => {
    const verdictOn = async (statement) => {
      box.write('job.pl', `while (<>) { die if /bad/; ${statement} }`);
      const run = await box.run(['f', '-j', '2', '--retries', '0', '--', 'perl', 'job.pl']);
      t.not(run.status, 0, 'the real run fails');
      return run.all('trial-ended')[0]?.verdict;
    };
    t.equal(await verdictOn('print'), 'splits', 'a filter is found to be one');
    t.equal(await verdictOn('print $sum += $_, "\\n"'), 'objects', 'a running total is found out');
  });

test('a command that demands sorted input is tried on a stretch in order', { f }, async (t, box) => {
  box.write('job.pl', 'while (<>) { die "not sorted" if $_ < $last; $last = $_; print }');
  assertSplit(t, await runLikeSerial(t, box, 'f', ['--', 'perl', 'job.pl']));
});

test('where seccomp is refused, nothing runs unconfined', { f }, async (t, box) => {
  box.write('t.csv', `n\n${f}`);
  const gangsaw = `${withoutCalls('seccomp').map(shellQuote).join(' ')} gangsaw`;
  const run = await box.sh(`${gangsaw} t.csv -c 'echo >>starts; tee -a log'`);
  assertOutput(t, run, `n\n${f}`, /cannot be tried safely on this system.*give -j N or --split/);
  t.equal(box.read('starts'), '\n', 'the command is started once');
  const split = await box.sh(`${gangsaw} f -j 2 --events events -c 'tee -a split-log; true'`);
  t.ok(box.read('events').match(/work-done/g).length > 1, '-j splits it');
  t.match(split.stderr, /with no evidence: .*cannot be tried safely/, 'and one line says so');
  // The works' appends may interleave in mid-line, so bytes are counted.
  t.equal(box.read('split-log').length, f.length, 'and it sees each record once');
});

test("the trial's stderr is not shown", { f }, async (t, box) => {
  const run = await box.run(['f', '-j', '2', ...inTrial('echo noise >&2')], envOf(box));
  assertOutput(t, run, f);
  assertSplit(t, run);
});

test('a missing program is reported as such', { f }, async (t, box) => {
  const run = await box.run(['f', '--', 'no-such-program']);
  t.equal(run.status, 127, "the shell's status for it");
  t.notMatch(run.stderr, /sample|one work/, 'the trial is not blamed');
});

/** The processes of `sleep` that a trial has started. */
const sleepers = async (box) =>
  lines((await box.sh(`ps -o comm= -p ${box.survivors().join(',')}`)).stdout).filter(
    (name) => name === 'sleep',
  );

for (const signal of ['SIGINT', 'SIGTERM', 'SIGKILL'])
  test(`${signal} during a trial leaves nothing behind`, { f }, async (t, box) => {
    const run = box.start(['f', '-j', '2', '-c', 'sleep 600; cat']);
    await until(async () => (await sleepers(box)).length === 2, 'the trial to run');
    kill(run.pid, signal);
    await run.ended;
    t.equal(run.signal, signal, 'gangsaw ends by the signal');
    t.equal(run.stderr.replace(/^gangsaw: (interrupted|stopp).*\n/gm, ''), '', 'with no error');
    t.same(run.all('work-started'), [], 'and has started no work');
  });

test('trials take no more slots than there are', { f, 'g.csv': `n\n${f}` }, async (t, box) => {
  const run = box.start(['f', 'g.csv', '-j', '3', '-c', 'sleep 600; cat']);
  await until(() => run.all('trial-started').length === 2, 'each format to be tried');
  await until(async () => (await sleepers(box)).length >= 3, 'the slots to fill');
  for (let look = 0; look < 5; look++)
    t.equal((await sleepers(box)).length, 3, 'three of the four runs go on');
  kill(run.pid, 'SIGTERM');
  await run.ended;
});

test('a command that shuffles runs as one work', { f, 'job.sh': 'shuf' }, async (t, box) => {
  assertOneWork(t, await box.run(['f', '-j', '2', '--', 'sh', 'job.sh']), /another order each time/);
});
