import t from 'tap';
import { Driver, EXITED } from './driver.js';

const MiB = 2 ** 20;
const FILTER = { lastWord: 'ofInput' };
const KILLED = { kind: 'signalled', signal: 9 };

const exit = (driver, start, unreadFrom) =>
  driver.end(start, { kind: 'failed', failure: EXITED, hasWholeOutput: true, unreadFrom });
const at = (driver, offset) => driver.running.find(({ range }) => range.start === offset);

t.test('a job ends at its earliest failure, however late that comes', async (t) => {
  const driver = new Driver({ workers: 4 }).submit({ ...FILTER, size: 60 }, { rangeBytes: 10, retries: 0 });
  exit(driver, at(driver, 20));
  t.equal(driver.all('stop').length, 1, 'only the later work is stopped');
  driver.fail(at(driver, 30));
  driver.tick(60_000);
  exit(driver, at(driver, 10));
  t.same(driver.all('fail'), [], 'the first work is waited for');
  driver.succeed(at(driver, 0));
  t.equal(driver.releasedRanges, '0-10');
  t.same(driver.all('finish')[0].lastWord, { start: 10, end: 20 });
});

t.test('only an exit at the end of its range is followed by a last run', async (t) => {
  for (const [unreadFrom, running] of [
    [undefined, '0-30'],
    [5, ''],
  ]) {
    const driver = new Driver().submit({ ...FILTER, size: 30 }, { rangeBytes: 10, retries: 1 });
    exit(driver, driver.running[0], unreadFrom);
    exit(driver, driver.running[0], unreadFrom);
    t.equal(driver.runningRanges, running);
  }
});

t.test("a last run that is killed for good leaves the range's own last word", async (t) => {
  const driver = new Driver().submit({ ...FILTER, size: 30 }, { rangeBytes: 10, retries: 1 });
  exit(driver, driver.running[0]);
  exit(driver, driver.running[0]);
  driver.fail(driver.running[0], KILLED);
  t.equal(driver.runningRanges, '0-30', 'it is retried');
  driver.fail(driver.running[0], KILLED);
  t.match(driver.all('fail'), [{ failure: EXITED, mayHaveReadOn: true }]);
  t.equal(driver.all('discard').filter(({ isLastWord }) => isLastWord).length, 1, 'no output replaces it');
  t.same(driver.all('finish')[0].lastWord, { start: 0, end: 10 });
});

t.test('nothing repeats a work with a lasting effect, unless retries are asked for', async (t) => {
  const failures = [EXITED, KILLED, { kind: 'agentLost' }, { kind: 'clusterInterrupted' }];
  for (const failure of failures) {
    for (const asksForRetries of [false, true]) {
      const driver = new Driver({ workers: 3 });
      driver.submit({ size: 30, hasLastingEffect: true }, { rangeBytes: 10, asksForRetries });
      // A second kill would be put down to a shortage of memory.
      driver.fail(at(driver, 20), failure);
      driver.fail(at(driver, 10), failure);
      t.equal(driver.all('start').length > 3, asksForRetries, failure.kind);
    }
  }
});

t.test('no work starts while a failure is being rehearsed', async (t) => {
  const driver = new Driver().submit({ ...FILTER, size: 30, mayHaveLastingEffect: true }, { rangeBytes: 10 });
  exit(driver, driver.running[0]);
  t.equal(driver.runningRanges, '');
  driver.tell({ kind: 'rehearsed', job: 1, hasLastingEffect: false, succeeded: false });
  t.equal(driver.runningRanges, '0-10');
});

t.test('a stream keeps only so much for a last run', async (t) => {
  const driver = new Driver({ workers: 2, recordBytes: MiB });
  driver.submit({ ...FILTER, size: Infinity }, { rangeBytes: 32 * MiB });
  for (let count = 0; count < 100 && driver.running.length > 1; count++) driver.succeed(driver.running[1]);
  t.equal(driver.all('commit').length, 4, 'works stop behind one that is stuck');
  t.same(driver.all('settle'), [], 'their bytes are kept');
  driver.succeed(driver.running[0]);
  t.same(driver.all('settle')[0].range, { start: 0, end: 160 * MiB });
  t.equal(driver.running.length, 2, 'the job goes on');
});
