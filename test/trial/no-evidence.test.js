// What a job does when its trial has proved nothing.
import { readFileSync } from 'node:fs';
import tap from 'tap';
import { assertOutput } from '../support/cluster.js';
import { awaitVerdicts, kill, lines, seq, test, until } from '../support/sandbox.js';
import { objectServer } from '../support/servers.js';
import { assertFellBack, assertOneWork, assertSplit } from './assertions.js';

awaitVerdicts();

const f = seq(30_000);
const COUNT = '1 while <>; print "$.\\n";';

/** Runs a Perl script whose `inTrial` statement runs only on a sample, where it has a TMPDIR of its own. */
function runPerl(box, { inTrial, code, inputs = ['f'], command = ['--', 'perl', 'job.pl'] }) {
  box.write('job.pl', `if ($ENV{TMPDIR} ne $ENV{REAL_TMPDIR}) { ${inTrial} } ${code}`);
  return box.run([...inputs, '-j', '4', ...command], { env: { REAL_TMPDIR: box.temp } });
}

tap.jobs = 2;

test('a split with no verdict says so, once for a run', { f, g: f }, async (t, box) => {
  const run = await runPerl(box, { inTrial: 'exit 3', code: COUNT, inputs: ['f', 'g'] });
  t.ok(run.all('work-done').length > 2, 'the jobs are split');
  t.equal(lines(run.stderr).length, 1, 'there is one line');
  t.match(run.stderr, /split as you asked, with no evidence: .*status 3.*each record by itself/, 'its text');
});

test(
  'a finished job that was one work is not called split on a resume',
  { f, g: 'bad\n' },
  async (t, box) => {
    box.write('job.pl', 'while (<>) { exit 3 if /bad/ && !-e "go"; print if /^777$/ }');
    const args = ['f', 'g', '-o', 'out', '--retries', '0', '--', 'perl', 'job.pl'];
    t.match(
      await box.run(args),
      { status: 3, stderr: /f: not split, so running as one work/ },
      'the first run',
    );
    box.write('go', '');
    const resumed = await box.run(['--resume', ...args]);
    t.equal(box.read('out'), '777\n', 'the output');
    t.notMatch(resumed.stderr, 'split as you asked', 'the notices');
  },
);

for (const [how, command] of [
  ['itself', ['--', 'perl', 'job.pl']],
  ['inside a script file', ['--', 'sh', 'wrapper.sh']],
])
  test(`a command that is killed on every sample, ${how}, is one work`, { f }, async (t, box) => {
    box.write('wrapper.sh', 'perl job.pl; exit $?');
    const run = await runPerl(box, { inTrial: 'kill 9, $$', code: COUNT, command });
    assertOutput(t, run, '30000\n', /did not get to the end of a sample/);
    assertOneWork(t, run);
    t.notMatch(run.stderr, /-j N/, 'more workers are not advised');
  });

test('a killed run of two records does not excuse scaling by the largest', { f }, async (t, box) => {
  const code = `@all = <>; kill 9, $$ if $isSample && @all == 2;
    $max < $_ and $max = $_ for @all; print $_ / $max, "\\n" for @all`;
  assertOneWork(t, await runPerl(box, { inTrial: '$isSample = 1', code }));
});

test('a record that gets its worker killed is drawn around', { f }, async (t, box) => {
  const code = 'while (<>) { kill 9, $$ if $isSample && $_ == 2; print }';
  // A check, which runs as the last attempt, may reach that record too, and rightly fails if it is killed.
  const run = await runPerl(box, { inTrial: '$isSample = $ENV{GANGSAW_ATTEMPT} == 1', code });
  assertOutput(t, run, f);
  assertSplit(t, run);
});

test('a check of a cut that is killed sends the job back to one work', { f }, async (t, box) => {
  const run = await runPerl(box, { inTrial: 'kill 9, $$ if $ENV{GANGSAW_ATTEMPT} > 1', code: 'print <>' });
  assertOutput(t, run, f, /one work/);
  assertFellBack(t, run, /did not get through the check of a cut \(killed by SIGKILL\)/);
});

test('a sample that is killed once is run again', { f }, async (t, box) => {
  // The joined sample, which is the only one with so many records, waits until it has been killed.
  box.write(
    'job.pl',
    `@all = <>;
    if ($ENV{TMPDIR} ne $ENV{REAL_TMPDIR} && @all > 250 && !-e "killed") { exec "sleep", "9" }
    print @all`,
  );
  const run = box.start(['f', '-j', '2', '--', 'perl', 'job.pl'], { env: { REAL_TMPDIR: box.temp } });
  const isSleeper = (pid) => /^sleep\n/.test(commandOf(pid));
  await until(() => box.survivors().some(isSleeper), 'the joined sample to run');
  box.write('killed', '');
  kill(box.survivors().find(isSleeper), 'SIGKILL');
  await run.ended;
  assertOutput(t, run, f);
  assertSplit(t, run);
});

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/comm`, 'latin1');
  } catch {
    // It has just ended.
    return '';
  }
}

/** It asks a server before it writes anything, so its trial sees no file. */
const fetchScript = (url, ending) => `import os, sys, urllib.request
urllib.request.urlopen('${url}').read()
lines = list(sys.stdin)
${ending}`;
const FETCH = ['f', '-j2', '--range-size', '50k', '--', 'python3', 'fetch.py'];

for (const [how, ending] of [
  ['writes', "open(sys.argv[1], 'w').writelines(lines)"],
  ['renames', "part = f'{os.getpid()}.tmp'; open(part, 'w').writelines(lines); os.rename(part, sys.argv[1])"],
])
  test(`a job fails where each work ${how} its results over the others'`, { f }, async (t, box) => {
    const { url } = await objectServer(t, 'ok');
    box.write('fetch.py', fetchScript(url, ending));
    const run = await box.run([...FETCH, 'results']);
    t.match(run, { status: 125, stderr: /each work writes results anew.*\{out:results\}/ });
    const resume = (...flags) => box.run(['-o', 'out', '--resume', ...flags, ...FETCH, 'results']);
    await resume();
    t.match(await resume(), { status: 2, stderr: /--retries 1 would/ }, 'no call is repeated unasked');
    const resumed = await resume('--retries', '1');
    t.ok(resumed.status === 0 && box.read('results') === f, 'a resume is the serial run');
    box.write('fetch.py', fetchScript(url, "open(sys.argv[1], 'w').writelines(lines)"));
    box.write('results', '');
    const advised = await box.run([...FETCH, '{out:results}']);
    t.ok(advised.status === 0 && box.read('results') === f, 'the advice gives all the results');
  });

test('works may share a file that they read, a log and a constant', { f }, async (t, box) => {
  const { url } = await objectServer(t, 'ok');
  const shared =
    "for name in 'model', 'run.log': open(name, 'w').write(lines[0])\nopen('model').read(); open('settings', 'w').write('x')";
  box.write('fetch.py', fetchScript(url, `${shared}\nsys.stdout.writelines(lines)`));
  const run = await box.run(FETCH);
  t.same([run.status, run.stdout === f, run.all('work-done').length > 2], [0, true, true], run.stderr);
});
