// Files that cannot be joined, and jobs that fail: the serial run's result, with nothing done twice.
import { createServer } from 'node:net';
import tap from 'tap';
import { assertFailure } from '../support/cluster.js';
import { GANGSAW, awaitVerdicts, kill, seq, test, until } from '../support/sandbox.js';
import { assertLikeSerial, assertSeveralWorks } from './like-serial.js';

awaitVerdicts();
tap.jobs = 2;

const f = seq(30_000);
const perl = (code) => ['--', 'perl', 'job.pl', code];
/** Nothing sets the record 17,321 apart, so no sample has it. */
const onRare = (action, usually = 'print') =>
  `while (<STDIN>) { ${usually}; if ($_ == 17321 || $_ == 4321) { ${action} } }`;
const FILES = { f, 'job.pl': 'eval shift; die $@ if $@' };

/** A name, the command, what the notice says, and a script that first makes further files. */
const ONE_WORK = [
  ['a report', perl('open O, ">report"; $n++, print while <STDIN>; print O $n'), /writes to report differs/],
  [
    'line numbers',
    perl('open O, ">out"; print O "$. $_" while <STDIN>'),
    /writes to out differs when a sample is cut \(line \d+ is .* whole/,
  ],
  [
    'a numbered log',
    perl('open O, ">a.log"; print O "$. $_" and print while <STDIN>'),
    /writes to a.log differs/,
  ],
  [
    'a write in place',
    perl('open O, "+<old"; print O "x"; print <STDIN>'),
    /changes old in place/,
    'echo a >old',
  ],
  ['a change of the input', perl('open I, "f"; print <I>; unlink "f"'), /changes its input, by way of f/],
  [
    'an index',
    perl('open X, "f.fai"; open I, "f"; print <I>'),
    /uses f.fai, which is an index/,
    'touch f.fai',
  ],
  [
    'a new directory that it enters',
    perl('mkdir "d"; chdir "d"; open O, ">out"; print O <STDIN>'),
    /does to d cannot/,
  ],
  [
    'a program that it writes and runs',
    perl('open O, ">run"; print O "#!/bin/sh\\nrev"; close O; system "./run"'),
    /does to run cannot/,
    'cp /bin/cat run',
  ],
  ['a backup of an old file', ['-c', 'rev >new; mv -b new old'], /does to old cannot/, 'echo a >old'],
  [
    'a count under logs/',
    perl('system "rev f >out; cut -c1 f | sort | uniq -c >logs/n.tsv"'),
    /to logs.n.tsv/,
    'mkdir logs',
  ],
  [
    'a sorted log of times',
    perl('system "rev f >out; sort f >a.log"'),
    /to a.log/,
    'sed -i "s/^/12:00:00 /" f',
  ],
  ['a link', perl('symlink "f", "link"; print <STDIN>'), /does to link cannot be done on a copy/],
  [
    'a file that it appends to and reads',
    perl(
      'while (<STDIN>) { $k = $_ % 7; open S, "seen"; next if grep { $_ == $k } <S>; open A, ">>seen"; print A "$k\\n"; close A; last if $. > 99 } 1 while <STDIN>',
    ),
    /running as one work/,
    'echo 9 >seen',
  ],
];

for (const [name, command, notice, setUp] of ONE_WORK)
  test(`${name} makes the job one work`, FILES, async (t, box) => {
    if (setUp) await box.sh(setUp);
    const run = await assertLikeSerial(t, box, ['f', '-j', '3', ...command]);
    t.match(run.stderr, notice, 'the notice');
    t.equal(run.all('work-done').length, 1, 'the works');
  });

/** What a stand-in could not show rightly: a name, the script, and one that first makes further files. */
const BEYOND_STAND_INS = [
  [
    'a directory in place of a link',
    'rm out; mkdir out; cat >out/a',
    'mkdir real; echo 1 >real/a; ln -s real out',
  ],
  ['a path through a new directory', 'mkdir -p out; cat out/../old - | cat', 'echo a >old'],
  ['a path through a new link', 'ln -s old now; cat now - | cat; rm now', 'echo a >old'],
  ['another name of a file that it writes', 'cat >a; wc -l b', 'echo a >a; ln a b'],
  ['a file that it has open', 'exec 3<old; cat >>old; wc -l <&3', 'echo a >old'],
  ['a directory that is made anew', 'rm -rf out; mkdir -m 700 out; cat >out/a', 'mkdir out; echo a >out/a'],
  ["a directory's time", 'mkdir d; cat; touch -d 2001-01-01 d', 'true', 'stat -c %y d', /^2001/],
  ['a cache in a new directory', 'cp -r old new; cat', 'mkdir -p old/__pycache__; touch old/__pycache__/a'],
  [
    'an extended attribute',
    'cp -a old new; cat',
    `touch old; python3 -c 'import os; os.setxattr("old", "user.a", b"b")'`,
    `python3 -c 'import os; print(os.listxattr("new"))'`,
    /user\.a/,
  ],
];

for (const [name, script, setUp, look, seen] of BEYOND_STAND_INS)
  test(`${name} comes out as in the serial run`, { f, 'job.sh': script }, async (t, box) => {
    await box.sh(setUp);
    await assertLikeSerial(t, box, ['f', '-j', '3', '--', 'bash', 'job.sh']);
    if (look) t.match((await box.sh(look)).stdout, seen, 'what it has left');
  });

const LOOKS_UP = `import sqlite3, sys
base = sqlite3.connect('a.db')
[[name]] = base.execute('select * from names limit 1')
for line in sys.stdin: print(name, line, end='')
base.close()`;
const STAYS_CONNECTED = `import sqlite3, subprocess
base = sqlite3.connect('a.db', isolation_level=None)
base.executescript("pragma journal_mode=wal; create table names(a); insert into names values(1); pragma wal_checkpoint(truncate)")
subprocess.run('gangsaw f -j3 -- python3 job.py >out', shell=True, check=True)
base.execute('insert into names values(2)')
subprocess.run(['python3', '-c', 'import sqlite3; print(*sqlite3.connect("a.db").execute("select * from names"))'])`;

test(
  "another process's database keeps its log",
  { f, 'job.py': LOOKS_UP, 'user.py': STAYS_CONNECTED },
  async (t, box) => {
    t.equal((await box.sh('python3 user.py')).stdout, '(1,) (2,)\n', 'the rows that a new reader finds');
  },
);

const FALLING_BACK = [
  [
    'a flag that one record forbids',
    `${onRare('$bad = 1')} open O, ">ok" unless $bad`,
    /does to ok depends on all/,
  ],
  [
    'a removal that one record forbids',
    `${onRare('$bad = 1')} unlink "old" unless $bad`,
    /does to old depends on all/,
  ],
  [
    'rare results under the name of a log',
    `open O, ">a.log"; ${onRare('$n++; print O "$n\\n"')}`,
    /copies of a.log/,
  ],
  ...['$_ % 4', 'chr(97 + $_ % 4)'].map((key) => [
    `rejects among the files for the keys ${key}`,
    `mkdir "d"; sub put { open my $o, ">>", "d/$_[0].csv"; print $o $_[1] } sub flush { put $_, $by{$_} for keys %by }
    ${onRare('$by{rejects} .= "$.\\n"', `$by{${key}} .= $_`)} flush`,
    /writes d.rejects.csv, which no sample/,
  ]),
  [
    'rejects that no sample has',
    onRare('open R, ">>rejects"; print R "$. $_"'),
    /writes rejects, which no sample/,
  ],
  [
    'the same beside rows that it appends',
    `open O, ">>rows"; ${onRare('open R, ">>rejects"; print R "$. $_"', 'print O')}`,
    /writes rejects, which no sample/,
  ],
  [
    'a file that is empty for every sample',
    `open R, ">rejects"; ${onRare('print R "$. $_"')}`,
    /copies of rejects/,
  ],
  ['a count that is 0 for every sample', `${onRare('$n++')} open R, ">n"; print R $n + 0`, /copies of n /],
  [
    'a trailer that counts',
    `${onRare('$n++')} print $n + 0, " bad\\n"`,
    /start or end in different ways|where the input is cut/,
  ],
  [
    'a warning on stdout',
    `open O, ">out"; ${onRare('print "line $.\\n"', 'print O')}`,
    /start or end in different ways|where the input is cut/,
  ],
  [
    'a late write in place',
    onRare('open O, "+<old"; print O "x"'),
    /writes old, which no sample|changes old in place/,
  ],
  [
    'a crash under a temporary name',
    `open O, ">part"; ${onRare('exit 3', 'print O')} close O; rename "part", "out"`,
    /writes part, which no sample/,
  ],
];

for (const [name, code, notice] of FALLING_BACK)
  test(`${name} sends the job back to one work`, { ...FILES, old: 'old\n' }, async (t, box) => {
    const run = await assertLikeSerial(t, box, ['f', '-j', '3', ...perl(code)]);
    t.equal(run.all('fell-back').length, 1, 'it falls back');
    t.match(run.stderr, notice, 'the notice');
  });

for (const [name, setUp] of [
  ['is old', 'echo head >d/7'],
  ['is new', 'echo head | tee d/0 d/1 d/2 >d/3'],
])
  test(`a rare key's file that alone ${name} has its header once`, FILES, async (t, box) => {
    await box.sh(`mkdir d; ${setUp}`);
    const code = `${onRare('$by{7} .= $_', '$by{$_ % 4} .= $_ . " " x 200 . "\\n"')}
      for (keys %by) { open O, ">>d/$_"; print O -s O ? "" : "head\\n", $by{$_} }`;
    await assertLikeSerial(t, box, ['f', '-j', '3', ...perl(code)]);
  });

test("one name for two records has the later one's bytes", { ...FILES, f: seq(1500) }, async (t, box) => {
  const code = 'mkdir "d"; while (<STDIN>) { chomp; open O, ">d/" . ($_ == 1321 ? 50 : $_); print O }';
  const run = await assertLikeSerial(t, box, ['f', '-j', '3', ...perl(code)]);
  t.match(run.stderr, /one work.* d\/50 /, 'the notice');
});

const CRASH = `awk '$1 == 17321 {exit 3} 1' f`;

for (const [name, script] of [
  ['before a removal', `${CRASH} >new; rm old`],
  ['before the files for keys', `${CRASH} >/dev/null; awk '{print >"k" $1 % 3}' f`],
  ['that is cleaned up after', `trap 'rm -f old' ERR; ${CRASH} >old`],
])
  test(
    `a crash ${name} leaves what the serial run does`,
    { f, old: 'old\n', k1: 'old\n' },
    async (t, box) => {
      box.write('job.sh', `set -e; ${script}`);
      await assertLikeSerial(t, box, ['f', '-j', '3', '--', 'bash', 'job.sh']);
    },
  );

test("another process's lock keeps the command out", { f, lock: '' }, async (t, box) => {
  box.write('job.sh', 'exec 9>lock; flock -n 9 || exit 7; rev >>rows');
  const run = await box.sh('flock -o lock gangsaw f -j 3 -- sh job.sh');
  t.equal(run.status, 7, 'the status');
  t.equal(box.read('rows'), undefined, 'the rows');
});

test('a crash leaves the files as the serial run does', FILES, async (t, box) => {
  const code = `open O, ">out"; open A, ">>rows"; print O "<a>\\n";
    while (<STDIN>) { exit 3 if $_ == 27321; print O; print A; push @all, $_ }
    print O "</a>\\n"; open L, ">late"; print L @all; open D, ">done"`;
  assertSeveralWorks(t, await assertLikeSerial(t, box, ['f', '-j', '3', ...perl(code)]));
});

test('rows that a killed attempt has appended are not appended twice', FILES, async (t, box) => {
  const code = `open A, ">>rows"; select A; $| = 1; ${onRare('kill 9, $$ if $ENV{GANGSAW_ATTEMPT} == 1')}`;
  const run = await assertLikeSerial(t, box, ['f', '-j', '3', ...perl(code)]);
  t.equal(run.all('work-failed').length, 2, 'both kills are retried');
});

test('a work that has used the network is not run again', FILES, async (t, box) => {
  let calls = 0;
  const server = createServer((socket) => socket.end(String(++calls)));
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  t.teardown(() => server.close());
  const call = `use IO::Socket::INET; readline IO::Socket::INET->new("127.0.0.1:${server.address().port}")`;
  const code = `while (<STDIN>) { print; if ($_ == 17321) { ${call}; kill 9, $$ } }`;
  assertFailure(
    t,
    await box.run(['f', '-j', '3', ...perl(code)]),
    137,
    /not run again, since it uses the network/,
  );
  t.equal(calls, 1, 'the calls');
});

/** Copies its input to `out` and `rows`. The real work with the last record waits for a file. */
const WAITING = perl(`open O, ">out"; open A, ">>rows"; while (<STDIN>) { print O; print A;
  select undef, undef, undef, 0.02 while $_ == 30000 && $ENV{TMPDIR} eq $ENV{REAL_TMPDIR} && !-e "go" }`);

async function startWaiting(box, flags = []) {
  const args = ['f', '-j', '3', '--range-size', '60k', ...flags, ...WAITING];
  const run = box.start(args, { env: { REAL_TMPDIR: box.temp } });
  await until(() => box.list().some((name) => name.startsWith('.gangsaw')), 'a work to be joined');
  return run;
}

test('a file that somebody else changes meanwhile stays', { ...FILES, out: 'old\n' }, async (t, box) => {
  const run = await startWaiting(box);
  t.equal(box.read('out'), 'old\n', 'nothing is in place before the end');
  box.write('out', 'theirs, which is longer\n');
  box.write('go', '');
  assertFailure(t, await run.finish(), 125, /out is left as it is, .*it grew during the run/);
  t.equal(box.read('out'), 'theirs, which is longer\n', 'the file');
  t.same(box.list(), ['f', 'go', 'job.pl', 'out'], 'no other file is in place');
});

test('a killed run leaves no file, and a resume runs only what is missing', FILES, async (t, box) => {
  const run = await startWaiting(box, ['-o', 'log']);
  await until(() => box.read('log.gangsaw-journal').includes('"held"'), 'a work to be journalled');
  kill(run.pid);
  await run.ended;
  await until(() => !box.list().some((name) => name.startsWith('.gangsaw')), 'the side folder to go');
  t.same([box.read('out'), box.read('rows')], [undefined, undefined], 'the files after the kill');
  box.write('go', '');
  const resumed = await box.run(['f', '-o', 'log', '--resume', ...WAITING], {
    env: { REAL_TMPDIR: box.temp },
  });
  t.equal(resumed.status, 0, 'the status');
  t.notOk(
    resumed.all('work-started').some(({ start }) => start === 0),
    'the first work is kept',
  );
  t.ok(box.read('out') === f && box.read('rows') === f, 'the files');
});

test(
  'rows that a killed run has put in place are not appended again',
  { ...FILES, g: 'bad\n' },
  async (t, box) => {
    box.write('rows', 'old\n');
    const args = [
      'f',
      'g',
      '-j',
      '3',
      '-o',
      'log',
      '--resume',
      '--retries',
      '0',
      ...perl('open A, ">>rows"; while (<STDIN>) { /bad/ ? -e "go" || exit 3 : print A }'),
    ];
    t.equal((await box.run(args)).status, 3, 'the second input fails');
    await box.sh('truncate -s 1000 rows; touch go');
    t.equal((await box.run(args)).status, 0, 'the resumed run');
    t.ok(box.read('rows') === `old\n${f}`, 'it has finished the append');
  },
);

test('a full disk leaves the old file', { ...FILES }, async (t, box) => {
  const script = `mkdir small; mount -t tmpfs -o size=64k tmpfs small; echo old >small/out
    "$@"; echo $?; cat small/out; ls -A small`;
  const command = [
    process.execPath,
    GANGSAW,
    'f',
    '-j',
    '3',
    ...perl('open O, ">small/out"; print O <STDIN>'),
  ];
  const run = await box
    .spawn('unshare', ['--map-root-user', '--mount', 'sh', '-c', script, 'sh', ...command])
    .finish();
  t.equal(run.stdout, '125\nold\nout\n', 'the status and the files');
  t.match(run.stderr, /cannot write small\/out: no space left/, 'the message');
});

test('permissions count as in the serial run', FILES, async (t, box) => {
  const gangsaw = `${box.asAnotherUser(54_321)} ${box.openCopy()}`;
  await box.sh(
    'mkdir closed; echo old | tee closed/open >kept; chmod 666 closed/open; chmod 555 closed; chmod 444 kept',
  );
  const refused = await box.sh(`${gangsaw} f -j 3 -c 'rev >kept'`);
  assertFailure(t, refused, 1, /kept: Permission denied/);
  t.equal(box.read('kept'), 'old\n', 'a file that may not be written stays');
  const run = await box.sh(`${gangsaw} f -j 3 -c 'cat >closed/open'; chmod 755 closed`);
  t.equal(run.stderr, '', 'one that may is written, though its directory may not');
  t.ok(box.read('closed/open') === f, 'its bytes');
});

test('a grep that stops at a NUL byte does so in its file too', { f: `${f}\0${f}` }, async (t, box) => {
  await assertLikeSerial(t, box, ['f', '-j', '3', '-c', 'grep 7 f >out']);
});

test('with no trial, a command that writes a file is one work', { f }, async (t, box) => {
  const run = await assertLikeSerial(t, box, ['f', '--split', '-c', 'rev >out']);
  t.match(run.stderr, /one work: output to out needs the whole input/, 'the notice');
});

test('a new directory may be closed once its files are written', FILES, async (t, box) => {
  const gangsaw = `${box.asAnotherUser(54_321)} ${box.openCopy()}`;
  const run = await box.sh(
    `${gangsaw} f -j 3 -c 'mkdir d; rev >d/out; chmod 555 d' && stat -c %a d; chmod 755 d`,
  );
  t.equal(run.stdout, '555\n', run.stderr);
  t.ok(box.read('d/out') === (await box.sh('rev f')).stdout, 'the file');
});
