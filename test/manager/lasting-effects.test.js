// By default, an attempt is repeated only where that is harmless.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { SCRIPTS, tracebacks, withBadLines } from '../support/failing-scripts.js';
import { ONCE, kill, lines, seq, test, until } from '../support/sandbox.js';

const ROWS = `python3 -c "import sqlite3; print(*sqlite3.connect('db').execute('select count(*) from t').fetchone())"`;

/** Gives `use` a server's port, and the bodies that have been posted to it. */
async function withServer(use) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(Buffer.concat(await request.toArray()).toString());
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    await use(String(server.address().port), bodies);
  } finally {
    server.close();
  }
}

test('a check that alerts and exits 2 does so once, and is heard', SCRIPTS, async (t, box) => {
  box.write('f', withBadLines(300_000, 1001, 1002, 1003, 1004, 1005, 1006));
  for (const input of ['gangsaw f', 'gangsaw f -j1', 'cat f | gangsaw -', 'gangsaw f --rejects bad']) {
    const run = await box.sh(`rm -f alerts; ${input} -- python3 check.py`);
    t.equal(run.stdout, 'CRITICAL 6\n', input);
    t.equal(run.status, 2, input);
    t.equal(box.read('alerts'), 'alert 6\n', input);
    t.match(run.stderr, /not run again, since it appends to .*alerts; --retries/, input);
  }
});

test('a load that crashes leaves the rows of the serial run', SCRIPTS, async (t, box) => {
  box.write('f', withBadLines(20_000, 5112));
  const serial = await box.sh('python3 load.py db <f');
  for (const command of [
    '-- python3 load.py db',
    '-j1 -- python3 load.py db',
    "-c 'rev | rev | python3 load.py db'",
  ]) {
    const run = await box.sh(`rm db; gangsaw f ${command}`);
    t.equal(run.stdout, serial.stdout, command);
    t.equal(run.status, 1, command);
    t.equal(tracebacks(run), 1, command);
    t.equal((await box.sh(ROWS)).stdout, '5000\n', command);
  }
});

test('posts are made once, unless --retries or --split allows more', SCRIPTS, async (t, box) => {
  box.write('f', withBadLines(400, 301));
  await withServer(async (port, bodies) => {
    const command = ['--', 'python3', 'post.py', port];
    const run = await box.run(['f', ...command]);
    t.same(bodies.splice(0), lines(seq(300)));
    t.equal(run.stdout, seq(300).replaceAll('\n', ' 200\n'));
    t.equal(run.status, 1);

    const postsOf300 = async (...flags) => {
      const { stderr } = await box.run(['f', '--range-size', '200', ...flags, ...command]);
      return { count: bodies.splice(0).filter((body) => body === '300').length, stderr };
    };
    t.match(await postsOf300('--retries', '1'), { count: 2 });
    t.match(await postsOf300('--split'), { count: 3 });
    t.match(await postsOf300('-j8'), { count: 1, stderr: /the command had begun here, past the failure/ });
  });
});

test('an append that only the bad line sets off is made once', {}, async (t, box) => {
  box.write('f', withBadLines(60_000, 25_000));
  box.write(
    'note.py',
    `import sys
for line in sys.stdin:
    if 'bad' in line:
        open('errors', 'a').write(line)
        sys.exit(3)
    print(line, end='')`,
  );
  const run = await box.run(['f', '--', 'python3', 'note.py']);
  t.ok(run.all('work-started').length > 1, 'it was split');
  t.ok(run.stdout === seq(24_999));
  t.equal(run.status, 3);
  t.equal(box.read('errors'), 'bad25000\n');
});

test(
  "the serial run's exit is repeated only if a second run would succeed",
  { f: seq(100) },
  async (t, box) => {
    const stands = await box.run(['f', '-c', 'wc -l; exit 3']);
    t.equal(stands.stdout, '100\n');
    t.equal(stands.all('work-started').length, 1);

    for (const isBusy of [ONCE, '[ $GANGSAW_ATTEMPT -lt 3 ]']) {
      const flaky = await box.run(['f', '-c', `if ${isBusy}; then exit 3; fi; wc -l`]);
      t.equal(flaky.stdout, '100\n', isBusy);
      t.equal(flaky.status, 0, isBusy);
    }
  },
);

test('a killed command that appends, and is not held, is not run again', { f: seq(1000) }, async (t, box) => {
  box.write(
    'job.py',
    'import sys, time\nwith open("seen", "a") as seen: seen.write(sys.stdin.read())\ntime.sleep(60 * (sys.argv[1] in open("seen").read()))',
  );
  const run = box.start(['f', '-j', '1', '--', 'python3', 'job.py', seq(1000)]);
  await until(() => box.read('seen') === seq(1000) && run.running.length > 0);
  for (const { pid } of run.running) kill(pid);
  await run.finish();
  t.equal(run.status, 137, 'the status');
  t.equal(lines(box.read('seen')).length, 1000, 'each line once');
  t.match(run.stderr, '--retries', 'the notice');
});

test('a time-out and a resize repeat no post', { f: seq(8) }, async (t, box) => {
  box.write(
    'post.py',
    `${SCRIPTS['post.py']}import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)`,
  );
  await withServer(async (port, bodies) => {
    const command = ['--', 'python3', 'post.py', port];
    const timedOut = await box.run(['f', '-j2', '--timeout', '2s', ...command]);
    t.equal(timedOut.status, 124);
    t.equal(new Set(bodies).size, bodies.splice(0).length, 'after a time-out');

    const run = box.start(['-j2', ...command]);
    run.send('f\n');
    await until(() => bodies.length === 8);
    run.send('1\n');
    await until(() => run.all('resized').length > 0);
    // A work that was to make room would be stopped within 400 ms.
    await until(() => run.all('work-failed').length > 0, 'a stop', 1000).catch(() => {});
    box.write('go', '');
    t.equal((await run.finish()).status, 0);
    t.same(bodies.sort(), lines(seq(8)), 'after a resize');
  });
});

test('a reducer that loads and then crashes is run once', SCRIPTS, async (t, box) => {
  box.write('f', `${seq(3500, 1000)}bad\n`);
  const run = await box.run(['mapreduce', 'f', '--map', 'cat', '--reduce', 'python3 load.py db']);
  t.equal(run.status, 1);
  t.equal((await box.sh(ROWS)).stdout, '3000\n');
});
