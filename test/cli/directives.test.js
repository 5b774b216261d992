import { readFileSync, readdirSync } from 'node:fs';
import { lines, peakMiB, seq, stateOf, splitTest, test, testWorker, until } from '../support/sandbox.js';

const childrenOf = (pid) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').split(' ').filter(Boolean);

test('directives as people type them', { a: 'a\n', "it's a $x 2": 'odd\n' }, async (t, box) => {
  const run = await box.run(['--', 'cat'], {
    stdin: `\uFEFFa\r\n\r\n  3 \r\nit's a $x 2\n\n{"path":"a","workers":2}\n{"workers":2}\n a `,
  });
  t.equal(run.stdout, 'a\nodd\na\na\n', 'the output');
  t.equal(run.stderr, '', 'stderr');
  t.equal(run.status, 0, 'the exit status');
  t.same(
    run.all('resized').map(({ workers }) => workers),
    [3, 2],
    'an unchanged count does nothing',
  );
});

test('a path and the count after it are one directive', { f: seq(9) }, async (t, box) => {
  const run = await box.run(['-j1', '--', 'cat'], { stdin: 'f\n3\n' });
  t.equal(run.all('work-started').length, 3, 'a work for each of the new workers');
  t.equal(run.all('resplit').length, 0, 'nothing was cut for the old count');
});

test(
  'output keeps directive order while later jobs use the slots',
  { a: 'a\n', b: 'b\n' },
  async (t, box) => {
    const run = await box.run(
      ['--', 'sh', '-c', 'read x; touch $x.ran; until [ -e b.ran ]; do sleep 0.01; done; echo $x'],
      {
        stdin: 'a\nb\n',
      },
    );
    t.equal(run.stdout, 'a\nb\n', 'the output');
  },
);

for (const [line, message, status] of [
  ['missing', /missing: cannot read it: no such file or directory/, 125],
  ['.', /is a directory/, 125],
  ['0', /line 2: the worker count must be 1 to 1024, not 0/, 2],
  ['5000', /not 5000/, 2],
  ['4', /\.\/4 or \{"workers":4\}/, 2],
  ['{"path":', /broken JSON/, 2],
  ['{"pth":"a"}', /unknown key "pth"/, 2],
  ['{"path":3}', /"path" must be a string/, 2],
  ['{"cancel":"nobody"}', /no job has the id "nobody"/, 2],
  ['x'.repeat(70_000), /at most 64 KiB/, 2],
  ['\x1b[31mred', /\\x1b\[31mred/, 125],
]) {
  test(
    `a bad line gets one message, and harms no other job: ${JSON.stringify(line.slice(0, 20))}`,
    { a: 'a\n', 4: '' },
    async (t, box) => {
      const run = await box.run(['--', 'cat'], { stdin: `a\n${line}\na\n` });
      t.equal(run.stdout, 'a\na\n', "the other jobs' output");
      t.equal(run.status, status, 'the exit status');
      t.equal(lines(run.stderr).length, 1, 'one line on stderr');
      t.match(run.stderr, message, 'the message');
      t.equal(run.all('bad-directive').length, status === 2 ? 1 : 0, 'bad-directive events');
    },
  );
}

test('data piped in by mistake gets one hint', {}, async (t, box) => {
  for (const stdin of [
    seq(3),
    seq(100_000),
    'It was a dark night.\n',
    'id,name\n1,x\n',
    '{"ok":true}\n'.repeat(1000),
  ]) {
    t.match(await box.run(['--', 'cat'], { stdin }), {
      status: 2,
      stderr: /^gangsaw: [^\n]*give - as the FILE\n$/,
    });
  }
  t.equal(
    (await box.run(['--', 'cat'], { stdin: 'gone.log\nlost.log\n' })).status,
    125,
    'missing files are not data',
  );
  t.equal((await box.run(['--', 'cat'], { stdin: '' })).status, 0, 'an empty stdin is no mistake');
});

test('200 directives leave no zombie and no descriptor', { f: seq(9) }, async (t, box) => {
  const run = box.start(['--', 'cat']);
  const descriptorsAfter = async (jobs) => {
    run.send('f\n'.repeat(jobs - run.all('job-ended').length));
    await until(
      () => run.all('job-ended').length === jobs && childrenOf(run.pid).length === 1,
      'only the guard to be left',
    );
    return readdirSync(`/proc/${run.pid}/fd`).length;
  };
  const before = await descriptorsAfter(10);
  t.ok((await descriptorsAfter(200)) <= before + 1, 'no descriptor is left open');
  t.not(stateOf(childrenOf(run.pid)[0]), 'Z', 'the one child is no zombie');
  t.equal((await run.finish()).stdout, seq(9).repeat(200), 'the output');
});

test(
  '100,000 queued directives cost bounded memory, and a count behind them is heard',
  { f: 'a\n' },
  async (t, box) => {
    const run = box.start(['--', 'sh', '-c', 'sleep 99']);
    const peak = peakMiB(run);
    run.send(`${'f\n'.repeat(100_000)}7\n`);
    await until(() => run.running.length === 7);
    run.child.kill('SIGTERM');
    t.ok((await peak) < 200, `${await peak} MiB`);
    t.equal(run.signal, 'SIGTERM', 'the signal that it died by');
  },
);

splitTest('a Python parent submits, resizes and cancels', { a: 'a\n', endless: seq(9) }, async (t, box) => {
  t.match(await box.sh(`python3 ${testWorker('parent.py')}`), {
    stdout: /^first done\nworkers 7\nsecond cancelled\nthird done\nexit 0\n$/,
    stderr: /^$/,
  });
  t.same(box.list(), ['a', 'a.out', 'again.out', 'endless'], 'the cancelled job leaves no file');
  t.equal(box.read('again.out'), 'A\n', "the last job's output");
});

test('events may take stdout only where no data goes there', { a: 'a\n' }, async (t, box) => {
  const run = await box.run(['--events', '1', '--', 'cat'], {
    events: false,
    stdin: '{"path":"a","output":"out"}\na\n',
  });
  const events = lines(run.stdout).map((line) => JSON.parse(line));
  t.ok(
    events.every(({ v, time }) => v === 1 && Math.abs(time - Date.now()) < 60_000),
    'each event has its version and time',
  );
  t.equal(
    events.filter(({ event }) => event === 'bad-directive').length,
    1,
    'the job with no output is refused',
  );
  t.equal(box.read('out'), 'a\n', 'the job with an output runs');
  t.match(await box.run(['--events', '1', 'a', '--', 'cat'], { events: false }), { status: 2 });
  for (const fd of [4, 5, 7, 40])
    t.match(await box.run(['--events', `${fd}`, 'a'], { events: false }), {
      status: 2,
      stderr: /not open for writing/,
    });
  t.match(await box.run(['--events', 'a', 'a'], { events: false }), {
    status: 2,
    stderr: /cannot also be the --events file/,
  });
});

splitTest('pipes shared with other programs are left blocking', { a: 'a\n' }, async (t, box) => {
  const flags =
    'import fcntl, os, sys; print([fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_NONBLOCK for fd in (0, 1)])';
  const run =
    await box.sh(`{ echo a; until [ -e seen ]; do sleep 0.01; done; } | { exec 4<&0; gangsaw -q -c 'cat >>ran' <&4 &
    until [ -e ran ]; do sleep 0.01; done; python3 -c '${flags}'; touch seen; wait; } | cat`);
  t.equal(run.stdout, '[0, 0]\n', 'O_NONBLOCK on stdin and stdout');
});
