// Inputs, scripts and lookup files are edited at random between runs. Each run must be the serial run.
import tap from 'tap';
import { Random } from '../support/random.js';
import { test } from '../support/sandbox.js';
import { runCached } from './assertions.js';

tap.jobs = 2;

const SEEDS = 6;
const STEPS = 10;
const TAILS = ['', ' | sort | uniq -c', ' | grep -c 7', ' | cat -n'];

/** Some records have a table of their own, whose name is in no string. */
const scriptOf = (mark) => `sub slurp { open my $file, '<', 'tables/' . shift() or return 'none'; <$file> }
$common = slurp('common');
while (<STDIN>) { chomp; print /^99(\\d)$/ ? slurp("rare$1") : $common, " $ENV{MODE} ${mark} $_\\n" }`;

function editsOf(random, box, job) {
  const newLines = (most) =>
    Array.from({ length: random.int(1, most) }, () => random.int(0, random.pick([9, 9999])));
  const anywhere = () => random.int(0, job.lines.length);
  return [
    () => job.lines.push(...newLines(300)),
    () => job.lines.unshift(...newLines(3)),
    () => job.lines.splice(anywhere(), 0, ...newLines(3)),
    () => job.lines.splice(anywhere(), random.int(1, 200)),
    () => job.lines.splice(anywhere(), 1, random.int(990, 992)),
    () => job.lines.push(...job.lines.splice(0, anywhere())),
    () => (job.ending = random.pick(['', '\n'])),
    () => (job.mode = random.pick(['a', 'b'])),
    () => box.write('job.pl', scriptOf(random.pick(['x', 'y']))),
    () =>
      box.write(`tables/${random.pick(['common', 'rare0', 'rare1', 'rare2'])}`, random.pick(['p', 'q', 'r'])),
  ];
}

for (let seed = 1; seed <= SEEDS; seed++)
  test(`seed ${seed}`, { 'job.pl': scriptOf('x'), 'tables/common': 'p' }, async (t, box) => {
    const random = new Random(seed);
    const job = { lines: Array.from({ length: 3000 }, () => random.int(0, 9999)), ending: '\n', mode: 'a' };
    const edits = editsOf(random, box, job);
    const script = `perl job.pl${TAILS[seed % TAILS.length]}`;
    const split = seed > TAILS.length ? ['--split'] : [];
    let reusedBytes = 0;
    for (let step = 0; step < STEPS; step++) {
      box.write('f', job.lines.join('\n') + job.ending);
      const flags = [`-j${random.int(1, 4)}`, ...split, ...random.pick([[], ['--range-size', '2K']])];
      const run = await runCached(t, box, script, { flags, env: { MODE: job.mode } });
      reusedBytes += run.all('job-ended')[0].reused ?? 0;
      for (let count = random.int(1, 2); count > 0; count--) random.pick(edits)();
    }
    t.ok(reusedBytes > 10_000, `${reusedBytes} bytes were reused`);
  });
