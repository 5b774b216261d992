import { existsSync, readdirSync } from 'node:fs';
import { ONCE, test, until } from '../support/sandbox.js';

// Threads start only after tens of megabytes, and take a moment more to be ready.
const MAKE_INPUT = 'yes "a line of a big file" | head -n 8000000 | cat -n >big';

async function bigBox(box) {
  await box.sh(MAKE_INPUT);
  return (await box.sh('tr a-z A-Z <big | cksum')).stdout;
}

test('bytes that threads pump come out whole, through trims, resizes and kills', {}, async (t, box) => {
  const expected = await bigBox(box);
  const dying = `[ $GANGSAW_START -lt 140000000 ] || ! ${ONCE} || { head -c 9000000; kill -9 $$; }; tr a-z A-Z`;
  const run = box.start(['-j2', '--merge', 'concat', '-o', 'out', '-c', dying]);
  run.send('big\n');
  for (const [works, workers] of [
    [4, 5],
    [8, 1],
    [11, 3],
  ]) {
    await until(() => run.all('work-done').length >= works || run.all('job-ended').length > 0);
    run.send(`${workers}\n`);
  }
  run.child.stdin.end();
  await run.ended;
  t.equal(run.status, 0, 'status');
  t.equal((await box.sh('cksum <out')).stdout, expected, 'output');
  t.ok(run.all('work-failed').length > 0, 'a worker was killed');
});

test('only a large run starts a thread', { small: 'a\nb\n' }, async (t, box) => {
  await bigBox(box);
  const run = box.start(['-j2', '-o', 'out', '--', 'cat']);
  const threads = () => readdirSync(`/proc/${run.child.pid}/task`).length;
  const threadsAfter = async (path, jobs) => {
    run.send(`${path}\n`);
    await until(() => run.all('job-ended').length === jobs);
    return threads();
  };
  const afterOne = await threadsAfter('small', 1);
  t.equal(await threadsAfter('small', 2), afterOne, 'threads after small files');
  t.ok((await threadsAfter('big', 3)) > afterOne, 'there is one more after a big file');
  run.child.stdin.end();
  await run.ended;
});

test('an input that is cut short under a thread fails the job', {}, async (t, box) => {
  await bigBox(box);
  const cutting = '[ $GANGSAW_START -lt 140000000 ] || { head -c 5000000; truncate -s 1000 big; }; cat';
  const run = await box.run(['-j2', '--merge', 'concat', '-o', 'out', 'big', '-c', cutting]);
  t.equal(run.status, 125, 'status');
  t.notOk(existsSync(box.path('out')), 'there is no output');
});
