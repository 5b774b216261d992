import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIRECTORY, MiB, log } from './inputs.js';
import { median, race, read, run } from './measure.js';
import { figure, times } from './print.js';

/** These rows are about the trial itself, which a lead would hide or outrun. */
const WITH_NO_LEAD = 'GANGSAW_LEAD=0 gangsaw';
const UPPER_CASE = 'import sys\n\nfor line in sys.stdin:\n    sys.stdout.write(line.upper())\n';
const SLOW_RECORDS = `import sys, time

for line in sys.stdin:
    time.sleep(0.5)
    print(line.upper(), end="", flush=True)
`;

const HASHING = `import hashlib, sys, time

while time.process_time() < float(sys.argv[1]):
    pass
for line in sys.stdin.buffer:
    print(hashlib.pbkdf2_hmac("sha256", line, b"", 100).hex())
`;

/** The CPU seconds of a command, with those of all that it starts. */
function cpuSeconds(command) {
  run(`TIMEFORMAT='%U %S'; { time ${command} >out; } 2>usage`);
  const [user, system] = read('usage').trim().split('\n').at(-1).split(' ');
  return Number(user) + Number(system);
}

/** What a tried job costs beyond its trial and its works, as a share of all its CPU. */
function checksShare(file, command) {
  run(
    `${WITH_NO_LEAD} -j2 --events events ${file} -- ${command} | cksum >digest; ${command} <${file} | cksum | cmp - digest`,
  );
  if (!read('events').includes('"cuts-checked"')) throw new Error(`no cut of ${command} was checked`);
  const shares = [1, 2, 3].map(() => {
    const [whole, trial, works] = ['', '--dry-run', '--split'].map((flag) =>
      cpuSeconds(`${WITH_NO_LEAD} -j2 ${flag} ${file} -- ${command}`),
    );
    return (whole - trial - works) / (trial + works);
  });
  return median(shares);
}

/** Races a tried command against the same under --split, and gives the seconds more. */
function trialSeconds(title, file, command, rounds) {
  run(`${WITH_NO_LEAD} -j2 --events events ${file} -- ${command} >out`);
  if (!read('events').includes('"verdict":"splits"')) throw new Error(`no trial has split ${command}`);
  const seconds = race(
    {
      serial: `${command} <${file} >out`,
      '--split': `gangsaw -j2 --split ${file} -- ${command} >out`,
      tried: `${WITH_NO_LEAD} -j2 ${file} -- ${command} >out`,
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

  'cut-checks'() {
    writeFileSync(join(DIRECTORY, 'hashing.py'), HASHING);
    run(`head -n 500000 ${log(64 * MiB)} >hashed-lines`);
    for (const startSeconds of [0.02, 3]) {
      const share = checksShare('hashed-lines', `python3 hashing.py ${startSeconds}`);
      figure(`the checks' CPU in percent, with a start of ${startSeconds} s`, 100 * share, {
        atMost: 10,
        digits: 0,
      });
    }
  },

  'trial-slow-records'() {
    writeFileSync(join(DIRECTORY, 'slow.py'), SLOW_RECORDS);
    run(`head -n 16 ${log(MiB)} >16-lines`);
    const more = trialSeconds('16 records of 0.5 s each', '16-lines', 'python3 slow.py', 1);
    figure('seconds more', more, { atMost: 4 });
  },
};
