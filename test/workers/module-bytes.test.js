import { mapReduce } from 'gangsaw';
import '../support/library.js';
import { Random } from '../support/random.js';
import { bytes, test } from '../support/sandbox.js';

const latin1 = (run) => run.raw.toString('latin1');

test(
  'the shipped examples keep bytes',
  { f: bytes('caf\xe9 caf\xe8\ncaf\xe9 caf\xc3\xa9\n') },
  async (t, box) => {
    const counts = await box.run(['mapreduce', 'f', '--module', 'word-count']);
    t.equal(latin1(counts), 'caf\xc3\xa9\t1\ncaf\xe8\t1\ncaf\xe9\t2\n', 'word-count');
    const index = await box.run(['mapreduce', 'f', '--module', 'inverted-index']);
    t.equal(latin1(index), 'caf\xc3\xa9\t["f"]\ncaf\xe8\t["f"]\ncaf\xe9\t["f"]\n', 'inverted-index');
  },
);

test(
  'a module gives back any bytes',
  { 'same.mjs': 'export default (record) => record;' },
  async (t, box) => {
    const random = new Random(5);
    const pieces = [
      ...'a\n\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xef\xf0\xf4\xff',
      '\xef\xbf\xbd',
      '\xf0\x9f\x92\x80',
    ];
    const text = `a${Array.from({ length: 50_000 }, () => random.pick(pieces)).join('')}\n`;
    box.write('f', bytes(text));
    t.ok(latin1(await box.run(['f', '--module', 'same.mjs'])) === text, 'in records');
    box.write('t.csv', bytes('caf\xe9\n1\n2\n'));
    box.write('header.mjs', 'export default (record, { header }) => header;');
    const headers = await box.run(['t.csv', '--range-size', '1', '--module', 'header.mjs']);
    t.equal(latin1(headers), 'caf\xe9\n'.repeat(3), 'in the header');
  },
);

test('keys and values keep their bytes', { f: bytes('caf\xe9\\udce9\n') }, async (t, box) => {
  const job = { input: box.path('f'), map: (record) => [[record, record]] };
  await mapReduce({ ...job, reduce: (_, [value]) => value, output: box.path('out') });
  t.equal(latin1(await box.sh('cat out')), 'caf\xe9\\udce9\tcaf\xe9\\udce9\n', 'in a file');
  await t.rejects(mapReduce(job), /line 1 of the output is not UTF-8/, 'text cannot hold them');
});

test('half of a character fails the job', { f: 'ok\nab💀\n' }, async (t, box) => {
  box.write('cut.mjs', 'export default (record) => record.slice(0, 3);');
  const run = await box.run(['f', '--module', 'cut.mjs']);
  t.not(run.status, 0, 'the status');
  t.match(run.stderr, /f line 2 .*half of a character \(U\+D83D\) after "ab"/, 'the line is named');
  const input = box.path('f');
  await t.rejects(mapReduce({ input, map: (record) => [[record.slice(-1), 1]] }), /U\+DC80/, 'in a key');
  await t.rejects(mapReduce({ input, map: (record) => [['k', record.slice(-1)]] }), /U\+DC80/, 'in a value');
});

test('with no reducer, each pair is a line', { f: 'b\na\nb\n' }, async (t, box) => {
  const { text } = await mapReduce({ input: box.path('f'), map: (record) => [[record, 1]] });
  t.equal(text, 'a\t1\nb\t1\nb\t1\n', 'sorted by key');
});
