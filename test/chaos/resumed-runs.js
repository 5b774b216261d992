// Runs whose workers and manager are killed at random, and that are resumed until they are done.
// The filters are typed as users would type them, so a manager may also die during its trial.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { Random } from '../support/random.js';
import { Sandbox, kill, persistent, seq } from '../support/box.js';

const SLOW_COPY = '$| = 1; select(undef, undef, undef, 0.004) unless ++$n % 25';
const LINES = seq(12_000);
const CSV = `id,text\n${seq(4000).replace(/\n/g, ',"a\n1,""b""\nc"\n')}`;

const CASES = [
  { files: { a: LINES }, args: ['--', 'perl', '-pe', SLOW_COPY], serial: 'cat a' },
  { files: { a: LINES }, args: persistent('slow', '0.0002'), serial: 'cat a' },
  {
    files: { a: gzipSync(LINES), b: seq(900), c: '' },
    args: ['--', 'perl', '-pe', SLOW_COPY],
    serial: 'zcat a; cat b c',
  },
  {
    files: { 'a.csv': CSV },
    args: ['--range-size', '2k', '--', 'perl', '-pe', SLOW_COPY],
    serial: 'cat a.csv',
  },
  {
    files: { a: LINES },
    args: ['--range-size', '3k', '-c', `perl -pe '${SLOW_COPY}' | grep 7 | sort -r`],
    serial: 'grep 7 a | sort -r',
  },
];

export async function resumedRun(seed, totals) {
  const random = new Random(seed);
  const { files, args, serial } = CASES[seed % CASES.length];
  const box = new Sandbox(files);
  try {
    for (let life = 0; box.read('out') === undefined; life++) {
      const run = box.start([
        `-j${random.int(1, 6)}`,
        '--retries',
        `${random.pick([0, 2, 20])}`,
        '-o',
        'out',
        '--resume',
        ...Object.keys(files),
        ...args,
      ]);
      const dieAtMs = Date.now() + random.int(30, 700 + 100 * life);
      while (run.child.exitCode === null && Date.now() < dieAtMs) {
        await sleep(random.int(5, 100));
        const victim = random.pick(run.running);
        if (!victim || random.chance(0.6)) continue;
        kill(victim.pid);
        totals.workersKilled++;
      }
      run.child.kill('SIGKILL');
      await run.ended;
      if (run.signal) totals.managersKilled++;
      assert([null, 0, 137].includes(run.status), `run ${seed} exited ${run.status}: ${run.stderr}`);
      assert.deepEqual(await box.leftovers(), [], `run ${seed} left something behind`);
    }
    assert(box.read('out') === (await box.sh(serial)).stdout, `run ${seed} differs from the serial run`);
  } finally {
    box.remove();
  }
}
