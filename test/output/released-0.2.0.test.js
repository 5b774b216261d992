import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { SNAPSHOTS, restoreSnapshot } from '../support/released-snapshots.js';
import { editJournal } from '../support/released.js';
import { lines, seq, test } from '../support/sandbox.js';

function resume(box, name) {
  restoreSnapshot(box, name);
  for (const file of ['go', 'seen', 'reduced']) box.write(file, '');
  return box.run(SNAPSHOTS[name].args.toSpliced(1, 0, '--resume'));
}

const { reads } = SNAPSHOTS['0.2.0-mates'].files;
const numbered = lines(seq(9)).map((line) => `${line} ${10 - line}\n`);

for (const [name, output, seen] of [
  ['trial', `title\n${seq(9)}`, '5\n'],
  ['divided', numbered.join(''), '5\n'],
  ['mates', reads, reads.slice(120, 180)],
  ['mapping', seq(9), '5\n'],
  ['reducing', seq(9), ''],
]) {
  test(`a partial run of release 0.2.0 resumes: ${name}`, {}, async (t, box) => {
    const run = await resume(box, `0.2.0-${name}`);
    t.equal(run.status, 0, `the status, after ${run.stderr}`);
    t.equal(box.read('out'), output, 'the output');
    t.equal(box.read('seen'), seen, 'only the unfinished work is run');
    if (name === 'reducing') t.equal(box.read('reduced'), seq(3, 7), 'only the unfinished reducer is run');
    if (name === 'trial') t.same(run.all('trial-ended'), [], 'the command is not tried again');
    t.notMatch(box.list().join(), /gangsaw/, 'no side file is left');
  });
}

test('a partial run of release 0.2.0 on FASTQ from a redirected stdin resumes', {}, async (t, box) => {
  restoreSnapshot(box, '0.2.0-mates');
  const fromStdin = (json) => json.replace(box.path('reads'), '<stdin>');
  box.write('out.gangsaw-journal', editJournal(box.read('out.gangsaw-journal'), fromStdin));
  for (const file of ['go', 'seen']) box.write(file, '');
  const run = await box.sh('gangsaw - -o out --resume --split -- sh copy.sh <reads');
  t.equal(run.status, 0, `the status, after ${run.stderr}`);
  t.equal(box.read('out'), reads, 'the output');
  t.equal(box.read('seen'), reads.slice(120, 180), 'only the unfinished work is run');
});

test('a packed partial run of release 0.2.0 resumes', {}, async (t, box) => {
  t.equal((await resume(box, '0.2.0-packed')).status, 0, 'the status');
  t.equal(gunzipSync(readFileSync(box.path('out.gz'))).toString(), seq(9), 'the output');
  t.equal(box.read('seen'), '5\n', 'only the unfinished work is run');
});

test('an output directory of release 0.2.0 resumes', {}, async (t, box) => {
  const run = await resume(box, '0.2.0-directory');
  t.equal(run.status, 0, `the status, after ${run.stderr}`);
  t.equal(box.read('out/a') + box.read('out/b') + box.read('out/c'), seq(9), 'the outputs');
  t.equal(box.read('seen'), '5\n', 'only the unfinished work is run');
  t.same(box.list('out'), ['.gangsaw-journal', 'a', 'b', 'c'], 'no side file is left');
});
