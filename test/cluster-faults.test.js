import { clusterTest, exactly, isAlive, kill, lines, seq, until } from './support/sandbox.js';

const WAIT = 'until [ -e $SHARED/go ]; do sleep 0.05; done';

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
    await until(() => run.running.length === 3);
    kill(a.pid);
    kill(b.pid, 'SIGSTOP');
    await until(() => run.all('work-failed').length === 2, 'both works to be given up', 15_000);
    box.write('go', '');
    await cluster.addAgents({ d: 1 });
    kill(b.pid, 'SIGCONT');
    t.match(await run.ended, { stdout: exactly(seq(30)), status: 0 });
    t.same(
      run
        .all('work-failed')
        .map(({ agent }) => agent)
        .sort(),
      ['a', 'b'],
    );
    await until(
      async () => (await cluster.status()).agents.map(({ name }) => name).join() === 'b,c,d',
      'b to be back',
    );
    t.equal(
      lines((await box.run(['f', ...cluster.flags, '--', 'sh', '-c', 'cat >/dev/null; echo $AGENT'])).stdout)
        .sort()
        .join(),
      'b,c,d',
    );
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
    t.same((await cluster.status()).clients, []);
  },
);

clusterTest(
  'agents are launched by the records, and replaced',
  { f: seq(10) },
  {},
  async (t, box, cluster) => {
    const launch = ['--launch', 'echo >>launches; exec gangsaw agent --slots 1', '--records-per-agent', '4'];
    const run = box.start(
      ['f', ...cluster.flags, ...launch, '--terminate', '--range-size', '1', '-c', `${WAIT}; cat`],
      {
        env: { SHARED: box.dir },
      },
    );
    await until(() => run.running.length === 3);
    const { agents } = await cluster.status();
    t.same([box.read('launches').length, agents.map(({ launched }) => launched)], [3, [true, true, true]]);
    kill(agents[0].pid);
    await until(() => box.read('launches').length === 4 && run.running.length === 3);
    box.write('go', '');
    t.match(await run.ended, { stdout: exactly(seq(10)), status: 0 });
    t.same([box.read('launches').length, await cluster.redis.keys('*')], [4, []]);
    t.match(await box.run(['f', ...cluster.flags, ...launch.with(1, 'echo no quota >&2; exit 7')]), {
      status: 125,
      stderr: /cannot launch an agent: .*status 7: no quota/,
    });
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
    t.match(await box.run(['f', ...cluster.flags]), {
      status: 125,
      stderr: /terminating, and takes no new jobs/,
    });
    box.write('go', '');
    t.match(await working.ended, { stdout: exactly(seq(9)), status: 0 });
    t.same(
      (await Promise.all([terminating, ...cluster.agents].map(({ ended }) => ended))).map(
        ({ status }) => status,
      ),
      [0, 0, 0],
    );
    t.match(await idle.finish('f\n'), { status: 125, stderr: /takes no new jobs/ });
    t.same(await cluster.redis.keys('*'), ['not-ours']);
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
    t.match(await run.ended, {
      stdout: exactly(seq(9)),
      status: 0,
      stderr: /agent a left the cluster; retrying/,
    });
    t.match([await a.ended, await b.ended], [{ signal: 'SIGTERM' }, { status: 0, stderr: /no work for 4s/ }]);
  },
);

clusterTest('a launch that brings no usable agent is told of', { f: seq(9) }, {}, async (t, box, cluster) => {
  const launching = (command) =>
    box.start(['f', ...cluster.flags, '--records-per-agent', '9', '--launch', command]);
  t.match(await launching('GANGSAW_SECRET=another gangsaw agent --idle 3s').ended, {
    status: 125,
    stderr: /launched agents cannot be used.*another GANGSAW_SECRET/,
  });
  await until(async () => (await cluster.status()).strangers === 0);
  const run = launching('no-such-program &');
  await until(
    () => /waiting for a launched agent: .*no-such-program: command not found/.test(run.stderr),
    'a notice',
    10_000,
  );
  run.child.kill('SIGINT');
  await run.ended;
});
