import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { FLOW, WATCH } from './support/released-lists.js';
import { RELEASED, relocateJournal } from './support/released.js';
import { test, until } from './support/sandbox.js';

const stored = (name) => readFileSync(join(RELEASED, name), 'utf8');

function writeAll(box, files) {
  for (const [name, content] of Object.entries(files)) box.write(name, content);
}

/** Files' times are coarse, so an edit counts as later only once their clock has moved on. */
async function editLater(box, script, than) {
  const changedNs = (name) => statSync(box.path(name), { bigint: true }).ctimeNs;
  await until(() => box.write('clock', 'x') && changedNs('clock') > changedNs(than));
  await box.sh(script);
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
    const resume = async () => {
      const run = await box.run(['flow', 'flow', '--resume']);
      t.equal(run.status, 0, 'the status');
      return [...new Set(run.all('job-started').map(({ id }) => id.split('.')[0]))].join(' ');
    };
    t.equal(await resume(), expected, 'the jobs that ran');
    t.equal(await resume(), '', 'the jobs that a second resume ran');
  });
}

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
