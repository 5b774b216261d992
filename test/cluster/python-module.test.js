import { assertOutput } from '../support/cluster.js';
import { clusterTest, seq } from '../support/sandbox.js';

const FILES = {
  't.csv': `n,note\n${seq(30_000).replaceAll('\n', ',"a\nb"\n')}`,
  f: 'b a\nb\n',
  'code/rows.py': `import os
from tools.arithmetic import double
assert not __file__.startswith(os.environ["CLIENT"])
def process_row(row):
    return {"twice": double(row["n"])}
`,
  'code/tools/__init__.py': '',
  'code/tools/arithmetic.py': 'from .factor import FACTOR\ndouble = lambda text: FACTOR * int(text)\n',
  'code/tools/factor.py': 'FACTOR = 2\n',
  'code/model.txt': 'a model',
  'code/beside.py': `import os, pathlib
assert not __file__.startswith(os.environ["CLIENT"])
process = lambda record: (pathlib.Path(__file__).parent / "model.txt").read_text()
`,
  'elsewhere/f': 'c\n',
  'code/count.py': `from tools.arithmetic import double
map = lambda record: [(word, 1) for word in record.split()]
reduce = lambda word, counts: double(sum(counts))
`,
};

clusterTest('a Python module goes to the agents with what it imports', FILES, {}, async (t, box, cluster) => {
  box.env.CLIENT = box.path('code');
  await cluster.addAgents({ a: 2 });
  const rows = await box.run([...cluster.flags, 't.csv', '--module', 'code/rows.py']);
  assertOutput(t, rows, `twice\n${seq(30_000).replace(/\d+/g, (n) => String(2 * n))}`);
  const counts = await box.run(['mapreduce', ...cluster.flags, 'f', '--module', 'code/count.py']);
  assertOutput(t, counts, 'a\t2\nb\t4\n');
  const beside = await box.run([
    ...cluster.flags,
    'f',
    '--module',
    'code/beside.py',
    '--send',
    'code/model.txt',
  ]);
  assertOutput(t, beside, 'a model\na model\n');
  const outside = ['mapreduce', ...cluster.flags, 'f', '--module', '../code/count.py'];
  assertOutput(t, await box.run(outside, { cwd: box.path('elsewhere') }), 'c\t2\n');
});
