// A work's input and output on their way through Redis, in chunks.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  PAUSING,
  WAIT,
  assertFailure,
  assertOutput,
  assertSameAsLocal,
  trimsWhenCountFalls,
  waitFor,
} from '../support/cluster.js';
import { kill, seq, until } from '../support/sandbox.js';
import { throughRedisTest } from '../support/through-redis.js';

const MiB = 2 ** 20;
const BIG = seq(3_000_000);

// The long first line is the first work, so the second starts at the slow one.
throughRedisTest(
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
    assertOutput(t, await run.ended, box.read('f'));
    t.ok(
      run.all('work-done').find(({ start }) => start === 17_001).end < 40_000,
      'the slow work keeps only its first chunk',
    );
  },
);

throughRedisTest(
  'a change of the worker count trims works on agents',
  { f: BIG },
  { a: 3 },
  trimsWhenCountFalls,
);

throughRedisTest(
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
      `${PAUSING}; ${waitFor('exit')}`,
    ]);
    await until(() => run.running.length === 1);
    const { key } = await cluster.inputWithChunks(5);
    t.ok((await cluster.redis.memory('USAGE', key)) < 10.1 * MiB, 'Redis holds one window of input');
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
    assertOutput(t, await run.ended, BIG);
  },
);

throughRedisTest(
  'chunks that Redis loses fail the attempt, wherever they lay',
  { f: seq(100_000) },
  { a: 1 },
  async (t, box, cluster) => {
    for (const lost of [[1], [3], [0, 1, 2, 3]]) {
      await box.sh('rm -f go');
      const run = box.start(['f', ...cluster.flags, '--range-size', '1G', '-c', PAUSING]);
      await until(() => run.running.length === 1);
      const { key, chunks } = await cluster.inputWithChunks(4);
      await cluster.redis.hdel(key, ...lost.map((index) => chunks[index].offset));
      box.write('go', '');
      assertOutput(t, await run.ended, seq(100_000), /went missing in Redis; retrying/);
    }
  },
);

throughRedisTest(
  'commands that broken connections repeat cost no attempt',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    // The answer to every third command about a chunk is dropped with its connection, once
    // Redis has carried it out.
    let chunkCommands = 0;
    let breaks = 0;
    const port = await cluster.startProxy((socket) => {
      let dropsAnswer = false;
      socket.on('data', (bytes) => {
        const isAboutChunk = /hset|hdel/.test(bytes.toString('latin1', 0, 16)) && bytes.includes('put:');
        if (isAboutChunk && ++chunkCommands % 3 === 0) dropsAnswer = true;
      });
      cluster.forward(socket, (answer) => {
        if (dropsAnswer) breaks++;
        return dropsAnswer ? undefined : answer;
      });
    });
    const flags = ['--cluster', `redis://127.0.0.1:${port}`];
    await cluster.addAgents({ b: 2 }, { flags });
    const run = await box.run(['f', ...flags, '--range-size', '1G', '--retries', '0', '--', 'cat']);
    assertOutput(t, run, BIG);
    t.ok(breaks > 5, 'the proxy broke the connection repeatedly');
    t.equal(run.all('work-done')[0].agent, 'b', 'the work ran behind the proxy');
  },
);

throughRedisTest(
  'a work outlives a stopped client, and is run again if its reply is lost',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    const { redis } = cluster;
    /**
     * Lets the worker end while the client is stopped, and does `meanwhile` with the key that has its reply.
     */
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
    assertOutput(t, paused, '3000000\n');
    t.same(paused.all('work-failed'), [], 'a short stop costs no attempt');
    const lost = await stopped('cat in', (key) => redis.del(key));
    assertOutput(t, lost, BIG, /let go of the work with no answer; retrying/);
    t.equal(lost.all('work-failed').length, 1, 'a lost reply costs one attempt');
  },
);

throughRedisTest(
  'output that a full Redis refuses for a while is sent later',
  { f: BIG },
  { a: 1 },
  async (t, box, cluster) => {
    const { redis } = cluster;
    const script = `cat >in; touch $SHARED/read; ${WAIT}; cat in; ${waitFor('exit')}`;
    const run = box.start(['f', '-q', ...cluster.flags, '--retries', '0', '-c', script]);
    await until(() => box.read('read') !== undefined);
    await redis.config('SET', 'maxmemory', '1');
    box.write('go', '');
    await until(async () => /cmdstat_hset:.*rejected_calls=[1-9]/.test(await redis.info('commandstats')));
    await redis.config('SET', 'maxmemory', '0');
    box.write('exit', '');
    assertOutput(t, await run.ended, BIG);
  },
);

throughRedisTest(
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
      t.equal(remote.status, 0, `${command} succeeds`);
      assertSameAsLocal(t, remote, local, command);
    }
    assertFailure(t, await box.run(['f', ...cluster.flags, '--', 'perl', '-e', '1']), 125, /input unread/);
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
    assertFailure(t, hung, 124, /timed out[^\n]*\n$/);
  },
);
