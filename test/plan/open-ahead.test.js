import t from 'tap';
import { Driver } from './driver.js';

/** Ends the first work of many small jobs after so long, and counts the jobs that are open with no work. */
function openAheadAfter(workMs, jobs = 20) {
  const driver = new Driver({ workers: 2 });
  for (let count = 0; count < jobs; count++) driver.submit({ size: 10 });
  driver.nowMs = workMs;
  driver.succeed(driver.running[0]);
  return driver.all('open').length - driver.all('start').length;
}

t.test('the next job is opened while the slots are busy', async (t) => {
  t.equal(openAheadAfter(1), 1, 'one, where works are short');
  t.equal(openAheadAfter(100), 0, 'none, where they are long');
  t.equal(openAheadAfter(1, 5), 0, 'none, where the last jobs may have to share the slots');
});
