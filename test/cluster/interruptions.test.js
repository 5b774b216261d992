// Redis restarts, and the client is stopped: the message names the cause, and no retry is spent.
import { WAIT, assertFailure, assertOutput } from '../support/cluster.js';
import { isAlive, kill, seq, until } from '../support/sandbox.js';
import { throughRedisTest } from '../support/through-redis.js';

/** Stderr that consists of lines with this cause, and of nothing else. */
const only = (cause) => new RegExp(`^(gangsaw: [^\\n]*: ${cause}; running the work again\\n)+$`);
const RESTARTED = 'Redis at \\S+ restarted, or its keys were deleted';

throughRedisTest('restarts of Redis spend no retry', { f: seq(9) }, { a: 2 }, async (t, box, cluster) => {
  const run = box.start(['f', '--range-size', '1', '--retries', '1', ...cluster.flags, '-c', `${WAIT}; cat`]);
  for (let restarts = 0; restarts < 3; restarts++) {
    await until(() => run.status !== undefined || run.all('work-started').length >= 2 * (restarts + 1));
    await cluster.restartServer();
  }
  await until(() => run.status !== undefined || run.all('work-failed').length >= 6);
  box.write('go', '');
  assertOutput(t, await run.ended, seq(9), only(RESTARTED));
});

throughRedisTest(
  'under --retries 0 a restart runs nothing twice',
  { f: 'x\n' },
  { a: 1 },
  async (t, box, cluster) => {
    const run = box.start(['f', '--retries', '0', ...cluster.flags, '-c', `cat >>$SHARED/ran; ${WAIT}`]);
    await until(() => box.read('ran'));
    await cluster.restartServer();
    assertFailure(t, await run.ended, 125, new RegExp(RESTARTED));
    t.equal(box.read('ran'), 'x\n', 'the work ran once');
  },
);

throughRedisTest(
  'a restart from an old snapshot is told too',
  { f: seq(9) },
  { a: 1 },
  async (t, box, cluster) => {
    const run = box.start([...cluster.flags, '-c', `${WAIT}; cat`]);
    const renewal = async () => (await cluster.client())?.renewal;
    await until(renewal);
    await cluster.redis.mset(Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`other:${n}`, n])));
    await cluster.redis.save();
    const saved = await renewal();
    run.send('f\n');
    await until(async () => run.running.length === 1 && (await renewal()) !== saved, 'a later renewal');
    // Redis refuses commands while it loads, which these settings stretch to a second.
    await cluster.restartServer(['--key-load-delay', 2000, '--loading-process-events-interval-bytes', 1024]);
    await until(() => run.all('work-failed').length === 1);
    box.write('go', '');
    assertOutput(t, await run.finish(), seq(9), only(RESTARTED));
  },
);

throughRedisTest('a client that was stopped says so', { f: seq(9) }, { a: 1 }, async (t, box, cluster) => {
  const run = box.start(['f', '--retries', '1', ...cluster.flags, '-c', `${WAIT}; cat`]);
  const { pid } = await until(() => run.running[0]);
  kill(run.pid, 'SIGSTOP');
  await until(() => !isAlive(pid), 'the agent to drop the work');
  box.write('go', '');
  kill(run.pid, 'SIGCONT');
  const cause = 'this process was stopped for \\d+s, so the cluster dropped its works';
  assertOutput(t, await run.ended, seq(9), only(cause));
});

throughRedisTest(
  'a Redis that was silent for a lease is named',
  { f: seq(9) },
  { a: 1 },
  async (t, box, cluster) => {
    const run = box.start(['f', ...cluster.flags, '-c', `${WAIT}; cat`]);
    const { pid } = await until(() => run.running[0]);
    kill(cluster.server.pid, 'SIGSTOP');
    await until(() => !isAlive(pid), 'the agent to drop the work');
    box.write('go', '');
    kill(cluster.server.pid, 'SIGCONT');
    assertOutput(t, await run.ended, seq(9), /was out of reach for \d+s; running the work again/);
    t.notMatch(run.stderr, /agent/, 'no agent is blamed');
  },
);

throughRedisTest(
  'a run gives up on a Redis that keeps losing its keys',
  { f: 'x\n' },
  { a: 1 },
  async (t, box, cluster) => {
    const run = box.start(['f', ...cluster.flags, '-c', `${WAIT}; cat`]);
    await until(() => run.running.length === 1);
    // Deleting only the client's presence spares the test the wait for the agent to come back.
    const { key: clientKey } = await cluster.client();
    for (let losses = 0; losses < 10; losses++) {
      await until(() => run.all('work-started').length > losses);
      await cluster.redis.del(clientKey);
    }
    assertFailure(t, await run.ended, 125, /giving up after 10 interruptions with no work done\n$/);
  },
);
