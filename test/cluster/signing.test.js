// What is changed in Redis, without the secret, never reaches a worker.
import { PAUSING, WAIT, assertFailure } from '../support/cluster.js';
import { clusterTest, seq, until } from '../support/sandbox.js';

const TAG_BYTES = 28;

clusterTest('another secret, or none, is refused', { f: 'x\n' }, { a: 1 }, async (t, box, cluster) => {
  const withSecret = (GANGSAW_SECRET, ...args) =>
    box.run([...args, ...cluster.flags], { events: false, env: { GANGSAW_SECRET } });
  assertFailure(t, await withSecret('', 'f'), 2, /needs GANGSAW_SECRET/);
  assertFailure(t, await withSecret('another', 'f'), 125, /another GANGSAW_SECRET/);
  assertFailure(t, await withSecret('another', 'cluster', 'terminate'), 125, /cannot terminate/);
});

clusterTest('no altered or replayed work is run', { f: 'x\n' }, { a: 1 }, async (t, box, cluster) => {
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
    await redis.hset(job, 'data', data.replace('>>ran', '>>bad'));
  });
  t.equal(withOtherCommand.status, 125, 'an altered command fails the run');
  t.match(agent.stderr, /refused a work that is unsigned or altered/, 'the agent says why');

  const withOtherInput = await runChanged(async ({ id }) => {
    const [key] = await redis.keys(`gangsaw:*:input:${id}`);
    const chunk = await redis.hgetBuffer(key, 0);
    await redis.hset(key, 0, chunk.fill('y', TAG_BYTES));
  });
  assertFailure(t, withOtherInput, 125, /unsigned, altered/);
  t.same(box.list('agents/a'), ['.keep'], 'neither work ran');

  await runChanged(async ({ queue, job }) => {
    await redis.copy(job, queue.replace(/wait$/, 'again'));
    await redis.lpush(queue, 'again');
  });
  await until(() => agent.stderr.includes('refused a work that was sent before'));
  t.equal(box.read('agents/a/ran'), 'x\n', 'a work that is queued twice runs once');
});

clusterTest(
  'a worker never sees an altered chunk, nor an end where one was',
  { f: seq(3_000_000) },
  { a: 1 },
  async (t, box, cluster) => {
    for (const replacement of [
      (chunk) => chunk.bytes.fill('x', 1000),
      (chunk) => chunk.bytes.subarray(0, TAG_BYTES),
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
        /agent a was sent bytes that are unsigned, altered or out of place/,
      );
      t.equal(run.stdout, '', 'nothing is printed');
    }
    t.notOk(box.read('seen').includes('x'), 'no worker read an altered byte');
    t.equal(box.read('ended'), undefined, 'no worker saw its input end');
  },
);

clusterTest(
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
    const isTrimmed = ({ chunks }) => chunks.at(-1).bytes.length === TAG_BYTES;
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
