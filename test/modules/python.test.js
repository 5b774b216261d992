import { Random } from '../support/random.js';
import { bytes, lines, seq, test } from '../support/sandbox.js';

const latin1 = (run) => run.raw.toString('latin1');
const module = (box, file, name, ...flags) => box.run([file, '--module', name, ...flags]);

test('process is called for each record, in a module loaded once for each slot', {}, async (t, box) => {
  box.write('f', seq(5000));
  box.write('code/beside.py', 'FACTOR = 2\n');
  box.write('code/csv.py', 'raise SystemExit("the host imported the wrong csv")\n');
  box.write(
    'code/double.py',
    `import os
from beside import FACTOR
print("loaded")
os.system("echo from a child")
def process(record):
    return None if record == "2" else str(FACTOR * int(record))
if __name__ == "__main__":
    print("run as a script")
`,
  );
  const run = await module(box, 'f', 'code/double.py', '-j', '2', '--range-size', '1k');
  const expected = lines(seq(5000)).filter((line) => line !== '2');
  t.equal(run.stdout, expected.map((line) => `${2 * line}\n`).join(''), 'the output');
  t.same(lines(run.stderr).sort(), ['from a child', 'from a child', 'loaded', 'loaded'], 'stderr');
  t.ok(run.all('work-done').length > 10, 'there were many works');
});

test('it gets the records and the context that a JavaScript module gets', {}, async (t, box) => {
  box.write(
    'show.mjs',
    'export default (record, { path, header }) => `${path}|${header ?? "None"}|${record}|`;',
  );
  box.write('show.py', 'def process(record, header, path):\n    return f"{path}|{header}|{record}|"\n');
  const cases = [
    ['a.txt', '\xef\xbb\xbfone\r\n\r\ncaf\xe9\r\r\nlast\r'],
    ['b.csv', '\xef\xbb\xbfid,note\r\n1,"a\r\nb"\r\n2,caf\xc3\xa9\r\n3,x'],
    ['c.fasta', '>a\nAC\nGT\n>b\nTT\n'],
    ['d.fastq', '@a\nAC\n+\nII\n@b\nGT\n+\n@I\n'],
    ['e', 'a\nb\0c\r\0', '-0'],
    ['f', 'a<>b<><>c<', '--delimiter', '<>'],
    ['g', 'h1\nh2\n1\n2\n', '--header', '2'],
    ['h.json', '[\n{"a": [1, 2]},\n "b,"\n]\n'],
    ['i.csv', 'k,v\na,1\na,2\nb,3\n', '--group-by', 'k'],
    ['j', '1 a\n b\n2 c\n', '--record-start', '^[0-9]'],
    ['only-header.csv', 'id,note'],
    ['empty', ''],
  ];
  for (const [file, content, ...flags] of cases) {
    box.write(file, bytes(content));
    const expected = await module(box, file, 'show.mjs', '-j', '1', ...flags);
    for (const size of ['1', '1k']) {
      const run = await module(box, file, 'show.py', '-j', '1', '--range-size', size, ...flags);
      t.equal(run.status, 0, `${file} in works of ${size}: the status`);
      t.equal(latin1(run), latin1(expected), `${file} in works of ${size}: the output`);
    }
  }
});

test('any bytes come back, from records longer than a read', {}, async (t, box) => {
  const random = new Random(5);
  const pieces = [...'a\x80\xbf\xc2\xe0\xed\xf0\xff', '\xf0\x9f\x92\x80'];
  const field = (length) => Array.from({ length }, () => random.pick(pieces)).join('');
  const text = ['id', field(600_000), ...Array.from({ length: 20_000 }, () => field(20)), ''].join('\n');
  box.write('same.py', 'def process(record):\n    return record\n');
  for (const file of ['f.txt', 'f.csv']) {
    box.write(file, bytes(text));
    t.ok(latin1(await module(box, file, 'same.py', '--range-size', '8M')) === text, file);
  }
  t.ok(latin1(await box.sh('gzip <f.csv | gangsaw - --module same.py')) === text, 'from a stream');
});

test('process_batch gives a result for each record', { f: seq(2500) }, async (t, box) => {
  box.write('sizes.py', 'def process_batch(records):\n    return [str(len(records)) for _ in records]\n');
  const run = await module(box, 'f', 'sizes.py', '--range-size', '1M');
  t.equal(run.stdout, '1000\n'.repeat(2000) + '500\n'.repeat(500), 'a call has 1,000 at most');
  const batched = await module(box, 'f', 'sizes.py', '--batch', '1200');
  t.equal(batched.stdout, '1200\n'.repeat(2400) + '100\n'.repeat(100), '--batch sets that');
  box.write('short.py', 'def process_batch(records):\n    return records[1:]\n');
  const short = await module(box, 'f', 'short.py', '--range-size', '1M', '--retries', '0');
  t.equal(short.status, 1, 'a missing result fails the job');
  t.match(short.stderr, /it returned 999 for 1000/, 'the message');
});

test('a function may be async', { f: seq(3) }, async (t, box) => {
  box.write(
    'a.py',
    'import asyncio\nasync def process(r, path):\n    await asyncio.sleep(0)\n    return path + r\n',
  );
  t.equal((await module(box, 'f', 'a.py')).stdout, 'f1\nf2\nf3\n');
});

test('an exception names its line, and --rejects finds its record', {}, async (t, box) => {
  box.write('f', '1\n2\noops\n4\n');
  box.write('parse.py', 'import json\n\ndef process(record):\n    return str(json.loads(record))\n');
  const failed = await module(box, 'f', 'parse.py', '-j', '1');
  t.equal(failed.status, 1, 'the status');
  t.match(failed.stderr, /JSONDecodeError: Expecting value.* \(parse\.py:4\); giving up/, 'the message');
  t.equal(failed.stderr.match(/^Traceback.*\n.*parse\.py", line 4/gm).length, 1, 'one traceback is shown');
  const run = await module(box, 'f', 'parse.py', '--rejects', 'bad');
  t.equal(run.status, 123, 'the status under --rejects');
  t.equal(run.stdout, '1\n2\n4\n', 'the other records');
  t.equal(box.read('bad'), 'oops\n', 'the bad record');
});

test('a module that cannot work says why', { f: seq(3), 't.csv': 'a,b\n1,2\n' }, async (t, box) => {
  const cases = [
    ['f', 'import not_installed', 126, /cannot load it with \/.*'not_installed' \(m\.py:1\)/],
    ['f', 'x = 1\ndef process(:', 126, /cannot load it: SyntaxError.*m\.py, line 2/],
    ['f', 'import sys\nfor line in sys.stdin: print(line)', 126, /it must define process\(record\)/],
    ['f', 'def process(r): return int(r)', 1, /must be a str or None, not int/],
    ['f', 'def process(r): return next(iter([]))', 1, /StopIteration \(m\.py:1\)/],
    ['f', 'def process(r): raise SystemExit(0)', 1, /SystemExit/],
    ['f', 'def process_row(r): return r', 126, /f is no table; give --format csv/],
    ['t.csv', 'def process(r): return r["a"]', 1, /define process_row\(row\)/],
  ];
  for (const [file, source, status, message] of cases) {
    box.write('m.py', `${source}\n`);
    const run = await module(box, file, 'm.py', '--retries', '0', '-j', '1');
    t.equal(run.status, status, `the status for ${message}`);
    t.match(run.stderr, message, 'the message');
  }
});

const TABLE = '\ufeffid;note;;\r\n1;skip;;\r\n\r\n2;"a;\r\n""b""";;\r\n3\r\n';

test('a row comes as a dict, and a dict goes out as a row', { 't.csv': TABLE }, async (t, box) => {
  const body = 'None if row["note"] == "skip" else {**row, "twice": 2 * int(row["id"])}';
  box.write('row.py', `def process_row(row):\n    return ${body}\n`);
  box.write('rows.py', `def process_rows(rows):\n    return [${body} for row in rows]\n`);
  for (const name of ['row.py', 'rows.py']) {
    for (const size of ['1', '1k']) {
      const run = await module(box, 't.csv', name, '--range-size', size);
      t.equal(run.stdout, 'id;note;twice\n2;"a;\r\n""b""";4\n3;;6\n', `${name} in works of ${size}`);
    }
  }
  box.write('text.py', 'def process_row(row):\n    return row["id"]\n');
  t.equal((await module(box, 't.csv', 'text.py')).stdout, '1\n2\n3\n', 'text has no header');
});

test('rows that do not fit their columns are never written', {}, async (t, box) => {
  box.write('t.csv', 'a,b\n1,2\n3,4\n');
  box.write('keys.py', 'def process_row(row):\n    return {row["a"]: 0}\n');
  for (const size of ['1', '1k']) {
    const run = await module(box, 't.csv', 'keys.py', '--range-size', size, '--retries', '0');
    t.not(run.status, 0, `other keys fail the job in works of ${size}`);
    t.match(run.stderr, /must have the same keys in the same order/, 'the message');
  }
  box.write('same.py', 'def process_row(row):\n    return row\n');
  box.write('wide.csv', 'a,b\n1,2\n3,4,5\n6,7\n');
  const wide = await module(box, 'wide.csv', 'same.py', '--rejects', 'bad');
  t.equal(wide.stdout, 'a,b\n1,2\n6,7\n', 'the rows that fit');
  t.equal(box.read('bad'), '3,4,5\n', 'a row with a field too many is a bad record');
  box.write('twice.csv', 'a,a\n1,2\n');
  t.match((await module(box, 'twice.csv', 'same.py')).stderr, /two columns named 'a'/, 'a name twice');
});

test('a resumed run has the column names once', { 't.csv': `n,m\n${seq(9)}` }, async (t, box) => {
  box.write(
    'm.py',
    'import os\ndef process_row(row):\n    assert row["n"] != os.getenv("BAD")\n    return row\n',
  );
  const flags = ['t.csv', '--module', 'm.py', '-j', '1', '--range-size', '1', '-o', 'out', '--resume'];
  t.equal((await box.run(flags, { env: { BAD: '5' } })).status, 1, 'the first run fails');
  t.match((await box.run([...flags, '--allow-changed'])).stderr, /resuming/, 'the second resumes');
  t.equal(box.read('out'), `n,m\n${seq(9).replaceAll('\n', ',\n')}`, 'the output');
});

const WORD_COUNT = `def map(record):
    for word in record.split(" "):
        yield word, 1
def reduce(word, counts):
    return sum(counts)
`;

test('map, combine and reduce give what they do in JavaScript', {}, async (t, box) => {
  box.write('f', bytes(`${seq(3000).replaceAll('1', 'x y')}caf\xe9 z\n`));
  box.write('plain.py', WORD_COUNT);
  box.write('combined.py', `${WORD_COUNT}combine = reduce\n`);
  const expected = latin1(await box.run(['mapreduce', 'f', '--module', 'word-count']));
  for (const name of ['plain.py', 'combined.py'])
    t.equal(latin1(await box.run(['mapreduce', 'f', '--module', name, '-j', '2'])), expected, name);

  box.write('g', bytes('b\xe9\na\tb\n'));
  box.write('json.py', 'map = lambda r, path: [(r, [path, r]), (7, None)]\nreduce = lambda k, v: list(v)\n');
  const run = await box.run(['mapreduce', 'g', '--module', 'json.py', '-j', '1']);
  t.equal(latin1(run), '7\t[null,null]\na\tb\t[["g","a\\tb"]]\nb\xe9\t[["g","b\\udce9"]]\n', 'JSON values');

  box.write('twice.py', 'map = lambda r: [(r, 1)]\nreduce = lambda k, v: sum(v) / sum(v)\n');
  const twice = await box.run(['mapreduce', 'g', '--module', 'twice.py', '--retries', '0', '-j', '1']);
  t.match(twice.stderr, /reduce failed: TypeError: values can be gone.*\(twice\.py:2\)/, 'a second pass');
});

test("a flow's jobs take Python modules", { f: 'b a\nb\n', 'count.py': WORD_COUNT }, async (t, box) => {
  box.write('upper.py', 'process = str.upper\n');
  box.write(
    'flow',
    'up:split:{"path":"f","module":"upper.py","output":"up"}\n' +
      'count:mapreduce:{"path":"up","module":"count.py","output":"counts"}\n',
  );
  t.equal((await box.run(['flow', 'flow'])).status, 0, 'the status');
  t.equal(box.read('counts'), 'A\t1\nB\t2\n', 'the output');
});

test("a scikit-learn model gives the serial run's labels", {}, async (t, box) => {
  const random = new Random(3);
  const words = { card: ['card', 'pin', 'lost', 'my'], loan: ['loan', 'rate', 'owe', 'my'] };
  const rows = Array.from({ length: 3000 }, () => {
    const category = random.pick(['card', 'loan']);
    return `"${random.pick(words[category])}, ${random.pick(words[category])}",${category}\n`;
  });
  box.write('t.csv', `text,category\n${rows.join('')}`);
  box.write(
    'classify.py',
    `import csv, sys
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
known = list(csv.DictReader(open("t.csv")))
model = make_pipeline(CountVectorizer(), MultinomialNB())
model.fit([row["text"] for row in known], [row["category"] for row in known])
print("loaded", file=sys.stderr)
def process_rows(rows):
    return model.predict([row["text"] for row in rows])
if __name__ == "__main__":
    print(*process_rows(known), sep="\\n")
`,
  );
  // Debian's packages are for its own python3.
  const env = { PATH: `/usr/bin:${box.env.PATH}` };
  const [serial, run] = await Promise.all([
    box.sh('python3 classify.py', { env }),
    box.run(['t.csv', '--module', 'classify.py', '-j', '1'], { env }),
  ]);
  t.equal(lines(serial.stdout).length, 3000, 'the serial run labels every row');
  t.equal(run.stdout, serial.stdout, 'the labels');
  t.ok(run.all('work-done').length > 1, 'there were several works');
  t.equal(run.stderr, 'loaded\n', 'the model was loaded once');
});
