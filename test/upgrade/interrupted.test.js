import { restoreSnapshot } from '../support/released-snapshots.js';
import { PARTIAL_RUNS, restorePartialRun } from '../support/released.js';
import { kill, seq, test, until } from '../support/sandbox.js';

const RESUME = ['-o', 'out.xz', '--resume', ...PARTIAL_RUNS.plain.args];

/** A plain partial run of release 0.1.0, under an archive's name. */
async function restorePlainRun(box) {
  restorePartialRun(box, 'plain');
  await box.sh('touch go; for side in out.gangsaw-*; do mv $side out.xz${side#out}; done');
}

/** The options for a run whose xz does `action` in place of packing any bytes. */
async function withPacker(box, action) {
  box.write('bin/xz', `#!/bin/sh\n[ -z "$(cat)" ] || { ${action}; }\n`);
  await box.sh('chmod +x bin/xz');
  return { env: { PATH: `${box.path('bin')}:${box.env.PATH}` } };
}

async function assertResumes(t, box) {
  const run = await box.run(RESUME);
  t.equal(run.status, 0, `the status of the next resume, after ${run.stderr}`);
  t.equal((await box.sh('xz -dc out.xz')).stdout, seq(9), 'the output');
  t.equal(box.read('seen'), '5\n', 'only the unfinished line is run');
  t.notMatch(box.list().join(), /gangsaw/, 'no side file is left');
}

test('a kill while a partial file is being packed loses nothing', {}, async (t, box) => {
  await restorePlainRun(box);
  const run = box.start(RESUME, await withPacker(box, 'touch packing; sleep 99'));
  await until(() => box.read('packing') !== undefined);
  kill(run.pid);
  await run.ended;
  await assertResumes(t, box);
});

test(
  'a kill after the packing, and before the new journal has its name, loses nothing',
  {},
  async (t, box) => {
    await restorePlainRun(box);
    await box.sh(
      'mv out.xz.gangsaw-partial out.xz.gangsaw-plain; xz <out.xz.gangsaw-plain >out.xz.gangsaw-partial; ' +
        'echo gangsaw-journal 2 >out.xz.gangsaw-journal.gangsaw-partial',
    );
    await assertResumes(t, box);
  },
);

test('a packer that fails leaves the side files as they were', {}, async (t, box) => {
  await restorePlainRun(box);
  const journal = box.read('out.xz.gangsaw-journal');
  const run = await box.run(RESUME, await withPacker(box, 'exit 1'));
  t.match(run, { status: 125, stderr: 'xz exited with status 1' }, 'the run');
  t.equal(box.read('out.xz.gangsaw-partial'), seq(4), 'the partial file');
  t.equal(box.read('out.xz.gangsaw-journal'), journal, 'the journal');
  await assertResumes(t, box);
});

test('a resume that is refused after the upgrade can be given again', {}, async (t, box) => {
  await restorePlainRun(box);
  const refused = await box.run(['-o', 'out.xz', '--resume', 'a', '--', 'cat']);
  t.match(refused, { status: 2, stderr: 'the command differs' }, 'the refusal');
  t.equal((await box.sh('xz -dc <out.xz.gangsaw-partial')).stdout, seq(4), 'the output so far');
  await assertResumes(t, box);
});

test('a partial file that the journal does not describe is not touched', {}, async (t, box) => {
  await restorePlainRun(box);
  box.write('out.xz.gangsaw-partial', seq(4, 2));
  t.match(
    await box.run(RESUME),
    { status: 2, stderr: 'not the one that the journal describes' },
    'the refusal',
  );
  t.equal(box.read('out.xz.gangsaw-partial'), seq(4, 2), 'the partial file');
  box.write('out.xz.gangsaw-partial', seq(4));
  await assertResumes(t, box);
});

test('a journal with a torn last line is upgraded without it', { go: '' }, async (t, box) => {
  restoreSnapshot(box, '0.2.0-trial');
  box.write('out.gangsaw-journal', box.read('out.gangsaw-journal').slice(0, -9));
  t.equal((await box.run(['a', '-o', 'out', '--resume', '--', 'sh', 'title.sh'])).status, 0, 'the status');
  t.equal(box.read('out'), `title\n${seq(9)}`, 'the output');
});

test('an upgraded journal still knows its script and its locale', { go: '' }, async (t, box) => {
  restoreSnapshot(box, '0.2.0-packed');
  const resume = (options) => box.run(['a', '-o', 'out.gz', '--resume', '--', 'sh', 'copy.sh'], options);
  t.match(await resume({ env: { LC_ALL: 'C' } }), { status: 2, stderr: 'the locale differs' }, 'the locale');
  box.write('copy.sh', 'cat\n');
  t.match(await resume(), { status: 2, stderr: 'copy.sh has been edited' }, 'the script');
});

for (const [how, args] of [
  ['resumes', RESUME],
  ['starts over', RESUME.filter((word) => word !== '--resume')],
]) {
  test(`a run that ${how} removes the plain bytes that a killed upgrade left`, {}, async (t, box) => {
    await restorePlainRun(box);
    await box.run(['-o', 'out.xz', '--resume', 'a', '--', 'cat']);
    box.write('out.xz.gangsaw-plain', seq(4));
    t.equal((await box.run(args)).status, 0, 'the status');
    t.notMatch(box.list().join(), /gangsaw/, 'no side file is left');
  });
}
