// A command that fails on an agent.
import { SCRIPTS, tracebacks, withBadLines } from '../support/failing-scripts.js';
import { clusterTest, kill, until } from '../support/sandbox.js';

const FILES = { ...SCRIPTS, f: withBadLines(60_000, 5112, 25_000, 58_000) };

clusterTest(
  "it gives the serial run's stdout, and one traceback",
  FILES,
  { a: 2, b: 2 },
  async (t, box, cluster) => {
    for (const script of ['crash.py', 'validate.py']) {
      const serial = await box.sh(`python3 ${script} <f`);
      const run = await box.run([...cluster.flags, 'f', '--', 'python3', script]);
      t.ok(run.stdout === serial.stdout, script);
      t.equal(run.status, 1, script);
      t.equal(tracebacks(run), tracebacks(serial), script);
    }
  },
);

clusterTest('it is not repeated if it appends', FILES, { a: 1, b: 1 }, async (t, box, cluster) => {
  const run = await box.run([...cluster.flags, 'f', '-c', 'wc -l | tee -a $SHARED/counts; exit 2']);
  t.equal(run.stdout, '60000\n');
  t.equal(run.status, 2);
  t.equal(box.read('counts'), '60000\n');
});

clusterTest('nor is it when its agent is lost', { f: '1\n' }, { a: 1, b: 1 }, async (t, box, cluster) => {
  const script = 'cat >>$SHARED/seen; [ $GANGSAW_ATTEMPT != 1 ] || sleep 600';
  const run = box.start([...cluster.flags, 'f', '-c', script]);
  await until(() => box.read('seen') === '1\n' && run.running.length > 0);
  kill(cluster.agents.find(({ name }) => name === run.running[0].agent).pid);
  await run.finish();
  t.equal(box.read('seen'), '1\n');
  t.match(run, { status: 125, stderr: /not run again, since it appends/ });
});
