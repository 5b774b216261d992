import { PYTHON, clusterTest, exactly, lines, seq, testWorker, until } from './support/sandbox.js';

const MiB = 2 ** 20;
const WAIT = 'until [ -e $SHARED/go ]; do sleep 0.02; done';
/** Reads a little, waits, and reads the rest. It leaves a mark if it sees its input end. */
const PAUSING = `dd bs=1 count=2 status=none; ${WAIT}; cat; touch $SHARED/ended`;
const SLOW_COPY = [PYTHON, testWorker('slow-copy.py')];
const BIG = seq(3_000_000);

/** The key of the one work whose input lies in Redis, once its window is full. */
const fullWindow = ({ redis }) =>
  until(async () => {
    const [key] = await redis.keys('gangsaw:input:*');
    return key && (await redis.llen(key)) === 5 && key;
  });

clusterTest(
  'a work that turns slow is trimmed, and other agents take a part',
  { f: seq(10_000) + seq(6000).replace(/^(?=\d)/gm, `slow ${'.'.repeat(500)} `) + BIG },
  { a: 1, b: 1, c: 1 },
  async (t, box, cluster) => {
    const run = await box.run(['f', ...cluster.flags, '--retries', '0', '--', ...SLOW_COPY]);
    t.same([run.stdout === box.read('f'), run.status, run.stderr], [true, 0, '']);
    t.ok(run.all('resplit').length > 0);
    const slow = run.all('work-done').filter(({ start, end }) => start < 3e6 && end > 1e5);
    t.ok(new Set(slow.map(({ agent }) => agent)).size > 1, 'the slow lines are shared');
  },
);

clusterTest('a change of the worker count trims works on agents', { f: BIG }, { a: 3 }, async (t, box, cluster) => {
  const run = box.start([...cluster.flags, '--retries', '0', '--range-size', '9M', '-c', `${WAIT}; tee -a $SHARED/seen.$$`]);
  run.send('f\n2\n');
  await until(() => run.running.length === 2);
  run.send('1\n');
  await until(() => run.all('resplit').length === 1);
  box.write('go', '');
  await run.finish();
  t.same([run.stdout === BIG, run.status], [true, 0]);
  t.equal((await box.sh('cat seen.* | wc -c')).stdout, `${BIG.length}\n`, 'no record is given out twice');
});

clusterTest('a large work passes through in bounded pieces, both ways', { f: BIG }, { a: 1 }, async (t, box, cluster) => {
  const run = box.start(['f', ...cluster.flags, '--range-size', '1G', '-c', `${PAUSING}; until [ -e $SHARED/exit ]; do sleep 0.02; done`]);
  await until(() => run.running.length === 1);
  const key = await fullWindow(cluster);
  t.ok(Buffer.concat(await cluster.redis.lrangeBuffer(key, 0, -1)).length < 11 * MiB);
  box.write('go', '');
  const sent = async () => Number(/total_net_output_bytes:(\d+)/.exec(await cluster.redis.info('stats'))[1]);
  const before = await sent();
  await until(async () => (await sent()) - before > 1.5 * BIG.length, 'output to travel while the worker runs');
  t.equal(run.stdout, '', 'which is held until the attempt ends');
  box.write('exit', '');
  t.same([(await run.ended).stdout === BIG, run.status], [true, 0]);
});

clusterTest('a worker never sees an altered chunk, nor an end where one was', { f: BIG }, { a: 1 }, async (t, box, cluster) => {
  const { redis } = cluster;
  for (const change of [
    async (key) => redis.lset(key, 1, (await redis.lindexBuffer(key, 1)).fill('x', 1000)),
    async (key) => redis.lset(key, 1, (await redis.lindexBuffer(key, 1)).subarray(0, 28)),
    (key) => redis.lpop(key),
  ]) {
    await box.sh('rm -f go');
    const run = box.start(['f', ...cluster.flags, '--range-size', '1G', '--retries', '0', '-c', `{ ${PAUSING}; } >>$SHARED/seen`]);
    await until(() => run.running.length === 1);
    await change(await fullWindow(cluster));
    box.write('go', '');
    t.match(await run.ended, {
      status: 125,
      stdout: exactly(''),
      stderr: /agent a was sent bytes that are unsigned, altered or out of order/,
    });
  }
  t.same([box.read('seen').includes('x'), box.read('ended')], [false, undefined]);
});

clusterTest('chunks that a trim took back cannot be slipped in again', { f: seq(100_000) }, { a: 2 }, async (t, box, cluster) => {
  const { redis } = cluster;
  const run = box.start([...cluster.flags, '--retries', '0', '--range-size', '300k', '-c', `${WAIT}; cat`]);
  run.send('f\n2\n');
  await until(() => run.running.length === 2);
  const parcels = async () =>
    Promise.all((await redis.keys('gangsaw:input:*')).map(async (key) => [key, await redis.lrangeBuffer(key, 0, -1)]));
  const copies = await until(() => parcels().then((all) => all.length === 2 && all.every(([, chunks]) => chunks.length === 2) && all));
  run.send('1\n');
  await until(async () => (await parcels()).some(([, chunks]) => chunks.at(-1)?.length === 28), 'the empty chunk that ends a work');
  for (const [key, chunks] of copies) await redis.multi().del(key).rpush(key, chunks).exec();
  box.write('go', '');
  t.match(await run.finish(), { status: 125, stderr: /was sent bytes that had been taken back/ });
  t.ok(seq(100_000).startsWith(run.stdout));
});

clusterTest('connections that keep breaking change nothing in the output', { f: BIG }, { a: 1, b: 1 }, async (t, box, cluster) => {
  const run = box.start(['f', ...cluster.flags, '--retries', '20', '--', ...SLOW_COPY]);
  for (let breaks = 1; breaks <= 3; breaks++) {
    await until(() => run.all('work-started').length > breaks || run.status !== undefined);
    await cluster.redis.client('KILL', 'TYPE', 'normal');
  }
  t.same([(await run.ended).stdout === BIG, run.status], [true, 0], run.stderr);
});

clusterTest(
  'streams, headers and unread input are as they are locally',
  { f: BIG, 'wide.csv': `${'h'.repeat(5 * MiB)}\n${seq(9)}` },
  { a: 2 },
  async (t, box, cluster) => {
    for (const command of [
      'cat f | gangsaw - $CLUSTER -- tac',
      'gzip <f | gangsaw - $CLUSTER -- grep 77',
      'yes | gangsaw - $CLUSTER -- head -n 3',
      ': | gangsaw - $CLUSTER -- tac',
      'gangsaw wide.csv $CLUSTER --range-size 6 -- perl -pe 1',
      '{ seq 5; sleep 3; seq 5; } | gangsaw - $CLUSTER --timeout 2s --retries 0 -- tac',
    ]) {
      const [local, remote] = await Promise.all(['', cluster.flags.join(' ')].map((CLUSTER) => box.sh(command, { env: { CLUSTER } })));
      t.same([remote.stdout === local.stdout, remote.status, remote.stderr], [true, 0, local.stderr], command);
    }
    t.match(await box.run(['f', ...cluster.flags, '--', 'perl', '-e', '1']), { status: 125, stderr: /input unread/ });
    const hung = await box.run([
      'f',
      ...cluster.flags,
      '--timeout',
      '300ms',
      '--retries',
      '0',
      '--range-size',
      '1G',
      '-c',
      'tac; sleep 99',
    ]);
    t.match([hung.status, lines(hung.stderr).at(-1)], [124, /timed out/]);
  },
);
