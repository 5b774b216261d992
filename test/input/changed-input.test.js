import { spawnSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { seq, splitTest as test, until } from '../support/sandbox.js';

const INPUT = seq(100_000);
const WAITS = ['--', 'sh', '-c', 'until [ -e go ]; do sleep 0.02; done; cat'];
/** At an offset that no sample covers. */
const REWRITE = 'printf xx | dd of=f bs=1 seek=5000 conv=notrunc status=none';

const watchesWrites = (pid) => spawnSync('grep', ['-rqs', '^inotify wd', `/proc/${pid}/fdinfo`]).status === 0;

/** Runs `script` while the first work waits. */
async function changeDuring(box, script, isWatched = false) {
  const run = box.start(['-j1', '--range-size', '200k', 'f', ...WAITS]);
  await until(() => run.running.length === 1);
  if (isWatched) await until(() => watchesWrites(run.pid));
  await box.sh(`${script}; touch go`);
  return run.ended;
}

for (const [kind, content] of [
  ['a file', INPUT],
  ['a packed file', gzipSync(INPUT)],
]) {
  for (const script of [REWRITE, `touch -r f time; ${REWRITE}; touch -r time f`, `${REWRITE}; mv f g`]) {
    test(`${kind} that is rewritten in place fails: ${script}`, { f: content }, async (t, box) => {
      const run = await changeDuring(box, script);
      t.equal(run.status, 125, 'the status');
      t.match(run.stderr, /changed in place/, 'the message');
      t.equal(run.stdout, '', 'the output');
    });
  }
  for (const script of ['mv f f.1; echo new >f', 'chmod 600 f', 'ln f g', 'rm f']) {
    test(`${kind} is still read after: ${script}`, { f: content }, async (t, box) => {
      const run = await changeDuring(box, script);
      t.equal(run.status, 0, 'the status');
      t.ok(run.stdout === INPUT, 'the output');
    });
  }
}

for (const script of ['chmod --reference=f f', 'ln f l; rm l', 'mv f g; mv g f']) {
  test(`a file whose change time alone has moved is still read: ${script}`, { f: INPUT }, async (t, box) => {
    const run = await changeDuring(box, script, true);
    t.equal(run.status, 0, 'the status');
    t.ok(run.stdout === INPUT, 'the output');
  });
}

test('a write with its time put back is told from those', { f: INPUT }, async (t, box) => {
  const run = await changeDuring(box, `touch -r f time; ${REWRITE}; touch -r time f`, true);
  t.match(run, { status: 125, stderr: /changed in place/ });
});

test('a file that is appended to all the time is read', { f: INPUT }, async (t, box) => {
  const run = await box.sh(
    'while [ ! -e stop ]; do echo more >>f; done & gangsaw f --range-size 10k -- cat; s=$?; touch stop; wait; exit $s',
  );
  t.equal(run.status, 0, 'the status');
  t.ok(run.stdout.startsWith(INPUT), 'the output');
});
