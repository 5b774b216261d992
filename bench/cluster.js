import assert from 'node:assert/strict';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Manager } from 'gangsaw';
import { PiecedSource } from '../dist/lib/src/input/sources/pieced-source.js';
import { collecting } from '../dist/lib/src/output/collecting.js';
import { Sandbox, kill, until } from '../test/support/box.js';
import { Cluster, SECRET } from '../test/support/cluster.js';
import { startNginx } from '../test/support/servers.js';
import { DIRECTORY, MiB, log, prose } from './inputs.js';
import { ENV, race, read, run, usageOf } from './measure.js';
import { figure, times } from './print.js';

/** CLUSTER_SCALE=0.01 checks quickly that the rows run. */
const SCALE = Number(process.env.CLUSTER_SCALE ?? 1);
const LARGE_BYTES = Math.round(1024 * SCALE) * MiB;
const TWO_AGENTS = { a: 1, b: 1 };

/** Runs `body` with a Redis on this host. */
async function withCluster(body) {
  const box = new Sandbox();
  const cluster = await Cluster.start(box);
  try {
    ENV.GANGSAW_SECRET = SECRET;
    await body(cluster, box);
  } finally {
    await cluster.stop();
    box.remove();
  }
}

/** Runs `body` with two agents, a shared folder, and an nginx that serves the inputs. */
function withSharedData(body) {
  return withCluster(async (cluster, box) => {
    await cluster.addAgents(TWO_AGENTS);
    const nginx = await startNginx(box, `location / { root ${DIRECTORY}; }`);
    try {
      await body({ cluster, box, nginx, flags: [...cluster.flags, '--shared-dir', box.dir] });
    } finally {
      await nginx.stop();
    }
  });
}

/** Redis's own CPU seconds so far: it has one thread, so that is what limits a cluster. */
async function redisCpu({ redis }) {
  const counts = (await redis.info('cpu')).matchAll(/used_cpu_(?:sys|user):([\d.]+)/g);
  return [...counts].reduce((sum, [, seconds]) => sum + Number(seconds), 0);
}

async function redisSeconds(cluster, command) {
  const before = await redisCpu(cluster);
  const seconds = run(command);
  return { seconds, cpu: (await redisCpu(cluster)) - before };
}

function digestOf(command) {
  run(`${command} | cksum >digest`);
  return read('digest');
}

/** A row for the share of the bytes that Redis carries. `commandOf` takes the input and the flags. */
function shareRow(what, inputOf, commandOf) {
  return () =>
    withSharedData(async ({ cluster, nginx, flags }) => {
      const file = inputOf(LARGE_BYTES);
      const expected = digestOf(commandOf(file, '-j2'));
      console.log(`\n${what} on ${LARGE_BYTES / MiB} MiB, with a shared folder`);
      for (const [how, input] of Object.entries({ 'by path': file, 'by URL': `${nginx.url}/${file}` })) {
        const before = await cluster.bytesCarried();
        assert.equal(digestOf(commandOf(input, flags.join(' '))), expected, `the output ${how}`);
        const share = ((await cluster.bytesCarried()) - before) / statSync(join(DIRECTORY, file)).size;
        figure(`% of the bytes that Redis carries, ${how}`, 100 * share, { atMost: 1, digits: 3 });
      }
    });
}

/** Keeps this process's manager supplied with works that only sleep, for about `ms` each. */
function keepSleeping(manager, count, ms) {
  const { destination } = collecting();
  const submit = (shareOfMs) => {
    const worker = { kind: 'sleep', ms: shareOfMs * ms, argv: [] };
    const job = manager.host.submit({
      input: { kind: 'generated', name: 'sleep', open: () => new PiecedSource([]), version: undefined },
      options: {},
      spec: () => Promise.resolve({ worker, header: 'first', identity: {} }),
      output: { kind: 'shared', destination, order: 'done' },
    });
    void job.summary.then(({ status }) => status === 'done' && submit(1));
  };
  // The first works end at evenly spread times, as those of a long run do.
  for (let index = 1; index <= count; index++) submit(index / count);
}

export const CLUSTER_ROWS = {
  cluster: () =>
    withCluster(async (cluster) => {
      await cluster.addAgents(TWO_AGENTS, { flags: ['--no-direct-reads'] });
      const remote = `gangsaw ${cluster.flags.join(' ')}`;
      times(
        'a run that does next to nothing',
        race({
          local: `gangsaw -j2 ${log(1000)} -- cat >out`,
          cluster: `${remote} ${log(1000)} -- cat >out`,
        }),
      );
      for (const [what, file, rounds] of [
        ['64 MiB of a log', log(64 * MiB)],
        ['1 GiB of a log', log(1024 * MiB), 3],
        ['64 MiB of prose', prose(64 * MiB)],
      ]) {
        const seconds = race(
          { local: `gangsaw -j2 ${file} -- gzip -6 >out`, cluster: `${remote} ${file} -- gzip -6 >out` },
          () => 'gzip -d',
          rounds,
        );
        times(`gzip -6 through Redis and two agents, ${what}`, seconds);
        figure('over the local run', seconds.cluster / seconds.local, { atMost: 1.25 });
      }
      console.log('\nthrough one Redis, with the client and both agents on the same cores');
      const small = await redisSeconds(
        cluster,
        `${remote} ${log(1e6)} --range-size 500 --events events -- cat >out && cmp out ${log(1e6)}`,
      );
      const works = read('events').split('"work-done"').length - 1;
      figure('works a second', works / small.seconds, { digits: 0 });
      figure("works per second of Redis's CPU", works / small.cpu, { digits: 0 });
      const large = await redisSeconds(
        cluster,
        `${remote} ${log(1024 * MiB)} -- cat | cmp - ${log(1024 * MiB)}`,
      );
      figure('MB a second, in and out together', (2 * 1024 * MiB) / 1e6 / large.seconds, { digits: 0 });
      figure("MB per second of Redis's CPU", (2 * 1024 * MiB) / 1e6 / large.cpu, { digits: 0 });
    }),

  'cluster-shared': () =>
    withSharedData(({ flags }) => {
      const file = log(LARGE_BYTES);
      const seconds = race(
        {
          local: `gangsaw -j2 ${file} -- gzip -6 >out`,
          cluster: `gangsaw ${flags.join(' ')} ${file} -- gzip -6 >out`,
        },
        () => 'gzip -d',
        Number(process.env.ROUNDS ?? 3),
      );
      times(`gzip -6 through two agents with a shared folder, ${LARGE_BYTES / MiB} MiB of a log`, seconds);
      figure('over the local run', seconds.cluster / seconds.local, { atMost: 1.1 });
    }),

  'cluster-grep': shareRow('grep', log, (input, flags) => `gangsaw ${input} ${flags} -- grep 7`),
  'cluster-gzip': shareRow(
    'gzip -6',
    log,
    (input, flags) => `gangsaw ${input} ${flags} -- gzip -6 | gzip -d`,
  ),
  'cluster-words': shareRow(
    'word count',
    prose,
    (input, flags) => `gangsaw mapreduce ${input} ${flags} --module word-count`,
  ),

  'cluster-faults': () =>
    withSharedData(async ({ cluster, box, nginx, flags }) => {
      const file = log(LARGE_BYTES);
      const out = join(DIRECTORY, 'out');
      const works = ['--range-size', String(LARGE_BYTES / 64)];
      const client = box.start([`${nginx.url}/${file}`, ...flags, ...works, '-o', out, '--', 'gzip', '-6']);
      await until(() => client.all('work-done').length >= 8 && client.running.length === 2);
      kill(cluster.agents[0].pid);
      await nginx.stop();
      await sleep(2000);
      await nginx.start();
      await cluster.addAgents({ c: 1 });
      assert.equal((await client.ended).status, 0, client.stderr);
      run(`gzip -d <out | cmp - ${file}`);
      rmSync(out);
      console.log(
        `\ngzip -6 on ${LARGE_BYTES / MiB} MiB by URL, with an agent killed and nginx restarted: exact`,
      );
      figure('attempts lost', client.all('work-failed').length, { digits: 0 });
    }),

  'cluster-work': () =>
    withSharedData(async ({ cluster, flags }) => {
      const file = log(1e6);
      const costOf = async (rangeBytes) => {
        const before = await redisCpu(cluster);
        const usage = usageOf(
          `gangsaw ${flags.join(' ')} ${file} --range-size ${rangeBytes} -- cat >out && cmp out ${file}`,
        );
        return { works: usage.works, client: usage.cpuSeconds, redis: (await redisCpu(cluster)) - before };
      };
      // The run of one work shows what a run costs apart from its works.
      const one = await costOf('1G');
      const many = await costOf(Math.round(500 / SCALE));
      const msPerWork = (part) => (1000 * (many[part] - one[part])) / (many.works - one.works);
      console.log('\nthe CPU that a work costs, where the agent reads its range');
      figure("ms of Redis's", msPerWork('redis'));
      figure("ms of the client's", msPerWork('client'));
    }),

  'cluster-slots': () =>
    withCluster(async (cluster) => {
      const agentSlots = Math.round(1000 * SCALE);
      const slots = 5 * agentSlots;
      await cluster.addAgents(
        Object.fromEntries(['a', 'b', 'c', 'd', 'e'].map((name) => [name, agentSlots])),
      );
      const manager = new Manager({ cluster: cluster.url, secret: SECRET });
      const counts = { 'work-started': 0, 'work-done': 0 };
      const failures = [];
      manager.on('event', ({ event, cause }) => {
        if (event in counts) counts[event]++;
        if (event === 'work-failed') failures.push(cause);
      });
      // As long as gangsaw makes the works of so many slots.
      const workMs = Math.max(1000, 5 * slots);
      keepSleeping(manager, Math.round(1.05 * slots), workMs);
      await until(() => counts['work-started'] >= slots, 'every slot to get a work');
      await sleep(workMs / 2);
      const before = { redis: await redisCpu(cluster), client: process.cpuUsage(), ms: performance.now() };
      const busy = [];
      for (let sample = 0; sample < 50; sample++) {
        await sleep(workMs / 100);
        busy.push(counts['work-started'] - counts['work-done']);
      }
      const seconds = (performance.now() - before.ms) / 1000;
      const { user, system } = process.cpuUsage(before.client);
      const redisShare = ((await redisCpu(cluster)) - before.redis) / seconds;
      const clientShare = (user + system) / 1e6 / seconds;
      const dropped = [...failures];
      manager.abort();
      await manager.close().catch(() => {});
      const meanBusy = busy.reduce((sum, count) => sum + count) / busy.length;
      console.log(`\n${slots} slots on five agents, with works that sleep for ${workMs / 1000} s`);
      figure('slots kept busy', meanBusy, { atLeast: 0.95 * slots, digits: 0 });
      figure(`works dropped (${[...new Set(dropped)].join('; ')})`, dropped.length, { atMost: 0, digits: 0 });
      figure('share of a core that Redis takes', redisShare);
      figure('share of a core that the client takes', clientShare);
      figure(
        'slots at which the busier would take a whole core',
        meanBusy / Math.max(redisShare, clientShare),
        { atLeast: 5000, digits: 0 },
      );
    }),
};
