// Whatever else an output depends on. A stale answer is a wrong answer.
import tap from 'tap';
import { withoutCalls } from '../support/kernels.js';
import { GANGSAW, PYTHON, seq, test, until } from '../support/sandbox.js';
import { assertAllReused, assertNothingReused, bytesRun, runCached } from './assertions.js';

tap.jobs = 2;

const JOB = `${PYTHON} job.py`;
/** No string in the script is the name of a file. */
const scriptOf = (mark) => `import glob, os, sys
from helper import wrap
name = lambda *parts: ''.join(parts)
mark = ${mark}
for line in sys.stdin: print(wrap(mark), line, end='')`;
const FILES = { f: seq(2000), 'helper.py': 'wrap = str', 'v1/a.txt': 'one', 'v2/a.txt': 'two' };

for (const [what, mark, change, reason] of [
  ['the script', '1', "sed -i 's/mark = 1/mark = 2/' job.py", /job.py has been edited/],
  ['what it imports', '1', 'echo "wrap = hex" >helper.py', /helper.py has been edited/],
  [
    'a file that it reads',
    "open(name('v1/a', '.txt')).read()",
    'printf uno >v1/a.txt',
    /^v1\/a.txt, which the command reads/,
  ],
  [
    'a file that it looks for',
    "os.path.exists(name('fl', 'ag'))",
    'touch flag',
    /^flag, which the command looks for, is new/,
  ],
  [
    'a folder that it lists',
    "len(glob.glob(name('v1', '/*')))",
    'touch v1/b.txt',
    /^v1\/, which the command reads/,
  ],
  ['its own folder, if it lists that', "len(glob.glob(os.getcwd() + '/*.x'))", 'touch a.x', /^\.\/, which/],
  [
    'a link on the way to a file',
    "open(os.path.realpath(name('no', 'w')) + '/a.txt').read()",
    'ln -sfn v2 now',
    /^now, which/,
  ],
])
  for (const flags of [[], ['--split']])
    test(`nothing is reused after a change to ${what} ${flags}`, FILES, async (t, box) => {
      box.write('job.py', scriptOf(mark));
      await box.sh(`ln -s v1 now; mkdir c; ${JOB} </dev/null`);
      await runCached(t, box, JOB, { flags });
      assertAllReused(t, await runCached(t, box, JOB, { flags }));
      await box.sh(change);
      assertNothingReused(t, await runCached(t, box, JOB, { flags }), reason);
    });

test('new files beside a script, and a touch of its own, change nothing', FILES, async (t, box) => {
  box.write('job.py', scriptOf("open('v1/a.txt').read()"));
  await runCached(t, box, JOB);
  await box.sh('touch other.py notes.txt job.py helper.py v1/a.txt v1/b.txt');
  assertAllReused(t, await runCached(t, box, JOB, { env: { UNNAMED: '1' } }));
});

test('a variable that it names, the locale, an option and the program', FILES, async (t, box) => {
  box.write('job.py', scriptOf("os.environ.get('MODEL')"));
  await runCached(t, box, JOB);
  const changed = await runCached(t, box, JOB, { env: { MODEL: 'secret-model' } });
  assertNothingReused(t, changed, /^the variable MODEL has changed$/);
  t.equal((await box.sh('grep -rl secret-model c/*/*/*identity')).stdout, '', 'its value is not stored');
  assertAllReused(t, await runCached(t, box, JOB), 'the earlier works are still there');
  assertNothingReused(
    t,
    await runCached(t, box, JOB, { flags: ['--line-numbers'] }),
    /--line-numbers differs/,
  );
  assertNothingReused(t, await runCached(t, box, JOB, { env: { LC_ALL: 'C' } }), /the locale differs/);
  assertNothingReused(t, await runCached(t, box, `${JOB} x`), /the command differs/);

  await box.sh('cp /bin/cat ../bin/tool');
  await runCached(t, box, 'tool');
  await box.sh('cp /usr/bin/rev ../bin/tool');
  assertNothingReused(t, await runCached(t, box, 'tool'), /the program tool has changed/);
});

test('--allow-changed keeps what an earlier version has made', FILES, async (t, box) => {
  box.write('job.py', scriptOf('1'));
  await runCached(t, box, JOB);
  box.write('job.py', `${scriptOf('1')} # Mended.`);
  t.equal(bytesRun(await runCached(t, box, JOB, { flags: ['--allow-changed'] })), 0);
});

test('a file that only some records name spoils only their works', {}, async (t, box) => {
  const numbers = seq(40).trim().split('\n');
  for (const number of numbers) box.write(`docs/${number}`, `text ${number}\n`);
  box.write('f', numbers.map((number) => `docs/${number}\n`).join(''));
  const run = () => runCached(t, box, 'while read name; do cat $name; done', { flags: ['--batch', '1'] });
  await run();
  box.write('docs/23', 'corrected\n');
  t.equal(bytesRun(await run()), 'docs/23\n'.length);
});

test(
  'a module that has loaded a file once needs it for every later work',
  { f: seq(3000), 'a.txt': 'one' },
  async (t, box) => {
    box.write(
      'm.py',
      `import functools
table = functools.cache(lambda: open('a' + '.txt').read())
def process(line):
    return table() if int(line) > 10 else line`,
    );
    const run = () => box.run(['f', '--cache', 'c', '--module', 'm.py']);
    await run();
    assertAllReused(t, await run());
    box.write('a.txt', 'two');
    t.ok((await run()).stdout === seq(10) + 'two\n'.repeat(2990));
  },
);

test(
  'a work is not kept if what it has read changes under it',
  { ...FILES, 'a.txt': 'one\n' },
  async (t, box) => {
    const run = box.start([
      'f',
      '--cache',
      'c',
      '--split',
      '-j1',
      '--range-size',
      '1M',
      '-c',
      'cat a.txt; echo read >&2; sleep 1; cat',
    ]);
    await until(() => /^read$/m.test(run.stderr));
    box.write('a.txt', 'two\n');
    t.match(
      (await run.finish()).stderr,
      /not all works are kept in the cache: a.txt, which the command reads, has changed/,
    );
  },
);

test(
  'nor one that has appended to a file, unless that is a log or a temporary one',
  FILES,
  async (t, box) => {
    const run = (script) => box.run(['f', '--cache', 'c', '--split', '-j1', '-c', script]);
    t.match(
      (await run('tee -a copy')).stderr,
      /not all works are kept in the cache: .* since it appends to copy/,
    );
    await run('tee -a copy');
    t.equal(box.read('copy'), FILES.f.repeat(2), 'each run adds its rows');
    const tidy = 'echo started >>run.log; t=$(mktemp); cat >$t; cat $t; rm $t';
    await run(tidy);
    assertAllReused(t, await run(tidy));
  },
);

test('a database that is only read is a lookup file', FILES, async (t, box) => {
  const script = `sqlite3 a.db 'select * from t'; cat`;
  const run = () => box.run(['f', '--cache', 'c', '--split', '--range-size', '1M', '-c', script]);
  await box.sh(`sqlite3 a.db 'create table t(a); insert into t values (1)'`);
  await run();
  assertAllReused(t, await run());
  await box.sh(`sqlite3 a.db 'update t set a = 2'`);
  t.match((await run()).stdout, /^2\n1\n/);
});

test('where nothing can be watched, a file that an argument names is still found', FILES, async (t, box) => {
  box.write('job.py', scriptOf('open(sys.argv[1]).read()'));
  const [launcher, ...prefix] = withoutCalls('seccomp');
  const run = (...flags) =>
    box
      .spawn(launcher, [
        ...prefix,
        process.execPath,
        GANGSAW,
        'f',
        '--cache',
        'c',
        ...flags,
        '-c',
        `${JOB} v1/a.txt`,
      ])
      .finish();
  t.match((await run()).stderr, /not all works are kept in the cache: this system cannot show/);
  await run('--split');
  t.match((await run('--split')).stderr, /reused all/);
  box.write('v1/a.txt', 'uno');
  t.match(await run('--split'), {
    stdout: /^uno 1\n/,
    stderr: /v1\/a.txt, which the command reads, has changed/,
  });
});

test('another virtualenv, and a variable in arithmetic or in a required file', FILES, async (t, box) => {
  box.write('job.py', 'import sys, mine\nfor line in sys.stdin: print(mine.mark, line, end="")');
  for (const name of ['a', 'b']) {
    await box.sh(
      `${PYTHON} -m venv --without-pip ${name}; cd ${name}/lib/*/site-packages; echo 'mark = "${name}"' >mine.py`,
    );
    await runCached(t, box, 'python3 job.py', { env: { PATH: `${box.path(name)}/bin:${box.env.PATH}` } });
  }
  box.write('job.rb', 'require_relative "conf"\nSTDIN.each { |line| puts line.to_i * FACTOR }');
  box.write('conf.rb', 'FACTOR = ENV["N"].to_i');
  for (const script of ['while read x; do echo $((x * N)); done', 'ruby job.rb'])
    for (const N of ['2', '10']) await runCached(t, box, script, { env: { N }, flags: ['--split'] });
});

test('a work that has written a file is reused while that file stays', FILES, async (t, box) => {
  const run = () => box.run(['f', '--cache', 'c', '-c', 'tac >backwards; echo done']);
  await run();
  assertAllReused(t, await run());
  await box.sh('rm backwards');
  await run();
  t.match(box.read('backwards'), /^2000\n/, 'and makes it again once it has gone');
});

test(
  "a file's time, a hidden file, and a listing of the working directory from elsewhere",
  { f: 'v1\n', 'v1/a': '' },
  async (t, box) => {
    box.write(
      'src/job.py',
      'import pathlib, sys\nfor line in sys.stdin: print(list(pathlib.Path.cwd().glob("*.x")))',
    );
    await box.sh('mkdir c');
    for (const [script, change] of [
      ['xargs -I@ stat -c %y @/a', 'touch -d yesterday v1/a'],
      ['xargs ls -A', 'touch v1/.env'],
      [`${PYTHON} src/job.py`, 'touch a.x'],
    ]) {
      await runCached(t, box, script);
      await box.sh(change);
      assertNothingReused(t, await runCached(t, box, script), /which the command reads, has changed/);
    }
  },
);

test('a module may read a database that has a write-ahead log', { f: seq(9) }, async (t, box) => {
  box.write(
    'm.py',
    "import sqlite3\ndb = sqlite3.connect('a.db')\nprocess = lambda line: db.execute('select a from t').fetchone()[0]",
  );
  const run = () => box.run(['f', '--cache', 'c', '-j1', '--module', 'm.py']);
  await box.sh(`sqlite3 a.db "pragma journal_mode = wal; create table t(a); insert into t values ('x')"`);
  await run();
  assertAllReused(t, await run());
  await box.sh(`sqlite3 a.db "update t set a = 'y'"`);
  t.equal((await run()).stdout, 'y\n'.repeat(9));
});

test(
  'a file that a module looks up at its start and opens later counts whole',
  { f: seq(3000) },
  async (t, box) => {
    box.write(
      'm.py',
      `import os
name = 'a' + '.txt'
os.stat(name)
process = lambda line: open(name).read() if line == '3000' else None`,
    );
    const runWith = async (text) => {
      await box.sh(`printf ${text} >a.txt; touch -d 2020-01-01 a.txt`);
      return (await box.run(['f', '--cache', 'c', '-j1', '--module', 'm.py'])).stdout;
    };
    await runWith('one');
    t.equal(await runWith('two'), 'two\n');
  },
);
