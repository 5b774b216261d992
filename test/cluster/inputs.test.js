import { clusterTest, seq } from '../support/sandbox.js';
import { objectServer } from '../support/servers.js';

const f = seq(400_000);

for (const flags of [[], ['--no-direct-reads']]) {
  const how = flags.length === 0 ? 'that may read them' : 'through Redis';
  clusterTest(`inputs with no descriptor reach agents ${how}`, { f }, {}, async (t, box, cluster) => {
    await cluster.addAgents({ a: 2 }, { flags });
    await box.sh('bgzip -l1 <f >f.gz');
    const server = await objectServer(t, f);
    const cases = {
      BGZF: { inputs: ['f.gz'], expected: f },
      'a URL': { inputs: [`${server.url}/f`], expected: f },
      'several as one': { inputs: ['--as-one', 'f', 'f.gz'], expected: f + f },
    };
    for (const [name, { inputs, expected }] of Object.entries(cases)) {
      const run = await box.run([...inputs, '--range-size=1M', ...cluster.flags, '--', 'cat']);
      t.equal(run.status, 0, `${name}: the status`);
      t.ok(run.stdout === expected, `${name}: the output`);
    }
  });
}

const SMALL = { 'a.txt': '1\n2\n', b: '3\n4\n' };

clusterTest('pairs and the names of {in} reach agents', SMALL, {}, async (t, box, cluster) => {
  await cluster.addAgents({ a: 2 });
  await box.sh('zip -q packed.zip a.txt');
  const printName = [...cluster.flags, '--split', '--range-size=1M', '--', 'basename', '{in}'];
  t.equal((await box.run(['packed.zip', ...printName])).stdout, 'a.txt\n', 'the file in a zip');
  t.equal((await box.run(['--as-one', 'a.txt', 'b', ...printName])).stdout, 'a.txt\n', 'several as one');
  const paired = await box.run(['--paired', 'a.txt', 'b', '--range-size=1', ...cluster.flags, '--', 'cat']);
  t.equal(paired.stdout, '1\n3\n2\n4\n', 'a pair');
});

clusterTest(
  'a sample that is longer than a chunk reaches an agent',
  { wide: `${'x'.repeat(2000)}\n`.repeat(500) },
  { a: 2 },
  async (t, box, cluster) => {
    const run = await box.run(['wide', ...cluster.flags, '--', 'dd', 'status=none']);
    t.ok(run.stdout === box.read('wide'));
    t.match(run.all('trial-ended'), [{ verdict: 'splits' }]);
  },
);
