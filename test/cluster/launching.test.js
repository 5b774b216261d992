// Agents that a client starts with --launch.
import { WAIT, assertFailure, assertOutput } from '../support/cluster.js';
import { clusterTest, kill, lines, seq, until } from '../support/sandbox.js';

/** Starts a run on ten records whose works wait for `go`. */
function startLaunching(box, cluster, command, recordsPerAgent) {
  const launch = ['--launch', command, '--records-per-agent', `${recordsPerAgent}`, '--terminate'];
  const args = ['f', ...cluster.flags, ...launch, '--split', '--range-size', '1', '-c', `${WAIT}; cat`];
  return box.start(args, { env: { SHARED: box.dir } });
}

clusterTest(
  'agents are launched by the records, and replaced',
  { f: seq(10) },
  {},
  async (t, box, cluster) => {
    const launchCount = () => lines(box.read('launches')).length;
    const run = startLaunching(box, cluster, 'echo x >>launches; exec gangsaw agent --slots 1', 4);
    await until(() => run.running.length === 3);
    const { agents } = await cluster.status();
    t.equal(launchCount(), 3, 'one launch for each four records');
    t.equal(agents.filter(({ launched }) => launched).length, 3, 'each agent knows that it was launched');
    kill(agents[0].pid);
    await until(() => launchCount() === 4 && run.running.length === 3);
    box.write('go', '');
    assertOutput(t, await run.ended, seq(10), /^[^\n]*died, froze or was cut off; retrying[^\n]*\n$/);
    t.equal(launchCount(), 4, 'the dead agent was replaced once');
    t.same(await cluster.redis.keys('*'), [], 'no key is left');
  },
);

clusterTest(
  'a command that ends with its agent has not failed',
  { f: seq(10) },
  {},
  async (t, box, cluster) => {
    // As with ssh, the command exits 255 when its agent dies. The second agent is slow to come.
    const command = `[ $GANGSAW_LAUNCH = 1 ] || ${WAIT}; gangsaw agent -q --slots 1 || exit 255`;
    const run = startLaunching(box, cluster, command, 5);
    await until(() => run.running.length === 1);
    kill((await cluster.status()).agents[0].pid);
    await until(() => run.all('work-failed').length === 1);
    box.write('go', '');
    assertOutput(t, await run.ended, seq(10), /died, froze or was cut off; retrying/);
    t.notMatch(run.stderr, /--launch exited/, 'no launch is said to have failed');
  },
);

clusterTest(
  'a launch that fails beside a good one is repeated',
  { f: seq(10) },
  {},
  async (t, box, cluster) => {
    const failLate = 'until [ -e fail ]; do sleep 0.02; done; echo no quota >&2; exit 7';
    const command = `[ $GANGSAW_LAUNCH != 1 ] || { ${failLate}; }; exec gangsaw agent --slots 1`;
    const run = startLaunching(box, cluster, command, 5);
    await until(() => run.running.length === 1);
    box.write('fail', '');
    await until(() => run.running.length === 2);
    box.write('go', '');
    assertOutput(t, await run.ended, seq(10), /^gangsaw: --launch exited with status 7: no quota\n$/);
  },
);

clusterTest(
  'a launch that brings no usable agent is told of',
  { f: seq(10) },
  {},
  async (t, box, cluster) => {
    const failing = startLaunching(box, cluster, 'echo no quota >&2; exit 7', 4);
    assertFailure(t, await failing.ended, 125, /cannot launch an agent: .*status 7: no quota/);

    const foreign = startLaunching(box, cluster, 'GANGSAW_SECRET=another gangsaw agent --idle 3s', 10);
    assertFailure(t, await foreign.ended, 125, /launched agents cannot be used.*another GANGSAW_SECRET/);
    await until(async () => (await cluster.status()).strangers === 0);

    const missing = startLaunching(box, cluster, 'no-such-program &', 10);
    await until(() => missing.stderr.includes('waiting for a launched agent'));
    t.match(
      missing.stderr,
      /agent: .*no-such-program: command not found/,
      "the notice has the command's stderr",
    );
    missing.child.kill('SIGINT');
    await missing.ended;
  },
);

clusterTest(
  'agents are launched for a job that waits for its trial',
  { f: seq(10) },
  {},
  async (t, box, cluster) => {
    const launch = [
      '--launch',
      'echo x >>launches; exec gangsaw agent --slots 1',
      '--records-per-agent',
      '5',
    ];
    const run = await box.run(['f', ...cluster.flags, ...launch, '--terminate', '--', 'perl', '-pe', '1']);
    assertOutput(t, run, seq(10));
    t.equal(run.all('trial-ended')[0].verdict, 'splits', 'the verdict');
    t.equal(lines(box.read('launches')).length, 2, 'one launch for each five records');
  },
);
