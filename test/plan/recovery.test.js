import t from 'tap';
import { Driver } from './driver.js';

t.test('a work is retried until its retries are spent, and then fails its job', async (t) => {
  const driver = new Driver().submit({ size: 40 }, { retries: 2 });
  while (driver.running.length > 0) driver.fail(driver.running[0]);
  t.equal(driver.all('start').length, 3, 'the attempts made');
  t.match(driver.all('fail')[0], { range: { start: 0, end: 40 }, attempts: 3 }, 'the failure names the work');
  t.equal(driver.all('closeOutput')[0].tally.status, 'failed', "the job's status");
});

t.test('a command that is not found is not retried', async (t) => {
  const driver = new Driver().submit({ size: 40 });
  driver.fail(driver.running[0], { kind: 'exited', code: 127 });
  t.equal(driver.all('discard')[0].next, 'fail');
});

t.test("a cluster's interruption spends no retry", async (t) => {
  const driver = new Driver().submit({ size: 40 }, { retries: 1 });
  for (let count = 0; count < 5; count++) driver.fail(driver.running[0], { kind: 'clusterInterrupted' });
  t.equal(driver.runningRanges, '0-40');
});

t.test('a work that times out is split, and its output dropped even if it exits well', async (t) => {
  const driver = new Driver().submit({ size: 40 }, { timeoutMs: 1000 });
  driver.tick(999);
  t.equal(driver.all('stop').length, 0, 'it runs until its time-out');
  driver.tick(1000);
  t.equal(driver.all('stop').length, 1, 'it is stopped then');
  driver.succeed(driver.running[0]);
  t.equal(driver.all('commit').length, 0, 'nothing is committed');
  t.equal(driver.runningRanges, '0-20', 'its first half runs');
});

t.test('time that a worker is blocked on gangsaw does not count against --timeout', async (t) => {
  const driver = new Driver().submit({ size: 40 }, { timeoutMs: 1000 });
  driver.tick(5000, { consumed: 0, produced: 0, waiting: true });
  driver.tick(5999);
  t.equal(driver.all('stop').length, 0, 'it has its whole time-out after the wait');
  driver.tick(6000);
  t.equal(driver.all('stop').length, 1, 'and no more');
});

t.test('--rejects narrows a failure down to its record', async (t) => {
  const driver = new Driver().submit({ size: 80 }, { allowsRejects: true });
  while (driver.running.length > 0) {
    const [start] = driver.running;
    if (start.range.start <= 50 && start.range.end > 50) driver.fail(start);
    else driver.succeed(start);
  }
  const rejected = driver.all('commit').find(({ work }) => work.rejected);
  t.match(rejected.work, { start: 50, end: 60 }, 'the bad record is rejected');
  t.match(driver.all('finish')[0].tally, { status: 'done', bytes: 80, rejected: 1 }, 'the job is done');
});

t.test('--rejects gives up on a command that fails on every record', async (t) => {
  const driver = new Driver().submit({ size: 1_000_000 }, { allowsRejects: true });
  while (driver.running.length > 0) driver.fail(driver.running[0]);
  t.equal(driver.all('fail')[0].why, 'everything', 'the command is blamed');
  t.ok(driver.all('start').length < 100, 'few attempts are spent on it');
  t.equal(driver.releasedRanges, '', 'no record is written to the rejects');
});

t.test('a worker that keeps dying on start is respawned three times', async (t) => {
  const driver = new Driver().submit({ size: 40, style: 'persistent' }, { retries: 0 });
  while (driver.running.length > 0) {
    driver.end(driver.running[0], { kind: 'diedOnStart', failure: { kind: 'exited', code: 1 } });
    driver.tick(driver.nowMs + 1000);
  }
  t.equal(driver.all('respawn').length, 3, 'the respawns');
  t.match(driver.all('fail')[0].failure, { kind: 'keepsDying', times: 4 }, 'the failure');
});

t.test('after a failed fork fewer attempts run, for a while', async (t) => {
  const driver = new Driver({ workers: 4 }).submit({ size: 400 }, { rangeBytes: 10 });
  driver.fail(driver.running[3], { kind: 'couldNotFork' });
  for (const start of driver.running.slice()) driver.succeed(start);
  t.equal(driver.running.length, 2, 'half as many run');
  driver.tick(2000);
  t.equal(driver.running.length, 3, 'one more runs after two seconds');
});

t.test('a worker that does nothing for a minute is reported, once', async (t) => {
  const driver = new Driver().submit({ size: 10, style: 'persistent' });
  const progress = { consumed: 1, produced: 0 };
  driver.tick(50_000, progress);
  driver.tick(109_000, progress);
  t.equal(driver.all('stalled').length, 0, 'the minute counts from its last read');
  driver.tick(110_000, progress);
  t.match(driver.all('stalled')[0], { range: { start: 0, end: 10 }, forMs: 60_000 }, 'the report');
  driver.tick(200_000, progress);
  t.equal(driver.all('stalled').length, 1, 'it is not reported again');
});

t.test('a shortage does not excuse a range that always fails for ever', async (t) => {
  const deferred = { kind: 'deferred', shortage: 'too many processes' };
  const driver = new Driver({ workers: 4 }).submit({ size: 10 }, { retries: 1 });
  driver.end(driver.running[0], deferred);
  driver.tick(100);
  driver.fail(driver.running[0]);
  // Each attempt lasts until the throttle has been raised again.
  for (let count = 0; count < 10 && driver.running.length > 0; count++) {
    driver.tick(driver.nowMs + 2500);
    driver.fail(driver.running[0]);
  }
  t.equal(driver.all('fail').length, 1);
});
