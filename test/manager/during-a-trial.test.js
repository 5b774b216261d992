// What is done to a run while its job waits for a trial, or after a trial that was put off.
import { seq, test, until } from '../support/sandbox.js';

const HANGING = ['--', 'sh', '-c', 'sleep 99; cat'];
const sleepers = async (box) => (await box.sh('grep -l ^sleep /proc/[0-9]*/comm')).stdout;
const sampleRuns = (box) =>
  until(async () => {
    const listed = await sleepers(box);
    return box.survivors().some((pid) => listed.includes(`/${pid}/`));
  }, 'a sample to run');

for (const signal of ['SIGINT', 'SIGKILL']) {
  test(`${signal} during a trial ends the run and its samples`, { f: seq(200) }, async (t, box) => {
    const run = box.start(['f', ...HANGING]);
    await sampleRuns(box);
    run.child.kill(signal);
    t.equal((await run.ended).signal, signal, 'the signal that it died by');
    t.equal(run.stderr, '', 'stderr');
  });
}

test('a job that shared a cancelled trial runs its own', { f: seq(200), g: seq(200) }, async (t, box) => {
  const run = box.start(['--', 'sh', '-c', '[ $GANGSAW_FILE = g ] || sleep 99; cat']);
  run.send('f\n');
  await sampleRuns(box);
  run.send('g\n');
  await until(() => run.all('job-started').length === 2);
  await run.finish('{"cancel":1}\n');
  t.equal(run.stdout, seq(200), "the second job's output");
  t.equal(run.stderr, '', 'stderr');
  t.equal(run.status, 0, 'the exit status');
  const statuses = run.all('job-ended').map(({ id, status }) => `${id} ${status}`);
  t.same(statuses, ['1 cancelled', '2 done'], 'no sample shows as a job');
});

test(
  'a job that began uncut for one worker is tried and cut on a resize',
  { f: seq(9000) },
  async (t, box) => {
    // No sample is long enough to be slowed.
    const script =
      '$| = 1; select(undef, undef, undef, 0.05) if $ENV{GANGSAW_SLOT} == 0 && ++$n > 3000 && ! -e "go"';
    const run = box.start(['-j1', '--', 'perl', '-pe', script]);
    run.send('f\n');
    await until(() => run.running.length === 1);
    t.same(run.all('trial-started'), [], 'one worker needs no trial');
    run.send('3\n');
    await until(() => run.all('work-started').some(({ start }) => start > 0), 'a second work');
    box.write('go', '');
    await run.finish();
    t.equal(run.stdout, seq(9000), 'the output');
    t.equal(run.stderr, '', 'stderr');
    t.equal(run.all('trial-ended')[0].verdict, 'splits', 'the verdict');
  },
);
