// What is left after the manager has been killed by SIGKILL.
import { readFileSync, readdirSync } from 'node:fs';
import { ROOT, isAlive, kill, seq, splitTest as test, until } from '../support/sandbox.js';

/** The living processes that have this text among their arguments. */
function processesWith(text) {
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'latin1').startsWith(text) && isAlive(pid);
      } catch {
        return false;
      }
    });
}

/** Has the manager kill itself while the spawns that it has just begun are on other threads. */
const DIES_WHILE_SPAWNING = `const { Manager } = await import(process.argv[2]);
const manager = new Manager({ workers: 60, split: true, rangeSize: 1, command: process.argv.slice(3) });
let started = 0;
manager.on('event', ({ event }) => {
  if (event !== 'work-started' || ++started < 17) return;
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
  process.kill(process.pid, 'SIGKILL');
});
manager.submit('f', { output: 'out' });`;

test(
  'no worker that was being spawned, though it has cleared its environment',
  { f: seq(60) },
  async (t, box) => {
    const seconds = `100.${process.pid}`;
    const sleepers = () => processesWith(`sleep\0${seconds}`);
    box.write('main.mjs', DIES_WHILE_SPAWNING);
    const library = `${ROOT}dist/lib/src/index.js`;
    const run = box.spawn(process.execPath, ['main.mjs', library, 'env', '-i', 'sleep', seconds]);
    try {
      await until(() => run.child.signalCode === 'SIGKILL');
      await until(() => sleepers().length === 0, 'the workers to go', 5000).catch(() => {});
      t.same(sleepers(), [], 'the survivors');
    } finally {
      for (const pid of sleepers()) kill(pid);
    }
  },
);

test("none of the temporary files of a worker's own sort", { f: seq(300_000) }, async (t, box) => {
  box.write('job.sh', '{ cat; sleep 60; } | sort -S 64k');
  const run = box.start(['f', '-j1', '--', 'sh', 'job.sh']);
  await until(() => readdirSync(box.temp).some((name) => name.startsWith('sort')));
  kill(run.pid);
  t.equal((await run.ended).signal, 'SIGKILL');
});

test('no worker that ignores SIGTERM', { f: seq(3) }, async (t, box) => {
  const run = box.start(['f', '-j1', '--', 'sh', '-c', 'trap "" TERM; echo >ready; sleep 60']);
  await until(() => box.read('ready'));
  kill(run.pid);
  t.equal((await run.ended).signal, 'SIGKILL');
});
