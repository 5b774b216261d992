import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { clusterTest, exactly, kill, lines, seq, until } from './support/sandbox.js';

const MiB = 2 ** 20;
const TAG_BYTES = 28;
const WAIT = 'until [ -e $SHARED/go ]; do sleep 0.02; done';
/** Reads a little, waits, and reads the rest. It leaves a mark if it sees its input end. */
const PAUSING = `dd bs=1 count=2 status=none; ${WAIT}; cat; touch $SHARED/ended`;
const BIG = seq(3_000_000);

/** Each input that lies in Redis, with its chunks as [offset, bytes] in order. */
async function parcelsOf({ redis }) {
  const chunksOf = async (key) =>
    Object.entries(await redis.hgetallBuffer(key)).sort(([one], [other]) => one - other);
  return Promise.all(
    (await redis.keys('gangsaw:*:input:*')).map(async (key) => ({ key, chunks: await chunksOf(key) })),
  );
}

const fullWindow = (cluster) =>
  until(async () => (await parcelsOf(cluster)).find(({ chunks }) => chunks.length === 5));

// The long first line is the first work, so the second starts at the slow one.
clusterTest(
  'a work that turns slow is trimmed, and another agent does the rest',
  { f: `${'x'.repeat(17_000)}\nslow\n${BIG}` },
  { a: 1 },
  async (t, box, cluster) => {
    const copy = 'select undef, undef, undef, 0.02 while /^slow/ && !-e "$ENV{SHARED}/go"';
    const run = box.start(['f', ...cluster.flags, '--retries', '0', '--', 'perl', '-pe', copy]);
    await until(() => run.all('resplit').length > 0);
    await cluster.addAgents({ b: 1 });
    await until(() => run.all('work-done').some(({ end }) => end > BIG.length));
    box.write('go', '');
    t.same([(await run.ended).stdout === box.read('f'), run.status, run.stderr], [true, 0, '']);
    t.ok(
      run.all('work-done').find(({ start }) => start === 17_001).end < 40_000,
      'the slow work keeps only its first chunk',
    );
  },
);

clusterTest(
  'a change of the worker count trims works on agents',
  { f: BIG },
  { a: 3 },
  async (t, box, cluster) => {
    const run = box.start([
      ...cluster.flags,
      '--retries',
      '0',
      '--range-size',
      '9M',
      '-c',
      `${WAIT}; tee -a $SHARED/seen.$$`,
    ]);
    run.send('f\n2\n');
    await until(() => run.running.length === 2);
    run.send('1\n');
    await until(() => run.all('resplit').length === 1);
    box.write('go', '');
    await run.finish();
    t.same([run.stdout === BIG, run.status], [true, 0]);
    t.equal((await box.sh('cat seen.* | wc -c')).stdout, `${BIG.length}\n`, 'no record is given out twice');
  },
);

clusterTest(
  'a large work passes through in bounded pieces, both ways',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    const run = box.start([
      'f',
      ...cluster.flags,
      '--range-size',
      '1G',
      '-c',
      `${PAUSING}; until [ -e $SHARED/exit ]; do sleep 0.02; done`,
    ]);
    await until(() => run.running.length === 1);
    const { key } = await fullWindow(cluster);
    t.ok((await cluster.redis.memory('USAGE', key)) < 10.1 * MiB);
    box.write('go', '');
    const sent = async () =>
      Number(/total_net_output_bytes:(\d+)/.exec(await cluster.redis.info('stats'))[1]);
    const before = await sent();
    await until(
      async () => (await sent()) - before > 1.5 * BIG.length,
      'output to travel while the worker runs',
    );
    t.equal(run.stdout, '', 'which is held until the attempt ends');
    box.write('exit', '');
    t.same([(await run.ended).stdout === BIG, run.status], [true, 0]);
  },
);

clusterTest(
  'a worker never sees an altered chunk, nor an end where one was',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    const { redis } = cluster;
    for (const change of [
      (key, [offset, bytes]) => redis.hset(key, offset, bytes.fill('x', 1000)),
      (key, [offset, bytes]) => redis.hset(key, offset, bytes.subarray(0, TAG_BYTES)),
      (key, [offset], [, later]) => redis.hset(key, offset, later),
    ]) {
      await box.sh('rm -f go');
      const run = box.start([
        'f',
        ...cluster.flags,
        '--range-size',
        '1G',
        '--retries',
        '0',
        '-c',
        `{ ${PAUSING}; } >>$SHARED/seen`,
      ]);
      await until(() => run.running.length === 1);
      const { key, chunks } = await fullWindow(cluster);
      await change(key, ...chunks.slice(2));
      box.write('go', '');
      t.match(await run.ended, {
        status: 125,
        stdout: exactly(''),
        stderr: /agent a was sent bytes that are unsigned, altered or out of place/,
      });
    }
    t.same([box.read('seen').includes('x'), box.read('ended')], [false, undefined]);
  },
);

clusterTest(
  'chunks that a trim took back cannot be slipped in again',
  { f: seq(100_000) },
  { a: 2 },
  async (t, box, cluster) => {
    const { redis } = cluster;
    const run = box.start([...cluster.flags, '--retries', '0', '--range-size', '300k', '-c', `${WAIT}; cat`]);
    run.send('f\n2\n');
    await until(() => run.running.length === 2);
    const copies = await until(() =>
      parcelsOf(cluster).then((all) => all.every(({ chunks }) => chunks.length === 3) && all),
    );
    run.send('1\n');
    const isEnded = ({ chunks }) => chunks.at(-1)[1].length === TAG_BYTES;
    await until(async () => (await parcelsOf(cluster)).some(isEnded), 'the empty chunk that ends a work');
    for (const { key, chunks } of copies) await redis.multi().del(key).hset(key, chunks.flat()).exec();
    box.write('go', '');
    t.match(await run.finish(), { status: 125, stderr: /was sent bytes that had been taken back/ });
    t.ok(seq(100_000).startsWith(run.stdout));
  },
);

clusterTest(
  'chunks that Redis loses fail the attempt, wherever they lay',
  { f: seq(100_000) },
  { a: 1 },
  async (t, box, cluster) => {
    for (const lost of [[1], [3], [0, 1, 2, 3]]) {
      await box.sh('rm -f go');
      const run = box.start(['f', ...cluster.flags, '--range-size', '1G', '-c', PAUSING]);
      await until(() => run.running.length === 1);
      const { key, chunks } = await until(async () =>
        (await parcelsOf(cluster)).find(({ chunks }) => chunks.length === 4),
      );
      await cluster.redis.hdel(key, ...lost.map((index) => chunks[index][0]));
      box.write('go', '');
      t.match(await run.ended, { status: 0, stderr: /went missing in Redis; retrying/ });
      t.ok(run.stdout === seq(100_000));
    }
  },
);

clusterTest(
  'commands that broken connections repeat cost no attempt',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    // The answer to every third command about a chunk is dropped with its connection, once Redis has carried it out.
    let [commands, breaks] = [0, 0];
    const proxy = createServer((near) => {
      const far = connect(cluster.port, '127.0.0.1');
      let doomed = false;
      near.on(
        'data',
        (bytes) =>
          (doomed ||=
            /hset|hdel/.test(bytes.toString('latin1', 0, 16)) &&
            bytes.includes('put:') &&
            ++commands % 3 === 0),
      );
      near.on('error', () => {}).on('close', () => far.destroy());
      far
        .on('error', () => {})
        .on('data', (bytes) => {
          if (!doomed) return near.write(bytes);
          breaks++;
          return near.destroy();
        });
      near.pipe(far);
    }).listen(0, '127.0.0.1');
    await once(proxy, 'listening');
    const flags = ['--cluster', `redis://127.0.0.1:${proxy.address().port}`];
    await cluster.addAgents({ b: 2 }, { flags });
    const run = await box.run(['f', ...flags, '--range-size', '1G', '--retries', '0', '--', 'cat']);
    proxy.close();
    t.same(
      [run.stdout === BIG, run.status, run.stderr, run.all('work-done')[0].agent, breaks > 5],
      [true, 0, '', 'b', true],
    );
  },
);

clusterTest(
  'a work outlives a stopped client, and is run again if its reply is lost',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    const { redis } = cluster;
    /** Lets the worker end while the client is stopped, and does `meanwhile` with the queue that has its reply. */
    const stopped = async (script, meanwhile) => {
      await box.sh('rm -f go');
      const run = box.start([
        'f',
        '-q',
        ...cluster.flags,
        '-c',
        `cat >in; touch $SHARED/read; ${WAIT}; ${script}`,
      ]);
      await until(() => run.running.length === 1 && box.read('read') !== undefined);
      kill(run.pid, 'SIGSTOP');
      await until(async () => !/flags=b .*cmd=xread/.test(await redis.client('LIST')));
      await box.sh('rm read; touch go');
      await meanwhile(await cluster.keyWithReply('ended'));
      kill(run.pid, 'SIGCONT');
      return run.ended;
    };
    const paused = await stopped('wc -l <in', () => sleep(5000));
    t.same([paused.stdout, paused.status, paused.all('work-failed')], ['3000000\n', 0, []]);
    const lost = await stopped('cat in', (queue) => redis.del(queue));
    t.same([lost.stdout === BIG, lost.status, lost.all('work-failed').length], [true, 0, 1]);
  },
);

clusterTest(
  'output that a full Redis refuses for a while is sent later',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    const { redis } = cluster;
    const script = `cat >in; touch $SHARED/read; ${WAIT}; cat in; until [ -e $SHARED/exit ]; do sleep 0.02; done`;
    const run = box.start(['f', '-q', ...cluster.flags, '--retries', '0', '-c', script]);
    await until(() => box.read('read') !== undefined);
    await redis.config('SET', 'maxmemory', '1');
    box.write('go', '');
    await until(async () => /cmdstat_hset:.*rejected_calls=[1-9]/.test(await redis.info('commandstats')));
    await redis.config('SET', 'maxmemory', '0');
    box.write('exit', '');
    t.same([(await run.ended).stdout === BIG, run.status, run.stderr], [true, 0, '']);
  },
);

clusterTest(
  'streams, headers and unread input are as they are locally',
  { f: BIG, 'wide.csv': `${'h'.repeat(5 * MiB)}\n${seq(9)}` },
  { a: 1 },
  async (t, box, cluster) => {
    for (const command of [
      'cat f | gangsaw - $CLUSTER -- tac',
      'gzip <f | gangsaw - $CLUSTER -- grep 77',
      'seq 300000 | gangsaw - $CLUSTER -- head -n 3',
      'gangsaw f $CLUSTER -- cat | gangsaw - $CLUSTER -- tac',
      ': | gangsaw - $CLUSTER -- tac',
      'gangsaw wide.csv $CLUSTER --range-size 6 -- perl -pe 1',
      '{ seq 5; sleep 2; seq 5; } | gangsaw - $CLUSTER --timeout 1s --retries 0 -- tac',
    ]) {
      const [local, remote] = await Promise.all(
        ['', cluster.flags.join(' ')].map((CLUSTER) => box.sh(command, { env: { CLUSTER } })),
      );
      t.same(
        [remote.stdout === local.stdout, remote.status, remote.stderr],
        [true, 0, local.stderr],
        command,
      );
    }
    t.match(await box.run(['f', ...cluster.flags, '--', 'perl', '-e', '1']), {
      status: 125,
      stderr: /input unread/,
    });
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
