// Without the secret, nothing in Redis can be read, and what is changed there never reaches a worker.
import { PAUSING, WAIT, assertFailure, assertOutput } from '../support/cluster.js';
import { seq, until } from '../support/sandbox.js';
import { throughRedisTest } from '../support/through-redis.js';

const SEAL_BYTES = 28;

throughRedisTest('another secret, or none, is refused', { f: 'x\n' }, { a: 1 }, async (t, box, cluster) => {
  const withSecret = (GANGSAW_SECRET, ...args) =>
    box.run([...args, ...cluster.flags], { events: false, env: { GANGSAW_SECRET } });
  assertFailure(t, await withSecret('', 'f'), 2, /needs GANGSAW_SECRET/);
  assertFailure(t, await withSecret('another', 'f'), 125, /another GANGSAW_SECRET/);
  assertFailure(t, await withSecret('another', 'cluster', 'terminate'), 125, /cannot terminate/);
});

throughRedisTest(
  'no record, path, command or stderr can be read in what crosses Redis',
  {
    'marked-path.csv': `marked-header\n${'marked-record\n'.repeat(5000)}`,
    'm.mjs': 'export default (record) => "marked-module";',
    flow: 'a:exec:{"command":"echo marked-message >&3"}\nb:exec:{"command":"true","after":["a"]}\n',
  },
  {},
  async (t, box, cluster) => {
    const streams = [];
    const port = await cluster.startProxy((socket) => {
      const sent = [];
      const answered = [];
      streams.push(sent, answered);
      socket.on('data', (bytes) => sent.push(bytes));
      cluster.forward(socket, (answer) => answered.push(answer) && answer);
    });
    const flags = ['--cluster', `redis://127.0.0.1:${port}`];
    await cluster.addAgents({ 'marked-agent': 1 }, { flags });
    const input = box.read('marked-path.csv');
    const script = 'grep -vf /dev/fd/5; echo marked-stderr >&2';
    const command = `gangsaw - ${flags.join(' ')} --format csv --merge concat -c '${script}'`;
    const piped = await box.sh(`cat marked-path.csv | ${command} 5< <(echo marked-pipe)`);
    t.match(piped.stdout, input.slice(0, 100), 'the records come back');
    t.match(piped.stderr, /marked-stderr/, 'and so does the stderr');
    const byModule = await box.run(['marked-path.csv', ...flags, '--module', 'm.mjs']);
    t.match(byModule.stdout, /marked-module/, 'the module runs');
    assertOutput(t, await box.run(['flow', 'flow', ...flags]), '');

    const traffic = streams.map((chunks) => Buffer.concat(chunks).toString('latin1')).join('\n');
    t.ok(traffic.length > 2 * input.length, 'the records did cross Redis');
    const base64Texts = traffic.match(/[A-Za-z\d+/]{16,}/g).map((text) => Buffer.from(text, 'base64'));
    const readable = traffic + Buffer.concat(base64Texts).toString('latin1');
    // The answer to INFO has the path of Redis itself.
    const ours = readable.replace(/^executable:.*/gm, '');
    t.equal(ours.match(/marked-\w+|grep -v|gs-test-/g), null, 'none of it is readable');
  },
);

throughRedisTest('no altered or replayed work is run', { f: 'x\n' }, { a: 1 }, async (t, box, cluster) => {
  const { redis } = cluster;
  const [agent] = cluster.agents;
  /** While a first work holds the slot, a second waits in Redis, where `change` alters it. Gives its run. */
  const runChanged = async (change) => {
    await box.sh('rm -f go');
    const holder = box.start(['f', ...cluster.flags, '-c', `${WAIT}; cat`]);
    await until(() => holder.running.length === 1);
    const run = box.start(['f', ...cluster.flags, '--retries', '0', '-c', 'cat >>ran']);
    const queue = await until(async () => (await redis.keys('gangsaw:*:wait'))[0]);
    const id = await redis.lindex(queue, 0);
    await change({ queue, id, job: queue.replace(/wait$/, id) });
    box.write('go', '');
    await holder.ended;
    return run.ended;
  };

  const withOtherCommand = await runChanged(async ({ job }) => {
    const data = await redis.hget(job, 'data');
    const otherLetter = data[100] === 'A' ? 'B' : 'A';
    await redis.hset(job, 'data', data.slice(0, 100) + otherLetter + data.slice(101));
  });
  t.equal(withOtherCommand.status, 125, 'an altered command fails the run');
  t.match(agent.stderr, /refused a work that is forged or altered/, 'the agent says why');

  const withOtherInput = await runChanged(async ({ id }) => {
    const [key] = await redis.keys(`gangsaw:*:input:${id}`);
    const chunk = await redis.hgetBuffer(key, 0);
    await redis.hset(key, 0, chunk.fill('y', SEAL_BYTES));
  });
  assertFailure(t, withOtherInput, 125, /forged, altered/);
  t.same(box.list('agents/a'), ['.keep'], 'neither work ran');

  await runChanged(async ({ queue, job }) => {
    await redis.copy(job, queue.replace(/wait$/, 'again'));
    await redis.lpush(queue, 'again');
  });
  await until(() => agent.stderr.includes('refused a work that was sent before'));
  t.equal(box.read('agents/a/ran'), 'x\n', 'a work that is queued twice runs once');
});

throughRedisTest(
  'a worker never sees an altered chunk, nor an end where one was',
  { f: seq(3_000_000) },
  { a: 1 },
  async (t, box, cluster) => {
    for (const replacement of [
      (chunk) => chunk.bytes.fill('x', 1000),
      (chunk) => chunk.bytes.subarray(0, SEAL_BYTES),
      (_, next) => next.bytes,
    ]) {
      await box.sh('rm -f go');
      const script = `{ ${PAUSING}; } >>$SHARED/seen`;
      const run = box.start(['f', ...cluster.flags, '--range-size', '1G', '--retries', '0', '-c', script]);
      await until(() => run.running.length === 1);
      const { key, chunks } = await cluster.inputWithChunks(5);
      await cluster.redis.hset(key, chunks[2].offset, replacement(chunks[2], chunks[3]));
      box.write('go', '');
      assertFailure(
        t,
        await run.ended,
        125,
        /agent a was sent bytes that are forged, altered or out of place/,
      );
      t.equal(run.stdout, '', 'nothing is printed');
    }
    t.notOk(box.read('seen').includes('x'), 'no worker read an altered byte');
    t.equal(box.read('ended'), undefined, 'no worker saw its input end');
  },
);

throughRedisTest(
  'chunks that a trim took back cannot be slipped in again',
  { f: seq(100_000) },
  { a: 2 },
  async (t, box, cluster) => {
    const run = box.start([...cluster.flags, '--retries', '0', '--range-size', '300k', '-c', `${WAIT}; cat`]);
    run.send('f\n2\n');
    await until(() => run.running.length === 2);
    const copies = await until(async () => {
      const inputs = await cluster.inputs();
      return inputs.every(({ chunks }) => chunks.length === 3) && inputs;
    });
    run.send('1\n');
    const isTrimmed = ({ chunks }) => chunks.at(-1).bytes.length === SEAL_BYTES;
    await until(async () => (await cluster.inputs()).some(isTrimmed), 'the empty chunk that ends a work');
    for (const { key, chunks } of copies) {
      const fields = chunks.flatMap(({ offset, bytes }) => [offset, bytes]);
      await cluster.redis.multi().del(key).hset(key, fields).exec();
    }
    box.write('go', '');
    assertFailure(t, await run.finish(), 125, /was sent bytes that had been taken back/);
    t.ok(seq(100_000).startsWith(run.stdout), 'what was printed is right');
  },
);
