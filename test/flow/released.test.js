import { editLater, stored, writeAll } from '../support/released-edits.js';
import { FLOW } from '../support/released-lists.js';
import { test } from '../support/sandbox.js';

for (const [change, expected] of [
  ['true', 'last'],
  ['echo c >f', 'shout order last'],
  ['echo cat >tool.sh', 'shout order last'],
  ['echo edited >sorted', 'order last'],
]) {
  test(`a flow of release 0.1.0 resumes after ${change}`, { ...FLOW.files, go: '' }, async (t, box) => {
    writeAll(box, { ...FLOW.outputs, 'flow.gangsaw-journal': stored('flow-journal') });
    await editLater(box, change, 'flow.gangsaw-journal');
    const resume = async () => {
      const run = await box.run(['flow', 'flow', '--resume']);
      t.equal(run.status, 0, 'the status');
      return [...new Set(run.all('job-started').map(({ id }) => id.split('.')[0]))].join(' ');
    };
    t.equal(await resume(), expected, 'the jobs that ran');
    t.equal(await resume(), '', 'the jobs that a second resume ran');
  });
}
