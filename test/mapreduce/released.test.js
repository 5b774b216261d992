import { FLAGS, PARTIAL_MAP_REDUCES } from '../support/released-mapreduce.js';
import { restorePartialRun } from '../support/released.js';
import { lines, test } from '../support/sandbox.js';

for (const [name, { files, args, output, mappedAgain }] of Object.entries(PARTIAL_MAP_REDUCES)) {
  test(`a partial run of release 0.1.0 resumes: ${name}`, { go: '', mapped: '' }, async (t, box) => {
    restorePartialRun(box, name, files);
    const run = await box.run(['mapreduce', '--resume', '-j2', ...FLAGS, ...args]);
    t.equal(run.status, 0, `the status, after ${run.stderr}`);
    t.equal(box.read('out'), output, 'the output');
    t.equal(lines(box.read('mapped')).length, mappedAgain, 'the lines that are mapped again');
  });
}
