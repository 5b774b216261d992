import { setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../support/random.js';
import { kill, lines, persistent, seq, splitTest, test, until } from '../support/sandbox.js';

const WAIT = 'until [ -e go ]; do sleep 0.02; done';
// None of these can end before the test lets it, so only a resplit can make the concurrency follow.
const BLOCKED = {
  'a filter that reads as it goes': [
    '--',
    'sh',
    '-c',
    'while read x; do echo $x; [ -e go ] || sleep 0.05; done',
  ],
  'a filter that has read everything': ['--', 'sh', '-c', `x=$(cat); ${WAIT}; echo "$x"`],
  'a filter that has read nothing': ['--', 'sh', '-c', `${WAIT}; cat`],
  'a persistent worker': persistent('waits'),
};

for (const [name, worker] of Object.entries(BLOCKED)) {
  splitTest(`concurrency follows the count for ${name}`, { f: seq(250) }, async (t, box) => {
    const run = box.start(worker);
    run.send('f\n');
    for (const count of [1, 4, 2]) {
      run.send(`${count}\n`);
      await until(
        () => run.all('resized').at(-1)?.workers === count && run.running.length === count,
        `${count} works to be running`,
      );
    }
    box.write('go', '');
    await run.finish();
    t.equal(run.stdout, seq(250), 'stdout');
    t.equal(run.stderr, '', 'stderr');
    t.equal(run.status, 0, 'the exit status');
    t.ok(run.all('resplit').length > 0, 'a work was resplit');
  });
}

test(
  'under --retries 0 no record is given twice, whatever the count does',
  { f: seq(300) },
  async (t, box) => {
    const run = box.start([
      '--retries',
      '0',
      '--',
      'sh',
      '-c',
      'while read x; do echo $x >>seen; echo $x; sleep 0.01; done',
    ]);
    run.send('f\n');
    for (const [step, count] of [1, 5, 2, 8, 1, 6].entries()) {
      run.send(`${count}\n`);
      await until(() => lines(box.read('seen') ?? '').length > 30 * (step + 1));
    }
    await run.finish();
    t.equal(run.stdout, seq(300), 'stdout');
    t.equal(lines(box.read('seen')).length, 300, 'the records that workers saw');
  },
);

for (const [name, worker] of Object.entries({
  filters: ['--', 'perl', '-pe', '$| = 1; select(undef, undef, undef, 0.002) unless ++$n % 20'],
  'persistent workers': persistent('slow', '0.0001'),
})) {
  test(
    `with ${name} killed at random and the count changing, the output is the serial run's`,
    { f: seq(60_000) },
    async (t, box) => {
      const random = new Random(7);
      const run = box.start(['--retries', '100', ...worker]);
      run.send('f\n');
      await until(() => run.running.length > 0, 'the trial to end');
      for (let step = 0; run.all('job-ended').length === 0; step++) {
        const victim = random.pick(run.running);
        if (victim && step < 60 && random.chance(0.4)) kill(victim.pid);
        else if (step < 60) run.send(`${random.int(1, 7)}\n`);
        await sleep(random.int(5, 60));
      }
      await run.finish();
      t.ok(run.stdout === seq(60_000), "stdout is the serial run's");
      t.equal(run.status, 0, 'the exit status');
      t.ok(run.all('job-ended')[0].retries > 0, 'a worker was killed at work');
      t.ok(run.all('resized').length > 3, 'the count changed several times');
    },
  );
}
