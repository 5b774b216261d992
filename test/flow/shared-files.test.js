import { test } from '../support/sandbox.js';
import { exec, job, split } from './lines.js';

const flow = (box, text, ...flags) => box.run(['flow', box.write('flow', text), ...flags]);

test('a job waits for the job whose output it reads, by any spelling', { 'd/f': 'old\n' }, async (t, box) => {
  await box.sh('ln -s d link; ln -s d/new dangling');
  const text =
    split('dotted', './d/../d/f', 'cat') +
    split('absolute', box.path('d/f'), 'cat') +
    job('linked', 'mapreduce', { path: 'link/f', map: 'cat', reduce: 'cat' }) +
    split('unborn', 'dangling', 'cat') +
    exec('declared', 'cat d/f', { inputs: ['d/f'] }) +
    exec('directory', 'cat d/f', { inputs: 'd/' }) +
    split('deep', 'link/later/f', 'cat') +
    exec('write', 'sleep 0.1; mkdir d/later; echo new', { output: 'd/f' }) +
    exec('create', 'echo new', { output: 'd/new' }) +
    exec('nest', 'echo new', { output: 'd/later/f', after: 'write' });
  t.equal(
    (await flow(box, text, '--dry-run')).stdout,
    'wave 1: write create\nwave 2: dotted absolute linked unborn declared nest\nwave 3: directory deep\n',
    'the waves',
  );
  t.match((await flow(box, text, '--graph')).stdout, '  write --> dotted\n', 'the graph');
  t.equal((await flow(box, text)).stdout, 'new\n'.repeat(7), 'every reader saw the new file');
});

test('a reader is skipped when the writer fails', { f: 'old\n' }, async (t, box) => {
  const run = await flow(box, split('read', 'f', 'cat') + exec('write', 'exit 3', { output: 'f' }));
  t.equal(run.stdout, '', 'the old file is not read');
  t.match(run.stderr, 'skipping read, because write failed', 'the message');
});

test('a reader that is ordered before the writer reads the old file', { f: 'old\n' }, async (t, box) => {
  const text =
    split('read', 'f', 'cat') +
    exec('between', 'true', { after: 'read' }) +
    exec('write', 'echo new', { after: 'between', output: 'f' });
  t.equal((await flow(box, text)).stdout, 'old\n', 'what was read');
});

test('a job that works in place runs between the writer and the readers', {}, async (t, box) => {
  const text =
    split('read', 'f', 'cat') +
    split('shout', 'f', 'tr a-z A-Z', { output: 'f' }) +
    exec('write', 'echo new', { output: 'f' });
  t.equal((await flow(box, text)).stdout, 'NEW\n', 'what was read');
});

test('an order that the files leave open is refused', {}, async (t, box) => {
  const twins = await flow(
    box,
    exec('a', 'echo a', { output: 'f' }) + exec('b', 'echo b', { output: './f' }),
  );
  t.equal(twins.status, 2, 'two writers: the status');
  t.match(twins.stderr, 'line 2: a and b both write ./f, and neither waits', 'two writers: the message');
  const cycle = await flow(
    box,
    split('a', 'f', 'cat', { output: 'g' }) + split('b', 'g', 'cat', { output: 'f' }),
  );
  t.equal(cycle.status, 2, 'a cycle: the status');
  t.match(cycle.stderr, 'a waits for b waits for a. a reads f, which b writes', 'a cycle: the message');
  const discarding =
    exec('a', 'echo a', { output: '/dev/null' }) + exec('b', 'echo b', { output: '/dev/null' });
  t.equal((await flow(box, discarding)).status, 0, 'a device may be shared');
});

test(
  'a module keeps an `inputs` that is not paths',
  { 'm.mjs': 'export default ({ inputs }) => console.log(inputs.count);' },
  async (t, box) => {
    t.equal(
      (await flow(box, job('m', './m.mjs', { inputs: { count: 2 } }))).stdout,
      '2\n',
      'what it was given',
    );
  },
);
