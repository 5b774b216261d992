// What can be read only once is left whole for the real run.
import { testEachTrap } from '../support/confined.js';
import { PYTHON, seq, test } from '../support/sandbox.js';

/** A filter that keeps the lines in a list, which `source` opens. */
const keeping = (source) => `import os, sys
wanted = set(${source})
sys.stdout.writelines(line for line in sys.stdin if line in wanted)
`;
const LIST = 'seq 7 40000 300000';
const KEPT = [7, 40_007, 80_007, 120_007, 160_007, 200_007, 240_007, 280_007].map((n) => `${n}\n`).join('');

/** How the script opens its list, how the shell supplies that, and the name in the notice. */
const CASES = [
  ["open('li' + 'st')", (run) => `mkfifo list; ${LIST} >list & ${run}`, /list/],
  ["open('link')", (run) => `mkfifo list; ln -s list link; ${LIST} >list & ${run}`, /list/],
  ["open('/dev/fd/%d' % 40)", (run) => `${run} 40< <(${LIST})`, /\/dev\/fd\/40/],
  ["open('/proc/self/fd/%d' % 5)", (run) => `${run} 5< <(${LIST})`, /\/dev\/fd\/5/],
  ['os.fdopen(40)', (run) => `${run} 40< <(${LIST})`, /\/dev\/fd\/40/],
  ['os.fdopen(5)', (run) => `${LIST} >list; ${run} 5<list`, /\/dev\/fd\/5/],
  [
    "open('/proc/%s/fd/7' % os.environ['OWNER'])",
    (run) => `exec 7< <(${LIST}); OWNER=$$ ${run} 7<&-; :`,
    /fd\/7/,
  ],
];

for (const [source, script, name] of CASES)
  test(
    `a list from ${source} is read once`,
    { f: seq(300_000), 'keep.py': keeping(source) },
    async (t, box) => {
      const run = await box.sh(script('timeout 60 gangsaw -j4 f -- python3 keep.py'));
      t.equal(run.stdout, KEPT, "the serial run's output");
      t.equal(run.status, 0, 'and its status');
      t.match(run.stderr, /running as one work.*can be read only once/, 'a notice says why');
      t.match(run.stderr, name, 'and names the list');
    },
  );

test('a pipe that is inherited and not read costs nothing', { f: seq(300_000) }, async (t, box) => {
  const command = "python3 -c 'import sys; sys.stdout.writelines(sys.stdin)'";
  const run = await box.sh(
    `exec 5< <(echo a) 40< <(echo b); gangsaw -j2 f -- ${command} | wc -l; cat <&5; cat <&40`,
  );
  t.equal(run.stdout, '300000\na\nb\n', 'the pipes keep their bytes');
  t.equal(run.stderr, '', 'and the job is split');
});

testEachTrap('a FIFO is found however it is named', {}, async (t, box, confined) => {
  await box.sh("mkdir sub; mkfifo sub/queue $'caf\\xe9'");
  for (const seesOwnChanges of [false, true]) {
    for (const command of [
      'cd sub; cat queue',
      'cd sub; cat /proc/self/cwd/queue',
      'cat /dev/fd/50/queue 50<sub',
      'read line <sub/../sub/queue || true',
      [PYTHON, '-c', "import os; os.open('queue', os.O_RDONLY, dir_fd=os.open('sub', os.O_RDONLY))"],
    ]) {
      const run = await confined.run(command, { seesOwnChanges });
      t.equal(run.readsOnce, box.path('sub/queue'), String(command));
    }
  }
  t.match((await confined.run('cat caf*')).readsOnce, /caf/, 'a name that is not UTF-8');
});

/** Runs its arguments on a terminal on which a line has been typed, and then reads that line itself. */
const ON_A_TERMINAL = `
import fcntl, os, subprocess, sys, termios
master, slave = os.openpty()
os.write(master, b'typed\\n')
def take_terminal():
    os.setsid()
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
subprocess.run(sys.argv[1:], preexec_fn=take_terminal, env={**os.environ, 'TERMINAL': os.ttyname(slave)})
os.set_blocking(slave, False)
print(os.read(slave, 99).decode(), end='')`;

testEachTrap('a terminal keeps what was typed on it', {}, async (t, box, confined) => {
  const before = [PYTHON, '-c', ON_A_TERMINAL];
  for (const path of ['/dev/tty', '$TERMINAL']) {
    const run = await confined.run(`head -1 ${path} >/dev/null`, { before });
    t.match(run.readsOnce, /^\/dev\/(tty|pts\/\d+)$/, `${path} is reported`);
    t.equal(run.stdout, 'typed\n', 'and the line is still there');
  }
  const written = await confined.run('echo unseen >/dev/tty; echo $?', { before });
  t.equal(written.stdout, '0\ntyped\n', 'writing to it seems to work');
  const detached = await confined.run('head -1 /dev/tty', { before: ['setsid', '-w'] });
  t.equal(detached.readsOnce, undefined, 'with no terminal, /dev/tty has nothing to lose');
});

testEachTrap(
  'a command may read its own pipes, and devices that never run out',
  {},
  async (t, box, confined) => {
    const script = `cat /dev/stdin <(echo b) /dev/null; mkfifo $TMPDIR/p; echo c >$TMPDIR/p & cat $TMPDIR/p
    head -qc 1 /dev/zero /dev/urandom | wc -c; echo d >$TMPDIR/f; cat /dev/stdin <$TMPDIR/f`;
    const run = await confined.run(script, { stdin: 'a\n' });
    t.equal(run.stdout, 'a\nb\nc\n2\nd\n', 'it reads them');
    t.equal(run.readsOnce, undefined, 'and nothing is reported');
  },
);

/** Follows a script's use of a FIFO. It dies on the whole input, and not on a trial's sample. */
const DIES = '[ $(wc -l) -lt 30000 ] || kill -9 $$';

for (const [use, script, left] of [
  ['writes to', 'echo sent >queue', 'a\nb\nsent\nend\n'],
  ['reads, and opens for writing too,', 'read line <>queue', 'b\nend\n'],
])
  test(
    `a work that ${use} a FIFO is not run twice`,
    { f: seq(30_000), 'use.sh': `${script}; ${DIES}` },
    async (t, box) => {
      const run = await box.sh(`mkfifo queue; exec 7<>queue; printf 'a\\nb\\n' >&7
      timeout 60 gangsaw -j2 f -- sh use.sh 7<&-; echo end >&7; sed /end/q <&7`);
      t.equal(run.stdout, left, 'the FIFO holds what the serial run leaves in it');
      t.match(run.stderr, /not run again.*queue/, 'a notice says why');
    },
  );
