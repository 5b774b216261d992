// Jobs on a healthy cluster: every kind of worker, placement, and sharing between clients.
import { mapReduce } from 'gangsaw';
import { SECRET, WAIT, assertOutput, assertSameAsLocal } from '../support/cluster.js';
import '../support/library.js';
import { clusterTest, lines, persistent, seq, until } from '../support/sandbox.js';

const agentsOf = (run) =>
  run
    .all('work-started')
    .sort((one, other) => one.start - other.start)
    .map(({ agent }) => agent)
    .join('');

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
    flow:
      'a:exec:{"command":"echo ${AGENT:+remote}"}\n' +
      'b:post.mjs:{"after":["a"]}\n' +
      'c:sleep:{"seconds":0,"after":["b.half"]}\n',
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
      const local = await box.run(args);
      const remote = await box.run(args.toSpliced(1, 0, ...cluster.flags));
      assertSameAsLocal(t, remote, local, args.join(' '));
      const doneHere = remote.all('work-done').filter(({ agent }) => agent === undefined);
      t.same(doneHere, [], 'every work ran on an agent');
    }
    const counted = await box.run(['f', ...cluster.flags]);
    t.equal(JSON.parse(counted.stdout).words, 50_000, 'the default count runs');
    const flow = await box.run(['flow', 'flow', ...cluster.flags]);
    assertOutput(t, flow, 'remote\ntrue\n', /^/);
    const script = 'echo "[$GANGSAW_SECRET$GANGSAW_CLUSTER]"; seq 300000 >&2';
    const noisy = await box.run(['empty', ...cluster.flags, '-c', script]);
    t.equal(noisy.stdout, '[]\n', 'a worker sees neither the secret nor the URL');
    t.ok(noisy.stderr === seq(300_000), 'its stderr arrives whole');
    const { text } = await mapReduce({
      cluster: cluster.url,
      secret: SECRET,
      input: box.path('f'),
      map: (n) => [[n.length, 1]],
      reduce: (_, ones) => [...ones].length,
    });
    t.equal(text, '1\t9\n2\t90\n3\t900\n4\t9000\n5\t40001\n', 'the library sends functions along');
    t.match(
      (await box.run(['cluster', 'status', ...cluster.flags], { events: false })).stdout,
      /^3 agents, 4 slots, 0 clients\n[^]*\na +\d+ +2 +0 +0\n/,
      'the status lists the agents',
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
    t.equal(await placed('-j1', '--schedule', 'round-robin'), 'abcabc', 'round-robin takes turns');
    t.equal(await placed('-j1'), 'bbbbbb', 'least-loaded is the default');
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
      box.start([file, '--split', '--range-size', '6', ...cluster.flags, '-c', script]),
    );
    await until(async () => (await cluster.status()).agents.every(({ slots, waiting }) => waiting === slots));
    box.write('go', '');
    assertOutput(t, await runs[0].ended, seq(40));
    assertOutput(t, await runs[1].ended, seq(40, 100));
    for (const [name, slots] of [
      ['a', 1],
      ['b', 2],
    ]) {
      let running = 0;
      const log = lines(box.read(`agents/${name}/log`));
      const runningAfterEachLine = log.map((line) => (running += line === '-' ? -1 : 1));
      t.equal(Math.max(...runningAfterEachLine), slots, `${name} uses its slots, and no more`);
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
    assertOutput(t, await run.ended, 'x\nb\n');
    t.equal((await cluster.status()).agents[0].waiting, 0, 'the work has left the first queue');
    box.write('go', '');
    assertOutput(t, await holder.ended, 'x\n');
    t.equal(box.read('ran'), 'b\n', 'the work ran once');
  },
);

clusterTest(
  'DEBUG is for the workers, and shows nothing of Redis',
  { f: 'x\n' },
  { a: 1 },
  async (t, box, cluster) => {
    const run = await box.run(['f', ...cluster.flags, '--', 'cat'], { env: { DEBUG: '*' } });
    assertOutput(t, run, 'x\n');
  },
);
