// A pump thread by itself, driven by small scripts.
import { ROOT, test } from '../support/sandbox.js';

const IMPORT_PUMP_THREADS = `import { leaseLane } from '${ROOT}dist/lib/src/workers/pump-threads/pump-threads.js';`;

const FEED_PAST_THE_END = `${IMPORT_PUMP_THREADS}
  import { openSync, readSync } from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  import { openPipe } from '${ROOT}dist/lib/src/posix/pipes/pipe.js';
  import { ThreadFeed } from '${ROOT}dist/lib/src/workers/pump-threads/thread-feed.js';
  let lease, wasCalled;
  while (!(lease = leaseLane('collect', 2 ** 30, () => (wasCalled = true)))) await sleep(10);
  const pipe = openPipe();
  const extent = { fd: openSync('f'), position: 2, length: 1000 };
  const feed = new ThreadFeed(lease, { fd: pipe.write, bytes: 65536 }, extent);
  while (!wasCalled) await sleep(10);
  const fed = Buffer.alloc(feed.end().fedBytes);
  readSync(pipe.read, fed);
  console.log(String(fed));`;

test(
  'a thread feeds what is left of a file that was cut short, and returns the pipe',
  { f: 'abcdef', 'feed.mjs': FEED_PAST_THE_END },
  async (t, box) => t.equal((await box.sh('node feed.mjs')).stdout, 'cdef\n', 'what is in the pipe'),
);

/** Tells the main thread when a pump thread is about to load koffi. */
const SPY_ON_LOADING = `if (!require('node:worker_threads').isMainThread) {
  const { dlopen } = process;
  process.dlopen = (...args) => {
    require('node:fs').writeFileSync('loading', '');
    return dlopen(...args);
  };
}`;

const EXIT_DURING_LOADING = `${IMPORT_PUMP_THREADS}
  import { existsSync } from 'node:fs';
  leaseLane('collect', 2 ** 30, () => {});
  while (!existsSync('loading'));
  process.exit(0);`;

test(
  'the process can exit while a thread loads koffi',
  { 'spy.cjs': SPY_ON_LOADING, 'exit.mjs': EXIT_DURING_LOADING },
  async (t, box) => {
    const script = 'for _ in $(seq 20); do node exit.mjs; echo $?; rm loading; done';
    const run = await box.sh(script, { env: { NODE_OPTIONS: '--require ./spy.cjs' } });
    t.equal(run.stdout, '0\n'.repeat(20), 'the statuses');
  },
);

/** Starts a script with a ready thread, a `lease` on it, and a large non-blocking `pipe`. */
const WITH_THREAD = `${IMPORT_PUMP_THREADS}
  import * as fs from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  import { libc } from '${ROOT}dist/lib/src/posix/libc.js';
  import { bytesInPipe, emptyPipe, openPipe, resizePipe } from '${ROOT}dist/lib/src/posix/pipes/pipe.js';
  let lease, wasCalled;
  while (!(lease = leaseLane('collect', 2 ** 30, () => (wasCalled = true)))) await sleep(10);
  const pipe = openPipe();
  const pipeBytes = resizePipe(pipe.write, 2 ** 20);
  const F_SETFL = 4;
  for (const fd of [pipe.read, pipe.write]) libc.fcntl(fd, F_SETFL, 'int', fs.constants.O_NONBLOCK);
  const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);`;

const TRICKLE = `${WITH_THREAD}
  import { ThreadCollection } from '${ROOT}dist/lib/src/workers/pump-threads/thread-collection.js';
  const rooms = Array.from({ length: 16 }, () => Buffer.alloc(2 ** 18));
  const output = { size: 0, room: () => rooms[0], roomsAhead: () => rooms, grew: (n) => (output.size += n) };
  const collection = new ThreadCollection(lease, { fd: pipe.read, bytes: pipeBytes }, output);
  let writes = 0;
  while (writes++ < 5000 && collection.carryOn()) {
    fs.writeSync(pipe.write, 'x');
    pause(2);
  }
  collection.end();
  console.log(writes < 5000);`;

test('a thread returns a pipe that only trickles', { 'trickle.mjs': TRICKLE }, async (t, box) => {
  t.equal((await box.sh('node trickle.mjs')).stdout, 'true\n');
});

const REFUSED_SPLICE = `${WITH_THREAD}
  import { ThreadFeed } from '${ROOT}dist/lib/src/workers/pump-threads/thread-feed.js';
  const extent = { fd: fs.openSync('.'), position: 0, length: 1000 };
  const feed = new ThreadFeed(lease, { fd: pipe.write, bytes: pipeBytes }, extent);
  while (!wasCalled) await sleep(10);
  console.log(feed.end().hasFailed);`;

test('a thread says that its splice was refused', { 'refused.mjs': REFUSED_SPLICE }, async (t, box) => {
  t.equal((await box.sh('node refused.mjs')).stdout, 'true\n');
});

const TRIM = `${WITH_THREAD}
  import { Feed } from '${ROOT}dist/lib/src/workers/feed.js';
  const fd = fs.openSync('f');
  const { size } = fs.fstatSync(fd);
  const source = { size, available: size, locate: (position) => ({ fd, position, length: size - position }) };
  const child = {
    stdin: pipe.write,
    stdinBytes: pipeBytes,
    get unread() { return bytesInPipe(pipe.read); },
    takeBack: () => emptyPipe(pipe.read),
  };
  const request = { source, range: { start: 0, end: size }, boundary: async (offset) => offset + 1000 };
  let isFed;
  const feed = new Feed(child, request, Buffer.alloc(0), { fed: () => (isFed = true), failed: console.error });
  const readAll = () => {
    const bytes = Buffer.alloc(child.unread);
    if (bytes.length > 0) fs.readSync(pipe.read, bytes);
    fs.appendFileSync('read', bytes);
  };
  // Only a thread can fill the pipe while the main thread is blocked.
  feed.pump();
  do {
    await sleep(0);
    readAll();
    pause(5);
  } while (child.unread === 0 && !isFed);
  const readTo = fs.statSync('read').size;
  const end = await new Promise((resolve) => feed.trim(0, resolve));
  pause(20);
  readAll();
  feed.stop();
  console.log(readTo < size - pipeBytes, end - readTo, fs.statSync('read').size - readTo);`;

test('a pipe that a thread feeds can be trimmed', { 'trim.mjs': TRIM }, async (t, box) => {
  await box.sh('seq 12000000 >f');
  t.equal(
    (await box.sh('node trim.mjs')).stdout,
    'true 1000 1000\n',
    'a thread fed it, and no byte too many',
  );
  t.equal((await box.sh('cmp -n $(wc -c <read) read f')).status, 0, 'what was read is the start of the file');
});
