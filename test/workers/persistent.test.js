import { join } from 'node:path';
import { atEveryCut } from '../support/library.js';
import {
  PYTHON,
  ROOT,
  exactly,
  kill,
  lines,
  persistent,
  seq,
  test,
  testWorker,
  until,
} from '../support/sandbox.js';

test('data is never taken for a control word', { f: 'done\nfail x\ndata 3\n' }, async (t, box) => {
  t.same(
    await atEveryCut(box.path('f'), 19, { persistent: true, command: [PYTHON, testWorker('persistent.py')] }),
    [box.read('f')],
  );
});

test('the workers that ship to be copied work', { f: 'text é\n'.repeat(50_000) }, async (t, box) => {
  for (const command of [
    ['python3', join(ROOT, 'worker-bin/upper.py')],
    ['sh', join(ROOT, 'worker-bin/upper.sh')],
  ]) {
    t.ok(
      (await box.run(['f', '--persistent', '--', ...command])).stdout === 'TEXT é\n'.repeat(50_000),
      command[1],
    );
  }
});

test('the same pids serve two files in a row', { a: seq(9), b: seq(9) }, async (t, box) => {
  const run = box.start(['-j3', '--range-size', '6', ...persistent('pid')]);
  run.send('a\n');
  await until(() => run.all('job-ended').length === 1);
  await run.finish('b\n');
  const pidsOf = (job) =>
    run
      .all('work-done')
      .filter(({ id }) => id === job)
      .map(({ pid }) => pid)
      .sort();
  t.same(pidsOf(2), pidsOf(1), 'the second job has the same workers');
  t.equal(new Set(lines(run.stdout)).size, 3, 'how many workers answered');
});

test('a worker that always exits at its start is given up on', { f: seq(9) }, async (t, box) => {
  const run = await box.run(['-j1', 'f', ...persistent('exits-at-start')]);
  t.match(run, {
    status: 125,
    stderr: /^(no model here\n){4}gangsaw: f: cannot keep a worker alive[^\n]*status 1\)\n$/,
  });
});

test('a worker that prints outside the protocol gets one message', { f: seq(9) }, async (t, box) => {
  t.match(await box.run(['f', ...persistent('chatters')]), {
    status: 125,
    stderr: /^gangsaw: f.* it printed "Loading the model..." on stdout[^\n]*\n$/,
  });
  t.match(
    await box.run(['f', '--persistent', '--', 'sh', '-c', 'printf "> "; cat']),
    { status: 125, stderr: /it printed "> "/ },
    'even with no newline',
  );
});

for (const fault of ['dies-once', 'answers-early']) {
  test(
    `a worker that ${fault} is replaced, and its work is done again`,
    { f: seq(40_000) },
    async (t, box) => {
      const run = await box.run(['-j1', '--range-size', '100k', 'f', ...persistent(fault)]);
      t.ok(run.stdout === box.read('f'), 'the output is the input');
      t.equal(run.status, 0, 'the exit status');
      t.equal(run.all('worker-spawned').length, 2, 'how many workers were started');
      t.equal(run.all('job-ended')[0].retries, 1, 'the retries');
    },
  );
}

test('fail is retried by the same worker, and gives exit 1', { f: seq(9) }, async (t, box) => {
  const run = await box.run(['-j1', 'f', ...persistent('fails-on', '5')]);
  t.match(run, { status: 1, stderr: /said fail: no good; giving up after 3 attempts/ });
  t.equal(run.all('worker-spawned').length, 1);
});

test('an idle worker that dies is respawned', { f: seq(9) }, async (t, box) => {
  const run = box.start(['-j1', ...persistent()]);
  run.send('f\n');
  await until(() => run.all('job-ended').length === 1);
  kill(run.all('worker-spawned')[0].pid);
  await until(() => run.all('worker-spawned').length === 2);
  t.match(run.all('worker-died'), [{ slot: 0, cause: 'killed by SIGKILL' }]);
  t.match(await run.finish('f\n'), { stdout: exactly(seq(9) + seq(9)), status: 0 });
});

test(
  'the built-in count',
  { a: 'one two\tthree\n\n  four\x0bfive\x0c\r\né \xa0 last', empty: '', big: 'ab cd\n'.repeat(300_000) },
  async (t, box) => {
    const summaries = lines((await box.run(['a', 'missing', 'empty', 'big'])).stdout).map((line) =>
      JSON.parse(line),
    );
    t.match(summaries, [
      { path: 'a', status: 'done', bytes: 39, lines: 3, words: 8, retries: 0 },
      { path: 'missing', status: 'failed', error: /no such file/ },
      { path: 'empty', status: 'done', bytes: 0, lines: 0, words: 0, works: 1 },
      { path: 'big', lines: 300_000, words: 600_000 },
    ]);
    t.same(Object.keys(summaries[0]), [
      'path',
      'status',
      'bytes',
      'lines',
      'words',
      'works',
      'retries',
      'seconds',
    ]);
    t.match(
      JSON.parse((await box.run(['a', '--format', 'bytes', '--range-size', '2'])).stdout),
      { lines: 3, words: 8 },
      'a word across a cut counts once',
    );
    box.write('all', Buffer.from(Array.from({ length: 512 }, (_, index) => (index % 2 ? 97 : index / 2))));
    t.match(
      JSON.parse((await box.run(['all'])).stdout),
      { lines: 1, words: 7 },
      'only six bytes are white space',
    );
  },
);

test(
  '--module',
  {
    f: 'a\r\nskip\nc',
    't.csv': 'id,t\n1,"x\ny"\n2,z\n',
    'upper.mjs':
      'export default async (record, { path }) => { console.log("noise"); return record === "skip" ? undefined : `${path} ${record.toUpperCase()}`; };',
    'header.cjs': 'module.exports = (record, { header }) => JSON.stringify([record, header]);',
    'throws.mjs': 'export default (record) => { throw new Error(`no ${record}`); };',
    'none.mjs': 'export const other = 1;',
  },
  async (t, box) => {
    t.match(await box.run(['f', '--module', 'upper.mjs']), {
      stdout: /^f A\nf C\n$/,
      stderr: /^(noise\n){3}$/,
      status: 0,
    });
    t.same(await atEveryCut(box.path('t.csv'), 18, { module: box.path('header.cjs') }), [
      '["id,t","id,t"]\n["1,\\"x\\ny\\"","id,t"]\n["2,z","id,t"]\n',
    ]);
    t.match(await box.run(['-j1', 'f', '--module', 'throws.mjs']), {
      stderr: /said fail: Error: no a/,
      status: 1,
    });
    t.match(await box.run(['f', '--module', 'none.mjs']), {
      stderr: /must export a function as its default/,
      status: 126,
    });
    t.match(await box.run(['f', '--module', 'missing.mjs']), {
      stderr: /^gangsaw: cannot read the module missing.mjs: no such file[^\n]*\n$/,
      status: 127,
    });
  },
);

test(
  'a worker that never says ready holds no work up, and --timeout bounds it',
  { f: seq(9) },
  async (t, box) => {
    const [, , ...command] = persistent();
    t.match(
      await box.run([
        '-j2',
        'f',
        '--persistent',
        '--',
        'sh',
        '-c',
        '[ $GANGSAW_SLOT = 0 ] || exec sleep 99; exec "$@"',
        'sh',
        ...command,
      ]),
      { stdout: /^1\n2\n[^]*9\n$/, status: 0 },
    );
    t.match(await box.run(['f', '--timeout', '100ms', '--persistent', '--', 'cat']), {
      status: 124,
      stderr: /has not said ready after 3s/,
    });
  },
);
