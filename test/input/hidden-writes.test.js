import { spawnSync } from 'node:child_process';
import { seq, splitTest as test, until } from '../support/sandbox.js';

const INPUT = seq(300_000);
/** Waits in the second work. The first has been read by then, and the later ones have not. */
const WAITS = ['--', 'sh', '-c', '[ $GANGSAW_START = 0 ] || until [ -e go ]; do sleep 0.02; done; cat'];
/** Neither offset is among those that are sampled. */
const rewrite = (offset) => `printf xx | dd of=f bs=1 seek=${offset} conv=notrunc status=none`;
const EARLY = rewrite(5000);
const LATE = rewrite(1_500_000);
const APPEND = 'echo more >>f';

/** The watch starts well after the first checksums are taken. */
const watchesWrites = (pid) => spawnSync('grep', ['-rqs', '^inotify wd', `/proc/${pid}/fdinfo`]).status === 0;

async function changeDuring(box, script, args = []) {
  const run = box.start(['-j1', '--range-size', '300k', 'f', ...args, ...WAITS]);
  await until(() => run.all('work-started').length === 2 && watchesWrites(run.pid));
  await box.sh(`${script}; touch go`);
  return run.ended;
}

for (const script of [
  `${EARLY}; ${LATE}; ${APPEND}`,
  `${APPEND}; ${LATE}`,
  `${EARLY}; ${APPEND}`,
  `touch -r f time; ${LATE}; touch -r time f; mv f g`,
]) {
  test(`a write in place that something else hides fails: ${script}`, { f: INPUT }, async (t, box) => {
    const run = await changeDuring(box, script);
    t.match(run, { status: 125, stderr: /changed in place/ }, 'the run');
    t.ok(INPUT.startsWith(run.stdout), 'no changed byte is printed');
  });
}

test('and leaves no output file', { f: INPUT }, async (t, box) => {
  const run = await changeDuring(box, `${EARLY}; ${APPEND}`, ['-o', 'out']);
  t.equal(run.status, 125, 'the status');
  t.notOk(box.list().includes('out'), 'the output');
});

test('a log that only grows is read as it was', { f: INPUT }, async (t, box) => {
  const run = await changeDuring(box, APPEND);
  t.equal(run.status, 0, 'the status');
  t.ok(run.stdout === INPUT, 'the output');
});

for (const flag of ['--as-one', '--paired']) {
  test(`a hidden write fails under ${flag}`, {}, async (t, box) => {
    // They are longer than a stream is read ahead.
    await box.sh('seq -f %0100.0f 300000 >f; cp f g');
    const run = await changeDuring(box, `${EARLY}; ${APPEND}`, ['g', flag, '--range-size=4M', '-o', 'out']);
    t.match(run, { status: 125, stderr: /changed in place/ });
  });
}
