// A trial repeats no record's side effect.
import { once } from 'node:events';
import { createServer } from 'node:net';
import tap from 'tap';
import { lines, seq, test, until } from '../support/sandbox.js';
import { PYTHON } from './assertions.js';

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

    await runScript('insert.py', { verdict: 'objects', reason: /write to \S*\/db$/ });
    t.equal((await box.sh('sqlite3 db "select n from t"')).stdout, f, 'the database has each record once');

    t.ok((await runScript('log.py', { verdict: 'splits' })) > 1, 'a command that appends is split');
    t.equal(sorted(box.read('log')), f, 'the log has each record once');
  });
}

test('a command may write a file of its own for each work', { f, 'parts/.keep': '' }, async (t, box) => {
  const run = await box.run(['f', '-j', '2', '--range-size', '300', '-c', 'cat >parts/$GANGSAW_START']);
  t.ok(run.all('work-done').length > 1, 'it is split');
  t.equal(sorted((await box.sh('cat parts/*')).stdout), f, 'the files have each record once');
});
