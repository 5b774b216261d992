import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, log } from './inputs.js';
import { race, read, run } from './measure.js';
import { figure, times } from './print.js';

const UPPER_CASE = 'import sys\n\nfor line in sys.stdin:\n    sys.stdout.write(line.upper())\n';
const SLOW_RECORDS = `import sys, time

for line in sys.stdin:
    time.sleep(0.5)
    print(line.upper(), end="", flush=True)
`;

/** Races a command as a user would type it against the same under --split, and gives the seconds more. */
function trialSeconds(title, file, command, rounds) {
  run(`gangsaw -j2 --events events ${file} -- ${command} >out`);
  if (!read('events').includes('"verdict":"splits"')) throw new Error(`no trial has split ${command}`);
  const seconds = race(
    {
      serial: `${command} <${file} >out`,
      '--split': `gangsaw -j2 --split ${file} -- ${command} >out`,
      tried: `gangsaw -j2 ${file} -- ${command} >out`,
    },
    undefined,
    rounds,
  );
  times(`the trial of ${title}`, seconds);
  return seconds.tried - seconds['--split'];
}

export const TRIAL_ROWS = {
  trial() {
    const file = log(8 * MiB);
    writeFileSync(join(DIRECTORY, 'upper.py'), UPPER_CASE);
    const python = trialSeconds('a Python script that starts at once, 8 MiB', file, 'python3 upper.py');
    figure('milliseconds more', 1000 * python, { atMost: 250, digits: 0 });
    const awk = trialSeconds('awk, 8 MiB', file, "awk '{print $2, $3}'", 15);
    figure('milliseconds more', 1000 * awk, { atMost: 30, digits: 0 });
    const slowStart = trialSeconds('a command that takes 1 s to start', file, "sh -c 'sleep 1; exec cat'", 3);
    figure('start-ups more, to a tenth', Math.round(10 * slowStart) / 10, { atMost: 2, digits: 1 });
  },

  'trial-slow-records'() {
    writeFileSync(join(DIRECTORY, 'slow.py'), SLOW_RECORDS);
    run(`head -n 16 ${log(MiB)} >16-lines`);
    const more = trialSeconds('16 records of 0.5 s each', '16-lines', 'python3 slow.py', 1);
    figure('seconds more', more, { atMost: 4 });
  },
};
