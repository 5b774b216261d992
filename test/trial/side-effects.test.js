// A trial repeats no record's side effect.
import { once } from 'node:events';
import { createServer } from 'node:net';
import tap from 'tap';
import { PYTHON, awaitVerdicts, lines, seq, test, until } from '../support/sandbox.js';
import { assertLikeSerial } from '../files/like-serial.js';
import { assertOneWork, assertSplit } from './assertions.js';

awaitVerdicts();

const OTHER_UID = 54_322;
const f = seq(300);
const files = {
  f,
  'post.py': `import socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as server:
    for line in sys.stdin:
        server.sendall(line.encode())
        print(line, end="")
`,
  'insert.py': `import sqlite3, sys
with sqlite3.connect("db", timeout=60) as db:
    for line in sys.stdin:
        db.execute("insert into t values (?)", [int(line)])
        print(line, end="")
`,
  'log.py': `import sys
with open("log", "a", buffering=1) as log:
    for line in sys.stdin:
        log.write(line)
        print(line, end="")
`,
};

const sorted = (text) =>
  `${lines(text)
    .toSorted((one, other) => one - other)
    .join('\n')}\n`;

tap.jobs = 2;

for (const asAnotherUser of [false, true]) {
  const user = asAnotherUser ? 'another user' : "the tests' user";

  test(`each record has its side effect once, as ${user}`, files, async (t, box) => {
    await box.sh('sqlite3 db "create table t (n)"');
    const gangsaw = asAnotherUser ? `${box.asAnotherUser(OTHER_UID)} ${box.openCopy()}` : 'gangsaw';
    const runScript = async (script, verdict) => {
      const run = await box.sh(`${gangsaw} f -j 2 --range-size 300 --events 3 -- ${PYTHON} ${script}`);
      t.equal(run.stdout, f, `${script} prints every record`);
      t.match(run.all('trial-ended')[0], verdict, `${script} is tried`);
      return run.all('work-done').length;
    };

    const received = [];
    const server = createServer(async (socket) => received.push((await socket.toArray()).join('')));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.teardown(() => server.close());
    const works = await runScript(`post.py ${server.address().port}`, { verdict: 'none', reason: /network/ });
    t.ok(works > 1, '-j splits a command that needs the network');
    await until(() => received.length >= works, 'the server to hear from every work');
    t.equal(sorted(received.join('')), f, 'the server gets each record once');

    await runScript('insert.py', { verdict: 'objects', reason: /changes db in place$/ });
    t.equal((await box.sh('sqlite3 db "select n from t"')).stdout, f, 'the database has each record once');

    t.ok((await runScript('log.py', { verdict: 'splits' })) > 1, 'a command that appends is split');
    t.equal(box.read('log'), f, 'the log has each record once');
  });
}

test('under --split, a command may write a file for each work', { f, 'parts/.keep': '' }, async (t, box) => {
  const run = await box.run(['f', '--split', '--range-size', '300', '-c', 'cat >parts/$GANGSAW_START']);
  t.ok(run.all('work-done').length > 1, 'it is split');
  t.equal(sorted((await box.sh('cat parts/*')).stdout), f, 'the files have each record once');
});

const EMPTY_FOLDER = { f, 'out/.keep': '' };

function perl(box, script) {
  box.write('job.pl', script);
  return box.run(['f', '-j', '2', '--', 'perl', 'job.pl']);
}

test('a command may write a file of its own for each record', EMPTY_FOLDER, async (t, box) => {
  const write = 'while (<>) { chomp; open my $out, ">", "out/$_" or die; print $out $_ * 2; PAUSE }';
  for (const pause of ['', 'select undef, undef, undef, 0.01']) {
    await box.sh('rm -f out/*');
    assertSplit(t, await perl(box, write.replace('PAUSE', pause)));
    t.equal(box.list('out').length, 301, 'each record has its file');
    t.equal(box.read('out/150'), '300', 'with its result');
  }
});

test("files that records of two works share are the serial run's", EMPTY_FOLDER, async (t, box) => {
  const open = 'open my $out, ">", "out/$key" or die';
  for (const script of [
    `push @{$by{$_ % 299}}, $_ while <>; for $key (keys %by) { ${open}; print $out @{$by{$key}} }`,
    `while (<>) { $key = $_ % 20; ${open}; print $out $_ }`,
    `<>; while ($key = <>) { chomp $key; ${open}; print $out $key }`,
  ]) {
    await box.sh('rm -f out/*');
    box.write('job.pl', script);
    await assertLikeSerial(t, box, ['f', '-j', '2', '--', 'perl', 'job.pl']);
  }
});

test('a command whose result is all in a file that it appends to', { f }, async (t, box) => {
  const count = await perl(
    box,
    '1 while <>; $lines = $.; open my $out, ">>", "count"; print $out "$lines\\n"',
  );
  assertOneWork(t, count, /writes to count differs/);
  t.equal(box.read('count'), '300\n', 'a count is appended once');
  await box.run(['f', '-o', 'out', '-c', 'cat >>"$OUT"'], { env: { OUT: 'copy' } });
  t.equal(box.read('copy'), f, 'records are appended in order');
});
