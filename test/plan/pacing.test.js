import t from 'tap';
import { Driver } from './driver.js';

const KILLED = { kind: 'signalled', signal: 9 };
const delaysOf = (driver) => driver.all('discard').map(({ delayMs }) => delayMs);

/** Fails the only running attempt, and moves the clock on to the next start. */
function failAndWait(driver) {
  driver.fail(driver.running[0]);
  const failedMs = driver.nowMs;
  while (driver.running.length === 0 && driver.all('fail').length === 0) driver.tick(driver.nowMs + 10);
  return driver.nowMs - failedMs;
}

t.test('the first retry is at once, and each later one waits twice as long', async (t) => {
  const driver = new Driver().submit({ size: 100 }, { retries: 4, retryDelayMs: 1000, rangeBytes: 10 });
  t.equal(failAndWait(driver), 0, 'the first wait');
  for (const leastMs of [1000, 2000, 4000]) {
    const waitMs = failAndWait(driver);
    t.ok(waitMs >= leastMs && waitMs <= 1.5 * leastMs + 10, `a wait of ${waitMs} ms`);
    t.equal(driver.runningRanges, '0-10', 'no later work has taken the slot');
  }
});

t.test('works that fail together are not retried together', async (t) => {
  const driver = new Driver({ workers: 8 }).submit({ size: 80 }, { retryDelayMs: 1000 });
  for (let round = 0; round < 2; round++) for (const start of driver.running.slice()) driver.fail(start);
  t.equal(new Set(delaysOf(driver).slice(8).map(Math.round)).size, 8);
});

t.test('other slots go on while a work waits', async (t) => {
  const driver = new Driver({ workers: 2 }).submit({ size: 100 }, { retryDelayMs: 1000, rangeBytes: 10 });
  for (let round = 0; round < 2; round++) driver.fail(driver.running.find(({ range }) => range.start === 0));
  driver.succeed(driver.running[0]);
  t.equal(driver.runningRanges, '20-30');
});

t.test('the search for bad records does not wait', async (t) => {
  const driver = new Driver().submit({ size: 20 }, { retryDelayMs: 1000, allowsRejects: true });
  while (driver.running.length > 0) driver.fail(driver.running[0]);
  t.equal(driver.all('fail').length, 1, 'the search has ended with the clock at 0');
});

t.test('works start evenly at the rate, over all jobs', async (t) => {
  const rules = { rate: { records: 10, perMs: 1000 } };
  const driver = new Driver({ workers: 50 }).submit({ size: 30, style: 'persistent' }, rules);
  driver.submit({ size: 1000, style: 'persistent' }, rules);
  for (let ms = 0; ms < 950; ms += 10) driver.tick(ms);
  t.equal(driver.running.length, 10, 'in the first second');
});

t.test('records that no worker has read yet hold later ones back', async (t) => {
  const driver = new Driver({ workers: 50 }).submit({ size: 1000 }, { rate: { records: 10, perMs: 1000 } });
  for (let ms = 0; ms < 3000; ms += 10) driver.tick(ms);
  t.equal(driver.running.length, 10, 'while the filters start up');
  for (let ms = 3000; ms < 4000; ms += 10) driver.tick(ms, { consumed: 10, produced: 0 });
  t.equal(driver.running.length, 10, 'in the second in which they all read');
  driver.tick(4000);
  t.equal(driver.running.length, 11, 'after it');
});

t.test('repeated kills lower the count before retries are spent, and it rises again', async (t) => {
  const driver = new Driver({ workers: 8 }).submit({ size: 1e5 }, { retries: 1, rangeBytes: 10 });
  const killFirst = () =>
    driver.fail(
      driver.running.find(({ range }) => range.start === 0),
      KILLED,
    );
  killFirst();
  t.equal(driver.running.length, 8, 'one kill changes nothing');
  killFirst();
  t.equal(driver.all('fail').length, 0, 'a second spends no retry');
  t.equal(driver.all('shortOfMemory')[0].workers, 4, 'and is reported');
  for (const start of driver.running.slice()) driver.succeed(start);
  t.equal(driver.running.length, 4, 'half as many run');
  const retired = driver.all('retire').map(({ slot }) => slot);
  t.same(retired, [4, 5, 6, 7], "the other slots' workers are let go");
  for (let ms = 0; ms <= 15_000; ms += 1000) driver.tick(ms);
  t.equal(driver.running.length, 8, 'the count is back');
});

t.test('a work that is killed even when it runs alone fails its job', async (t) => {
  const driver = new Driver({ workers: 8 }).submit({ size: 1000 }, { rangeBytes: 10 });
  while (driver.running.length > 0 && driver.all('fail').length === 0) driver.fail(driver.running[0], KILLED);
  t.same(driver.all('fail')[0].failure, KILLED, 'the failure');
  t.equal(driver.all('shortOfMemory').at(-1).workers, 1, 'the count had come down to one');
});
