// Runs that share a small cache while they and their workers are killed, and their input and lookup file change.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Sandbox, kill, lines, seq } from '../support/box.js';
import { Random } from '../support/random.js';

const ROUNDS = 4;
const RUNS_AT_ONCE = 3;
const FILES = {
  'job.pl': `open my $table, '<', 'ta' . 'ble'; $mark = <$table>; while (<STDIN>) { print "$mark $_" }`,
  'job.mjs': `import { readFileSync } from 'node:fs';
const mark = readFileSync('ta' + 'ble', 'utf8');
export default (line) => mark + ' ' + line;`,
  table: 'first',
};
/** Each with its serial run. */
const COMMANDS = [
  [['--', 'perl', 'job.pl'], 'perl job.pl <f'],
  [['-c', 'perl job.pl | sort -r'], 'perl job.pl <f | sort -r'],
  [['--module', 'job.mjs'], 'perl job.pl <f'],
];

export async function cachedRun(seed, totals) {
  const random = new Random(seed);
  const [command, serialScript] = COMMANDS[seed % COMMANDS.length];
  const size = random.pick(['300K', '10M']);
  const records = lines(seq(30_000));
  const box = new Sandbox(FILES);

  const runOnce = async (expected, isDoomed) => {
    const flags = [`-j${random.int(1, 3)}`, '--retries', '9', '--range-size', random.pick(['4K', '9K'])];
    const run = box.start(['f', '--cache', 'c', '--cache-size', size, ...flags, ...command]);
    await sleep(random.int(50, 2500));
    const victim = isDoomed ? run : random.pick(run.running);
    if (victim && run.child.exitCode === null) kill(victim.pid);
    await run.finish();
    totals.reusedWorks += run.all('work-reused').length;
    if (run.signal) {
      assert(expected.startsWith(run.stdout), `run ${seed} printed something wrong before its death`);
      totals.killed++;
      return;
    }
    assert(run.status === 0 && run.stdout === expected, `run ${seed} exited ${run.status}: ${run.stderr}`);
    totals.exact++;
  };

  try {
    for (let round = 0; round < ROUNDS; round++) {
      box.write('f', `${records.join('\n')}\n`);
      const { stdout } = await box.sh(serialScript);
      await Promise.all(Array.from({ length: RUNS_AT_ONCE }, (_, index) => runOnce(stdout, index > 0)));
      records.splice(random.int(0, records.length), random.int(0, 9), `${random.int(0, 999)}`);
      if (random.chance(0.25)) box.write('table', `mark${round}`);
    }
    assert.deepEqual(await box.leftovers(), [], `run ${seed} left something behind`);
  } finally {
    box.remove();
  }
}
