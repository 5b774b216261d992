import t from 'tap';
import { Driver } from './driver.js';

const threeWorks = (shape, rules) =>
  new Driver({ workers: 3 }).submit({ size: 30, ...shape }, { rangeBytes: 10, ...rules });

t.test('works are released in file order', async (t) => {
  const driver = threeWorks();
  const [first, second, third] = driver.running;
  driver.succeed(third);
  t.equal(driver.releasedRanges, '', 'the third waits');
  driver.succeed(first);
  t.equal(driver.releasedRanges, '0-10', 'the first goes at once');
  driver.succeed(second);
  t.equal(driver.releasedRanges, '0-10 10-20 20-30', 'the second takes the third with it');
});

t.test('under --unordered', async (t) => {
  const releasedBackwards = (shape, lastOutput) => {
    const driver = threeWorks(shape, { unordered: true });
    const [first, second, third] = driver.running;
    driver.succeed(third, lastOutput);
    driver.succeed(second);
    driver.succeed(first);
    return driver.releasedRanges;
  };
  t.equal(releasedBackwards(), '20-30 10-20 0-10', 'works are released as they end');
  t.equal(releasedBackwards({}, { endsMidLine: true }), '10-20 0-10 20-30', 'an unfinished line comes last');
  t.equal(releasedBackwards({ merged: true }), '0-10 10-20 20-30', 'a merge still gets them in order');
});

t.test('a later work waits until it is known what to strip for the header', async (t) => {
  const driver = threeWorks({ headerEnd: 10, probesHeader: true });
  const probe = driver.running.find((start) => start.probe);
  for (const start of driver.running.filter((other) => other !== probe)) driver.succeed(start);
  t.equal(driver.releasedRanges, '0-20', 'the first work keeps its header, and goes');
  driver.succeed(probe);
  t.equal(driver.releasedRanges, '0-20 20-30', 'the second goes after the probe');
});

t.test('jobs that share an output are released in the order in which they came', async (t) => {
  const driver = new Driver({ workers: 3 });
  driver.submit({ size: 10, divisible: false });
  driver.submit({ size: 20, divisible: false });
  driver.submit({ size: 30, divisible: false }, { outputKey: 'other' });
  for (const start of driver.running.toReversed()) driver.succeed(start);
  t.equal(driver.releasedRanges, '0-30 0-10', 'the job with another output does not wait');
  driver.tell({ kind: 'finished', job: 1, complete: true }, { kind: 'outputClosed', job: 1 });
  driver.tell({ kind: 'concluded', job: 1 });
  t.equal(driver.releasedRanges, '0-30 0-10 0-20', 'the second job goes once the first has concluded');
});

t.test('nothing starts behind a slow first work once --buffer is full', async (t) => {
  const driver = new Driver({ workers: 2, bufferBytes: 10 }).submit({ size: 100 }, { rangeBytes: 10 });
  driver.succeed(driver.running[1]);
  t.equal(driver.runningRanges, '0-10', 'the free slot stays idle');
  driver.succeed(driver.running[0]);
  t.equal(driver.runningRanges, '20-30 30-40', 'both slots go on after the release');
});

t.test('a failed job releases what comes before its failure, and nothing after', async (t) => {
  const driver = threeWorks({}, { retries: 0 });
  const [first, second, third] = driver.running;
  driver.succeed(third);
  driver.fail(second);
  driver.succeed(first);
  t.equal(driver.releasedRanges, '0-10');
});
