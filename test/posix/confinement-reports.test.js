// What a confined run reports of real tools, and that ordinary programs run as they would unconfined.
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { Confined, testEachTrap } from '../support/confined.js';
import { PYTHON, lines, test } from '../support/sandbox.js';

const SUCCESS = { kind: 'exited', code: 0 };
const python = (code) => [PYTHON, '-c', code];
const FILES = { old: 'old\n', 'sub/keep': '' };

/** A command, the changes that it should report, and what their stand-ins should hold. */
const WRITERS = [
  ['echo a >old; echo b >sub/../new', ['overwrite old', 'overwrite new'], { old: 'a\n', new: 'b\n' }],
  ['echo a >>old; cd sub; echo b >>../old', ['append old'], { old: 'a\nb\n' }],
  ['echo a | tee new | tee -a old', ['overwrite new', 'append old'], { new: 'a\n', old: 'a\n' }],
  ['printf X 1<>old', ['in-place old'], { old: undefined }],
  ['ln -s "$PWD/old" $TMPDIR/link; echo a >$TMPDIR/link', ['overwrite old'], { old: 'a\n' }],
  ['echo a >part; mv part old', ['overwrite part', 'unlink part', 'rename old'], { old: 'a\n' }],
  ['t=$(mktemp); echo a >$t; mv $t old', ['rename old'], { old: 'a\n' }],
  ['mv old sub/moved', ['unlink old', 'rename sub/moved'], { 'sub/moved': 'old\n' }],
  ['rm -r old sub', ['unlink old', 'unlink sub/keep', 'unlink sub'], {}],
  ['mkdir -p sub a/b/c; echo a >a/b/c/f', ['mkdir a', 'mkdir a/b', 'mkdir a/b/c', 'overwrite a/b/c/f'], {}],
  ['chmod 600 old; flock old true', [], {}],
  ['sort -o new old', ['overwrite new'], { new: 'old\n' }],
  [python("open('old', 'a').write('a')"), ['append old'], { old: 'a' }],
  [
    python("import os; open('part', 'w').write('a'); os.chmod('part', 0o600); os.replace('part', 'new')"),
    ['overwrite part', 'unlink part', 'rename new'],
    { part: undefined, new: 'a' },
  ],
];

testEachTrap('writes are redirected and reported', FILES, async (t, box, confined) => {
  for (const [command, changes, texts] of WRITERS) {
    const run = await confined.run(command);
    t.same(run.exit, SUCCESS, `${command} succeeds`);
    t.equal(run.stderr, '', 'quietly');
    t.same(run.changes.toSorted(), changes.toSorted(), 'its changes');
    for (const [name, text] of Object.entries(texts))
      t.equal(run.texts[name], text, `the stand-in of ${name}`);
  }
  const sed = await confined.run(['sed', '-i', 's/o/O/', 'old']);
  t.equal(sed.changes.at(-1), 'rename old', 'sed -i renames onto its file');
  t.equal(sed.texts.old, 'Old\n', 'what it made');
  t.equal((await confined.run('printf X 1<>old')).changedInPlace, box.path('old'), 'a write in place');
  t.equal((await confined.run(': 1<>old')).changedInPlace, undefined, 'an open that writes nothing');
  for (const command of ['chmod 600 old', 'touch old', 'mv old moved', 'ln -s old link', 'mkfifo fifo'])
    t.ok((await confined.run(command)).unholdable, `${command} cannot be held`);
  const missing = await confined.run('echo a >nowhere/new');
  t.match(missing.stderr, /No such file/, 'a write that would fail still does');
  t.same(box.list(), ['old', 'sub'], 'no file has come or gone');
  t.equal(box.read('old'), 'old\n', 'or changed');
});

testEachTrap('SQLite opens its database in place', {}, async (t, box, confined) => {
  await box.sh("sqlite3 db 'create table t(x); insert into t values (7)'; cp db big; truncate -s 20M big");
  const insert = await confined.run(['sqlite3', 'db', 'insert into t values (8)']);
  t.equal(insert.changes[0], 'in-place db', 'an insert is reported');
  t.equal((await box.sh("sqlite3 db 'select x from t'")).stdout, '7\n', 'and has no effect');
  t.equal((await confined.run(['sqlite3', 'db', 'select x from t'])).stdout, '7\n', 'a query sees a copy');
  const big = await confined.run(['sqlite3', 'big', 'select x from t']);
  t.equal(big.stdout, '7\n', 'a large database is read where it is');
  t.same(big.changes, ['in-place big'], 'and is reported');
  t.equal(big.texts.big, undefined, 'with no copy');
});

testEachTrap('where that is asked for, a command sees its own changes', FILES, async (t, box, confined) => {
  await box.sh("sqlite3 db 'create table t(x); insert into t values (7)'");
  for (const [script, stdout] of [
    ['sort old old >sorted.$$; uniq sorted.$$; rm sorted.$$', 'old\n'],
    ['echo new >old; cat old; wc -c <old; stat -c %s old', 'new\n4\n4\n'],
    [
      'rm old; [ -e old ] || echo gone; mkdir d; [ -d d -a -w d ] && realpath -e --relative-to . d',
      'gone\nd\n',
    ],
    ['echo more >>old; stat -c %s old; cat old', '9\nold\nmore\n'],
    ["sqlite3 db 'insert into t values (8); select sum(x) from t'", '15\n'],
    ["printf 'a\\n1\\n' | sqlite3 new '.import --csv /dev/stdin t' 'select a from t'", '1\n'],
    [`echo >first; ${PYTHON} -c "import json; json.dump(5, open('j', 'w')); print(open('j').read())"`, '5\n'],
  ]) {
    const run = await confined.run(script, { seesOwnChanges: true });
    t.equal(run.stdout, stdout, script);
    t.equal(run.stderr, '', 'with no complaint');
  }
  t.same(box.list(), ['db', 'old', 'sub'], 'no file has come or gone');
  t.equal((await box.sh("cat old; sqlite3 db 'select x from t'")).stdout, 'old\n7\n', 'or changed');
});

testEachTrap('the network is refused and reported', {}, async (t, box, confined) => {
  let connections = 0;
  const listen = (...address) =>
    new Promise((resolve) => {
      const server = createServer((socket) => socket.end(String(++connections)));
      server.listen(...address, () => resolve(server));
      t.teardown(() => server.close());
    });
  const { port } = (await listen(0, '127.0.0.1')).address();
  await listen(box.path('socket'));
  const network = async (code) => (await confined.run(python(`from socket import *; ${code}`))).network;
  t.equal(await network(`create_connection(('127.0.0.1', ${port}))`), `port ${port} of 127.0.0.1`, 'connect');
  t.equal(await network(`socket().bind(('127.0.0.1', ${port}))`), `port ${port} of 127.0.0.1`, 'bind');
  t.equal(
    await network("s = socket(); s.bind(('127.0.0.1', 0)); s.listen()"),
    'a port to listen on',
    'listen',
  );
  t.equal(await network("socket(AF_UNIX).connect('socket')"), box.path('socket'), 'a Unix socket');
  t.equal(await network("socket().bind(('127.0.0.1', 0))"), undefined, "not urllib3's probe");
  t.equal(
    await network("import pwd; pwd.getpwuid(0); getaddrinfo('localhost', None)"),
    undefined,
    'not lookups',
  );
  t.equal(connections, 0, 'nobody was reached');
});

const POOL = `
import multiprocessing, multiprocessing.shared_memory
if __name__ == '__main__':
    for method in ('fork', 'spawn', 'forkserver'):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(abs, [-1, -2]))
    with multiprocessing.Manager() as manager:
        print(manager.list([3])[0])
    shared = multiprocessing.shared_memory.SharedMemory(create=True, size=9)
    shared.close()
    shared.unlink()
`;
const PROGRAMS = { 'pool.py': POOL, 'helper.py': 'x = 5', bare: 'echo no shebang' };

/** A script, and what it should print. */
const HARMLESS = [
  ['echo a >/dev/null; echo b >/dev/stdout; echo c >/dev/urandom; echo d >/proc/self/fd/1', 'b\nd\n'],
  ['cat <(echo a); echo b | tee >(cat) >/dev/null | cat; cat <<<c', 'a\nb\nc\n'],
  ['cd $TMPDIR; mkdir d; echo "echo a" >f; chmod +x f; mv f d; d/f; mkfifo p; echo b >p & cat p', 'a\nb\n'],
  ['echo a >/tmp/gs-test.$$; cat /tmp/gs-test.$$; rm /tmp/gs-test.$$', 'a\n'],
  ['timeout 0.05 sleep 60; echo $?; sleep 60 & kill $!; wait $!; echo $?', '124\n143\n'],
  ['nice -n 5 true && seq 20000 | sort -S 64K -rn | sed -n 1p', '20000\n'],
  ["sh -c 'for i in $(seq 50); do true | true 2>/dev/null | cat >/dev/null; done; echo done'", 'done\n'],
  ['mkdir -p $HOME/.cache/tool/v1 && echo a >$HOME/.cache/tool/v1/index && echo b', 'b\n'],
  [`${PYTHON} -c 'import helper; print(helper.x)'`, '5\n'],
  [`${PYTHON} pool.py`, '[1, 2]\n[1, 2]\n[1, 2]\n3\n'],
  [`$NODE -p 'child_process.execSync("echo a") + os.networkInterfaces().lo[0].address'`, 'a\n127.0.0.1\n'],
];

for (const options of [
  { asAnotherUser: false },
  { asAnotherUser: true, abi: 1 },
  { asAnotherUser: true, trap: 'ptrace' },
])
  test(
    `ordinary programs run, with nothing to report: ${JSON.stringify(options)}`,
    PROGRAMS,
    async (t, box) => {
      const confined = new Confined(box, options);
      const env = { HOME: box.root, NODE: confined.words()[0], PYTHONDONTWRITEBYTECODE: '' };
      for (const [script, stdout] of HARMLESS) {
        const run = await confined.run(script, { env });
        t.equal(run.stdout, stdout, script);
        t.equal(run.stderr, '', 'with no complaint');
        t.same(run.changes, [], 'no change');
        t.equal(run.network, undefined, 'no network');
        t.equal(run.isComplete, true, 'and every call understood');
      }
      t.notOk(existsSync(box.path('__pycache__')), 'no cache was written');
    },
  );

testEachTrap(
  'temporary files in the shared places can be read back, and are removed',
  {},
  async (t, box, confined) => {
    const script = `d=$(mktemp -d -p /tmp); f=$(mktemp -p /dev/shm); echo a >$d/x; echo b >$f; cat $d/x $f
    echo $d; echo $f`;
    const run = await confined.run(script);
    const [first, second, ...paths] = lines(run.stdout);
    t.equal(first, 'a', 'in /tmp');
    t.equal(second, 'b', 'in /dev/shm');
    t.same(paths.map(existsSync), [false, false], 'both have gone');
    t.same(run.changes, [], 'neither is a change');
    t.same(run.temporaries, paths, 'both are listed as left');
    for (const place of ['/tmp', '/dev/shm']) {
      const fixed = `${place}/gs-test-results.txt`;
      t.same(
        (await confined.run(`echo a >${fixed}`)).changes,
        [`overwrite ${fixed}`],
        'a fixed name is reported',
      );
      t.notOk(existsSync(fixed), 'and not made');
    }
  },
);

testEachTrap('a spawn is like an unconfined one', PROGRAMS, async (t, box, confined) => {
  await box.sh('chmod +x bare');
  t.equal((await confined.run(['./bare'])).stdout, 'no shebang\n', 'a script with no #! line');
  t.equal((await confined.run(['no-such-command'])).error, 'spawn: ENOENT', 'a missing command');
  t.equal((await confined.run(['./helper.py'])).error, 'spawn: EACCES', 'a file that cannot be run');
  t.equal((await confined.run(['cat'], { stdin: 'a\n' })).stdout, 'a\n', 'stdin');
  t.equal(
    (await confined.run('echo a >/dev/fd/77; echo b >/dev/stderr')).stderr,
    'a\nb\n',
    'an extra descriptor',
  );
  t.same(
    (await confined.run('kill -PIPE $$')).exit,
    { kind: 'signalled', signal: 13 },
    'SIGPIPE is not ignored',
  );
  t.equal((await confined.run('echo $(($(ps -o pgid= $$) == $$))')).stdout, '1\n', 'it leads a group');
  t.equal(
    (await confined.run(['ls', '/proc/self/fd'])).stdout,
    '0\n1\n2\n3\n77\n',
    'it inherits nothing else',
  );
});
