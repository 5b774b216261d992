// The time limits of one sample's run.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { RunClock } from '../../dist/lib/src/manager/trial/run-clock.js';

/** Starts a clock. `overLimit` gives the time at which it has ended the run. */
function started(t, limits, hasRead) {
  let clock;
  const overLimit = new Promise((resolve) => {
    clock = new RunClock(limits, () => resolve(clock.elapsedMs));
  });
  clock.start(hasRead);
  t.teardown(() => clock.stop());
  return overLimit;
}

t.test('a slow start does not count against the time for records', async (t) => {
  let hasRead = false;
  const overLimit = started(t, { limitMs: 20_000, readingMsMax: 20 }, () => hasRead);
  t.equal(await Promise.race([overLimit, sleep(200, 'running')]), 'running', 'before its first read');
  hasRead = true;
  t.ok((await overLimit) < 19_000, 'after that, the shorter limit ends it');
});

t.test('a run that never reads is ended at the longer limit', async (t) => {
  const endedMs = await started(t, { limitMs: 200, readingMsMax: 20 }, () => false);
  t.ok(endedMs > 100, 'and not at the shorter one');
});

t.test("a second attempt has its own time, whatever the first one's reading has left", async (t) => {
  let isOverLimit = false;
  const clock = new RunClock({ limitMs: 60_000, readingMsMax: 100 }, () => (isOverLimit = true));
  t.teardown(() => clock.stop());
  await new Promise((resolve) => {
    clock.start(() => {
      resolve();
      return true;
    });
  });
  clock.start(() => false);
  await sleep(300);
  t.notOk(isOverLimit, 'it has not read, and is still running');
});
