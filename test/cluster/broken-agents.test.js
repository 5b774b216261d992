// An agent on which a command fails that runs on the others.
import { assertFailure, assertOutput } from '../support/cluster.js';
import { clusterTest, seq } from '../support/sandbox.js';

const FILE = seq(40, 10);
const SET_ASIDE = /agent bad is set aside, since it fails works that others finish/;

clusterTest(
  'a retry goes to another agent, and a broken one is set aside',
  { f: FILE },
  { bad: 2, good: 1 },
  async (t, box, cluster) => {
    const run = (...args) => box.run(['f', ...cluster.flags, '--range-size', '6', '--retries', '1', ...args]);
    for (const failure of ['exit 1', 'no-such-program']) {
      const script = `if [ $AGENT = bad ]; then ${failure}; else cat; fi`;
      const failing = await run('--split', '-c', script);
      assertOutput(t, failing, FILE, SET_ASIDE);
      t.ok(failing.all('work-failed').length < 10, `${failure}: it soon gets no more of the 20 works`);
    }
    const withRejects = await run('--rejects', 'rejected', '--split', '-c', '[ $AGENT = good ] && cat');
    assertOutput(t, withRejects, FILE, SET_ASIDE);
    t.notOk(box.read('rejected'), 'no record is blamed for the agent');

    const tried = await box.run([
      'f',
      ...cluster.flags,
      '--range-size',
      '6',
      '-c',
      '[ $AGENT = good ] && cat',
    ]);
    assertOutput(t, tried, FILE, SET_ASIDE);
    t.equal(tried.all('work-done').length, 20, "the agent does not sway the trial's verdict");

    await box.sh('cp /bin/cat agents/good/tool');
    const lacking = await run('--split', '--retries', '0', '--', './tool');
    assertOutput(t, lacking, FILE, /agent bad is set aside.*cannot run \.\/tool/);
  },
);

clusterTest('no agent is blamed for a bad record', { f: FILE }, { a: 1, b: 1 }, async (t, box, cluster) => {
  const args = ['f', ...cluster.flags, '--split', '--range-size', '12'];
  const script = ['--', 'perl', '-pe', 'die "bad\\n" if /0$/'];
  const rejecting = await box.run([...args, '--rejects', 'rejected', ...script]);
  t.equal(box.read('rejected'), '10\n20\n30\n40\n', 'the bad records are set aside');
  t.notMatch(rejecting.stderr, /agent \w is set aside/, 'and no agent is');
  assertFailure(t, await box.run([...args, ...script]), 255, /giving up after 3 attempts/);
  assertFailure(t, await box.run([...args, '--', 'no-such-program']), 127, /command not found/);
});
