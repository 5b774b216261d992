// --cache: what a rerun costs, and what the first run pays for that.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, log } from './inputs.js';
import { race, read, run } from './measure.js';
import { figure, times } from './print.js';

const GB = 1e9;
const SLOW = `import hashlib, sys

for line in sys.stdin:
    print(hashlib.pbkdf2_hmac("sha256", line.encode(), b"", int(sys.argv[1])).hex())
`;
/** Takes 20 ms of CPU for each MB. */
const STEADY = `import sys, time

began, done = time.process_time(), 0
while chunk := sys.stdin.buffer.read(1 << 16):
    sys.stdout.buffer.write(chunk.upper())
    done += len(chunk)
    while time.process_time() - began < done / 50e6:
        pass
`;

function script(name, text) {
  writeFileSync(join(DIRECTORY, name), text);
  return `python3 ${name}`;
}

const eventsOfLastRun = () =>
  read('events')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const rangesOf = (events, name) => events.filter(({ event }) => event === name);
const bytesOf = (ranges) => ranges.reduce((sum, { start, end }) => sum + end - start, 0);

/** Runs a command on the file `grows` under the cache, and compares that with a run that has none. */
function rerun(command) {
  const seconds = run(`gangsaw grows -j2 --cache cache --events events -- ${command} >out`);
  run(`gangsaw grows -j2 --split -- ${command} | cmp - out`);
  return { seconds, events: eventsOfLastRun() };
}

export const CACHE_ROWS = {
  'cache-reruns'() {
    const command = `${script('slow.py', SLOW)} 500`;
    run(`rm -rf cache; cp ${log(30 * MiB)} grows`);
    const first = rerun(command);
    run(`head -c ${Math.round(0.3 * MiB)} ${log(30 * MiB)} | sed '$d; s/^/new /' >>grows`);
    const appended = rerun(command);
    const { bytes } = appended.events.at(-1);
    times('1% appended to a job of a minute', { first: first.seconds, again: appended.seconds });
    const share = bytesOf(rangesOf(appended.events, 'work-done')) / bytes;
    figure('% of the input that works run again', 100 * share, { atMost: 3 });
    figure('trials', rangesOf(appended.events, 'trial-started').length, { digits: 0 });

    const works = [...rangesOf(appended.events, 'work-reused'), ...rangesOf(appended.events, 'work-done')];
    const lineCount = read('grows').split('\n').length;
    const places = Array.from({ length: 10 }, (_, index) => Math.floor(((index + 0.5) * lineCount) / 10));
    run(
      `sed -i '${places.map((line, index) => line + ['s/^/edited /', 'd', 's/^/new\\n/'][index % 3]).join(';')}' grows`,
    );
    const edited = rerun(command);
    times(`ten edits among its ${works.length} works`, { again: edited.seconds });
    const lost = works.length - rangesOf(edited.events, 'work-reused').length;
    figure('works that are not reused', lost, { atMost: 10, digits: 0 });
    figure('works that run in their place', rangesOf(edited.events, 'work-done').length, { digits: 0 });
    run('rm -r cache grows out');
  },

  'cache-cost'() {
    const file = log(GB);
    const command = script('steady.py', STEADY);
    const cached = `gangsaw ${file} -j2 --cache cache -- ${command} >out`;
    const first = race(
      {
        plain: `gangsaw ${file} -j2 -- ${command} >out`,
        cached: `mv cache old.$RANDOM$$ 2>/dev/null; ${cached}`,
      },
      undefined,
      3,
    );
    run('rm -rf old.*');
    times('a first run on 1 GB, at 50 MB a second on each core', first);
    figure('over the run with no cache', first.cached / first.plain, { atMost: 1.1 });

    const again = race({ serial: `tr a-z A-Z <${file} >out`, cached }, undefined, 3);
    times('the same file again', again);
    figure('seconds', again.cached, { atMost: 2 });
    run('du -sB1 cache | cut -f1 >usage; rm -r cache');
    figure("the cache's size over the output's", Number(read('usage')) / GB, { atMost: 1.1, digits: 3 });
  },
};
