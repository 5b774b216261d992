import { lines, seq, test } from '../support/sandbox.js';

const COUNT = ['--merge', 'concat', '--', 'wc', '-l'];
const TABLE = `id,note\n${seq(10).replaceAll('\n', ',"two\nlines"\n')}`;

test('--batch gives each work that many records', { f: seq(100_001), 't.csv': TABLE }, async (t, box) => {
  const expected = '30000\n30000\n30000\n10001\n';
  t.equal((await box.run(['f', '--batch', '30000', ...COUNT])).stdout, expected, 'of a file');
  const piped = await box.sh(`gzip <f | gangsaw - --batch 30000 ${COUNT.join(' ')}`);
  t.equal(piped.stdout, expected, 'of a packed stream');
  const rows = 'import csv, sys; print(*(row["id"] for row in csv.DictReader(sys.stdin)))';
  const flags = ['--batch', '4', '--merge', 'concat'];
  const table = await box.run(['t.csv', ...flags, '--', 'python3', '-c', rows]);
  t.same(lines(table.stdout), ['1 2 3 4', '5 6 7 8', '9 10'], 'after the header, which each work has');
});

test('the answer to a header alone is no header', {}, async (t, box) => {
  box.write('t.csv', `id,note\n${seq(6).replaceAll('\n', ',a\n')}`);
  const batches = async (program) =>
    (await box.run(['t.csv', '--batch', '2', '--merge', 'concat', '--', 'awk', '-F,', program])).stdout;
  t.equal(
    await batches('NR > 1 && $1 == 5 { n++ } END { print n + 0 }'),
    '0\n0\n1\n',
    'an answer that equals it stays',
  );
  t.equal(await batches('NR == 1 || $1 == 5'), 'id,note\n5,a\n', 'a real header stands once');
});

test('a job that runs as one work says that it has no batches', { f: seq(4) }, async (t, box) => {
  const run = await box.run(['f', '--batch', '2', '--', 'tac']);
  t.match(run.stderr, /one work, where --batch has no effect: .*give --merge concat/);
});

test('a batch stays whole', { f: seq(6) }, async (t, box) => {
  const slow = await box.sh(`{ seq 2; sleep 0.6; seq 4; } | gangsaw - --batch 3 ${COUNT.join(' ')}`);
  t.equal(slow.stdout, '3\n3\n', 'when its producer pauses');
  const script = 'if mkdir m 2>/dev/null; then sleep 60; fi; wc -l';
  const late = await box.run(['f', '--batch', '3', '--timeout', '2s', '--merge', 'concat', '-c', script]);
  t.equal(late.stdout, '3\n3\n', 'when it is retried after a time-out');
});

test('--rejects finds the bad record in a batch', { f: seq(12) }, async (t, box) => {
  const flags = ['--batch', '4', '--rejects', 'bad', '--merge', 'concat'];
  const run = await box.run(['f', ...flags, '--', 'awk', '$1 == 6 { exit 3 } 1']);
  t.equal(run.stdout, seq(12).replace('6\n', ''), 'the output');
  t.equal(box.read('bad'), '6\n', 'the rejects');
});

test('--batch is refused where it cannot hold', { f: seq(3) }, async (t, box) => {
  t.match((await box.run(['f', '--batch', '0'])).stderr, '--batch must be a whole number, 1 or more');
  t.match((await box.run(['f', '--batch', '2', '--range-size', '1k'])).stderr, 'only one of --batch and');
});
