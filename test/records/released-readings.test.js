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

test('one that may have cut between mates is refused', {}, async (t, box) => {
  t.match(await resume(box, 'a.sam'), { status: 2, stderr: 'the rule that keeps mates in one work differs' });
});

test('one on a tar is refused, and its own release can still finish it', {}, async (t, box) => {
  t.match(await resume(box, 'a.tar'), { status: 2, stderr: 'only that release can finish it' }, 'the run');
  t.match(box.read('out.gangsaw-journal'), /^gangsaw-journal 1\n/, 'the journal keeps its version');
});

test('one on a JSON array goes on, since its cuts are the same', {}, async (t, box) => {
  const run = await resume(box, 'a.json');
  t.equal(run.status, 0, 'the status');
  t.equal(run.all('work-done').length, 2, 'only the rest runs');
  t.same(box.read('out').match(/\d/g), ['1', '2', '3', '4'], 'each element once');
});
