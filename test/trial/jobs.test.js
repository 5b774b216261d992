// Which jobs are tried, and what their user is told.
import { gzipSync } from 'node:zlib';
import tap from 'tap';
import { assertOutput } from '../support/cluster.js';
import { PYTHON, awaitVerdicts, lines, seq, test, testWorker, until } from '../support/sandbox.js';
import { assertOneWork, assertSplit, runLikeSerial, verdictsOf } from './assertions.js';

awaitVerdicts();

const f = seq(30_000);
const scripts = {
  'copy.pl': 'print while <>;',
  'count.pl': '1 while <>; print "$.\\n";',
  'banner.pl': 'print "title\\n"; print while <>;',
};
const COPY = ['--', 'perl', 'copy.pl'];
const COUNT = ['--', 'perl', 'count.pl'];

tap.jobs = 2;

test('what the table or the user vouches for is not tried', { f, ...scripts }, async (t, box) => {
  for (const command of [
    ['--', 'cut', '-c1'],
    ['--', 'grep', '7'],
    ['--', 'sort'],
    ['--split', ...COPY],
    ['--merge', 'concat', ...COUNT],
    ['--merge', 'sum', '--split', ...COUNT],
    ['--merge', 'sum', '--batch', '9000', ...COUNT],
    ['--merge', 'sum', '--', 'wc', '-l'],
    ['--merge', 'tac', '--', 'cut', '-c1'],
  ]) {
    const run = await box.run(['f', '-j', '2', ...command]);
    t.same(run.all('trial-started'), [], `${command.join(' ')} has no trial`);
    t.ok(run.all('work-done').length > 1, 'and is split');
  }
});

test('a job that will not be cut is not tried', { f, one: 'a\n', empty: '', ...scripts }, async (t, box) => {
  for (const [input, ...flags] of [
    ['f', '-j', '1'],
    ['one', '-j', '2'],
    ['empty', '-j', '2'],
    ['f', '-j', '2', '--range-size', '1M'],
  ]) {
    const run = await box.run([input, ...flags, ...COPY]);
    assertOutput(t, run, box.read(input));
    t.same(run.all('trial-started'), [], `${input} ${flags.join(' ')} has no trial`);
  }
});

test('one trial serves many jobs of one format', { f, g: f, h: f, ...scripts }, async (t, box) => {
  const run = await box.run(['f', 'g', 'h', '-j', '2', '--range-size', '64K', '--', 'perl', 'banner.pl']);
  assertOutput(t, run, `title\n${f}`.repeat(3));
  t.same(verdictsOf(run), ['splits'], 'there is one trial');
  t.equal(run.all('work-done').length, 9, 'and every job is split');
});

test("a tiny job's verdict is not taken for a large one", { a: seq(3), f }, async (t, box) => {
  box.write('first.pl', 'while (<>) { print if $. <= 40 }');
  const run = await box.run(['a', 'f', '-j', '2', '--range-size', '4', '--', 'perl', 'first.pl']);
  assertOutput(t, run, seq(3) + seq(40), /f.*one work/);
});

test('a stream and an archive are tried', { 'f.gz': gzipSync(f), ...scripts }, async (t, box) => {
  for (const [input, stdin] of [['-', f], ['f.gz']]) {
    const run = (command) => box.run([input, '-j', '2', '--range-size', '64K', ...command], { stdin });
    const withBanner = await run(['--', 'perl', 'banner.pl']);
    assertOutput(t, withBanner, `title\n${f}`);
    assertSplit(t, withBanner);
    assertOutput(t, await run(COUNT), '30000\n', /one work/);
  }
});

test('a stream that starts slowly is judged by enough of it', { f }, async (t, box) => {
  box.write('sort.pl', 'print sort <>;');
  const run = box.start(['-', '-j', '2', '--', 'perl', 'sort.pl']);
  run.send('b\n');
  await until(() => run.all('job-started').length > 0, 'the job to start');
  assertOutput(t, await run.finish('c\nb\na\n'), 'a\nb\nb\nc\n', /^/);
});

test('the events tell of a trial, and one line of its objection', { f, ...scripts }, async (t, box) => {
  const run = await box.run(['f', '-j', '2', ...COUNT]);
  t.same(
    run.events.map(({ event }) => event).filter((name) => /^(trial|work|job)-/.test(name)),
    ['job-started', 'trial-started', 'trial-ended', 'work-started', 'work-done', 'job-ended'],
    'its runs are no jobs or works',
  );
  const [ended] = run.all('trial-ended');
  t.equal(ended.id, run.all('job-started')[0].id, 'it names its job');
  t.match(ended, { verdict: 'objects', reason: /differs/, seconds: Number }, 'and what it found');
  t.ok(ended.records >= 3, 'on how many records');
  t.ok(ended.runs >= 4, 'in how many runs');
  t.equal(lines(run.stderr).length, 1, 'the notice is one line');
  t.match(
    run.stderr,
    /one work.*line 1 is "\d+" for the whole sample, and "\d+" for its parts.*--merge sum/,
    'with advice',
  );
  t.equal((await box.run(['f', '-j', '2', '--merge', 'sum', ...COUNT])).stdout, '30000\n', 'which is good');
});

/** It listens on a loopback port, and waits for the file `go`. */
const NETWORKED = `import socket, sys, time, os
socket.create_server(("127.0.0.1", 0))
while not os.path.exists("go"): time.sleep(0.02)
sys.stdout.writelines(sys.stdin)
`;

test('a job with no verdict is split only if workers are asked for', { f, go: '' }, async (t, box) => {
  const command = ['--', PYTHON, '-c', NETWORKED];
  const unasked = await box.run(['f', '-o', 'out', ...command]);
  t.ok(box.read('out') === f, 'the output is whole');
  assertOneWork(t, unasked, /uses the network.*give -j N or --split/);
  const asked = await box.run(['f', '-j', '2', ...command]);
  assertOutput(t, asked, f, /^gangsaw: f: split as you asked, with no evidence: .*network.*\n$/);
  t.ok(asked.all('work-done').length > 1, '-j splits it');
});

test('a later worker count splits a job with no verdict', { f }, async (t, box) => {
  const run = box.start(['--', PYTHON, '-c', NETWORKED]);
  run.send('{"path":"f","output":"out"}\n');
  await until(() => run.running.length === 1 && run.stderr.includes('one work'), 'the one work to start');
  run.send('{"workers":37}\n');
  await until(() => run.running.length > 1, 'several works to run');
  box.write('go', '');
  assertOutput(t, await run.finish(), '', /one work/);
  t.ok(box.read('out') === f, 'the output is whole');
});

test('a job that began uncut is tried when more workers come', { f }, async (t, box) => {
  box.write(
    'wait.sh',
    '[ "$TMPDIR" != "$REAL_TMPDIR" ] || until [ -e go ]; do sleep 0.02; done; echo title; cat',
  );
  const run = box.start(['-j', '1', '--', 'sh', 'wait.sh'], { env: { REAL_TMPDIR: box.temp } });
  run.send('f\n');
  await until(() => run.running.length === 1, 'the one work to start');
  t.same(run.all('trial-started'), [], 'one worker needs no trial');
  run.send('2\n');
  await until(() => run.running.length > 1, 'several works to run');
  box.write('go', '');
  assertOutput(t, await run.finish(), `title\n${f}`);
  assertSplit(t, run);
});

/** Reads a JSON array as it comes, and waits for `go` at its first element unless it is in a trial. */
const STREAMS_ARRAY = `import os, sys, time
for line in sys.stdin:
    while '{' in line and os.environ['TMPDIR'] == sys.argv[1] and not os.path.exists('go'): time.sleep(0.02)
    if '{' in line: print(line.strip('{"a:},]\\n'))
assert line.strip().endswith(']')`;

test('a JSON array that began uncut is never cut short of its bracket', {}, async (t, box) => {
  const numbers = seq(200_000);
  box.write('f.json', `[\n${numbers.replace(/\d+/g, '{"a":$&},').slice(0, -2)}\n]\n`);
  const run = box.start(['-j', '1', '--', PYTHON, '-c', STREAMS_ARRAY, box.temp]);
  run.send('f.json\n');
  await until(() => run.running.length === 1, 'the one work to start');
  run.send('2\n');
  await until(() => run.running.length > 1, 'several works to run');
  box.write('go', '');
  assertOutput(t, await run.finish(), numbers);
});

test('each kind of input in one run gets its own plan', {}, async (t, box) => {
  box.write('lines', seq(3000).replace(/\d+/g, '{"a":$&}'));
  box.write('spread', seq(3000).replace(/\d+/g, '{\n"a":$&\n}'));
  box.write('wide', Buffer.from(`\ufeff${seq(3000)}`, 'utf16le'));
  const placesOf = async (...args) =>
    (await box.run(['--dry-run', ...args])).stdout.match(/^\w+: (split|one work)/gm).join(', ');
  const expected = (other) => `lines: split, ${other}: one work, lines: split`;
  t.equal(await placesOf('lines', 'wide', 'lines', '--', 'cut', '-c1'), expected('wide'), 'by its encoding');
  t.equal(await placesOf('lines', 'spread', 'lines', '--', 'jq', '.a'), expected('spread'), 'by its start');
});

test('a job that is cancelled in its trial holds up no other', { f, g: f }, async (t, box) => {
  box.write('job.sh', '[ $GANGSAW_FILE != f ] || sleep 600; cat');
  const run = box.start(['-j', '3', '--range-size', '64K', '--', 'sh', 'job.sh']);
  run.send('{"path":"f","id":"slow"}\n{"path":"g"}\n');
  await until(() => run.all('trial-started').length > 0 && run.all('job-started').length === 2, 'the trial');
  assertOutput(t, await run.finish('{"cancel":"slow"}\n'), f, /^/);
  assertSplit(t, run);
});

test('the progress line shows a trial', { f }, async (t, box) => {
  const gangsaw = ['gangsaw', 'f', '-j', '2', '-o', 'out', '-c', 'sleep 0.7; cat'];
  const { stdout } = await box.spawn('python3', [testWorker('terminal.py'), '80', '[]', ...gangsaw]).finish();
  t.match(stdout, /trying the command on samples/, 'while it runs');
  t.notMatch(stdout.split('\r\x1b[K').at(-1), /trying/, 'and not at the end');
});

test('output that ends in mid-line is split', { f }, async (t, box) => {
  box.write('join.pl', 'while (<>) { chomp; print; print "\\n" if /7$/ }');
  assertSplit(t, await runLikeSerial(t, box, 'f', ['--', 'perl', 'join.pl']));
});
