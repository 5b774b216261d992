import { appendFileSync, existsSync, linkSync, readFileSync, renameSync } from 'node:fs';
import { stateOf, test, until } from '../support/sandbox.js';

const watch = (box, ...command) => box.start(['watch', 'in', '--output-dir', 'out', '-j2', ...command]);
const becomes = (box, name, content) =>
  until(() => box.read(`out/${name}`) === content, `${name} to be ${JSON.stringify(content)}`);
const started = (run) => run.all('job-started').map(({ path }) => path);

function stop(run, signal = 'SIGINT') {
  run.child.kill(signal);
  return run.ended;
}

test(
  'watch catches up after the kernel has dropped events',
  { 'in/a': '', 'in/b': '', 'in/c': 'old\n' },
  async (t, box) => {
    const run = watch(box, '--', 'cat');
    await until(() => run.all('job-ended').length === 3);
    run.child.kill('SIGSTOP');
    await until(() => stateOf(run.pid) === 'T');
    // The kernel merges only neighbouring events that are alike.
    const queueLength = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
    for (let count = 0; count < queueLength + 100; count++)
      appendFileSync(box.path(count % 2 ? 'in/a' : 'in/b'), '\n');
    box.write('in/c', 'new\n');
    box.write('in/deep/d', 'd\n');
    run.child.kill('SIGCONT');
    await becomes(box, 'c', 'new\n');
    await becomes(box, 'deep/d', 'd\n');
    t.equal((await stop(run)).signal, 'SIGINT', 'it ran until it was interrupted');
  },
);

test(
  'watch sees a change of which its directory gets no event, as on NFS',
  { elsewhere: 'old\n', 'in/.keep': '' },
  async (t, box) => {
    linkSync(box.path('elsewhere'), box.path('in/f'));
    await box.sh('ln -s . in/circle; ln -s nowhere in/dangling; mkfifo in/fifo');
    const run = watch(box, '--', 'cat');
    await becomes(box, 'f', 'old\n');
    box.write('elsewhere', 'new\n');
    await becomes(box, 'f', 'new\n');
    await stop(run);
    t.same(box.list('out'), ['.gangsaw-journal', '.keep', 'f'], 'only regular files have outputs');
  },
);

test(
  'a killed watch leaves nothing under the former names of its inputs',
  { 'in/slow.part': 'slow\n', 'in/d/quick': 'quick\n' },
  async (t, box) => {
    const command = ['-c', 'read x; [ $x = quick ] || [ -e go ] || sleep 99; echo $x'];
    const killed = watch(box, ...command);
    await until(
      () => killed.all('job-ended').length === 1 && existsSync(box.path('out/slow.part.gangsaw-partial')),
    );
    await stop(killed, 'SIGKILL');
    await box.sh('touch go; mv in/slow.part in/slow; mv in/d in/e');
    await box.sh(
      'seq 2 >f; gangsaw f -j1 --split --range-size 1 --retries 0 -o out/other ' +
        "-c 'read x; [ $x = 1 ] || exit 3; echo $x'",
    );
    const run = watch(box, ...command);
    await until(() => run.all('job-ended').length === 2);
    await stop(run);
    const ours = box.list('out').filter((name) => !name.startsWith('other'));
    t.same(ours, ['.gangsaw-journal', 'e', 'slow'], 'the outputs');
    t.equal(box.read('out/other.gangsaw-partial'), '1\n', "another run's partial output is kept");
  },
);

test('a file that is renamed while its job runs has one output', { 'in/f.part': 'f\n' }, async (t, box) => {
  const run = watch(box, '-c', 'until [ -e go ]; do sleep 0.01; done; cat');
  await until(() => run.running.length === 1);
  renameSync(box.path('in/f.part'), box.path('in/f'));
  await until(() => started(run).includes('in/f'));
  box.write('go', '');
  await until(() => run.all('job-ended').length === 2);
  await stop(run);
  t.same(box.list('out'), ['.gangsaw-journal', 'f'], 'the outputs');
});

for (const [file, command, textFor] of [
  ['tool.sh', ['--', 'sh', 'tool.sh'], (mark) => `sed s/$/${mark}/\n`],
  ['tool.mjs', ['--module', 'tool.mjs'], (mark) => `export default (record) => record + ${mark};\n`],
]) {
  test(
    `watch does its files again when ${file} is edited`,
    { 'in/f': 'f\n', [file]: textFor(1) },
    async (t, box) => {
      const run = watch(box, ...command);
      await becomes(box, 'f', 'f1\n');
      box.write(file, textFor(2));
      await becomes(box, 'f', 'f2\n');
      await stop(run);
      box.write(file, textFor(3));
      const restarted = watch(box, ...command);
      await becomes(box, 'f', 'f3\n');
      await stop(restarted);
      t.same(started(restarted), ['in/f'], 'the jobs after an edit between two runs');
    },
  );
}

test('watch does its files again under another locale', { 'in/f': 'é\n' }, async (t, box) => {
  const args = ['watch', 'in', '--output-dir', 'out', '--', 'sed', 's/./x/g'];
  const run = box.start(args);
  await becomes(box, 'f', 'x\n');
  await until(() => run.all('job-ended').length === 1);
  await stop(run);
  const restarted = box.start(args, { env: { LC_ALL: 'C' } });
  await becomes(box, 'f', 'xx\n');
  await stop(restarted);
  t.same(started(restarted), ['in/f'], 'the jobs of the second run');
});

test(
  "a killed watch keeps another's file that it was to replace",
  { 'in/f': '', 'out/f': 'mine\n' },
  async (t, box) => {
    const killed = watch(box, '-c', 'sleep 99');
    await until(() => existsSync(box.path('out/f.gangsaw-partial')));
    await stop(killed, 'SIGKILL');
    await box.sh('mv in/f in/g');
    const run = watch(box, '--', 'cat');
    await until(() => run.all('job-ended').length === 1);
    await stop(run);
    t.same(box.list('out'), ['.gangsaw-journal', 'f', 'g'], 'its side files are gone');
    t.equal(box.read('out/f'), 'mine\n', 'the file');
  },
);
