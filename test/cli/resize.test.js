import { WAIT } from '../support/cluster.js';
import { ROOT, seq, test, until } from '../support/sandbox.js';

const resize = (box, ...words) => box.run(['resize', ...words.map(String)], { events: false });

test("gangsaw resize sets a running manager's worker count", { f: seq(40) }, async (t, box) => {
  const flags = ['-j', '1', '--range-size', '10', '--merge', 'concat'];
  const run = box.start(['f', ...flags, '-c', `${WAIT}; cat`], { env: { SHARED: box.dir } });
  await until(() => run.running.length === 1);
  t.equal((await resize(box, run.pid, 3)).status, 0, 'the status');
  await until(() => run.running.length === 3);
  t.equal((await resize(box, run.pid, 2)).status, 0, 'the status of a second resize');
  await until(() => run.running.length === 2);
  const counts = run.all('resized').map(({ workers }) => workers);
  t.same(counts, [3, 2], 'the events');
  box.write('go', '');
  t.equal((await run.finish()).stdout, seq(40), 'the output');
});

test('it touches no other process, and refuses a wrong count', {}, async (t, box) => {
  const other = box.spawn('cat', []);
  const refused = await resize(box, other.pid, 2);
  t.equal(refused.status, 2, 'the status');
  t.match(refused.stderr, /is not a running manager of yours/, 'the message');
  t.match((await resize(box, other.pid, 0)).stderr, /must be 1 to 1024/, 'a count of 0');
  t.match((await resize(box, 2)).stderr, /give a manager's pid and a worker count/, 'one operand');
  t.equal((await other.finish()).status, 0, 'the other process ends by itself');
});

test('a program that uses the library is left as it is', { f: seq(3) }, async (t, box) => {
  box.write(
    'main.mjs',
    `import { Manager } from '${ROOT}dist/lib/src/index.js';
    const manager = new Manager({ workers: 1, merge: 'concat', script: 'touch up; ${WAIT}; cat', output: 'out' });
    manager.submit('f');
    await manager.close();
    console.log(manager.workers);`,
  );
  const run = box.spawn(process.execPath, ['main.mjs'], { env: { SHARED: box.dir } });
  await until(() => box.read('up') !== undefined);
  const unanswered = await resize(box, run.pid, 3);
  t.equal(unanswered.status, 125, 'the status');
  t.match(unanswered.stderr, /did not answer/, 'the message');
  box.write('go', '');
  t.equal((await run.finish()).stdout, '1\n', 'the program goes on with its own count');
});
