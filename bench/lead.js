// Jobs as a user would type them, against the serial run. Few of them have anything to gain.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, log, prose } from './inputs.js';
import { race, run } from './measure.js';
import { figure, times } from './print.js';

const NODE_START_SECONDS = 0.06;
const FILTER = `import hashlib, sys, time

waits, computes, rounds = map(float, sys.argv[1:])
time.sleep(waits)
while time.process_time() < computes:
    pass
for line in sys.stdin:
    if rounds:
        line = hashlib.pbkdf2_hmac("sha256", line.encode(), b"", int(rounds)).hex() + "\\n"
    fields = line.split()
    sys.stdout.write(" ".join(reversed(fields)).upper() + "\\n")
`;
const WORD_COUNT = `import collections, sys

counts = collections.Counter()
for line in open(sys.argv[1]) if sys.argv[1:] else sys.stdin:
    counts.update(line.split())
for word, count in counts.most_common():
    print(count, word)
`;
const FILE_FOR_EACH = `import sys, time

for line in sys.stdin:
    time.sleep(1)
    open(f"record-{line.strip()}.txt", "w").write(line)
    print(line, end="")
`;
const REOPENS = 'while (<STDIN>) { open ROWS, ">>rows"; print ROWS; close ROWS; print }';

function script(name, text) {
  writeFileSync(join(DIRECTORY, name), text);
  return name;
}

/** GNU parallel runs only where it would give the serial run's output. */
function compare(title, file, command, { atMost = 1.1, splits = true, rounds } = {}) {
  const pipepart = `parallel --will-cite -k --pipepart --block -1 -a ${file} ${command} >out`;
  const tools = {
    serial: `${command} <${file} >out`,
    ...(splits && { parallel: pipepart }),
    gangsaw: `gangsaw ${file} -- ${command} >out`,
  };
  const seconds = race(tools, undefined, rounds);
  times(title, seconds);
  const allowance = atMost > 1 ? NODE_START_SECONDS : 0;
  const name = `over the serial run${allowance ? ", less Node's start" : ''}`;
  figure(name, (seconds.gangsaw - allowance) / seconds.serial, { atMost });
}

export const LEAD_ROWS = {
  lead() {
    const file = log(30 * MiB);
    const filter = `python3 ${script('filter.py', FILTER)}`;
    compare('a Python filter on 30 MiB', file, `${filter} 0 0 0`);
    compare('the same, with a start that waits 3 s', file, `${filter} 3 0 0`, { rounds: 3 });
    compare('the same, with a start that computes for 1 s', file, `${filter} 0 1 0`, { rounds: 3 });
    const count = `python3 ${script('word-count.py', WORD_COUNT)}`;
    compare('a word count, which cannot be split', prose(16 * MiB), count, { splits: false });
    const long = prose(64 * MiB);
    compare('a longer one that opens its input', long, `${count} ${long}`, { splits: false, rounds: 3 });
    run('seq 6 >six-lines');
    const fileForEach = `python3 ${script('file-for-each.py', FILE_FOR_EACH)}`;
    compare('six records of 1 s, each of which writes a file', 'six-lines', fileForEach, { rounds: 1 });
    compare('a filter that computes for 10 s', file, `${filter} 0 0 90`, { atMost: 0.62, rounds: 3 });
  },

  'lead-fast'() {
    const file = log(1024 * MiB);
    compare('grep ERROR, 1 GiB to a file', file, 'grep ERROR', { atMost: 1, rounds: 7 });
    compare('tr a-z A-Z, 1 GiB to a file', file, 'tr a-z A-Z', { atMost: 1, rounds: 7 });
    compare('a sed that cannot be split, 1 GiB to a file', file, `sed '$d'`, { splits: false, rounds: 3 });
    const seconds = race(
      { node: 'node -e "" >out', gangsaw: 'gangsaw /dev/null -- cat >out' },
      undefined,
      21,
    );
    times('a run that does nothing', seconds);
    figure('milliseconds', 1000 * seconds.gangsaw, { atMost: 35, digits: 0 });
  },

  'lead-dear'() {
    const command = `perl ${script('reopens.pl', REOPENS)}`;
    compare('a filter that opens a file for every line, 30 MiB', log(30 * MiB), command, { atMost: 1.25 });
  },
};
