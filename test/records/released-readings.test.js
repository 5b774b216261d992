import { READINGS, READING_ARGS } from '../support/released-readings.js';
import { restorePartialRun } from '../support/released.js';
import { seq, test } from '../support/sandbox.js';

function resume(box, name) {
  const { content, options } = READINGS[name];
  restorePartialRun(box, `reading-${name}`, { [name]: content, go: '' });
  return box.run([name, '--resume', ...options, ...READING_ARGS]);
}

test('a partial run that took an archive for text starts over', {}, async (t, box) => {
  t.match(await resume(box, 'a.zst'), { status: 0, stderr: 'starting out over' }, 'the run');
  t.equal(box.read('out'), seq(5), 'the output');
});
