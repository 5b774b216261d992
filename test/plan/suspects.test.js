import t from 'tap';
import { Driver } from './driver.js';

const DELAY_MS = 2000;
const SAID_FAIL = { kind: 'saidFail', reason: 'an error' };

/** Runs a module on works of one record, each of which takes 1 ms. `fails` gets its index and the time. */
function run(records, fails, { workers = 4, bufferBytes, ...rules } = {}) {
  const driver = new Driver({ workers, bufferBytes }).submit(
    { size: 10 * records, style: 'persistent', isModule: true },
    { allowsRejects: true, retryDelayMs: DELAY_MS, rangeBytes: 10, ...rules },
  );
  let refusals = 0;
  while (!driver.effects.slice(-10).some(({ kind }) => kind === 'finish' || kind === 'closeOutput')) {
    if (driver.nowMs > 600_000) throw new Error('the job does not end');
    for (const start of driver.running.slice()) {
      const hasFailed = fails(start.range.start / 10, driver.nowMs);
      if (hasFailed) driver.fail(start, SAID_FAIL);
      else driver.succeed(start);
      refusals += Number(hasFailed);
    }
    driver.tick(driver.nowMs + (driver.running.length > 0 ? 1 : 20));
  }
  const rejects = driver.all('commit').filter(({ work }) => work.rejected);
  return { rejected: rejects.length, failure: driver.all('fail')[0], ms: driver.nowMs, refusals };
}

t.test('an outage that the retries outlast costs no record', async (t) => {
  for (const workers of [1, 16]) {
    for (const fromMs of [0, 20]) {
      const fails = (_, ms) => ms >= fromMs && ms < fromMs + 4000;
      const { rejected, failure, refusals } = run(2000, fails, { retries: 5, workers });
      t.same([rejected, failure], [0, undefined], `with ${workers} workers, from ${fromMs} ms`);
      t.ok(refusals < 500, `the service refuses ${refusals} calls`);
    }
  }
});

t.test('an outage that lasts fails the job', async (t) => {
  for (const goodRecords of [0, 100, 1980]) {
    const { rejected, failure } = run(2000, (index) => index >= goodRecords);
    t.equal(failure?.why, 'everything', `after ${goodRecords} records`);
    t.equal(rejected, 0, 'no record is rejected');
  }
});

t.test('the delays of bad records overlap', async (t) => {
  const { rejected, ms } = run(2000, (index) => index % 2 === 1, { workers: 1 });
  t.equal(rejected, 1000, 'all are rejected');
  t.ok(ms > DELAY_MS && ms < 4 * DELAY_MS, `in ${ms} ms`);
});

t.test('a long stretch of bad records is rejected, where good ones follow', async (t) => {
  const { rejected, failure } = run(1000, (index) => index >= 100 && index < 600);
  t.same([rejected, failure], [500, undefined]);
});

t.test('a few bad records at the end are rejected after their delays', async (t) => {
  const { rejected, ms } = run(100, (index) => index >= 97);
  t.equal(rejected, 3, 'all are rejected');
  t.ok(ms >= DELAY_MS, 'they have waited');
});

t.test('a full buffer does not keep a witness from running', async (t) => {
  t.equal(run(100, (index) => index % 10 === 0, { bufferBytes: 1, retries: 1 }).rejected, 10);
});
