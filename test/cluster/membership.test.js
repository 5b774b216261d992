// Agents and clients that join, leave, die or are terminated.
import { WAIT, assertFailure, assertOutput } from '../support/cluster.js';
import { splitClusterTest as clusterTest, isAlive, kill, lines, seq, until } from '../support/sandbox.js';

clusterTest(
  'a killed agent and a frozen one lose their works, and a slow healthy one does not',
  { f: seq(30) },
  { a: 1, b: 1, c: 1 },
  async (t, box, cluster) => {
    const [a, b] = cluster.agents;
    // What b's first work prints would show in the output if its late result were taken.
    const run = box.start([
      'f',
      '--range-size',
      '9',
      ...cluster.flags,
      '-c',
      `if [ $AGENT = b ] && mkdir m 2>/dev/null; then echo late; fi; ${WAIT}; cat`,
    ]);
    await until(() => run.running.length === 3 && box.list('agents/b').includes('m'));
    kill(a.pid);
    kill(b.pid, 'SIGSTOP');
    await until(() => run.all('work-failed').length === 2, 'both works to be given up', 15_000);
    box.write('go', '');
    await cluster.addAgents({ d: 1 });
    kill(b.pid, 'SIGCONT');
    assertOutput(t, await run.ended, seq(30), /agent a died, froze or was cut off; retrying/);
    const blamed = run.all('work-failed').map(({ agent }) => agent);
    t.same(blamed.sort(), ['a', 'b'], 'only the killed and the frozen agent lose a work');
    await until(
      async () => (await cluster.status()).agents.map(({ name }) => name).join() === 'b,c,d',
      'b to be back',
    );
    const next = await box.run(['f', ...cluster.flags, '--', 'sh', '-c', 'cat >/dev/null; echo $AGENT']);
    t.same(lines(next.stdout).sort(), ['b', 'c', 'd'], 'the thawed agent takes works again');
  },
);

clusterTest(
  "a cancelled or dead client's works stop, and its keys go",
  { f: 'x\n' },
  { a: 1 },
  async (t, box, cluster) => {
    const run = box.start([...cluster.flags, '--', 'sleep', '99']);
    for (const [id, stop] of [
      [1, () => run.send('{"cancel":1}\n')],
      [2, () => run.child.kill('SIGKILL')],
    ]) {
      run.send('f\n');
      const { pid } = await until(() => run.running.find((work) => work.id === id));
      stop();
      await until(() => !isAlive(pid));
    }
    const [agentId] = await until(() =>
      cluster.redis.smembers('gangsaw:members').then((members) => members.length === 1 && members),
    );
    await until(async () =>
      (await cluster.redis.keys('*')).every((key) => key.includes(agentId) || key === 'gangsaw:members'),
    );
    t.same((await cluster.status()).clients, [], 'the client is off the roster');
  },
);

clusterTest(
  'terminate lets accepted jobs finish, takes no new ones, and leaves no key',
  { f: seq(9) },
  { a: 1, b: 1 },
  async (t, box, cluster) => {
    await cluster.redis.set('not-ours', '1');
    const working = box.start(['f', '--range-size', '1', ...cluster.flags, '-c', `${WAIT}; cat`]);
    const idle = box.start([...cluster.flags, '--', 'cat']);
    await until(async () => working.running.length === 2 && (await cluster.status()).clients.length === 2);
    const terminating = box.start(['cluster', 'terminate', ...cluster.flags], { events: false });
    await until(async () => (await cluster.status()).clients.length === 1);
    assertFailure(t, await box.run(['f', ...cluster.flags]), 125, /terminating, and takes no new jobs/);
    box.write('go', '');
    assertOutput(t, await working.ended, seq(9));
    t.equal((await terminating.ended).status, 0, 'terminate succeeds');
    for (const agent of cluster.agents) t.equal((await agent.ended).status, 0, `agent ${agent.name} exits 0`);
    assertFailure(t, await idle.finish('f\n'), 125, /takes no new jobs/);
    t.same(await cluster.redis.keys('*'), ['not-ours'], 'all our keys are gone, and no other');
  },
);

clusterTest(
  'a run waits for an agent, which may leave mid-run or when idle',
  { f: seq(9) },
  {},
  async (t, box, cluster) => {
    const run = box.start([
      'f',
      '--range-size',
      '1',
      ...cluster.flags,
      '-c',
      '[ $AGENT = b ] || sleep 99; cat',
    ]);
    await until(() => run.stderr.includes('waiting for an agent'));
    const [a] = await cluster.addAgents({ a: 1 });
    await until(() => run.running.length === 1);
    a.child.kill('SIGTERM');
    const [b] = await cluster.addAgents({ b: 1 }, { flags: ['--idle', '4s'] });
    assertOutput(t, await run.ended, seq(9), /agent a left the cluster; retrying/);
    t.equal((await a.ended).signal, 'SIGTERM', 'an agent that is signalled ends by that signal');
    t.equal((await b.ended).status, 0, 'an idle agent exits 0');
    t.match(b.stderr, /no work for 4s/, 'and says why');
  },
);

clusterTest(
  "an idle agent's keys all lapse unless it renews them",
  { f: seq(9) },
  { a: 1 },
  async (t, box, cluster) => {
    const { redis } = cluster;
    assertOutput(t, await box.run(['f', ...cluster.flags, '--', 'cat']), seq(9));
    const lastingKeys = async () => {
      const keys = await redis.keys('*');
      const timesLeft = await Promise.all(keys.map((key) => redis.pttl(key)));
      return keys.filter((_, index) => timesLeft[index] === -1);
    };
    await t.resolves(
      until(async () => (await lastingKeys()).length === 0),
      'every key gets a time to live',
    );
  },
);
