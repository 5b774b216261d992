import { existsSync, readFileSync, readdirSync } from 'node:fs';
import { GANGSAW, ONCE, test, until } from '../support/sandbox.js';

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

/** For a work whose output is dropped. It keeps its pipe busy, however long a thread takes to be ready. */
const UNTIL_PUMPED = 'until [ -e pumped ]; do head -c 5000000 big; sleep 0.05; done';

async function untilThreadPumps(box, run) {
  await until(() => bytesReadByThreads(run.pid) > PUMPED_BYTES_MIN, 'a thread to read some of the output');
  box.write('pumped', '');
}

test('bytes that threads pump come out whole, through trims, resizes and kills', {}, async (t, box) => {
  const expected = await bigBox(box);
  const dying = `[ $GANGSAW_START -lt 140000000 ] || ! ${ONCE} ||
    { ${UNTIL_PUMPED}; head -c 9000000; kill -9 $$; }; tr a-z A-Z`;
  const run = box.start(['-j2', '--merge', 'concat', '-o', 'out', '-c', dying]);
  run.send('big\n');
  const pumping = untilThreadPumps(box, run);
  for (const [works, workers] of [
    [4, 5],
    [8, 1],
    [11, 3],
  ]) {
    await until(() => run.all('work-done').length >= works || run.all('job-ended').length > 0);
    run.send(`${workers}\n`);
  }
  await pumping;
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

test('an input that is cut short under a thread fails the job', {}, async (t, box) => {
  await bigBox(box);
  const cutting = `[ $GANGSAW_START -lt 140000000 ] ||
    { ${UNTIL_PUMPED}; head -c 5000000; truncate -s 1000 big; }; cat`;
  const run = box.start(['-j2', '--merge', 'concat', '-o', 'out', '-c', cutting]);
  run.send('big\n');
  await untilThreadPumps(box, run);
  await run.finish();
  t.equal(run.status, 125, 'status');
  t.match(run.stderr, /the input (was truncated|changed)/, 'the cause');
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

const MAKE_55_MB = 'yes "a line of a big file" | head -n 2000000 | cat -n >big';

/** Has each thread that the sandbox's Nodes start run `code` first. */
function inEachThread(box, code) {
  box.write('preload.cjs', `if (!require('node:worker_threads').isMainThread) { ${code} }`);
  box.env.NODE_OPTIONS = '--require ./preload.cjs';
}

const NOTE_THREAD = "require('node:fs').writeFileSync('thread', '');";

test('a run goes on when its thread dies', {}, async (t, box) => {
  const expected = await bigBox(box);
  // A thread waits between two transfers, and for no fixed time only when it has no lane.
  inEachThread(
    box,
    `const { wait } = Atomics;
    Atomics.wait = (...args) => {
      if (args[3] === Infinity) return wait(...args);
      ${NOTE_THREAD}
      throw new Error('dying');
    };`,
  );
  const run = await box.sh('timeout 100 gangsaw -j2 big -- tr a-z A-Z | cksum');
  t.equal(box.read('thread'), '', 'a thread died with a lane');
  t.equal(run.stdout, expected, 'output');
});

test('a large run works under a limit on open files', {}, async (t, box) => {
  await box.sh(MAKE_55_MB);
  inEachThread(box, NOTE_THREAD);
  for (const files of [36, 128]) {
    const run = await box.sh(`ulimit -n ${files}; gangsaw -j2 big -- cat | cmp - big`);
    t.equal(run.status, 0, `with ${files} files`, { stderr: run.stderr });
  }
  t.equal(box.read('thread'), undefined, 'no thread started');
});

test('a large run works under a limit on address space', {}, async (t, box) => {
  await box.sh(MAKE_55_MB);
  // What Node itself takes differs between versions and processors.
  const { stdout } = await box.sh(
    `MALLOC_ARENA_MAX=1 node -p 'fs.readFileSync("/proc/self/status", "utf8")'`,
  );
  const nodeKiB = Number(/VmSize:\s*(\d+)/.exec(stdout)[1]);
  inEachThread(box, NOTE_THREAD);
  // V8's four threads may each have taken an arena of 64 MiB before gangsaw can prevent it.
  for (let spareMiB = 450; spareMiB <= 750; spareMiB += 30) {
    const limit = `ulimit -v ${nodeKiB + spareMiB * 1024}`;
    const run = await box.sh(`${limit}; gangsaw -j2 big -o out -- cat && cmp big out`);
    t.equal(run.status, 0, `with ${spareMiB} MiB to spare`, { stderr: run.stderr });
  }
  t.equal(box.read('thread'), undefined, 'no thread started');
});

test('a large run works under a limit on processes', {}, async (t, box) => {
  await box.sh(MAKE_55_MB);
  inEachThread(box, NOTE_THREAD);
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
  t.equal(box.read('thread'), undefined, 'no thread started');
});
