import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { kill } from '../support/box.js';
import { Random } from '../support/random.js';

/** Kills a run's workers and then its manager at random, and resumes it, until `isDone`. */
export async function killUntilDone(
  seed,
  box,
  { args, isDone, isOneWorkAtLast, minWorkers = 1, msMorePerLife = 100 },
  totals,
) {
  const random = new Random(seed);
  for (let life = 0; !(await isDone()); life++) {
    const workers = random.int(minWorkers, 6);
    const retries = random.pick([0, 2, 20]);
    const run = box.start([`-j${workers}`, '--retries', `${retries}`, '--resume', ...args]);
    // A serial run saves nothing on its way, so it ends only in a life that leaves it alone for long enough.
    const sparesWorkers = isOneWorkAtLast && random.chance(0.6);
    const dieAtMs = Date.now() + random.int(30, 700 + msMorePerLife * life);
    while (run.child.exitCode === null && Date.now() < dieAtMs) {
      await sleep(random.int(5, 100));
      const victim = random.pick(run.running);
      if (!victim || sparesWorkers || random.chance(0.6)) continue;
      kill(victim.pid);
      totals.workersKilled++;
    }
    run.child.kill('SIGKILL');
    await run.ended;
    if (run.signal) totals.managersKilled++;
    if (run.stderr.includes('starting over as one work')) {
      assert(isOneWorkAtLast, `run ${seed} fell back: ${run.stderr}`);
      totals.fallBacks++;
    }
    const isRefused = isOneWorkAtLast && retries === 0 && refusesFallBack(run);
    assert(
      isRefused || [null, 0, 137].includes(run.status),
      `run ${seed} exited ${run.status}: ${run.stderr}`,
    );
    assert.deepEqual(await box.leftovers(), [], `run ${seed} left something behind`);
  }
}

/** A run fails at its check, and a resume is refused before it starts. */
function refusesFallBack({ status, stderr }) {
  if (status === 125) return stderr.includes('--retries 0 lets no record run twice');
  return status === 2 && stderr.includes('--retries 1 would let it start over');
}
