import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, accessLog, distinctKeys, log, prose, transfers } from './inputs.js';
import { largestMiB, race, run } from './measure.js';
import { figure, times } from './print.js';

/** A smaller share of each input checks that the rows run. */
const SCALE = Number(process.env.SCALE ?? 1);
const TOP_TEN = 'sort | uniq -c | sort -rn | head';
const SLOW_FILTER = `import hashlib, sys
for line in sys.stdin.buffer:
    for _ in range(20):
        line = hashlib.sha256(line).digest()
    print(line.hex()[:2])
`;

function againstSerial(title, file, pipeline, rounds) {
  writeFileSync(join(DIRECTORY, 'pipeline'), pipeline);
  const seconds = race(
    {
      // head ends the stage before it by SIGPIPE.
      serial: `set +o pipefail; (${pipeline}) <${file} >out`,
      gangsaw: `gangsaw -j2 ${file} -c "$(<pipeline)" >out`,
    },
    undefined,
    rounds,
  );
  times(title, seconds);
  return seconds;
}

function ratioRow(title, file, pipeline, atMost, rounds) {
  const { gangsaw, serial } = againstSerial(title, file, pipeline, rounds);
  figure('over the serial pipeline', gangsaw / serial, { atMost });
}

export const PIPELINE_ROWS = {
  'word-frequency'() {
    const pipeline = String.raw`tr -cs A-Za-z '\n' | tr A-Z a-z | ${TOP_TEN}`;
    ratioRow('word frequency, top ten, 64 MiB of prose', prose(SCALE * 64 * MiB), pipeline, 0.35, 5);
  },

  'top-clients'() {
    const file = accessLog(SCALE * 256 * MiB);
    ratioRow("top ten of a log's first field, 256 MiB", file, `cut -d' ' -f1 | ${TOP_TEN}`, 0.55);
  },

  'awk-totals'() {
    const file = transfers(SCALE * 1024 * MiB);
    for (const awk of ['gawk', 'mawk']) {
      const pipeline = `${awk} '{bytes[$1] += $10} END {for (ip in bytes) print ip, bytes[ip]}'`;
      ratioRow(`${awk}, a sum by 10,000 keys over 1 GiB`, file, pipeline, 0.6, 3);
      const largest = largestMiB(`-j2 ${file} -o sums -- ${pipeline}`);
      figure('the largest process, in MiB', largest, { atMost: 128, digits: 0 });
    }
  },

  'slow-then-count'() {
    writeFileSync(join(DIRECTORY, 'digests.py'), SLOW_FILTER);
    const pipeline = 'python3 digests.py | sort | uniq -c';
    ratioRow('a slow Python filter, then sort | uniq -c', log(SCALE * 48 * MiB), pipeline, 0.6, 3);
  },

  'early-stop'() {
    const file = log(SCALE * 1024 * MiB);
    const { gangsaw, serial } = againstSerial('grep on 1 GiB, then head', file, 'grep ERROR | head');
    figure('milliseconds over the serial pipeline', 1000 * (gangsaw - serial), { atMost: 100, digits: 0 });
  },

  'distinct-lines'() {
    const file = distinctKeys(SCALE * 1024 * MiB);
    const largest = largestMiB(`-j2 ${file} -c 'sort | uniq -c' -o counted`);
    run(`[ "$(wc -l <counted)" = "$(wc -l <${file})" ] && cut -c9- counted | sort -c && rm counted`);
    console.log('\nsort | uniq -c on 1 GiB of distinct lines');
    figure('the largest process, in MiB', largest, { atMost: 512, digits: 0 });
  },
};
