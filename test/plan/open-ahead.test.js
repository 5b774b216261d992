import t from 'tap';
import { Driver } from './driver.js';

/** Counts the jobs that are open with no work, while two slots are busy. */
function openAhead(shape, jobs = 20) {
  const driver = new Driver({ workers: 2 });
  for (let count = 0; count < jobs; count++) driver.submit({ size: 10, ...shape });
  return driver.all('open').length - driver.all('start').length;
}

t.test('the next job is opened while the slots are busy', async (t) => {
  t.equal(openAhead({ endsAtOnce: true }), 1, 'one, where a work will end at once');
  t.equal(openAhead({}), 0, 'none, where the works may take long');
  t.equal(openAhead({ endsAtOnce: true }, 5), 0, 'none, where the last jobs may have to share the slots');
});
