import { createWriteStream } from 'node:fs';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { Manager } from 'gangsaw';
import '../support/library.js';
import { isAlive, seq, test, until } from '../support/sandbox.js';

test('a manager runs jobs, each with its own command or output', { a: seq(20), b: 'b\n' }, async (t, box) => {
  const manager = new Manager({ command: ['grep', '2'], workers: 4 });
  const events = [];
  manager.on('event', ({ event }) => events.push(event));
  const job = manager.submit(box.path('a'));
  manager.resize(8);
  const own = manager.submit(box.path('b'), { script: 'tr b c', output: box.path('b.out'), id: 'own' });
  await pipeline(job.output, createWriteStream(box.path('a.out')));
  await manager.close();
  t.equal(box.read('a.out'), '2\n12\n20\n', 'the file a.out');
  t.equal(box.read('b.out'), 'c\n', 'the file b.out');
  t.equal(own.id, 'own', "the job's own id");
  t.match(await job.summary, { status: 'done', bytes: 51, retries: 0 });
  t.equal(events[0], 'resized', 'the first event');
  t.equal(events.at(-1), 'job-ended', 'the last event');
  t.throws(() => manager.submit(box.path('a')), /closed/);
});

test('with no command, the summary has the counts', { a: 'one two\n' }, async (t, box) => {
  const manager = new Manager();
  const job = manager.submit(box.path('a'));
  await manager.close();
  t.match(await job.summary, { lines: 1, words: 2 });
});

test("a failed job's stream gives its prefix and then an error", { a: seq(3) }, async (t, box) => {
  const manager = new Manager({
    script: 'read x; echo $x; [ $x != 3 ]',
    split: true,
    rangeSize: 1,
    workers: 1,
  });
  const job = manager.submit(box.path('a'));
  t.match(await job.summary, { status: 'failed', error: /line 3/ });
  let seen = '';
  await t.rejects(async () => {
    for await (const chunk of job.output) seen += chunk;
  }, /line 3.*status 1/);
  await manager.close();
  t.equal(seen, '1\n2\n3\n', 'the output up to the failure');
  t.equal(job.exitStatus, 1, 'the exit status');
});

test(
  'close rejects, and does not hang, where an output has no reader',
  { small: seq(9), big: seq(1_000_000) },
  async (t, box) => {
    for (const name of ['small', 'big']) {
      const manager = new Manager({ command: ['cat'] });
      manager.submit(box.path(name));
      await t.rejects(manager.close(), /has no reader/);
    }
    const manager = new Manager({ command: ['cat'] });
    const jobs = [manager.submit(box.path('big')), manager.submit(box.path('big'))];
    const closed = manager.close();
    for (const job of jobs)
      t.ok((await text(job.output)) === seq(1_000_000), 'but outputs may be read one after another');
    await closed;
  },
);

test('cancel, a destroyed stream and an AbortSignal stop the workers', { a: seq(9) }, async (t, box) => {
  const controller = new AbortController();
  const manager = new Manager({ command: ['sleep', '99'], signal: controller.signal, workers: 1 });
  const pids = [];
  manager.on('event', ({ event, pid }) => event === 'work-started' && pids.push(pid));
  for (const [index, stop] of [
    (job) => job.cancel(),
    (job) => job.output.destroy(),
    () => controller.abort(new Error('enough')),
  ].entries()) {
    const job = manager.submit(box.path('a'));
    await until(() => pids.length > index);
    stop(job);
    t.match(await job.summary, { status: 'cancelled' });
  }
  await t.rejects(manager.close(), /enough/);
  t.same(pids.filter(isAlive), []);
});

test('bad options are refused at once', {}, async (t) => {
  for (const options of [
    { workers: 0 },
    { command: [] },
    { command: 'cat' },
    { command: ['cat'], script: 'cat' },
    { retries: -1 },
    { rangeSize: 'big' },
    { format: 'xml' },
  ]) {
    t.throws(() => new Manager(options), { status: 2 });
  }
});

test(
  'the library prints nothing, and lets the process end even with no close',
  { a: seq(9) },
  async (t, box) => {
    box.write(
      'main.mjs',
      `import { Manager } from '${import.meta.resolve('gangsaw')}';
    const manager = new Manager({ script: 'echo noise >&2; exit 3' });
    const job = manager.submit('a');
    console.log((await job.summary).status);`,
    );
    t.match(await box.sh('node main.mjs'), { stdout: /^failed\n$/, stderr: /^$/, status: 0 });
  },
);
