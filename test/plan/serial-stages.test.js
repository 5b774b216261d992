import t from 'tap';
import { Driver } from './driver.js';

const SERIAL_SHAPE = { size: Infinity, divisible: false };
const SERIAL_RULES = { outputKey: undefined, isSerialStage: true };

t.test('serial stages take a slot only once their input has ended', async (t) => {
  const driver = new Driver().submit({ size: 30 }, { rangeBytes: 10 }).submit(SERIAL_SHAPE, SERIAL_RULES);
  t.equal(driver.runningRanges, '0-10 0-Infinity', 'they start though the one slot is busy');
  driver.succeed(driver.running[0]);
  t.equal(driver.runningRanges, '0-Infinity 10-20', 'the works go on beside them');
  driver.tell({ kind: 'sized', job: 2, size: 10 });
  driver.succeed(driver.running[1]);
  t.equal(driver.runningRanges, '0-Infinity', 'no work starts once they count');
});

t.test('a satisfied job stops its works, releases no more, and is done', async (t) => {
  const driver = new Driver({ workers: 2 }).submit({ size: 50 }, { rangeBytes: 10 });
  driver.succeed(driver.running[0]);
  driver.succeed(driver.running[1]);
  driver.tell({ kind: 'satisfied', job: 1 });
  t.equal(driver.all('stop').length, 2, 'stopped attempts');
  for (const start of driver.running) driver.succeed(start);
  t.equal(driver.releasedRanges, '0-10', 'released ranges');
  t.equal(driver.runningRanges, '', 'no further work starts');
  t.equal(driver.all('finish')[0].tally.status, 'done', 'the status');
});
