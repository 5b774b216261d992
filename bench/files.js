import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, log } from './inputs.js';
import { median, race, read, run, usageOf } from './measure.js';
import { figure, times } from './print.js';

/** Hashes each line, which takes about 10 µs. */
const FILTER = `import hashlib, sys

for line in sys.stdin.buffer:
    print(hashlib.pbkdf2_hmac("sha256", line, b"", 20).hex())
`;

/** Computes for as long as a command of 100 MB a second would. */
const COPY = `import sys, time

with open(sys.argv[1], "rb") as source, open(sys.argv[2], "wb") as target:
    began = time.process_time()
    while block := source.read(1 << 20):
        target.write(block)
        while time.process_time() < began + source.tell() / 100e6:
            pass
`;

const FRAME = `import pandas

pandas.read_csv("rows.csv").to_csv("out", index=False)
`;

const EACH = `import os, sys

os.makedirs("each", exist_ok=True)
for line in sys.stdin:
    with open(f"each/{int(line)}.txt", "w") as file:
        file.write(line)
`;

function assertSplit(args, settings = '') {
  run(`${settings} gangsaw -j2 --events events ${args} >/dev/null`);
  const events = read('events');
  if (events.split('"work-done"').length < 3 || events.includes('"fell-back"'))
    throw new Error(`${args} was not split`);
}

/** The seconds of the works alone: from the first one's start to the last one's end. A lead would be one. */
function worksSeconds(command) {
  run(`rm -f out; sync; ${command.replace('gangsaw ', 'GANGSAW_LEAD=0 gangsaw --events events ')}`);
  const events = read('events').trim().split('\n').map(JSON.parse);
  const [first, last] = [
    events.find(({ event }) => event === 'work-started'),
    events.findLast(({ event }) => event === 'work-done'),
  ];
  return (last.time - first.time) / 1000;
}

/** The whole job has a trial and checks too, so the works are also timed by themselves. */
function raceHolding(title, tools, atMost) {
  const seconds = race(tools, undefined, 3);
  times(title, seconds);
  figure('the whole job, against --split', seconds.held / seconds['--split']);
  const ratios = [1, 2, 3].map(() => worksSeconds(tools.held) / worksSeconds(tools['--split']));
  figure('the works, against --split', median(ratios), { atMost });
}

export const FILE_ROWS = {
  holding() {
    writeFileSync(join(DIRECTORY, 'filter.py'), FILTER);
    const lines = log(64 * MiB);
    assertSplit(`${lines} -- python3 filter.py`);
    const filter = (flag) => `gangsaw -j2 ${flag} ${lines} -- python3 filter.py >out`;
    const serial = `python3 filter.py <${lines} >out`;
    raceHolding('stdin to stdout, 64 MiB', { serial, '--split': filter('--split'), held: filter('') }, 1.05);

    writeFileSync(join(DIRECTORY, 'copier.py'), COPY);
    const file = log(1e9);
    assertSplit(`${file} -- python3 copier.py ${file} out`);
    raceHolding(
      'a path to a path, 1 GB at 100 MB a second',
      {
        serial: `python3 copier.py ${file} out`,
        '--split': `gangsaw -j2 --split ${file} -- python3 copier.py {in} {out} >out`,
        held: `gangsaw -j2 ${file} -- python3 copier.py ${file} out`,
      },
      1.15,
    );
  },

  'holding-pandas'() {
    writeFileSync(join(DIRECTORY, 'frame.py'), FRAME);
    run('(echo n; seq 1000 9999) >rows.csv');
    const usage = (size) => usageOf(`gangsaw -j2 --range-size ${size} rows.csv -- /usr/bin/python3 frame.py`);
    const msPerWork = [1, 2, 3].map(() => {
      const [few, many] = [usage('24k'), usage('2k')];
      return (1000 * (many.mainThreadSeconds - few.mainThreadSeconds)) / (many.works - few.works);
    });
    console.log('\na held work that starts Python with pandas');
    figure("milliseconds of the main thread's CPU", median(msPerWork), { digits: 0 });
  },

  'many-files'() {
    writeFileSync(join(DIRECTORY, 'each.py'), EACH);
    const [fewer, more] = [5000, 20_000].map((count) => {
      run(`seq ${count} >numbers`);
      assertSplit('numbers -- python3 each.py', 'GANGSAW_LEAD=0');
      const job = (command) => `rm -rf each; ${command}; cat each/* >out`;
      const tools = {
        serial: job('python3 each.py <numbers'),
        held: job('gangsaw -j2 numbers -- python3 each.py'),
      };
      const seconds = race(tools, undefined, 3);
      times(`a file for each of ${count} records`, seconds);
      return seconds.held;
    });
    figure('four times the files, in times the seconds', more / fewer, { atMost: 4.4 });
    figure('peak MiB', usageOf('gangsaw -j2 numbers -- python3 each.py').peakMiB, { digits: 0 });
  },
};
