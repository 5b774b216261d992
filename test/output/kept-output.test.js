import { seq, splitTest, test, until } from '../support/sandbox.js';

const WAITS = 'touch started; until [ -e go ]; do sleep 0.02; done; tr 1 x';
const FLOW = `a:split:${JSON.stringify({ path: 'f', output: 'f', command: WAITS, split: true })}`;

async function changeDuring(box, command, change) {
  const running = box.sh(command, { env: { WAITS } });
  await until(() => box.read('started') !== undefined);
  await box.sh(`${change}; touch go`);
  return running;
}

for (const command of [
  'gangsaw f -o f -c "$WAITS"',
  'ln -s f link; gangsaw f -o link -c "$WAITS"',
  'gangsaw - -o f -c "$WAITS" <f',
  'cat f | gangsaw - -o f -c "$WAITS"',
  `echo '{"path":"f","output":"f"}' | gangsaw -c "$WAITS"`,
  'gangsaw f g -o f -c "$WAITS"',
  'gangsaw mapreduce f -o f --map "$WAITS" --reduce cat',
  'gangsaw flow in.flow',
]) {
  const files = { f: seq(9), g: '', 'in.flow': `${FLOW}\n` };
  splitTest(`an input that grows is not replaced: ${command}`, files, async (t, box) => {
    const run = await changeDuring(box, command, 'echo 10 >>f');
    t.not(run.status, 0, 'the status');
    t.match(run.stderr, /is not replaced: it grew during the run/, 'the message');
    t.equal(box.read('f'), seq(10), 'the input');
    t.match(box.read('f.gangsaw-partial'), /^x\b/m, 'the output beside it');
  });
}

splitTest('an input that is renamed over is not replaced', { f: seq(9), new: 'new\n' }, async (t, box) => {
  const run = await changeDuring(box, 'gangsaw f -o f -c "$WAITS"', 'mv new f');
  t.equal(run.status, 125, 'the status');
  t.match(run.stderr, /f is not replaced: it was replaced/, 'the message');
  t.equal(box.read('f'), 'new\n', 'the input');
});

test('an input whose writer is quiet for now is not replaced', { f: seq(2) }, async (t, box) => {
  const run = await box.sh('exec 8>>f; gangsaw f -o f -- tr 1 x 8>&-; status=$?; echo 3 >&8; exit $status');
  t.equal(run.status, 125, 'the status');
  t.match(run.stderr, /f is not replaced: process \d+ has it open for writing/, 'the message');
  t.equal(box.read('f'), seq(3), 'the input');
});

test(
  'a partial file is not lost as the input for its own output',
  { 'f.gangsaw-partial': 'a\n' },
  async (t, box) => {
    t.equal((await box.run(['f.gangsaw-partial', '-o', './f', '--', 'cat'])).status, 2, 'the status');
    t.equal(box.read('f.gangsaw-partial'), 'a\n', 'the input');
  },
);

splitTest('an input is replaced after a chmod', { f: seq(2) }, async (t, box) => {
  const run = await changeDuring(box, 'gangsaw f -o f -c "$WAITS"', 'chmod 600 f');
  t.equal(run.status, 0, 'the status');
  t.equal(box.read('f'), 'x\n2\n', 'the output');
});

test('an input that grew before its job read it is replaced', { f: seq(1) }, async (t, box) => {
  const run = box.start(['-o', 'f', '--', 'tr', '1', 'x']);
  await until(() => box.read('f.gangsaw-partial') !== undefined);
  await box.sh('echo 2 >>f');
  t.equal((await run.finish('f\n')).status, 0, 'the status');
  t.equal(box.read('f'), 'x\n2\n', 'the output');
});

test('a file on stdin cannot be the --rejects or --events file', { f: seq(9) }, async (t, box) => {
  for (const flag of ['--rejects', '--events']) {
    t.equal((await box.sh(`gangsaw - ${flag} f -- cat <f`)).status, 2, `the status with ${flag}`);
    t.equal(box.read('f'), seq(9), `the input with ${flag}`);
  }
});

test('a run with no input empties nothing', { out: 'old\n', r: 'bad\n', empty: '' }, async (t, box) => {
  const run = await box.sh('gangsaw -o out --rejects r -- cat </dev/null');
  t.equal(run.status, 0, 'the status');
  t.match(run.stderr, /out is kept as it was, since no input was given/, 'the message for the output');
  t.match(run.stderr, /r is kept as it was/, 'the message for the rejects');
  t.equal(box.read('out'), 'old\n', 'the output');
  t.equal(box.read('r'), 'bad\n', 'the rejects');
  t.same(box.list(), ['empty', 'out', 'r'], 'nothing stands beside them');

  await box.sh('gangsaw -o new -- cat </dev/null; gangsaw empty -o out -- cat');
  t.equal(box.read('new'), '', 'a missing output is made');
  t.equal(box.read('out'), '', 'an empty input gives an empty output');
});

splitTest('a run with no input keeps an earlier partial run', { f: seq(4) }, async (t, box) => {
  const script = 'read x; [ $x != 3 ] || [ -e go ] || exit 3; echo $x';
  const args = ['-j1', '--range-size', '1', 'f', '-o', 'out', '--', 'sh', '-c', script];
  await box.run(args);
  const idle = await box.sh('gangsaw -o out -- cat </dev/null');
  t.equal(idle.status, 0, 'the status');
  t.match(idle.stderr, /out and its partial run are kept/, 'the message');
  t.equal(box.read('out'), undefined, 'no empty output passes for the finished one');

  box.write('go', '');
  const resumed = await box.run(['--resume', ...args]);
  t.equal(box.read('out'), seq(4), 'the output of a resume');
  t.equal(resumed.all('work-done').length, 2, 'the resume runs only the unfinished lines');
});

test('a run whose only job is cancelled keeps --rejects', { f: seq(4), r: 'bad\n' }, async (t, box) => {
  const stdin = '{"path":"f","id":1}\n{"cancel":1}\n';
  const run = await box.run(['--rejects', 'r', '-c', WAITS], { stdin });
  t.equal(run.all('job-ended')[0].status, 'cancelled', "the job's status");
  t.equal(box.read('r'), 'bad\n', 'the rejects');
});

for (const command of [
  'echo f.gangsaw-partial | gangsaw -o f -- cat',
  'echo f.gangsaw-partial | gangsaw -o f --resume -- cat',
  `echo '{"path":"f.gangsaw-partial","output":"f"}' | gangsaw -- cat`,
]) {
  test(`a directive cannot read a side file: ${command}`, { 'f.gangsaw-partial': 'a\n' }, async (t, box) => {
    const run = await box.sh(command);
    t.equal(run.status, 2, 'the status');
    t.match(run.stderr, /f.gangsaw-partial would be removed on the way to f/, 'the message');
    t.equal(box.read('f.gangsaw-partial'), 'a\n', 'the input');
    t.same(box.list(), ['f.gangsaw-partial'], 'no other file is made');
  });
}
