// A resume, an output directory, a watch and a flow go by the files that a command reads, and by its variables.
import tap from 'tap';
import { PYTHON, seq, test, until } from '../support/sandbox.js';

tap.jobs = 2;

const scriptOf = (mark, more = '') => `import os, sys
mark = ${mark}
for line in sys.stdin:
    if line == '900\\n' and os.environ.get('GANGSAW_ATTEMPT') and not os.path.isdir('mended'): sys.exit(1)
    print(mark, line, end='')
${more}`;
const FILES = { a: seq(3), b: seq(3), f: seq(1000), 'prompt.txt': 'one' };
const JOB = ['--', PYTHON, 'job.py'];

for (const [what, mark, flags, args] of [
  ['an argument', 'open(sys.argv[1]).read()', ['--split'], ['prompt.txt']],
  ['a string in the script', "open('prompt.txt').read()", ['--split'], []],
  ['nothing but its run', "open('pro' + 'mpt.txt').read()", [], []],
])
  test(`an output is made again after an edit of a file that ${what} shows`, FILES, async (t, box) => {
    box.write('job.py', scriptOf(mark));
    const run = (...more) =>
      box.run(['a', 'b', '--output-dir', 'o', '--resume', ...flags, ...more, ...JOB, ...args]);
    await run();
    t.same((await run()).all('work-done'), [], 'it is unchanged at first');
    box.write('prompt.txt', 'two');
    t.same((await run('--allow-changed')).all('work-done'), [], '--allow-changed keeps it');
    await run();
    t.same([box.read('o/a'), box.read('o/b')], Array(2).fill('two 1\ntwo 2\ntwo 3\n'));
  });

test('a resume is refused after a change of a variable or a lookup file', FILES, async (t, box) => {
  box.write('job.py', scriptOf("os.environ['MODEL'] + open('prompt.txt').read()"));
  const run = (MODEL, ...flags) =>
    box.run(['f', '-o', 'out', '--resume', '--split', '--range-size', '1K', ...flags, ...JOB], {
      env: { MODEL },
    });
  t.equal((await run('x')).status, 1, 'the first run fails');
  box.write('mended/x', '');
  t.match(await run('y'), { status: 2, stderr: /the variable MODEL has changed, and only --allow-changed/ });
  box.write('prompt.txt', 'two');
  t.match(await run('x'), { status: 2, stderr: /prompt.txt, which the command reads, has changed/ });
  box.write('prompt.txt', 'one');
  t.equal((await run('x')).status, 0, 'and with neither, it ends');
});

test(
  'a file that the command names and writes does not count',
  { ...FILES, 'seen.txt': '' },
  async (t, box) => {
    box.write('job.py', scriptOf('1', "print('done', file=open(sys.argv[1], 'a'))"));
    const run = (...flags) =>
      box.run([...flags, '--resume', '--split', '--range-size', '1K', ...JOB, 'seen.txt']);
    await run('a', 'b', '--output-dir', 'o');
    t.same((await run('a', 'b', '--output-dir', 'o')).all('work-done'), [], 'outputs stay finished');
    await run('f', '-o', 'out');
    box.write('mended/x', '');
    t.match(await run('f', '-o', 'out'), { status: 0, stderr: /resuming/ });
  },
);

test('a watch follows a lookup file', { 'in/a': '1\n', 'prompt.txt': 'one' }, async (t, box) => {
  box.write('m.py', "mark = open('prompt.txt').read()\ndef process(line):\n    return mark + line");
  const run = box.start(['watch', 'in', '--output-dir', 'out', '--module', 'm.py']);
  await until(() => box.read('out/a') === 'one1\n');
  box.write('prompt.txt', 'two');
  await until(() => box.read('out/a') === 'two1\n');
  run.child.kill('SIGINT');
  t.equal((await run.ended).all('job-ended').length, 2, 'the file is done twice');
});

test("and so does a flow's resume", FILES, async (t, box) => {
  box.write('job.py', scriptOf("os.environ['MODEL'] + open('pro' + 'mpt.txt').read()"));
  box.write('a.flow', `up:split:{"path": "a", "command": "${PYTHON} job.py", "output": "out"}\n`);
  const run = (MODEL) => box.run(['flow', 'a.flow', '--resume'], { env: { MODEL } });
  await run('x');
  t.same((await run('x')).all('work-done'), [], 'it is unchanged at first');
  await run('y');
  t.match(box.read('out'), /^yone 1/, 'a variable');
  box.write('prompt.txt', 'two');
  await run('y');
  t.match(box.read('out'), /^ytwo 1/, 'a file');
});

test(
  "nor does one that only another input's job writes",
  { ...FILES, b: 'bad\n', 'errors.txt': '' },
  async (t, box) => {
    box.write(
      'job.pl',
      '$log = "errors.txt"; while (<>) { print; if (/bad/) { open LOG, ">>", $log; print LOG } }',
    );
    const run = () =>
      box.run(['a', 'b', '-j1', '--split', '--output-dir', 'o', '--resume', '--', 'perl', 'job.pl']);
    await run();
    t.same((await run()).all('work-done'), []);
  },
);

test(
  'a module is seen to read a file, and to list a folder',
  { ...FILES, 'rules/1': 'one' },
  async (t, box) => {
    box.write(
      'm.py',
      "import pathlib\nmark = sorted(rule.read_text() for rule in pathlib.Path('rules').iterdir())\nprocess = lambda line: ' '.join(mark)",
    );
    const run = () => box.run(['a', '--output-dir', 'o', '--resume', '--module', 'm.py']);
    await run();
    t.same((await run()).all('work-done'), [], 'it is unchanged at first');
    box.write('rules/1', 'uno');
    t.match(
      (await run()).stderr,
      /making finished outputs again: rules\/1, which the command reads, has changed/,
    );
    box.write('rules/2', 'two');
    await run();
    t.equal(box.read('o/a'), 'two uno\n'.repeat(3));
  },
);
