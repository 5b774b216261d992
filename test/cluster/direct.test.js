// Agents that read their ranges themselves.
import { readdirSync, statSync } from 'node:fs';
import { WAIT, assertFailure, assertOutput, trimsWhenCountFalls } from '../support/cluster.js';
import { clusterTest, splitClusterTest, seq, until } from '../support/sandbox.js';

const BIG = seq(3_000_000);

function hasOpen(pid, path) {
  const file = statSync(path);
  return readdirSync(`/proc/${pid}/fd`)
    .map((fd) => statSync(`/proc/${pid}/fd/${fd}`, { throwIfNoEntry: false }))
    .some((open) => open?.ino === file.ino && open.dev === file.dev);
}

clusterTest(
  'an agent that sees the file reads its range, and one that does not gets it through Redis',
  { f: BIG, 't.csv': `id\n${seq(5)}` },
  { a: 1 },
  async (t, box, cluster) => {
    const counting = ['f', ...cluster.flags, '--range-size', '4M', '--', 'grep', '-c', '7'];
    const expected = (await box.sh('grep -c 7 f')).stdout;
    const before = await cluster.bytesCarried();
    assertOutput(t, await box.run(counting), expected);
    t.ok((await cluster.bytesCarried()) - before < BIG.length / 100, 'Redis carries under 1% of the bytes');
    const withHeader = await box.run(['t.csv', ...cluster.flags, '--range-size', '2', '--', 'cut', '-f1']);
    assertOutput(t, withHeader, box.read('t.csv'));

    await cluster.addAgents({ b: 1 }, { flags: ['--no-direct-reads'] });
    const mixed = await box.run(counting);
    assertOutput(t, mixed, expected);
    t.equal(new Set(mixed.all('work-done').map(({ agent }) => agent)).size, 2, 'both agents took part');
  },
);

clusterTest('another file of the same name is never used', { f: BIG }, {}, async (t, box, cluster) => {
  const run = box.start(['f', ...cluster.flags, '--retries', '0', '--', 'cat']);
  await until(() => hasOpen(run.child.pid, box.path('f')));
  // The copy has the size, the time and the sampled bytes of the file that the client has open.
  const edit = 'printf x | dd of=copy bs=1 seek=5000 conv=notrunc status=none';
  await box.sh(`cp f copy; ${edit}; touch -r f copy; mv copy f`);
  await cluster.addAgents({ a: 2 });
  assertOutput(t, await run.ended, BIG);
  t.same(run.all('work-failed'), [], 'that costs no attempt');
});

splitClusterTest('a work that its agent reads is trimmed', { f: BIG }, { a: 3 }, trimsWhenCountFalls);

clusterTest(
  'a file that changes under an agent fails the job',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    const run = box.start(['f', ...cluster.flags, '--split', '--range-size', '1G', '-c', `${WAIT}; cat`]);
    await until(() => run.running.length === 1);
    await box.sh('truncate -s 5M f; touch go');
    assertFailure(t, await run.ended, 125, /the input was truncated during the run/);
    t.equal(run.stdout, '', 'nothing is printed');
  },
);
