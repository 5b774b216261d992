import { ONCE, clusterTest, kill, seq, test, until } from '../support/sandbox.js';

const FILES = { f: seq(3000) };
const CUT = ['-j2', '--range-size', '4k', '--retry-delay', '0'];
const SEVENS = seq(3000).replace(/^[^7\n]*\n/gm, '');
/** A stage that the table vetoes, and that prints its input. */
const WHOLE = "awk '{print} END {}'";

test('serial stages start while works still run, and take no slot from them', FILES, async (t, box) => {
  const later = "sh -c '[ $GANGSAW_START = 0 ] || until [ -e started ]; do sleep 0.01; done; cat'";
  const script = `${later} | awk '{print > "started"; print} END {}'`;
  const run = await box.run(['f', '--split', '-j1', '--range-size', '4k', '-c', script]);
  t.equal(run.stdout, FILES.f, 'the output');
  t.equal(run.all('serial-done').length, 1, 'they run once');
  t.equal(run.all('job-ended').length, 1, 'they are no job of their own');
});

test('a serial stage that is killed runs again on all its input', FILES, async (t, box) => {
  const diesOnce = `sh -c 'if ${ONCE}; then head -5; kill -9 $$; fi; cat'`;
  const run = await box.run(['f', ...CUT, '-c', `grep 7 | ${WHOLE} | ${diesOnce} | cat`]);
  t.equal(run.stdout, SEVENS, 'the output');
  t.equal(run.status, 0, 'status');
  t.equal(run.all('serial-failed').length, 1, 'failed attempts');
  t.equal(run.all('work-failed').length, 0, 'no work runs twice');
});

test('a failure on either side of the cut fails the job, with what bash prints', FILES, async (t, box) => {
  const serial = await box.run(['f', ...CUT, '-c', `grep 7 | ${WHOLE} | sh -c 'cat; exit 4' | cat`]);
  t.equal(serial.status, 4, "the serial stage's status");
  t.equal(serial.stdout, SEVENS, 'what the serial stages printed');
  t.match(serial.stderr, /gangsaw: f: awk .*exited with status 4\n$/, 'the message names the stages');
  const failsLater = "sh -c 'cat; [ $GANGSAW_START = 0 ] || exit 3'";
  const leading = await box.run(['f', ...CUT, '--split', '-c', `${failsLater} | tac`]);
  t.equal(leading.status, 3, "the leading stage's status");
  t.equal(leading.stdout, (await box.sh('tac f')).stdout, 'the serial stages get all that it printed');
  const killedLater = "sh -c 'cat; [ $GANGSAW_START = 0 ] || kill -9 $$'";
  const killed = await box.run(['f', ...CUT, '--split', '-c', `${killedLater} | tac`]);
  t.equal(killed.status, 137, "a killed stage's status");
  t.equal(killed.stdout, '', 'after a kill, the serial stages never finish a part of the input');
});

test('a serial stage that hangs is timed out', FILES, async (t, box) => {
  const hangsOnce = `sh -c '${ONCE} && sleep 600; cat'`;
  const run = await box.run(['f', ...CUT, '--timeout', '2s', '-c', `grep 7 | ${WHOLE} | ${hangsOnce}`]);
  t.equal(run.stdout, SEVENS, 'the output');
  t.match(run.all('serial-failed')[0].cause, /timed out/, 'the cause');
});

test('a signal ends the serial stages too', FILES, async (t, box) => {
  const run = box.start(['f', ...CUT, '-c', `grep 7 | ${WHOLE} | sleep 600`]);
  await until(() => run.all('serial-started').length > 0);
  kill(run.pid, 'SIGTERM');
  await run.ended;
  t.equal(run.stdout, '', 'no output');
});

test('the works stop once a later stage has what it wants', {}, async (t, box) => {
  for (const [script, expected] of [
    ['grep 7 | head -2', '7\n17\n'],
    ['grep -m2 7', '7\n17\n'],
    ['grep 7 | sed 2q', '7\n17\n'],
    ['grep -n 7 | head -1', '7:7\n'],
  ]) {
    const run = await box.sh(`seq inf | gangsaw - -j2 --range-size 64k -c '${script}'`);
    t.equal(run.stdout, expected, `${script}: an endless input`);
    t.equal(run.status, 0, `${script}: status`);
  }
});

test("the status is the last stage's, or under pipefail any grep's", FILES, async (t, box) => {
  for (const script of [
    'grep x | tac',
    'set -o pipefail; grep x | tac',
    'cut -c1 | tac | grep x',
    'grep x | nl',
  ]) {
    const run = await box.run(['f', ...CUT, '-c', script]);
    t.equal(run.status, (await box.sh(`cat f | bash -c '${script}'`)).status, script);
  }
});

test("grep's stop at a NUL holds across the cut", { f: `${seq(40_000)}\0${seq(3000)}` }, async (t, box) => {
  const run = await box.run(['f', '-j2', '--range-size', '8k', '-c', `grep 7 | ${WHOLE}`]);
  t.ok(
    seq(40_000)
      .replace(/^[^7\n]*\n/gm, '')
      .startsWith(run.stdout),
    'nothing from after the NUL',
  );
  t.match(run.stderr, /holds a NUL byte/, 'the warning');
});

test('--resume runs the serial stages again, and no finished work', FILES, async (t, box) => {
  const script = `grep 7 | sort -n | sh -c 'cat; test -e mended'`;
  const args = ['f', ...CUT, '--retries', '0', '-o', 'out', '--resume', '-c', script];
  t.not((await box.run(args)).status, 0, 'the first run fails');
  box.write('mended', '');
  const resumed = await box.run(args);
  t.equal(box.read('out'), SEVENS, 'the output');
  t.equal(resumed.all('work-started').length, 0, 'works in the second run');
});

test('--resume leaves a job that stopped early as it is', FILES, async (t, box) => {
  const script = "grep 7 | sed 2q | sh -c 'tee -a log; [ $GANGSAW_FILE = f ] || [ -e mended ]'";
  const args = ['f', 'g', ...CUT, '--retries', '0', '-o', 'out', '--resume', '-c', script];
  box.write('g', '77\n');
  t.not((await box.run(args)).status, 0, 'the second job fails');
  box.write('mended', '');
  await box.run(args);
  t.equal(box.read('out'), '7\n17\n77\n', 'the output');
  t.equal(box.read('log'), '7\n17\n77\n77\n', "only the second job's serial stages ran again");
});

test("a flow's split divides its pipeline", FILES, async (t, box) => {
  const job = { path: 'f', command: 'cut -c1 | sort | uniq -c | tail -1', output: 'out', rangeSize: '4k' };
  box.write('a.flow', `digits:split:${JSON.stringify(job)}\n`);
  const run = await box.run(['flow', 'a.flow']);
  t.equal(box.read('out'), '    111 9\n', 'the output');
  t.ok(run.all('work-done').length > 1, 'several works');
});

clusterTest(
  'on a cluster with one slot, serial stages follow the works',
  FILES,
  { a: 1 },
  async (t, box, cluster) => {
    for (const script of ['cut -c1 | sort | uniq -c | sort -rn', 'grep 7 | tac']) {
      const run = await box.run(['f', '--cluster', cluster.url, '--range-size', '4k', '-c', script]);
      t.equal(run.stdout, (await box.sh(`cat f | ${script}`)).stdout, `${script}: the output`);
      t.equal(run.all('serial-done')[0].agent, 'a', `${script}: where they ran`);
    }
  },
);

test("a last stage's status 1 is the job's, though a grep comes before", { f: seq(2000) }, async (t, box) => {
  const run = await box.run(['f', '--range-size', '2k', '-c', "grep -v 77 | awk '{s += s} END {exit 1}'"]);
  t.equal(run.status, 1);
  t.equal((await box.run(['f', '--retries', '0', '-c', 'grep 7 | false'])).status, 1, 'in one work');
});
