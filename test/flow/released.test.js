import { editLater, stored, writeAll } from '../support/released-edits.js';
import { FLOW } from '../support/released-lists.js';
import { restoreSnapshot } from '../support/released-snapshots.js';
import { seq, test } from '../support/sandbox.js';

/** Resumes the flow, and gives the ids of the jobs that ran. */
async function resume(t, box) {
  const run = await box.run(['flow', 'flow', '--resume']);
  t.equal(run.status, 0, 'the status');
  return [...new Set(run.all('job-started').map(({ id }) => id.split('.')[0]))];
}

for (const [change, expected] of [
  ['true', 'last'],
  ['echo c >f', 'shout order last'],
  ['echo cat >tool.sh', 'shout order last'],
  ['echo edited >sorted', 'order last'],
]) {
  test(`a flow of release 0.1.0 resumes after ${change}`, { ...FLOW.files, go: '' }, async (t, box) => {
    writeAll(box, { ...FLOW.outputs, 'flow.gangsaw-journal': stored('flow-journal') });
    await editLater(box, change, 'flow.gangsaw-journal');
    t.equal((await resume(t, box)).join(' '), expected, 'the jobs that ran');
    t.equal((await resume(t, box)).join(' '), '', 'the jobs that a second resume ran');
  });

  test(`a flow of release 0.2.0 resumes after ${change}`, { go: '' }, async (t, box) => {
    restoreSnapshot(box, '0.2.0-flow');
    await box.sh(`rm seen; ${change}`);
    t.same(new Set(await resume(t, box)), new Set(['copy', ...expected.split(' ')]), 'the jobs that ran');
    t.equal(box.read('out'), seq(9), 'the output that was partial');
    t.equal(box.read('seen'), '5\n', 'only its unfinished work is run');
    t.same(await resume(t, box), [], 'the jobs that a second resume ran');
  });
}

test('an archive that release 0.1.0 left as plain text is made again', {}, async (t, box) => {
  restoreSnapshot(box, '0.1.0-unpacked-flow');
  t.same(await resume(t, box), ['packed'], 'the jobs that ran');
  t.equal((await box.sh('gzip -dc a.gz')).stdout, 'a\n', 'the archive');
});
