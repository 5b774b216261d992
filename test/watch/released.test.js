import { editLater, stored, writeAll } from '../support/released-edits.js';
import { WATCH } from '../support/released-lists.js';
import { SNAPSHOTS, restoreSnapshot } from '../support/released-snapshots.js';
import { relocateJournal } from '../support/released.js';
import { test, until } from '../support/sandbox.js';

/** Watches until it has caught up, and gives the files that were done. The last is always `in/last`. */
async function catchUp(box, args) {
  const run = box.start(args);
  // Files are taken in the order in which they were seen, so the others come before this one.
  await until(() => run.stderr.includes('watching'));
  box.write('in/last', '');
  await until(() => run.all('job-ended').some(({ path }) => path === 'in/last'));
  await until(() => run.all('job-ended').length === run.all('job-started').length);
  run.child.kill('SIGINT');
  await run.ended;
  return run
    .all('job-started')
    .map(({ path }) => path)
    .sort();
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
    t.same(await catchUp(box, WATCH.args), [...expected, 'in/last'], 'the files that were done');
  });

  test(`a watch of release 0.2.0 carries on after ${change}`, {}, async (t, box) => {
    restoreSnapshot(box, '0.2.0-watch');
    await box.sh(`rm in/slow; ${change}`);
    t.same(await catchUp(box, WATCH.args), [...expected, 'in/last'], 'the files that were done');
    t.same(box.list('out'), ['.gangsaw-journal', 'a', 'b', 'last'], 'its partial output is removed');
  });
}

test('a watch of release 0.2.0 carries on after --output-dir has used its journal', {}, async (t, box) => {
  restoreSnapshot(box, '0.2.0-watch');
  await box.sh('rm in/slow; echo c >c');
  t.equal((await box.run(['c', '--output-dir', 'out', '--', 'cat'])).status, 0, 'the status');
  t.same(await catchUp(box, WATCH.args), ['in/last'], 'the files that were done');
});

test('an archive that release 0.1.0 left as plain text is made again', {}, async (t, box) => {
  restoreSnapshot(box, '0.1.0-unpacked-watch');
  const { args } = SNAPSHOTS['0.1.0-unpacked-watch'];
  t.same(await catchUp(box, args), ['in/a.gz', 'in/last'], 'the files that were done');
  t.equal((await box.sh('gzip -dc out/a.gz')).stdout, '7\n17\n', 'a plain output is made again');
});
