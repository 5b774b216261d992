import { lines, seq, test } from '../support/sandbox.js';
import { exec, job, split } from './lines.js';

/** Resumes the flow, and gives the ids of the jobs that ran. */
async function resume(box) {
  const run = await box.run(['flow', 'flow', '--resume']);
  const ids = new Set(run.all('job-started').map(({ id }) => id.split('.')[0]));
  return [...ids].sort((one, other) => one.localeCompare(other)).join(' ');
}

test(
  '--resume runs a job again when a file of its own has changed',
  {
    f: 'f\n',
    big: seq(50_000),
    conf: '1\n',
    'dir/deep/a': 'a\n',
    'tool.sh': 'cat\n',
    flow:
      split('cut', 'f', 'cat', { output: 'cut.out' }) +
      split('next', 'cut.out', 'cat', { output: 'next.out' }) +
      split('big', 'big', 'tail -n 1') +
      exec('conf', 'cat conf', { inputs: ['conf'] }) +
      job('dir', 'sleep', { seconds: 0, inputs: 'dir' }) +
      exec('tool', 'sh tool.sh') +
      job('tally', 'mapreduce', { path: 'conf', map: 'sh tool.sh', reduce: 'cat' }),
  },
  async (t, box) => {
    await resume(box);
    for (const [change, expected] of [
      ['true', ''],
      ['echo g >f', 'cut next'],
      ['touch -r big t; printf x | dd of=big bs=1 seek=5000 conv=notrunc; touch -r t big', 'big'],
      ['echo 2 >conf', 'conf tally'],
      ['echo b >dir/deep/b', 'dir'],
      ['echo rev >tool.sh', 'tally tool'],
      ['echo edited >next.out', 'next'],
      ['echo other >t; mv t cut.out', 'cut next'],
    ]) {
      await box.sh(change);
      t.equal(await resume(box), expected, `after ${change}`);
    }
    t.equal(box.read('next.out'), 'g\n', 'the last output');
  },
);

test(
  'a job stays stale when the run that redid its predecessor ended before it began',
  {
    conf: '1\n',
    flow:
      exec('a', 'cp conf copy', { inputs: 'conf' }) +
      exec('gate', '[ ! -e shut ]', { inputs: 'shut' }) +
      exec('b', 'cat copy', { after: 'a' }),
  },
  async (t, box) => {
    await resume(box);
    const whole = box.read('flow');
    box.write('conf', '2\n');
    box.write('flow', `${lines(whole)[0]}\n`);
    t.equal(await resume(box), 'a', 'the predecessor alone');
    box.write('flow', whole);
    t.equal(await resume(box), 'b gate', 'its dependant, and the job with a missing input');
  },
);

test("the flow's own rewriting and cleaning up are no change", { old: 'old\n' }, async (t, box) => {
  const flow = (mark) =>
    exec('make', 'echo x', { output: 'f' }) +
    split('mark', 'f', `sed s/$/${mark}/`, { output: 'f' }) +
    split('backup', 'old', 'cat', { output: 'backup' }) +
    exec('renew', 'echo new', { output: 'old', after: 'backup' }) +
    exec('fetch', 'echo t >temporary') +
    split('use', 'temporary', 'cat', { after: 'fetch' }) +
    exec('clean', 'rm temporary', { after: 'use' });
  box.write('flow', flow(1));
  await resume(box);
  t.equal(await resume(box), '', 'nothing runs again');
  box.write('flow', flow(2));
  t.equal(await resume(box), 'make mark', 'a job that works in place needs its input made again');
  t.equal(box.read('f'), 'x2\n', 'it was applied once');
  t.equal(box.read('backup'), 'old\n', 'the backup');
});

for (const [what, change, expected] of [
  ['nothing', 'true', 'a1\na2\na3\n'],
  ['its path', 'seq 4 6 >f', 'a4\na5\na6\n'],
  ['only the change time of its path', 'cp -p f t; cat t >f; touch -r t f', 'a1\na2\na3\n'],
  ['its inputs', 'echo b >prefix', 'b1\nb2\nb3\n'],
  ['its script', "sed -i 's/echo /echo c/' tool.sh", 'ca1\nca2\nca3\n'],
]) {
  test(
    `a partial output is resumed only if it is current: ${what} changed`,
    {
      // Only a file over 16 KiB is judged by its change time.
      f: seq(3).replace('\n', `${' '.repeat(20_000)}\n`),
      prefix: 'a\n',
      'tool.sh': 'while read n; do [ $n != 3 ] || [ -e go ] || exit 9; echo $(cat prefix)$n; done\n',
      flow: split('s', 'f', ['sh', 'tool.sh'], { output: 'out', inputs: 'prefix', rangeSize: 1, retries: 0 }),
    },
    async (t, box) => {
      await box.run(['flow', 'flow', '-j1']);
      t.equal(box.read('out.gangsaw-partial'), 'a1\na2\n', 'the partial output');
      await box.sh(`touch go; ${change}`);
      const run = await box.run(['flow', 'flow', '--resume']);
      t.equal(box.read('out'), expected, 'the output');
      t.match(run.stderr, what === 'nothing' ? 'resuming' : 'starting over', 'the message');
    },
  );
}

test(
  'another locale runs a job that cuts a file again, and no other',
  { f: 'é\n', flow: split('cut', 'f', 'sed s/./x/g', { output: 'out' }) + exec('mail', 'echo >>sent') },
  async (t, box) => {
    await resume(box);
    await box.run(['flow', 'flow', '--resume'], { env: { LC_ALL: 'C' } });
    t.equal(box.read('out'), 'xx\n', 'the output');
    t.equal(box.read('sent'), '\n', 'the other job has run once');
  },
);

test('a job whose inputs hold a name that is not UTF-8 runs again', {}, async (t, box) => {
  box.write('flow', exec('a', 'cat dir/*', { inputs: 'dir' }));
  const runWith = (text) => box.sh(`mkdir -p dir; echo ${text} >dir/$'\\xff'; gangsaw flow flow --resume`);
  await runWith('one');
  t.equal((await runWith('two')).stdout, 'two\n');
});
