import { appendFileSync, renameSync, truncateSync } from 'node:fs';
import {
  ONCE,
  exactly,
  isAlive,
  kill,
  lines,
  peakMiB,
  persistent,
  seq,
  splitTest as test,
  until,
} from '../support/sandbox.js';

const WAIT = 'until [ -e go ]; do sleep 0.02; done';
const onLine = (pattern, action) => [
  '--',
  'sh',
  '-c',
  `while read x; do case $x in ${pattern}) ${action};; esac; echo $x; done`,
];

for (const [name, args] of Object.entries({
  dies: onLine(5, 'kill -9 $$'),
  hangs: ['--timeout', '400ms', ...onLine(5, 'sleep 99')],
  'says fail': persistent('fails-on', '5'),
})) {
  test(`--rejects sets aside the record that a worker ${name} on`, { f: seq(9) }, async (t, box) => {
    const run = await box.run(['f', '--rejects', 'r', ...args]);
    t.equal(run.stdout, seq(9).replace('5\n', ''), 'stdout lacks only that record');
    t.equal(box.read('r'), '5\n', 'the rejects');
    t.equal(run.status, 123, 'the exit status');
    t.match(run.stderr, /f line 5 \(bytes 8-10\): .*; set aside in r\n/);
  });
}

test(
  '--rejects finds many bad records, in a stream, under a header, or at the very start',
  { 't.csv': `n\nbad\n${seq(5)}`, r: 'stale\n' },
  async (t, box) => {
    const stream = await box.run(['-', '--rejects', 'r', ...onLine('*777', 'exit 3')], { stdin: seq(5000) });
    t.equal(stream.stdout, seq(5000).replace(/\d*777\n/g, ''), 'stdout of a stream');
    t.equal(box.read('r'), '777\n1777\n2777\n3777\n4777\n', 'the rejects of a stream');
    t.match(stream.stderr, /stdin line 4,777 /);
    const table = await box.run(['t.csv', '--rejects', 'r', ...onLine('bad', 'exit 3')]);
    t.equal(table.stdout, `n\n${seq(5)}`, 'stdout keeps the header');
    t.equal(box.read('r'), 'bad\n', 'the rejects lack the header');
    const preamble = await box.run([
      '-j1',
      box.write('p', 'bad\n'.repeat(30) + seq(500)),
      '--rejects',
      'r',
      '--retries',
      '0',
      ...onLine('bad', 'exit 3'),
    ]);
    t.equal(preamble.stdout, seq(500), 'stdout after bad records at the start');
    t.equal(box.read('r'), 'bad\n'.repeat(30), 'the rejects from the start');
    const clean = await box.run(['t.csv', '--rejects', 'r', '--', 'cat']);
    t.equal(clean.status, 0, 'the exit status with no bad record');
    t.equal(box.read('r'), '', 'an earlier run leaves nothing in the rejects');
    const ontoInput = await box.run(['t.csv', '--rejects', 't.csv', '--', 'cat']);
    t.equal(ontoInput.status, 2, 'the input is refused as the rejects file');
    t.equal(box.read('t.csv'), `n\nbad\n${seq(5)}`, 'the input is untouched');
  },
);

test(
  'a command that fails on everything is given up on quickly',
  { big: seq(200_000), small: seq(9) },
  async (t, box) => {
    for (const file of ['big', 'small']) {
      const run = await box.run([file, '--rejects', 'r', '--', 'sh', '-c', 'exit 3']);
      t.match(run, { status: 3, stderr: /fails on every record tried/ });
      t.ok(run.all('work-started').length < 100, `${run.all('work-started').length} attempts`);
    }
  },
);

test('what a worker leaves running is ended, and is not waited for', { f: seq(9) }, async (t, box) => {
  const run = await box.run(['f', '--', 'sh', '-c', 'sleep 99 >/dev/null & echo $! >>pids; cat']);
  t.match(run, {
    stdout: exactly(seq(9)),
    status: 0,
    stderr: /^gangsaw: killed sleep, which a worker left running[^\n]*\n$/,
  });
  const pids = lines(box.read('pids'));
  t.equal(pids.length, 4, 'each worker left a process');
  t.same(pids.filter(isAlive), [], 'none of them is alive');
});

test('--timeout asks, then forces, and drops what the attempt printed', { f: seq(9) }, async (t, box) => {
  for (const fault of [
    'kill -STOP $$',
    "trap '' TERM; sleep 99",
    "trap 'exit 0' TERM; echo wrong; sleep 99 & wait",
  ]) {
    const run = await box.run([
      'f',
      '--timeout',
      '500ms',
      '--',
      'sh',
      '-c',
      `if ${ONCE}; then ${fault}; fi; cat`,
    ]);
    t.equal(run.stdout, seq(9), `${fault}: stdout`);
    t.equal(run.status, 0, `${fault}: the exit status`);
    t.equal(run.all('work-failed')[0].cause, 'timed out after 500ms', `${fault}: the cause`);
    await box.sh('rmdir m');
  }
  t.equal((await box.run(['f', '--timeout', '100ms', '--', 'sleep', '99'])).status, 124);
  const halved = await box.run([
    '-j1',
    box.write('g', seq(40)),
    '--range-size',
    '1k',
    '--timeout',
    '500ms',
    ...persistent('slow', '0.03'),
  ]);
  t.equal(halved.stdout, seq(40), 'stdout of a slow worker');
  t.equal(halved.all('work-failed')[0].next, 'resplit', 'a range that is too slow is halved');
});

test('time blocked on our reader does not count against --timeout', { f: seq(500_000) }, async (t, box) => {
  t.match(
    await box.sh(
      'gangsaw f --timeout 1s --retries 0 --buffer 64k --range-size 200k -- cat | (sleep 1.5; cmp - f)',
    ),
    {
      status: 0,
      stderr: /^$/,
    },
  );
});

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL']) {
  test(`${signal} leaves no worker and no temporary file`, { f: seq(9) }, async (t, box) => {
    const run = box.start([
      'f',
      '-c',
      'x=$(cat); [ $GANGSAW_START = 0 ] || { setsid sleep 99 & touch up; sleep 99; }; echo "$x"',
      '--merge',
      'sort',
    ]);
    await until(() => run.all('work-done').length === 1 && box.read('up') !== undefined);
    run.child.kill(signal);
    t.equal((await run.ended).signal, signal);
  });
}

test("SIGKILL during a sort leaves none of the sort's files", { f: seq(9) }, async (t, box) => {
  const run = box.start(['f', '-c', "sh -c '[ $GANGSAW_START = 0 ] || sleep 99; cat' | sort"]);
  await until(() => box.list('../tmp').some((directory) => box.read(`../tmp/${directory}/0`)));
  run.child.kill('SIGKILL');
  t.equal((await run.ended).signal, 'SIGKILL');
});

test('a second Ctrl-C forces workers that ignore the first', { f: seq(9) }, async (t, box) => {
  const run = box.start([
    'f',
    '--',
    'sh',
    '-c',
    "trap 'echo >>asked' INT TERM; echo >>up; while :; do sleep 0.02; done",
  ]);
  await until(() => box.read('up')?.length === 4);
  run.child.kill('SIGINT');
  await until(() => box.read('asked'));
  run.child.kill('SIGINT');
  t.equal((await run.ended).signal, 'SIGINT');
  t.same(
    run.all('worker-spawned').filter(({ pid }) => isAlive(pid)),
    [],
  );
});

test('a signal ends a run whose reader is stuck', { f: seq(500_000) }, async (t, box) => {
  const run = box.start(['f', '--', 'cat']);
  run.child.stdout.pause();
  await until(() => run.all('work-done').length >= 4);
  run.child.kill('SIGTERM');
  await until(() => !isAlive(run.pid));
  run.child.stdout.resume();
  t.equal((await run.ended).signal, 'SIGTERM');
});

test(
  'with few descriptors it slows down, and later ranges still run behind a slow first one',
  { f: seq(500) },
  async (t, box) => {
    const worker =
      'read x; echo $x; [ $x != 500 ] || touch go; [ $x != 1 ] || until [ -e go ]; do sleep 0.05; done';
    for (const workers of [4, 64])
      t.match(
        await box.sh(`rm -f go; ulimit -n 64; gangsaw -q -j${workers} --range-size 1 f -- sh -c '${worker}'`),
        {
          stdout: exactly(seq(500)),
          stderr: /^$/,
          status: 0,
        },
      );
    t.match(await box.sh(`ulimit -n 64; yes f | head -100 | gangsaw -q -j64 -- cat | wc -l`), {
      stdout: /^50000\n$/,
      stderr: /^$/,
    });
  },
);

test(
  'output behind a slow first range spills to disk, and stops at --buffer',
  { f: seq(400) },
  async (t, box) => {
    const run = box.spawn('bash', [
      '-c',
      `exec gangsaw --events 3 -j3 --range-size 1 --buffer 250M f -- sh -c 'read x; [ $x != 1 ] || ${WAIT}; head -c 1M /dev/zero' > >(wc -c)`,
    ]);
    const peak = peakMiB(run);
    await until(() => run.all('work-done').length >= 250 && run.running.length === 1);
    await box.sh('sleep 0.3');
    t.ok(run.all('work-started').length <= 253, 'no work starts once the buffer is full');
    box.write('go', '');
    t.ok((await peak) < 200, 'memory stays under 200 MiB');
    t.equal(run.stdout, `${400 * 2 ** 20}\n`);
  },
);

test('a flood on stderr costs bounded memory', { f: seq(4) }, async (t, box) => {
  const run = box.spawn('bash', [
    '-c',
    "exec gangsaw f -- sh -c 'head -c 100M /dev/zero >&2; cat' 2>/dev/null",
  ]);
  t.ok((await peakMiB(run)) < 200, 'memory stays under 200 MiB');
  t.equal(run.stdout, seq(4));
});

test('a full temporary disk is reported', { f: seq(4) }, async (t, box) => {
  t.match(await box.sh("ulimit -f 1000; gangsaw f -- sh -c 'cat; head -c 120M /dev/zero' >/dev/null"), {
    status: 125,
    stderr: /cannot write a temporary file in .*: file too large/,
  });
});

for (const [name, change, status, message] of [
  ['renamed over', (box) => renameSync(box.write('new', 'other\n'), box.path('f')), 0, /^$/],
  ['appended to', (box) => appendFileSync(box.path('f'), 'more\n'), 0, /f: it grew by 5 bytes/],
  [
    'written again',
    (box) => box.write('f', seq(100_000).replaceAll('1', '2')),
    125,
    /truncated and written again/,
  ],
  ['truncated', (box) => truncateSync(box.path('f'), 1000), 125, /truncated during the run/],
]) {
  test(`an input that is ${name} during the run`, { f: seq(100_000) }, async (t, box) => {
    const run = box.start(['-j1', '--range-size', '100k', 'f', '--', 'sh', '-c', `${WAIT}; cat`]);
    await until(() => run.running.length === 1);
    change(box);
    box.write('go', '');
    t.match(await run.ended, { status, stderr: message });
    t.ok(run.stdout === (status === 0 ? seq(100_000) : ''), 'stdout is the whole first input, or empty');
  });
}

test('a guard that is killed is replaced', { f: seq(9) }, async (t, box) => {
  const run = box.start(['f', '--', 'sleep', '99']);
  await until(() => run.running.length === 4);
  const guard = async () => lines((await box.sh(`pgrep -P ${run.pid} -f gangsaw-guard`)).stdout)[0];
  const first = await guard();
  kill(Number(first));
  await until(async () => ![first, undefined].includes(await guard()));
  run.child.kill('SIGKILL');
  t.equal((await run.ended).signal, 'SIGKILL');
});

test(
  'a stuck reader of stderr holds up the workers, and not their time-out or a signal',
  { f: seq(9) },
  async (t, box) => {
    const run = box.start(['f', '--timeout', '500ms', '--', 'sh', '-c', 'yes >&2']);
    run.child.stderr.pause();
    await until(() => run.running.length === 4);
    await box.sh('sleep 1');
    t.same(run.all('work-failed'), []);
    run.child.kill('SIGTERM');
    await until(() => !isAlive(run.pid));
    run.child.stderr.resume();
    t.equal((await run.ended).signal, 'SIGTERM');
  },
);

test('time spent waiting for a slow producer does not count against --timeout', {}, async (t, box) => {
  t.match(await box.sh('(echo a; sleep 1.2; echo b) | gangsaw - --timeout 700ms --retries 0 -- tac'), {
    stdout: exactly('b\na\n'),
    status: 0,
  });
});

test('with few processes it slows down', { f: seq(100_000) }, async (t, box) => {
  const limited = `${box.asAnotherUser(50_000 + (process.pid % 10_000))} prlimit --nproc=$(( $(ps -L -U $(id -u) --no-headers | wc -l) * ($(id -u) != 0) + 40 )) ${box.openCopy()}`;
  for (const command of [
    "sh -c 'cat | (sleep 0.1; cat) | cat'",
    "perl -e '@all = <>; select(undef, undef, undef, 0.2); print @all'",
  ]) {
    t.match(
      await box.sh(`${limited} f -j48 --range-size 10k -- ${command} | cmp - f; exit \${PIPESTATUS[0]}`),
      {
        status: 0,
        stdout: /^$/,
        stderr: /running fewer workers/,
      },
    );
  }
});
