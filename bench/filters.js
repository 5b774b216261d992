import { MiB, log, packed, parts, skewed } from './inputs.js';
import { race, usageOf } from './measure.js';
import { figure, times } from './print.js';

const GiB = 1024 * MiB;
const quote = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

/** Races one filter under every peer, and prints gangsaw's ratio to the limit. */
function compare(title, file, command, { canon, rounds, without = [] } = {}) {
  const halves = parts(file, 2);
  const tools = {
    serial: `${command} <${file} >out`,
    parallel: `parallel --will-cite -j2 -k --pipepart -a ${file} ${quote(command)} >out`,
    'parallel --block -1': `parallel --will-cite -j2 -k --pipepart --block -1 -a ${file} ${quote(command)} >out`,
    limit: `{ ${command} <${halves}/0000 >out.0 & ${command} <${halves}/0001 >out.1; wait; }`,
    gangsaw: `gangsaw -j2 ${file} -- ${command} >out`,
  };
  for (const name of without) delete tools[name];
  const seconds = race(tools, canon, rounds);
  times(title, seconds);
  const over = (name) => seconds.gangsaw / seconds[name];
  return {
    over,
    overParallel: Math.max(over('parallel'), over('parallel --block -1')),
    seconds,
    command: tools.gangsaw,
  };
}

function cost(command, gibibytes) {
  const { cpuSeconds, mainThreadSeconds, peakMiB, works } = usageOf(command);
  figure("the manager's peak MiB", peakMiB, { atMost: 200, digits: 0 });
  figure(`the manager's CPU seconds per GiB (${works} works)`, cpuSeconds / gibibytes);
  figure("the main thread's, with start-up", mainThreadSeconds / gibibytes, { atMost: 0.1, digits: 3 });
}

export const FILTER_ROWS = {
  grep() {
    const { over, overParallel, command } = compare('grep ERROR, 1 GiB', log(GiB), 'grep ERROR');
    figure("over parallel's better setting", overParallel, { atMost: 0.7 });
    figure("over parallel's default", over('parallel'), { atMost: 1 });
    figure('over the serial run', over('serial'), { atMost: 1 });
    figure('over the limit', over('limit'));
    cost(command, 1);
  },

  tr() {
    const { over, overParallel, command } = compare('tr a-z A-Z, 1 GiB to a file', log(GiB), 'tr a-z A-Z');
    figure("over parallel's better setting", overParallel, { atMost: 0.8 });
    figure('over the limit', over('limit'));
    cost(command, 1);
  },

  gzip() {
    const { over, overParallel } = compare('gzip -6, 64 MiB', log(64 * MiB), 'gzip -6', {
      canon: () => 'gzip -d',
    });
    figure('over the limit', over('limit'), { atMost: 1.08 });
    figure("over parallel's better setting", overParallel);
  },

  skew() {
    const { over, overParallel } = compare(
      'all the cost in the first 6% of the lines',
      skewed(400_000),
      "awk '{x = 0; for (i = 0; i < $1; i++) x += i; print x, $3}'",
      { rounds: 3 },
    );
    figure("over parallel's better setting", overParallel, { atMost: 0.7 });
    figure('over half the serial time', 2 * over('serial'), { atMost: 1.1 });
    figure('over the limit', over('limit'));
  },

  'slow-start'() {
    const { over } = compare(
      'a filter that takes 1 s to start, 64 MiB',
      log(64 * MiB),
      "sh -c 'sleep 1; exec cat'",
      {
        without: ['parallel'],
      },
    );
    figure('over parallel --block -1', over('parallel --block -1'), { atMost: 1.3 });
    figure('over the limit', over('limit'));
  },

  forks() {
    const script = 'while read -r line; do echo "$line" | tr a-z A-Z; done';
    const command = `gangsaw -j2 --split ${log(200_000)} -c ${quote(script)} >out`;
    const serial = `cat ${log(200_000)} | bash -c ${quote(script)} >out`;
    const seconds = race({ serial, untraced: `GANGSAW_TRACE=0 ${command}`, gangsaw: command }, undefined, 5);
    times('a shell loop that starts two processes for each line, 200 KB', seconds);
    figure('over the serial run', seconds.gangsaw / seconds.serial);
    figure('over the same run with no tracing', seconds.gangsaw / seconds.untraced);
  },

  small() {
    const { over, overParallel } = compare('cat, 1 MB', log(1e6), 'cat', { rounds: 15 });
    figure("over parallel's better setting", overParallel, { atMost: 0.5 });
    figure('over the limit', over('limit'));
  },

  files() {
    const files = parts(log(1e7), 1000);
    const command = `printf '%s\\n' ${files}/* | gangsaw -j2 -- cat >out`;
    const seconds = race({ loop: `for file in ${files}/*; do cat <$file; done >out`, gangsaw: command });
    times('1,000 files of 10 KB by directive, cat', seconds);
    figure('over the shell loop', seconds.gangsaw / seconds.loop, { atMost: 1.2 });
    const { cpuSeconds, works } = usageOf(command);
    figure("the manager's CPU milliseconds per work", (1000 * cpuSeconds) / works);
  },

  packed() {
    const file = packed(log(256 * MiB));
    const seconds = race({
      serial: `zcat ${file} | grep ERROR >out`,
      pipeline: `zcat ${file} | parallel --will-cite -j2 -k --pipe grep ERROR >out`,
      gangsaw: `gangsaw -j2 ${file} -- grep ERROR >out`,
    });
    times('grep ERROR on gzip, 256 MiB unpacked', seconds);
    figure('over zcat | parallel --pipe', seconds.gangsaw / seconds.pipeline, { atMost: 0.9 });
    figure('over the serial run', seconds.gangsaw / seconds.serial);
  },

  count() {
    const file = log(GiB);
    const canon = (name) =>
      name === 'wc' ? "awk '{print $3, $1, $2}'" : `awk -F'[:,]' '{print $6, $8, $10}'`;
    const seconds = race({ wc: `wc <${file} >out`, gangsaw: `gangsaw -j2 ${file} >out` }, canon);
    times('the built-in count, 1 GiB', seconds);
    figure('over wc', seconds.gangsaw / seconds.wc, { atMost: 0.5 });
  },

  scale() {
    const [one, ten] = [1, 10].map((size) =>
      race(
        {
          serial: `grep ERROR <${log(size * GiB)} >out`,
          gangsaw: `gangsaw -j2 ${log(size * GiB)} -- grep ERROR >out`,
        },
        undefined,
        3,
      ),
    );
    times('grep ERROR, 10 GiB', ten);
    figure('time per byte, over that at 1 GiB', ten.gangsaw / 10 / one.gangsaw, { atMost: 1.15 });
    cost(`gangsaw -j2 ${log(10 * GiB)} -- grep ERROR >out`, 10);
  },
};
