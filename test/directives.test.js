import { readFileSync, readdirSync } from 'node:fs';
import { lines, peakMiB, seq, stateOf, test, testWorker, until } from './support/sandbox.js';

const childrenOf = (pid) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'latin1').split(' ').filter(Boolean);

test('directives as people type them', { a: 'a\n', "it's a $x 2": 'odd\n' }, async (t, box) => {
  const run = await box.run(['--', 'cat'], {
    stdin: `\uFEFFa\r\n\r\n  3 \r\nit's a $x 2\n\n{"path":"a","workers":2}\n{"workers":2}\n a `,
  });
  t.same([run.stdout, run.stderr, run.status], ['a\nodd\na\na\n', '', 0]);
  t.same(
    run.all('resized').map(({ workers }) => workers),
    [3, 2],
    'an unchanged count does nothing',
  );
});

test('a path and the count after it are one directive', { f: seq(9) }, async (t, box) => {
  const run = await box.run(['-j1', '--', 'cat'], { stdin: 'f\n3\n' });
  t.same([run.all('work-started').length, run.all('resplit').length], [3, 0]);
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
    t.equal(run.stdout, 'a\nb\n');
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
      t.same(
        [run.stdout, run.status, lines(run.stderr).length, run.all('bad-directive').length],
        ['a\na\n', status, 1, status === 2 ? 1 : 0],
      );
      t.match(run.stderr, message);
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
  t.equal((await box.run(['--', 'cat'], { stdin: '' })).status, 0);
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
  t.ok((await descriptorsAfter(200)) <= before + 1);
  t.not(stateOf(childrenOf(run.pid)[0]), 'Z');
  t.equal((await run.finish()).stdout, seq(9).repeat(200));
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
    t.equal(run.signal, 'SIGTERM');
  },
);

test('a Python parent submits, resizes and cancels', { a: 'a\n', endless: seq(9) }, async (t, box) => {
  t.match(await box.sh(`python3 ${testWorker('parent.py')}`), {
    stdout: /^first done\nworkers 7\nsecond cancelled\nthird done\nexit 0\n$/,
    stderr: /^$/,
  });
  t.same([box.list(), box.read('again.out')], [['a', 'a.out', 'again.out', 'endless'], 'A\n']);
});

test('events may take stdout only where no data goes there', { a: 'a\n' }, async (t, box) => {
  const run = await box.run(['--events', '1', '--', 'cat'], {
    events: false,
    stdin: '{"path":"a","output":"out"}\na\n',
  });
  const events = lines(run.stdout).map((line) => JSON.parse(line));
  t.ok(events.every(({ v, time }) => v === 1 && Math.abs(time - Date.now()) < 60_000));
  t.same([events.filter(({ event }) => event === 'bad-directive').length, box.read('out')], [1, 'a\n']);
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

test('pipes shared with other programs are left blocking', { a: 'a\n' }, async (t, box) => {
  const flags =
    'import fcntl, os, sys; print([fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_NONBLOCK for fd in (0, 1)])';
  const run =
    await box.sh(`{ echo a; until [ -e seen ]; do sleep 0.01; done; } | { exec 4<&0; gangsaw -q -c 'cat >>ran' <&4 &
    until [ -e ran ]; do sleep 0.01; done; python3 -c '${flags}'; touch seen; wait; } | cat`);
  t.equal(run.stdout, '[0, 0]\n');
});
