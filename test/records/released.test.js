import { MISREAD_ARGS, MISREAD_INPUTS } from '../support/released-records.js';
import { restorePartialRun } from '../support/released.js';
import { test } from '../support/sandbox.js';

for (const [name, text] of Object.entries(MISREAD_INPUTS)) {
  test(`a partial run of release 0.1.0 on ${name} ends as a new run does`, { go: '' }, async (t, box) => {
    restorePartialRun(box, `misread-${name}`, { [name]: text });
    const resumed = await box.run([name, '--resume', ...MISREAD_ARGS]);
    const output = box.read('out');
    t.equal(resumed.status, 0, 'the status');
    t.match(resumed.stderr, 'starting out over', 'the notice');
    await box.run([name, ...MISREAD_ARGS]);
    t.equal(output, box.read('out'), 'the output');
  });
}
