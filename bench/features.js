import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Sandbox } from '../test/support/box.js';
import { Cluster, SECRET } from '../test/support/cluster.js';
import { DIRECTORY, MiB, distinctKeys, log, oneKey, prose } from './inputs.js';
import { ENV, largestMiB, median, race, read, run } from './measure.js';
import { figure, times } from './print.js';

/** Runs `body` with a Redis and two agents of one slot each, all on this host. */
async function withCluster(body) {
  const box = new Sandbox();
  const cluster = await Cluster.start(box);
  try {
    ENV.GANGSAW_SECRET = SECRET;
    await cluster.addAgents({ a: 1, b: 1 });
    await body(cluster);
  } finally {
    await cluster.stop();
    box.remove();
  }
}

/** Redis's own CPU seconds for a command: it has one thread, so that is what limits a cluster. */
async function redisSeconds({ redis }, command) {
  const used = async () =>
    [...(await redis.info('cpu')).matchAll(/used_cpu_(?:sys|user):([\d.]+)/g)].reduce(
      (sum, [, seconds]) => sum + Number(seconds),
      0,
    );
  const before = await used();
  const seconds = run(command);
  return { seconds, cpu: (await used()) - before };
}

export const FEATURE_ROWS = {
  'word-count'() {
    const file = prose(256 * MiB);
    const canon = (name) => (name === 'pipeline' ? `awk '{print $2 "\t" $1}'` : 'cat');
    const seconds = race(
      {
        pipeline: `tr -s ' ' '\\n' <${file} | sort | uniq -c >out`,
        gangsaw: `gangsaw mapreduce -j2 ${file} --module word-count >out`,
      },
      canon,
      3,
    );
    times('word count, 256 MiB', seconds);
    figure('over tr | sort | uniq -c', seconds.gangsaw / seconds.pipeline, { atMost: 0.5 });
  },

  shuffle() {
    console.log("\nmap/reduce's largest process, in MiB");
    const keys = distinctKeys(1024 * MiB);
    const spread = largestMiB(`mapreduce -j2 ${keys} --module word-count -o counted`);
    run(`cut -f 1 counted | cmp - <(sort ${keys}) && rm counted`);
    figure('1 GiB of distinct keys', spread, { atMost: 512, digits: 0 });
    // With no combiner, so that every value goes through the shuffle.
    writeFileSync(
      join(DIRECTORY, 'sum.mjs'),
      'export const map = (key) => [[key, 1]]; export function reduce(_, ones) { let sum = 0; for (const one of ones) sum += one; return sum; }',
    );
    const single = largestMiB(`mapreduce -j2 ${oneKey(5e7)} --module sum.mjs -o counted`);
    assert.equal(read('counted'), 'a\t50000000\n');
    figure('one key with 50 million values', single, { atMost: 512, digits: 0 });
  },

  chain() {
    const [short, long] = [10_000, 40_000].map((length) => {
      writeFileSync(
        join(DIRECTORY, 'chain'),
        Array.from(
          { length },
          (_, index) => `j${index}:sleep:{"seconds":0,"after":["${index ? `j${index - 1}` : 'start'}"]}\n`,
        ).join(''),
      );
      return median([1, 2, 3].map(() => run('gangsaw flow chain')));
    });
    times('a chain of sleep jobs of 0 seconds', { '10,000': short, '40,000': long });
    figure('time per job at 40,000, over that at 10,000', long / 4 / short, { atMost: 1.2 });
  },

  cluster: () =>
    withCluster(async (cluster) => {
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
        times(`gzip -6 through two agents on loopback, ${what}`, seconds);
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
};
