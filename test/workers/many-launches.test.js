import { chmodSync } from 'node:fs';
import { Manager } from 'gangsaw';
import '../support/library.js';
import { lines, seq, splitTest, until } from '../support/sandbox.js';

// A run's first workers are spawned on the main thread, and the later ones on another.
const MANY = ['-j3', '--batch', '1', 'f'];

splitTest('later workers get their own input, variables and stderr', { f: seq(60) }, async (t, box) => {
  chmodSync(box.write('no-shebang', 'read n; echo $n $GANGSAW_ATTEMPT; echo $n >&2\n'), 0o755);
  const run = await box.run([...MANY, '--', './no-shebang']);
  t.equal(run.stdout, seq(60).replaceAll('\n', ' 1\n'), 'stdout');
  t.same(lines(run.stderr).sort(), lines(seq(60)).sort(), 'stderr');
});

splitTest('a later worker that cannot be started is named', { f: seq(30) }, async (t, box) => {
  const manager = new Manager({ output: box.path('out') });
  await manager.submit(box.path('f'), { command: ['cat'], batch: 1 }).summary;
  const missing = manager.submit(box.path('f'), { command: ['no-such-tool'], split: true });
  t.match((await missing.summary).error, /no-such-tool.*command not found/, 'the failure');
  await manager.close().catch(() => {});
});

splitTest('a worker with a small input may print much, and slowly', { f: seq(20) }, async (t, box) => {
  const run = await box.run([...MANY, '--', 'perl', '-ne', 'print "x" x 300000; warn "y" x 70000']);
  t.equal(run.stdout.length, 20 * 300_000, 'bytes of output');
});

splitTest('a signal in mid-run leaves no worker behind', { f: seq(100_000) }, async (t, box) => {
  const run = box.start([...MANY, '--', 'cat']);
  await until(() => run.all('work-done').length > 40);
  run.child.kill('SIGTERM');
  await run.ended;
  t.equal(run.signal, 'SIGTERM', 'how the run ended');
});

splitTest('more workers start at once than may wait for a thread', { f: seq(400) }, async (t, box) => {
  const run = await box.run(['f', '-j400', '--range-size', '1', '--', 'cat']);
  t.equal(run.stdout, seq(400), 'the output');
  t.equal(run.stderr, '', 'stderr');
});
