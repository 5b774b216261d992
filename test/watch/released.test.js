import { editLater, stored, writeAll } from '../support/released-edits.js';
import { WATCH } from '../support/released-lists.js';
import { relocateJournal } from '../support/released.js';
import { test, until } from '../support/sandbox.js';

for (const [change, expected] of [
  ['true', []],
  ['echo c >in/b', ['in/b']],
  ['echo cat >tool.sh', ['in/a', 'in/b']],
]) {
  test(`a watch of release 0.1.0 carries on after ${change}`, WATCH.files, async (t, box) => {
    const journal = relocateJournal(box, stored('watch-journal'), ({ name }) => box.path(`in/${name}`));
    writeAll(box, { ...WATCH.outputs, 'out/.gangsaw-journal': journal });
    await editLater(box, change, 'out/.gangsaw-journal');
    const run = box.start(WATCH.args);
    // Files are taken in the order in which they were seen, so the others come before this one.
    await until(() => run.stderr.includes('watching'));
    box.write('in/last', '');
    await until(() => run.all('job-ended').some(({ path }) => path === 'in/last'));
    run.child.kill('SIGINT');
    await run.ended;
    const started = run.all('job-started').map(({ path }) => path);
    t.same(started.sort(), [...expected, 'in/last'], 'the files that were done');
  });
}
