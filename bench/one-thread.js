import { MiB, log, packed, quotedCsv } from './inputs.js';
import { median, run, usageOf } from './measure.js';
import { figure } from './print.js';

const GiB = 1024 * MiB;

/** The main thread's CPU for a command, in seconds. */
function mainThreadSeconds(command) {
  return median([1, 2, 3].map(() => usageOf(command).mainThreadSeconds));
}

export const ONE_THREAD_ROWS = {
  /** What more cores cannot share. Start-up is taken off, since it does not grow with the input. */
  'one-thread'() {
    const grep = (file) => `gangsaw -j2 ${file} -- grep -c ERROR >out`;
    const startUp = mainThreadSeconds(grep(log(1e6)));
    const grepSeconds = median([1, 2, 3].map(() => run(`grep -c ERROR <${log(GiB)} >out`)));
    console.log(`\nthe main thread's CPU, less ${startUp.toFixed(3)} s to start`);
    console.log(`  one grep takes ${grepSeconds.toFixed(2)} s for a GiB`);
    const kinds = [
      ['a file', 1, grep(log(GiB))],
      ['a file, all of it printed', 1, `gangsaw -j2 ${log(GiB)} -- tr a-z A-Z >out`],
      ['a quoted CSV', 1e9 / GiB, `gangsaw -j2 ${quotedCsv(1e9)} -- grep -c billing >out`],
      ['stdin', 1, `cat ${log(GiB)} | ${grep('-')}`],
      ['gzip', 1 / 4, grep(packed(log(GiB / 4)))],
      ['BGZF', 1, grep(packed(log(GiB), 'bgz', 'bgzip -@2'))],
      ['zstd', 1, grep(packed(log(GiB), 'zst', 'zstd -T2'))],
      ['xz', 1 / 8, grep(packed(log(GiB / 8), 'xz', 'xz -T2 -3'))],
    ];
    for (const [kind, gibibytes, command] of kinds)
      figure(`seconds per GiB, ${kind}`, (mainThreadSeconds(command) - startUp) / gibibytes, { digits: 3 });
  },
};
