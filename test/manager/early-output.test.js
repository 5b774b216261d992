// Output that goes out before its attempt has ended: a lead's lines on a pipe, and one work's to a file.
import { setTimeout as sleep } from 'node:timers/promises';
import tap from 'tap';
import { kill, seq, test, until } from '../support/sandbox.js';

tap.jobs = 2;

const NUMBERS = '$| = 1; print "$. $_" while <STDIN>';

/** A run on a pipe that has brought one line, which is too little for a trial, once that has been answered. */
async function answering(box, script) {
  box.write('job.pl', script);
  const run = box.start(['-', '--', 'perl', 'job.pl']);
  run.send('a\n');
  await until(() => run.stdout.endsWith('a\n'), 'the first line');
  return run;
}

test("a pipe's first line needs no verdict, and is printed once", {}, async (t, box) => {
  const run = await answering(box, '$| = 1; print while <STDIN>');
  t.same(run.all('trial-ended'), [], 'the verdicts by then');
  run.send('b\nc\nd\n');
  await until(() => run.all('work-done').length > 0, 'the split');
  await run.finish('e\n');
  t.match(run, { status: 0, stdout: /^a\nb\nc\nd\ne\n$/ });
});

test('a command that cannot be split goes on printing', {}, async (t, box) => {
  const run = await answering(box, NUMBERS);
  run.send('b\nc\nd\n');
  await until(() => run.stderr.includes('running as one work'), 'the verdict');
  run.send('e\n');
  await until(() => run.stdout.endsWith('e\n'), 'a later line');
  await run.finish('f');
  t.match(run, { status: 0, stdout: /^1 a\n2 b\n3 c\n4 d\n5 e\n6 f$/ });
});

test('half a line is not printed early', {}, async (t, box) => {
  const run = await answering(box, '$| = 1; print "${_}half " while <STDIN>');
  t.equal(run.stdout, 'a\n', 'while it runs');
  t.equal((await run.finish()).stdout, 'a\nhalf ', 'in the end');
});

test('a lead that is killed or cut off prints no line twice', {}, async (t, box) => {
  const killed = await answering(box, NUMBERS);
  kill(killed.running[0].pid);
  t.match(await killed.finish('b\n'), { status: 0, stdout: /^1 a\n2 b\n$/ }, 'killed');
  const cutOff = await answering(box, `${NUMBERS}; symlink "job.pl", "link"`);
  t.match(await cutOff.finish('b\n'), { status: 0, stdout: /^1 a\n2 b\n$/ }, 'cut off');
});

/** Its lines differ from run to run, and it calls a socket that nobody serves at the record `call`. */
const WATCHER = `use IO::Socket::UNIX; $| = 1;
  while (<STDIN>) { IO::Socket::UNIX->new(Peer => "alerts") if /call/; system($1) if /run (.*)/; print rand, " $_" }`;

test('a lead that has printed may use the network, and is then the serial run', {}, async (t, box) => {
  const run = await answering(box, WATCHER);
  run.send('call\nrun touch made\n');
  await until(() => run.stdout.endsWith('made\n'), 'the later lines');
  t.equal(box.read('made'), '', 'its files are no longer held');
  await run.finish('b\n');
  t.match(run, { status: 0, stdout: /^\S+ a\n\S+ call\n\S+ run touch made\n\S+ b\n$/ });
  t.equal(run.all('work-started').length, 1, 'it has run once');
});

test('such a lead is not run again', {}, async (t, box) => {
  await box.sh('cp /usr/bin/id own-id; chmod u+s own-id');
  for (const [line, ending] of [
    ['run kill -9 $PPID', { status: 137, stderr: /not run again, since it uses the network/ }],
    ['run ./own-id', { status: 125, stderr: /can neither gain privileges/ }],
  ]) {
    const run = await answering(box, WATCHER);
    t.match(await run.finish(`call\n${line}\n`), ending, line);
    t.equal(run.all('work-started').length, 1, 'the attempts');
  }
});

test('a pipeline that is to be divided prints nothing early, so that it can be', {}, async (t, box) => {
  const run = box.start(['-', '-c', `perl -pe '$| = 1' | perl -e '${NUMBERS}'`]);
  run.send('a\n');
  await sleep(1000);
  run.send('b\nc\nd\n');
  await until(() => run.all('work-done').length > 0, 'the split');
  t.match(await run.finish(), { status: 0, stdout: /^1 a\n2 b\n3 c\n4 d\n$/ });
});

test('the job fails where its next attempt does not begin with those lines', {}, async (t, box) => {
  for (const script of ['print "$ENV{GANGSAW_ATTEMPT} $_"', 'print if $ENV{GANGSAW_ATTEMPT} == 1']) {
    const run = await answering(box, `$| = 1; while (<STDIN>) { ${script} }`);
    const printed = run.stdout;
    kill(run.running[0].pid);
    t.match(await run.finish('b\n'), { status: 125, stderr: /is not the serial run's/ }, script);
    t.equal(run.stdout, printed, 'and nothing more is printed');
  }
});

const f = seq(50_000);
/** The table knows that it needs the whole input. Its first attempt prints all, and then does `last`. */
const awk = (last) => `awk '{ print NR } END { fflush(); if (ENVIRON["GANGSAW_ATTEMPT"] == 1) ${last} }'`;
const KILLS = awk('system("kill -9 $PPID")');

test('one work is written to a file as it goes', { f }, async (t, box) => {
  await box.sh(`gangsaw f -- ${awk('system("until cmp -s f out; do sleep 0.02; done")')} >out`);
  t.ok(box.read('out') === f, 'the command has seen its own output there');
});

test('a killed attempt is cut off that file again', { f }, async (t, box) => {
  await box.sh(`{ echo first; gangsaw f -- ${KILLS}; echo last; } >out`);
  t.ok(box.read('out') === `first\n${f}last\n`, 'before a retry');
  await box.sh(`{ echo first; gangsaw f --retries 0 -- ${KILLS}; echo $?; } >out`);
  t.equal(box.read('out'), 'first\n137\n', 'where there is none');
});

test("a failing command's output stays there", { f }, async (t, box) => {
  const run = await box.sh(`gangsaw f --retries 0 -- ${awk('exit 3')} >out`);
  t.equal(run.status, 3, 'the status');
  t.ok(box.read('out') === f, 'the output');
});

test('a file that others may write to is never cut back', { f }, async (t, box) => {
  const notes = awk('system("echo note >>out; kill -9 $PPID")');
  await box.sh(`gangsaw f --retries 1 -- ${notes} >>out`);
  t.ok(box.read('out') === `note\n${f}`, 'one that is appended to');
  await box.sh(`gangsaw f -- ${KILLS} >out 2>&1`);
  t.ok(box.read('out').replace(/^gangsaw.*\n/gm, '') === f, 'one that has stderr too');
  t.match(box.read('out'), /SIGKILL/, 'whose notices stay');
});

test('nor is one that another process has written to', { f }, async (t, box) => {
  const script = awk('system("until cmp -s f out; do sleep 0.02; done; echo note >>out; kill -9 $PPID")');
  const run = await box.sh(`gangsaw f -- ${script} >out`);
  t.ok(box.read('out') === `${f}note\n`, 'the file');
  t.match(run, { status: 125, stderr: /another process has written to that file/ });
});

test('a later job waits for its turn', { a: f, b: 'b\n' }, async (t, box) => {
  await box.sh("gangsaw a b -- awk '{ print } END { print NR }' >out");
  t.ok(box.read('out') === `${f}50000\nb\n1\n`);
});
