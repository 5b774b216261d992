// What a script must still be able to do while it is traced, and what the tracer sees beyond a plain SIGKILL.
import { chmodSync } from 'node:fs';
import { GANGSAW, ONCE, ROOT, exactly, kill, seq, splitTest as test, until } from '../support/sandbox.js';

const FILES = { f: seq(9) };

test('a setuid program in a script has its rights', FILES, async (t, box) => {
  const gangsaw = `${box.asAnotherUser(4711)} ${box.openCopy()}`;
  await box.sh('cp /usr/bin/id /usr/bin/env .; chmod 4755 id env');
  for (const script of ['./id -u | cat', 'exec ./id -u', 'X="a b" nice ./env printenv X; ./env id -u']) {
    const env = { SCRIPT: `cat >/dev/null; ${script}` };
    const serial = await box.sh(`${box.asAnotherUser(4711)} bash -c "$SCRIPT" <f`, { env });
    const run = await box.sh(`${gangsaw} -j1 --split f -c "$SCRIPT"`, { env });
    t.match(serial.stdout, new RegExp(`^${process.getuid()}$`, 'm'), `${script}: runs as the file's owner`);
    t.match(run, { stdout: exactly(serial.stdout), stderr: /^$/, status: 0 }, script);
  }
});

test('one that may not be read is named, and has its rights with no tracing', FILES, async (t, box) => {
  const gangsaw = `${box.asAnotherUser(4711)} ${box.openCopy()} -j1 --split f -c 'cat >/dev/null; ./id -u'`;
  await box.sh('cp /usr/bin/id .; chmod 4111 id');
  t.match((await box.sh(gangsaw)).stderr, /"id" may not be read.* GANGSAW_TRACE=0/, 'the notice');
  t.equal((await box.sh(`GANGSAW_TRACE=0 ${gangsaw}`)).stdout, `${process.getuid()}\n`, 'its advice');
});

test('a debugger, and another gangsaw, can trace their own children', FILES, async (t, box) => {
  const traced = await box.run(['-j1', 'f', '-c', 'strace -f -o trace sh -c "cat | cat" | cat']);
  t.match(traced, { stdout: exactly(seq(9)), status: 0 }, 'strace runs');
  t.match(box.read('trace'), /execve/, 'and sees system calls');
  box.write('inner.sh', `cat | if ${ONCE}; then cat >/dev/null; sh -c 'kill -9 $$'; else cat; fi | cat`);
  const nested = await box.run(['-j1', 'f', '--retries', '0', '-c', 'gangsaw - -j1 -- sh inner.sh | cat']);
  t.match(nested, { stdout: exactly(seq(9)), stderr: /SIGKILL; retrying/ }, 'the inner gangsaw retries');
});

test('where tracing is refused, one line says so and -c still sees a killed stage', FILES, async (t, box) => {
  const script = `sh -c 'if ${ONCE}; then cat >/dev/null; kill -9 $$; fi; cat' | cat`;
  const run = await box.sh('strace -f -o /dev/null gangsaw -j1 f f -c "$SCRIPT"', {
    env: { SCRIPT: script },
  });
  t.equal(run.stdout, seq(9).repeat(2), 'the output');
  t.equal(run.stderr.match(/does not let gangsaw trace/g)?.length, 1, 'the notice');
  t.match(run.stderr, /killed by SIGKILL; retrying/, 'the cause');
});

test('a program that is built with AddressSanitizer prints all its output', FILES, async (t, box) => {
  box.write('copy.c', '#include <stdio.h>\nint main() { for (int c; (c = getchar()) >= 0; ) putchar(c); }\n');
  t.equal((await box.sh('gcc -fsanitize=address -o copy copy.c')).status, 0, 'it is built');
  const run = await box.run(['-j1', 'f', '--', 'sh', '-c', './copy | cat']);
  t.match(run, { stdout: exactly(seq(9)), stderr: /^$/, status: 0 });
});

const CATCHES_TERM = `#!/usr/bin/env perl
@lines = <STDIN>;
$SIG{TERM} = sub { exit 143 };
if (mkdir 'm') { open PID, '>pid'; print PID "$$\\n"; close PID; sleep 60 }
print @lines;
`;

test('a command that catches a signal from outside, and fails, has been killed', FILES, async (t, box) => {
  chmodSync(box.write('w', CATCHES_TERM), 0o755);
  const run = box.start(['-j1', 'f', '--', 'sh', '-c', './w | cat']);
  kill(Number(await until(() => box.read('pid'))), 'SIGTERM');
  t.match(await run.finish(), { stdout: exactly(seq(9)), stderr: /killed by SIGTERM; retrying/ });
});

test("so has one that passes its own child's kill on as a status", FILES, async (t, box) => {
  for (const [status, signal] of [
    [137, 'SIGKILL'],
    [143, 'SIGTERM'],
  ]) {
    const relay = `perl -e '@lines = <STDIN>; exit ${status} if mkdir "${status}"; print @lines'`;
    const run = await box.run(['-j1', 'f', '--', 'sh', '-c', `${relay} | cat`]);
    t.match(run, { stdout: exactly(seq(9)), stderr: `killed by ${signal}; retrying` }, signal);
  }
});

const EXECS_FROM_THREAD = `import os, sys, threading, time
threading.Thread(target=os.execvp, args=(sys.argv[1], sys.argv[1:])).start()
time.sleep(60)
`;

test('a program that calls exec from a thread ends, and is still watched', FILES, async (t, box) => {
  box.write('x.py', EXECS_FROM_THREAD);
  box.write(
    'dies.sh',
    `if ${ONCE}; then cat >/dev/null; until grep -q 'TracerPid:.[1-9]' /proc/$$/status; do sleep 0.02; done; kill -9 $$; fi; cat`,
  );
  t.equal((await box.run(['-j1', 'f', '-c', 'python3 x.py cat'])).stdout, seq(9), 'as the worker itself');
  const run = await box.run(['-j1', 'f', '--', 'sh', '-c', 'python3 x.py sh dies.sh | cat']);
  t.match(run, { stdout: exactly(seq(9)), stderr: /killed by SIGKILL; retrying/ }, 'as a stage');
});

test('what runs under timeout, in a group of its own, stops with its script', FILES, async (t, box) => {
  box.write('inner.sh', `cat >/dev/null; sh -c 'kill -9 $$'; sleep 30`);
  const run = await box.run(['-j1', 'f', '--retries', '0', '-c', 'timeout 60 sh inner.sh; true']);
  t.equal(run.status, 137, 'the status');
});

test('a script stops at a killed command, and its EXIT trap runs', FILES, async (t, box) => {
  const script = `trap 'echo >cleaned' EXIT; cat >/dev/null; sh -c 'kill -9 $$' || true; echo >carried-on`;
  const run = await box.run(['-j1', 'f', '--retries', '0', '-c', script]);
  t.equal(run.status, 137, 'the status');
  t.same(box.list(), ['cleaned', 'f'], 'the files');
});

test('an attempt whose shell could not fork is not trusted', FILES, async (t, box) => {
  const gangsaw = `${box.asAnotherUser(4712)} ${box.openCopy()}`;
  const script = `cat >copy; { if ${ONCE}; then ulimit -p 1; fi; cat copy; true; } | cat`;
  const run = await box.sh(`${gangsaw} -j1 --split f -- dash -c '${script}'`);
  t.match(run, { stdout: exactly(seq(9)), stderr: /could not start a process/, status: 0 });
});

test('a script gets exported functions, and variables of any name', FILES, async (t, box) => {
  const script = 'copy; printenv a.b; env | grep GANGSAW_CARRIED || true';
  const run = await box.sh(
    `copy() { cat; }; export -f copy; env 'a.b=$x y' ${process.execPath} ${GANGSAW} -j1 f -c '${script}'`,
  );
  t.match(run, { stdout: exactly(`${seq(9)}$x y\n`), status: 0 });
  chmodSync(box.write('day=1/job.sh', '#!/bin/sh\ncat\n'), 0o755);
  const withEquals = await box.run(['-j1', 'f', '--', './day=1/job.sh'], { env: { 'a.b': 'c' } });
  t.equal(withEquals.stdout, seq(9), 'a script with = in its path');
});

test("the gate hides no descriptor of the user's", { ...FILES, key: 'k\n' }, async (t, box) => {
  const run = await box.sh(`gangsaw -j1 f -- sh -c 'perl -e "open K, q(<&9); print <K>"; cat' 9<key`);
  t.equal(run.stdout, `k\n${seq(9)}`);
});

const IN_WORKER_THREAD = `import { Worker, isMainThread } from 'node:worker_threads';
import { Manager } from '${ROOT}dist/lib/src/index.js';
if (isMainThread) new Worker(new URL(import.meta.url));
else {
  const script = 'for i in $(seq 200); do /bin/true; done; cat';
  const manager = new Manager({ workers: 1, split: true, script, timeout: '100s', retries: 0 });
  const { status } = await manager.submit('f', { output: 'out' }).summary;
  await manager.close();
  console.log(status);
}`;

test('a script is served in a worker thread too, which gets no SIGCHLD', FILES, async (t, box) => {
  box.write('main.mjs', IN_WORKER_THREAD);
  t.equal((await box.spawn(process.execPath, ['main.mjs']).finish()).stdout, 'done\n', 'the status');
  t.equal(box.read('out'), seq(9), 'the output');
});
