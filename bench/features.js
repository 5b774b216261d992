import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, distinctKeys, oneKey, prose } from './inputs.js';
import { largestMiB, median, race, read, run } from './measure.js';
import { figure, times } from './print.js';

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

  each() {
    run('seq 10000 >numbers');
    const tools = (command) => ({
      xargs: `xargs -n1 -P2 ${command} <numbers >out`,
      parallel: `parallel --will-cite -j2 ${command} <numbers >out`,
      gangsaw: `gangsaw --each -j2 numbers -- ${command} >out`,
    });
    // true prints nothing, so echo shows that every line is run.
    race(tools('echo'), () => 'sort', 0);
    const seconds = race(tools('true'), undefined, 3);
    times('true for each of 10,000 lines', seconds);
    figure('over xargs', seconds.gangsaw / seconds.xargs, { atMost: 1.5 });
    figure('over parallel', seconds.gangsaw / seconds.parallel, { atMost: 0.25 });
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
};
