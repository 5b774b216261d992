// Scripts whose shell exits 0 although a program in them has failed.
import { tracebacks } from '../support/failing-scripts.js';
import { exactly, seq, test } from '../support/sandbox.js';

/** It fails on a line that looks like any other, so that the trial passes it. */
const crashingAt = (number) => `import sys
for line in sys.stdin:
    assert int(line) != ${number}
    print(2 * int(line))
`;
const FILES = {
  f: seq(6000),
  'crash.py': crashingAt(1112),
  'calls.py': `import socket, sys
sys.excepthook = lambda *error: socket.socket(socket.AF_UNIX).connect_ex('alerts')
${crashingAt(1112)}`,
};
const SMALL_WORKS = ['f', '--range-size', '2k', '--'];

/** What crash.py prints for `seq count`. */
const doubled = (count) => seq(count).replace(/\d+/g, (number) => String(2 * Number(number)));

test('a crash in a pipeline ends the output where the serial run does', FILES, async (t, box) => {
  for (const script of ['python3 crash.py | cat', 'cat | python3 crash.py | cat', 'python3 crash.py; true']) {
    box.write('job.sh', script);
    const run = await box.run([...SMALL_WORKS, 'sh', 'job.sh']);
    t.match(run, { stdout: exactly(doubled(1111)), status: 0 }, script);
    t.equal(tracebacks(run), 1, `${script}: tracebacks`);
    t.equal(run.all('trial-ended')[0].verdict, 'splits', `${script}: it was split`);
  }
});

test('so does one that leaves much of a work unread', FILES, async (t, box) => {
  box.write('f', seq(200_000));
  box.write('crash.py', crashingAt(50_112));
  const run = await box.run(['f', '--', 'sh', '-c', 'python3 crash.py | cat']);
  t.ok(run.stdout === doubled(50_111), 'the output');
  t.equal(run.status, 0, 'the status');
});

test(
  'a command that fails for one record, or finds nothing, costs no retry',
  { f: seq(40) },
  async (t, box) => {
    for (const script of [
      'while read n; do expr $n % 2 || true; done',
      'cat | while read n; do expr $n % 2 || true; done',
      'ls nowhere 2>/dev/null; cat; ls nowhere 2>/dev/null; true',
      `bash -c 'while read n; do perl -e "exit <> % 2" <<<$n; echo $?; done'`,
      'grep 3 | cat',
    ]) {
      box.write('job.sh', script);
      const run = await box.run(['f', '--range-size', '20', '--', 'sh', 'job.sh']);
      t.equal(run.stdout, (await box.sh('sh job.sh <f')).stdout, `${script}: the output`);
      t.ok(run.all('work-done').length > 1, `${script}: it is split`);
      t.same(run.all('work-failed'), [], `${script}: failed attempts`);
    }
  },
);

test('with no last run, the job fails at the crash, and leaves no hole', FILES, async (t, box) => {
  for (const [script, ...flags] of [['calls.py'], ['crash.py', '--retries', '0']]) {
    box.write('job.sh', `python3 ${script} | cat`);
    const run = await box.run(['f', '--range-size', '4k', ...flags, '--', 'sh', 'job.sh']);
    t.ok(run.stdout === doubled(1111), `${script}: the serial output`);
    t.equal(run.status, 1, `${script}: the program's status`);
  }
});
