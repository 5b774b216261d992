// Runs that end at about the time when a pump thread starts.
import assert from 'node:assert/strict';
import { Sandbox } from '../support/box.js';
import { Random } from '../support/random.js';

export async function threadExitRun(seed, totals) {
  const mebibytes = new Random(seed).int(26, 96);
  const box = new Sandbox();
  try {
    await box.sh(`yes 'a line of a big file' | head -c ${mebibytes}M >f`);
    const run = await box.sh('gangsaw f -- cat >out && cmp f out');
    const what = `run ${seed}, of cat on ${mebibytes} MiB,`;
    assert.equal(run.status, 0, `${what} failed: ${run.stdout}${run.stderr}`);
    totals.exact++;
    assert.deepEqual(await box.leftovers(), [], `${what} left something behind`);
  } finally {
    box.remove();
  }
}
