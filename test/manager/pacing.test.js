import { once } from 'node:events';
import { createServer } from 'node:http';
import { assertOutput } from '../support/cluster.js';
import { clusterTest, kill, lines, seq, test, until } from '../support/sandbox.js';

const CALLER = `import os, urllib.request
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
def process(record):
    return opener.open(os.environ["API"] + record, timeout=20).read().decode()
`;

/** Runs `body` with a loopback server that echoes its path, and refuses a call past `limit` in any second. */
async function withApi(box, limit, body) {
  const api = { times: [], refused: 0 };
  const server = createServer((request, response) => {
    const now = performance.now();
    const isRefused = api.times.filter((time) => time > now - 1000).length >= limit;
    if (isRefused) api.refused++;
    else api.times.push(now);
    setTimeout(() => response.writeHead(isRefused ? 429 : 200).end(request.url.slice(1)), 100);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  box.env.API = `http://127.0.0.1:${server.address().port}/`;
  try {
    await body(api);
  } finally {
    server.close();
  }
}

test('--rate 40/s -j 16 is never refused by a server that allows 50', { 'call.py': CALLER }, (t, box) =>
  withApi(box, 50, async (api) => {
    // The whole check takes 25 s: RATE_RECORDS=1000.
    const records = Number(process.env.RATE_RECORDS ?? 160);
    box.write('f', seq(records));
    const run = await box.run(['f', '--rate', '40/s', '-j', '16', '--module', 'call.py']);
    assertOutput(t, run, seq(records));
    t.equal(api.refused, 0, 'no call was refused');
    t.equal(api.times.length, records, 'each record made one call');
  }),
);

/** The records that a run's works were given in its busiest half second. Each line has four bytes. */
function busiestHalfSecond(run) {
  const starts = run.all('work-started');
  const recordsFrom = ({ time: from }) =>
    starts
      .filter(({ time }) => time >= from && time < from + 500)
      .reduce((sum, { start, end }) => sum + (end - start) / 4, 0);
  return Math.max(...starts.map(recordsFrom));
}

test(
  'a rate holds over several files and a stream',
  { a: seq(200, 100), b: seq(200, 300) },
  async (t, box) => {
    const run = await box.run(['a', 'b', '-', '--rate', '24,000/min', '--', 'cat'], { stdin: seq(200, 500) });
    assertOutput(t, run, seq(600, 100));
    t.ok(busiestHalfSecond(run) <= 300, `${busiestHalfSecond(run)} records in half a second`);
  },
);

clusterTest('a rate holds over all agents', { f: seq(150, 100) }, { a: 2, b: 2 }, async (t, box, cluster) => {
  const beganMs = performance.now();
  const run = await box.run([...cluster.flags, 'f', '--rate', '100/s', '--', 'cat']);
  assertOutput(t, run, seq(150, 100));
  t.ok(performance.now() - beganMs >= 1400, 'the run takes as long as the rate demands');
});

test('a job that cannot keep its rate is refused, as is a wrong rate', { f: seq(100) }, async (t, box) => {
  const whole = await box.run(['f', '--rate', '10/s', '--', 'tac']);
  t.equal(whole.status, 2, 'the status');
  t.match(whole.stderr, /--rate cannot be kept for a job that runs as one work: .*tac/, 'the message');
  t.equal((await box.run(['f', '--rate', '100/s', '--', 'tac'])).status, 0, 'a job within the rate runs');
  t.match((await box.run(['f', '--rate', '10/week', '--', 'cat'])).stderr, /not a rate/, 'a wrong unit');
  box.write('flow', 'a:split:{"path":"f","command":"tac","rate":"10/s","retryDelay":0}\n');
  t.match((await box.run(['flow', 'flow'])).stderr, /--rate cannot be kept/, "a flow's job has a rate too");
});

test('the second retry waits for --retry-delay, by default 2 s', { f: seq(1) }, async (t, box) => {
  for (const [flags, leastMs] of [
    [['--retry-delay', '300ms'], 300],
    [[], 2000],
  ]) {
    const run = await box.run(['f', ...flags, '-c', '[ $GANGSAW_ATTEMPT = 3 ] || exit 3; cat'], {
      env: { GANGSAW_RETRY_DELAY: '' },
    });
    t.equal(run.stdout, seq(1), 'the output');
    t.match(
      run.stderr,
      /retrying, attempt 2 of 3\n.*retrying in [\d.]+m?s, attempt 3 of 3\n$/,
      'the notices',
    );
    const waitMs = run.all('work-started')[2].time - run.all('work-failed')[1].time;
    t.ok(waitMs >= leastMs - 20, `it waited ${waitMs} ms`);
  }
});

test('a command that fails its rehearsal too waits only if asked to', { f: seq(3000) }, async (t, box) => {
  box.write(
    'job.py',
    'import sys\nfor line in sys.stdin:\n    print(1 // (int(line) - 1112), line, end="")\n',
  );
  for (const [flags, notice] of [
    [[], /retrying, attempt 3 of 3/],
    [['--retry-delay', '100ms'], /retrying in \d+ms, attempt 3 of 3/],
  ]) {
    const run = await box.run(['f', '--range-size', '4k', ...flags, '--', 'python3', 'job.py'], {
      env: { GANGSAW_RETRY_DELAY: '' },
    });
    t.match(run.stderr, notice, `with ${flags.length} flags`);
  }
});

/** As the kernel would, it kills a worker that finds two others holding their memory. */
const HUNGRY = `import fcntl, os, time
def take_place():
    for name in "ab":
        place = open(name, "w")
        try:
            fcntl.flock(place, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return place
        except BlockingIOError:
            pass
    os.kill(os.getpid(), 9)
`;

test('fewer workers run where they are killed for lack of memory', { f: seq(300) }, async (t, box) => {
  box.write(
    'model.py',
    `${HUNGRY}place = take_place()\ndef process(r):\n    time.sleep(0.005)\n    return r\n`,
  );
  box.write('job.py', `${HUNGRY}place = take_place()\ntime.sleep(0.3)\nprint(open(0).read(), end="")\n`);
  for (const worker of [
    ['--module', 'model.py'],
    ['--split', '--', 'python3', 'job.py'],
  ]) {
    const run = await box.run(['f', '-j', '6', ...worker]);
    assertOutput(
      t,
      run,
      seq(300),
      /killed by SIGKILL, as when memory runs out; running [12] workers? for now/,
    );
  }
});

test(
  'a slow command that swallows its input has its work saved as it goes',
  { f: seq(400) },
  async (t, box) => {
    box.write(
      'slow.py',
      `import os, sys, time
for line in sys.stdin.readlines():
    time.sleep(float(os.environ["PAUSE"]))
    open("calls", "a").write(line)
    sys.stdout.write(line)
`,
    );
    const flags = ['f', '-j', '2', '--split', '-o', 'out', '--resume', '--', 'python3', 'slow.py'];
    const first = box.start(flags, { env: { PAUSE: '0.1' } });
    await until(() => lines(box.read('out.gangsaw-partial') ?? '').length >= 30, 'output to be saved');
    await until(() => first.all('work-done').length >= 6, 'works to end');
    kill(first.pid);
    await first.ended;
    await until(() => box.survivors().length === 0);
    // A work's size follows the command's start-up, which a busy machine lengthens.
    const largest = Math.max(...first.all('work-started').map(({ start, end }) => end - start));
    const share = seq(400).length / 2;
    t.ok(largest < share / 2, `the largest work has ${largest} bytes, of a worker's share of ${share}`);
    const saved = first.all('work-done').map(({ start, end }) => lines(seq(400).slice(start, end)));
    const second = await box.run(['--allow-changed', ...flags], { env: { PAUSE: '0' } });
    t.match(second.stderr, /resuming/, 'the second run resumes');
    t.equal(box.read('out'), seq(400), 'the output');
    const calls = lines(box.read('calls'));
    const repeated = new Set(calls.filter((call, index) => calls.indexOf(call) < index));
    const redone = saved.filter((records) => records.some((record) => repeated.has(record)));
    t.ok(redone.length <= 2, `of ${saved.length} finished works, at most each worker's last is run again`);
  },
);

const COUNT_SLOWLY = 'import sys, time; time.sleep(0.5); print(sys.stdin.buffer.read().count(10))';

test('a slow starter is started as often on a packed input as on a plain one', {}, async (t, box) => {
  await box.sh('seq 3000000 >f; gzip -1k f');
  for (const file of ['f', 'f.gz']) {
    const args = [file, '-j', '2', '--merge', 'sum', '--', 'python3', '-c', COUNT_SLOWLY];
    const run = await box.run(args, { env: { GANGSAW_LEAD: '0' } });
    t.equal(run.stdout, '3000000\n', `${file}: the output`);
    t.equal(run.all('work-started').length, 2, `${file}: the starts`);
  }
});
