// A flow's jobs that run on the client of a cluster.
import { availableParallelism } from 'node:os';
import { assertOutput } from '../support/cluster.js';
import { clusterTest, lines, seq } from '../support/sandbox.js';

const flowOf = (jobs) =>
  Object.entries(jobs)
    .map(([head, settings]) => `${head}:${JSON.stringify(settings)}\n`)
    .join('');
const idsOnAgents = (run) => [...new Set(run.all('work-done').flatMap(({ id, agent }) => (agent ? id : [])))];

clusterTest(
  "commands that write or read the flow's files run on the client",
  {
    'app.log': 'ERROR new\nfine\n',
    'today.log': 'ERROR old\nERROR old\n',
    'fetch.sh': 'cp app.log today.log; echo copied >&3',
    flow: flowOf({
      'fetch:exec': { command: 'sh fetch.sh' },
      'errors:split': {
        after: 'fetch.copied',
        path: 'today.log',
        command: ['grep', 'ERROR'],
        output: 'errors.log',
      },
      'tell:exec': { after: 'errors', command: ['wc', '-l', 'errors.log'] },
      'other:exec': { after: 'errors', command: 'true' },
      'sent:exec': { after: 'errors', command: 'echo errors.log >/dev/null', local: false },
    }),
  },
  { a: 2 },
  async (t, box, cluster) => {
    const run = await box.run(['flow', 'flow', ...cluster.flags]);
    assertOutput(t, run, '1 errors.log\n', /running fetch, tell on this host/);
    t.same(new Set(idsOnAgents(run)), new Set(['errors', 'other', 'sent']), 'the rest run on the agent');
  },
);

clusterTest(
  '"local": true keeps any job on the client, within its own worker count',
  {
    f: seq(80, 10),
    flow: flowOf({
      'a:exec': { command: 'echo ${AGENT:-client}', local: true },
      'b:split': {
        after: 'a',
        path: 'f',
        rangeSize: 3,
        merge: 'concat',
        command: 'echo + >>log; sleep 0.02; cat; echo - >>log',
        output: 'b.out',
        local: true,
      },
      'c:mapreduce': {
        after: 'b',
        path: 'b.out',
        map: '[ ! "$AGENT" ] && cut -c1',
        reduce: 'uniq -c',
        output: 'c.out',
        local: true,
      },
    }),
  },
  { a: 200 },
  async (t, box, cluster) => {
    const run = await box.run(['flow', 'flow', ...cluster.flags]);
    assertOutput(t, run, 'client\n');
    t.same(idsOnAgents(run), [], 'no work ran on an agent');
    t.equal(box.read('c.out'), (await box.sh('cut -c1 f | uniq -c')).stdout, 'the output is right');
    let running = 0;
    const runningAfterEachLine = lines(box.read('log')).map((line) => (running += line === '+' ? 1 : -1));
    t.ok(
      Math.max(...runningAfterEachLine) <= Math.max(4, availableParallelism()),
      'the client is not swamped',
    );
  },
);
