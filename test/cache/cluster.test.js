import { appendFileSync } from 'node:fs';
import { PYTHON, clusterTest, seq } from '../support/sandbox.js';
import { assertNothingReused, bytesRun, runCached } from './assertions.js';

clusterTest(
  "agents' works are kept on the client",
  { f: seq(5000), 'a.txt': 'one' },
  { a: 2 },
  async (t, box, cluster) => {
    box.write(
      'job.py',
      `import sys\nmark = open('${box.dir}' + '/a' + '.txt').read()\nfor line in sys.stdin: print(mark, line, end='')`,
    );
    const run = (...flags) => runCached(t, box, `${PYTHON} job.py`, { flags });
    await run(...cluster.flags);
    appendFileSync(box.path('f'), '7\n');
    t.equal(bytesRun(await run(...cluster.flags)), 2, 'only the new line is sent');
    t.equal(bytesRun(await run()), 0, 'a local run finds them too');
    box.write('a.txt', 'two');
    assertNothingReused(t, await run(...cluster.flags), /a.txt, which the command reads, has changed/);
  },
);
