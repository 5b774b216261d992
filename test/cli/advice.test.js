import { ROOT, seq, test } from '../support/sandbox.js';

const UPPER = `${ROOT}worker-bin/upper.sh`;

test("a flag of GNU parallel's is answered with what to type", { f: seq(3) }, async (t, box) => {
  const cases = [
    ['-k', /-k is GNU parallel's; leave it out: the output is always in order/],
    ['--pipe', /give - as the FILE/],
    ['--block 10M', /--range-size SIZE/],
    ['--block=10M', /--block is GNU parallel's/],
    ["--recstart '>'", /--record-start REGEX/],
    ['-N100', /--batch N/],
    ['::: a b', /a b \| gangsaw --each -- COMMAND/],
    ['--kep', /unknown option '--kep'/],
  ];
  for (const [words, message] of cases) {
    const run = await box.sh(`gangsaw f ${words} -- cat`);
    t.equal(run.status, 2, `the status for ${words}`);
    t.match(run.stderr, message, `the message for ${words}`);
  }
});

test('an ordinary script under --persistent is pointed to --module', { f: seq(3) }, async (t, box) => {
  const cases = [
    ['import sys\nfor line in sys.stdin: print(line)', /it reads its stdin before it has said ready/],
    ['print("loading", flush=True)\ninput()', /it printed "loading" on stdout/],
    ['pass', /it exited before it had said ready/],
  ];
  for (const [source, message] of cases) {
    box.write('job.py', source);
    const run = await box.run(['f', '-j', '1', '--persistent', '--', 'python3', 'job.py']);
    t.equal(run.status, 125, `the status for ${message}`);
    t.match(run.stderr, message, 'what the script did');
    t.match(run.stderr, /--persistent needs a program that speaks .* give --module/, 'what to do');
  }
});

test('a worker that reads another file as it starts is waited for', { f: seq(3) }, async (t, box) => {
  const script = 'mkfifo gate; (sleep 3 >gate &); read x <gate; exec sh "$0"';
  const run = await box.run(['f', '-j', '1', '--persistent', '--', 'sh', '-c', script, UPPER]);
  t.equal(run.stdout, seq(3), 'the output');
});
