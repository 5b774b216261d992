import { Manager } from 'gangsaw';
import { seq, test } from '../support/sandbox.js';

const FILES = { f: seq(3), 'same.py': 'def process(record): return record\n' };

test('a worker whose ready is read late is not taken for a script', FILES, async (t, box) => {
  const manager = new Manager({ workers: 1, output: box.path('out') });
  // Timers run next after an immediate, so the look at the worker's stdin comes before its stdout is read.
  const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);
  manager.on('event', ({ event }) => event === 'worker-spawned' && setImmediate(block));
  const { status } = await manager.submit(box.path('f'), { module: box.path('same.py') }).summary;
  await manager.close();
  t.equal(status, 'done', "the job's status");
  t.equal(box.read('out'), seq(3), 'the output');
});
