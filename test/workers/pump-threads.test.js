import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { GANGSAW, ONCE, ROOT, test, until } from '../support/sandbox.js';

// Threads start only after tens of megabytes, and take a moment more to be ready.
const MAKE_INPUT = 'yes "a line of a big file" | head -n 8000000 | cat -n >big';
/** Several times what a thread reads as it starts. */
const PUMPED_BYTES_MIN = 4_000_000;

async function bigBox(box) {
  await box.sh(MAKE_INPUT);
  return (await box.sh('tr a-z A-Z <big | cksum')).stdout;
}

/** All that a process's threads but the first have read. Node's own pool reads none of a worker's output. */
function bytesReadByThreads(pid) {
  const threads = readdirSync(`/proc/${pid}/task`).filter((thread) => thread !== String(pid));
  const bytesOf = (thread) => Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${pid}/task/${thread}/io`))[1]);
  return threads.reduce((sum, thread) => sum + bytesOf(thread), 0);
}

test('bytes that threads pump come out whole, through trims, resizes and kills', {}, async (t, box) => {
  const expected = await bigBox(box);
  const dying = `[ $GANGSAW_START -lt 140000000 ] || ! ${ONCE} || { head -c 9000000; kill -9 $$; }; tr a-z A-Z`;
  const run = box.start(['-j2', '--merge', 'concat', '-o', 'out', '-c', dying]);
  run.send('big\n');
  for (const [works, workers] of [
    [4, 5],
    [8, 1],
    [11, 3],
  ]) {
    await until(() => run.all('work-done').length >= works || run.all('job-ended').length > 0);
    run.send(`${workers}\n`);
  }
  await until(() => run.all('job-ended').length > 0);
  t.ok(bytesReadByThreads(run.pid) > PUMPED_BYTES_MIN, 'a thread read some of the output');
  await run.finish();
  t.equal(run.status, 0, 'status');
  t.equal((await box.sh('cksum <out')).stdout, expected, 'output');
  t.ok(run.all('work-failed').length > 0, 'a worker was killed');
});

test('only a large run starts a thread', { small: 'a\nb\n' }, async (t, box) => {
  await bigBox(box);
  const run = box.start(['-j2', '-o', 'out', '--', 'cat']);
  const threads = () => readdirSync(`/proc/${run.child.pid}/task`).length;
  const threadsAfter = async (path, jobs) => {
    run.send(`${path}\n`);
    await until(() => run.all('job-ended').length === jobs);
    return threads();
  };
  const afterOne = await threadsAfter('small', 1);
  t.equal(await threadsAfter('small', 2), afterOne, 'threads after small files');
  t.ok((await threadsAfter('big', 3)) > afterOne, 'there is one more after a big file');
  run.child.stdin.end();
  await run.ended;
});

test('an input that is cut short during a large run fails the job', {}, async (t, box) => {
  await bigBox(box);
  const cutting = '[ $GANGSAW_START -lt 140000000 ] || { head -c 5000000; truncate -s 1000 big; }; cat';
  const run = await box.run(['-j2', '--merge', 'concat', '-o', 'out', 'big', '-c', cutting]);
  t.equal(run.status, 125, 'status');
  t.notOk(existsSync(box.path('out')), 'there is no output');
});

test('a thread both feeds workers and reads from them', {}, async (t, box) => {
  const expected = await bigBox(box);
  // strace lets go of each worker as it starts its program, and writes a file for each thread.
  const traced = 'strace -qq -ff -b execve -e trace=execve,splice,read -s 0 -o calls';
  const run = await box.sh(`${traced} node ${GANGSAW} -j2 big -- tr a-z A-Z | cksum`);
  t.equal(run.stdout, expected, 'output');
  const traces = box.list().filter((name) => name.startsWith('calls.'));
  const ofThreads = traces.map((name) => box.read(name)).filter((calls) => !calls.includes('execve('));
  for (const call of ['splice', 'read']) {
    const results = ofThreads.join('').matchAll(new RegExp(String.raw`^${call}\(.* = (\d+)$`, 'gm'));
    const bytes = [...results].reduce((sum, [, count]) => sum + Number(count), 0);
    t.ok(bytes > PUMPED_BYTES_MIN, `a thread moved bytes by ${call}: ${bytes}`);
  }
});

const IMPORT_PUMP_THREADS = `import { leaseLane } from '${ROOT}dist/lib/src/workers/pump-threads/pump-threads.js';`;

const FEED_PAST_THE_END = `${IMPORT_PUMP_THREADS}
  import { openSync, readSync } from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  import { openPipe } from '${ROOT}dist/lib/src/posix/pipe.js';
  import { ThreadFeed } from '${ROOT}dist/lib/src/workers/pump-threads/thread-feed.js';
  let lease, wasCalled;
  while (!(lease = leaseLane('collect', 2 ** 30, () => (wasCalled = true)))) await sleep(10);
  const pipe = openPipe();
  const extent = { fd: openSync('f'), position: 2, length: 1000 };
  const feed = new ThreadFeed(lease, { fd: pipe.write, bytes: 65536 }, extent);
  while (!wasCalled) await sleep(10);
  const fed = Buffer.alloc(feed.end());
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

const MAKE_55_MB = 'yes "a line of a big file" | head -n 2000000 | cat -n >big';

test('a large run works under a limit on address space', {}, async (t, box) => {
  await box.sh(MAKE_55_MB);
  // What Node itself takes differs between versions and processors.
  const { stdout } = await box.sh(
    `MALLOC_ARENA_MAX=1 node -p 'fs.readFileSync("/proc/self/status", "utf8")'`,
  );
  const nodeKiB = Number(/VmSize:\s*(\d+)/.exec(stdout)[1]);
  for (let spareMiB = 200; spareMiB <= 750; spareMiB += 50) {
    const limit = `ulimit -v ${nodeKiB + spareMiB * 1024}`;
    const run = await box.sh(`${limit}; gangsaw -j2 big -o out -- cat && cmp big out`);
    t.equal(run.status, 0, `with ${spareMiB} MiB to spare`, { stderr: run.stderr });
  }
});

test('a large run works under a limit on processes', {}, async (t, box) => {
  await box.sh(MAKE_55_MB);
  const gangsaw = box.openCopy();
  // The limit counts all of a user's threads, and a new user namespace has a count of its own.
  const alone = box.asAnotherUser(54_323) || 'unshare --map-current-user';
  for (let processes = 14; processes <= 20; processes++) {
    const run = await box.sh(
      `${alone} prlimit --nproc=${processes} ${gangsaw} -j4 big -o out -- cat && cmp big out`,
    );
    t.equal(run.status, 0, `with ${processes} processes`, { stderr: run.stderr });
    await until(() => box.survivors().length === 0);
  }
});
