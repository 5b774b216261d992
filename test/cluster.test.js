import { mapReduce } from 'gangsaw';
import t from 'tap';
import { place } from '../dist/lib/src/plan/placement.js';
import { SECRET } from './support/cluster.js';
import './support/library.js';
import { clusterTest, lines, persistent, seq, until } from './support/sandbox.js';

const WAIT = 'until [ -e $SHARED/go ]; do sleep 0.02; done';
const agentsOf = (run) =>
  run
    .all('work-started')
    .sort((one, other) => one.start - other.start)
    .map(({ agent }) => agent)
    .join('');

t.test('placement', async (t) => {
  const agents = [
    { name: 'b', id: '2', slots: 4, own: 1, others: 0 },
    { name: 'a', id: '1', slots: 2, own: 0, others: 0 },
    { name: 'c', id: '3', slots: 8, own: 0, others: 8 },
  ];
  t.equal(place('least-loaded', agents, undefined, 0).name, 'b');
  t.same(
    agents.map((last) => place('round-robin', agents, last, 0).name),
    ['a', 'b', 'a'],
    'a full agent is passed over',
  );
  t.same(
    [0, 0.99].map((chance) => place('random', agents, undefined, chance).name),
    ['a', 'b'],
  );
  t.equal(
    place('least-loaded', agents.slice(2), undefined, 0).name,
    'c',
    'a work waits its turn behind other clients',
  );
  t.equal(place('least-loaded', [{ ...agents[1], own: 2 }], undefined, 0), undefined);
});

clusterTest(
  'every worker form and command runs on agents that share no disk',
  {
    f: seq(50_000),
    big: seq(3_000_000),
    't.csv': 'id,t\n1,"a\nb"\n2,c\n',
    empty: '',
    'twice.mjs': 'import { twice } from "./helper.cjs"; export default (record) => twice(record);',
    'helper.cjs': 'require("node:os"); exports.twice = (text) => text + text;',
    'post.mjs':
      'export default (_, messages) => { messages.post("half"); console.log(messages.isPosted("a")); };',
    flow: 'a:exec:{"command":"echo ${AGENT:+remote}"}\nb:post.mjs:{"after":["a"]}\nc:sleep:{"seconds":0,"after":["b.half"]}\n',
  },
  { a: 2, b: 1, c: 1 },
  async (t, box, cluster) => {
    for (const args of [
      ['f', 'empty', '--', 'grep', '77'],
      ['f', '-c', 'tr 1 x | sort -r'],
      ['f', ...persistent()],
      ['f', '--module', 'twice.mjs'],
      ['big', '--', 'tac'],
      ['t.csv', '--range-size', '1', '--', 'perl', '-pe', '1'],
      ['f', '--', 'no-such-command'],
      ['mapreduce', 'f', 't.csv', '--module', 'word-count'],
      ['mapreduce', 'f', '--map', 'cut -c1', '--reduce', 'uniq -c'],
    ]) {
      const [local, remote] = [await box.run(args), await box.run(args.toSpliced(1, 0, ...cluster.flags))];
      t.same(
        [remote.stdout === local.stdout, remote.status, remote.stderr],
        [true, local.status, local.stderr],
        args.join(' '),
      );
      t.ok(remote.all('work-done').every(({ agent }) => 'abc'.includes(agent)));
    }
    t.match(JSON.parse((await box.run(['f', ...cluster.flags])).stdout), { words: 50_000 });
    t.match(await box.run(['flow', 'flow', ...cluster.flags]), { stdout: /^remote\ntrue\n$/, status: 0 });
    const noisy = await box.run([
      'empty',
      ...cluster.flags,
      '-c',
      'echo "[$GANGSAW_SECRET$GANGSAW_CLUSTER]"; seq 300000 >&2',
    ]);
    t.same([noisy.stdout, noisy.stderr === seq(300_000)], ['[]\n', true]);
    const { text } = await mapReduce({
      cluster: cluster.url,
      secret: SECRET,
      input: box.path('f'),
      map: (n) => [[n.length, 1]],
      reduce: (_, ones) => [...ones].length,
    });
    t.equal(text, '1\t9\n2\t90\n3\t900\n4\t9000\n5\t40001\n');
    t.match(
      (await box.run(['cluster', 'status', ...cluster.flags], { events: false })).stdout,
      /^3 agents, 4 slots, 0 clients\n[^]*\na +\d+ +2 +0 +0\n/,
    );
  },
);

clusterTest(
  'the policies place works as they say',
  { f: seq(6) },
  { a: 1, b: 3, c: 2 },
  async (t, box, cluster) => {
    const placed = async (...flags) =>
      agentsOf(await box.run(['f', '--range-size', '1', ...cluster.flags, ...flags, '--', 'cat']));
    t.equal(await placed('-j1', '--schedule', 'round-robin'), 'abcabc');
    t.equal(await placed('-j1'), 'bbbbbb');
    t.equal(
      [...(await placed('--schedule', 'random'))].sort((one, other) => one.localeCompare(other)).join(''),
      'abbbcc',
      '-j defaults to all the slots',
    );
  },
);

clusterTest(
  'two clients share the agents, and no agent exceeds its slots',
  { f: seq(40), g: seq(40, 100) },
  { a: 1, b: 2 },
  async (t, box, cluster) => {
    const script = `echo + $GANGSAW_FILE >>log; ${WAIT}; sleep 0.02; cat; echo - >>log`;
    const runs = ['f', 'g'].map((file) =>
      box.start([file, '--range-size', '6', ...cluster.flags, '-c', script]),
    );
    await until(async () => (await cluster.status()).agents.every(({ slots, waiting }) => waiting === slots));
    box.write('go', '');
    t.same(
      (await Promise.all(runs.map(({ ended }) => ended))).map(({ stdout }) => stdout),
      [seq(40), seq(40, 100)],
    );
    for (const [name, slots] of [
      ['a', 1],
      ['b', 2],
    ]) {
      let running = 0;
      const log = lines(box.read(`agents/${name}/log`));
      t.equal(Math.max(...log.map((line) => (running += line === '-' ? -1 : 1))), slots);
      t.same(
        new Set(log.filter((line) => line !== '-').slice(0, 2 * slots)),
        new Set(['+ f', '+ g']),
        'neither waits for the other to finish',
      );
    }
  },
);

clusterTest(
  "a work that waits behind another client's moves to a slot that comes free",
  { f: 'x\n' },
  { a: 1 },
  async (t, box, cluster) => {
    const holder = box.start(['f', ...cluster.flags, '-c', `${WAIT}; cat`]);
    await until(() => holder.running.length === 1);
    const run = box.start([
      'f',
      ...cluster.flags,
      '--retries',
      '0',
      '-c',
      'cat; echo $AGENT | tee -a $SHARED/ran',
    ]);
    await until(async () => (await cluster.status()).agents[0].waiting === 1);
    await cluster.addAgents({ b: 1 });
    t.match(await run.ended, { stdout: /^x\nb\n$/, status: 0, stderr: /^$/ });
    box.write('go', '');
    t.same([(await holder.ended).status, box.read('ran')], [0, 'b\n']);
  },
);

clusterTest(
  'nothing unsigned, altered or replayed is run',
  { f: 'x\n' },
  { a: 1 },
  async (t, box, cluster) => {
    const {
      redis,
      agents: [agent],
    } = cluster;
    const args = ['f', ...cluster.flags, '--retries', '0', '-c', 'cat >>ran'];
    t.match(await box.run(args, { env: { GANGSAW_SECRET: '' } }), {
      status: 2,
      stderr: /needs GANGSAW_SECRET/,
    });
    t.match(await box.run(args, { env: { GANGSAW_SECRET: 'another' } }), {
      status: 125,
      stderr: /another GANGSAW_SECRET/,
    });
    t.match(
      await box.run(['cluster', 'terminate', ...cluster.flags], {
        events: false,
        env: { GANGSAW_SECRET: 'another' },
      }),
      {
        status: 125,
      },
    );

    // While a first work holds the slot, a second lies in Redis, where it can be changed.
    const tampered = async (change) => {
      await box.sh('rm -f go');
      const holder = box.start(['f', ...cluster.flags, '-c', `${WAIT}; cat`]);
      await until(() => holder.running.length === 1);
      const victim = box.start(args);
      const [queue] = await until(() =>
        redis.keys('gangsaw:*:wait').then((keys) => keys.length === 1 && keys),
      );
      const id = await redis.lindex(queue, 0);
      await change({ queue, id, job: queue.replace(/wait$/, id) });
      box.write('go', '');
      return (await Promise.all([victim.ended, holder.ended]))[0];
    };
    t.match(
      await tampered(async ({ job }) =>
        redis.hset(job, 'data', (await redis.hget(job, 'data')).replace('>>ran', '>>bad')),
      ),
      {
        status: 125,
      },
    );
    t.match(agent.stderr, /refused a work that is unsigned or altered/);
    t.match(
      await tampered(async ({ id }) => {
        const [key] = await redis.keys(`gangsaw:*:input:${id}`);
        await redis.hset(key, 0, (await redis.hgetBuffer(key, 0)).fill('y', 28));
      }),
      { status: 125, stderr: /unsigned, altered/ },
    );
    t.same(box.list('agents/a'), ['.keep']);
    await tampered(async ({ queue, job }) => {
      await redis.copy(job, queue.replace(/wait$/, 'again'));
      await redis.lpush(queue, 'again');
    });
    await until(() => agent.stderr.includes('refused a work that was sent before'));
    t.equal(box.read('agents/a/ran'), 'x\n');
  },
);
