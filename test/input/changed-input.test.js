import { gzipSync } from 'node:zlib';
import { seq, test, until } from '../support/sandbox.js';

const INPUT = seq(100_000);
const WAITS = ['--', 'sh', '-c', 'until [ -e go ]; do sleep 0.02; done; cat'];
/** At an offset that no sample covers. */
const REWRITE = 'printf xx | dd of=f bs=1 seek=5000 conv=notrunc status=none';

/** Runs `script` while the first work waits. */
async function changeDuring(box, script) {
  const run = box.start(['-j1', '--range-size', '200k', 'f', ...WAITS]);
  await until(() => run.running.length === 1);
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

test('a file that is appended to all the time is read', { f: INPUT }, async (t, box) => {
  const run = await box.sh(
    'while [ ! -e stop ]; do echo more >>f; done & gangsaw f --range-size 10k -- cat; s=$?; touch stop; wait; exit $s',
  );
  t.equal(run.status, 0, 'the status');
  t.ok(run.stdout.startsWith(INPUT), 'the output');
});
