// Map/reduce runs whose TMPDIR fills at a random point.
import assert from 'node:assert/strict';
import { Sandbox, seq } from '../support/box.js';
import { Random } from '../support/random.js';
import { runWithSmallTmpdir } from '../support/small-tmpdir.js';

const SUM = `awk -F'\t' '{n[$1] += $2} END {for (key in n) print key "\t" n[key]}'`;
const COUNTS = `LC_ALL=C sort f | uniq -c`;
const AS_PAIRS = `${COUNTS} | awk '{print $2 "\t" $1}'`;
const CASES = [
  { flags: ['--map', 'cat', '--reduce', 'uniq -c'], serial: COUNTS },
  { flags: ['--map', "sed 's/$/\t1/'", '--combine', SUM, '--reduce', SUM], serial: AS_PAIRS },
  { flags: ['--module', 'word-count'], serial: AS_PAIRS },
];

export async function fullTmpdirRun(seed, totals) {
  const random = new Random(seed);
  const { flags, serial } = CASES[seed % CASES.length];
  const box = new Sandbox({ f: seq(100_000) + seq(50_000) });
  try {
    const sizeKiB = Math.round(4 * 2 ** (random.next() * 12));
    const run = await runWithSmallTmpdir(box, sizeKiB, ['mapreduce', `-j${random.int(1, 4)}`, 'f', ...flags]);
    const what = `run ${seed}, with ${sizeKiB} KiB,`;
    if (run.status === 0)
      assert(run.stdout === (await box.sh(serial)).stdout, `${what} differs from the serial run`);
    else assert.match(run.stderr, /no space left/i, `${what} does not name the cause`);
    totals[run.status === 0 ? 'exact' : 'failed']++;
    assert.deepEqual(await box.leftovers(), [], `${what} left something behind`);
  } finally {
    box.remove();
  }
}
