import { SHOW_RECORDS, SHOW_WORKS, repeat, shown, worksOf } from '../support/records.js';
import { PYTHON, test } from '../support/sandbox.js';

const rows = (count, separator = ',') => repeat(count, (index) => `${index}${separator}plain${separator}x\n`);

test('other record ends leave a CSV its header', {}, async (t, box) => {
  box.write('t.csv', 'id,v\n1,a\n2,b\n3,c\n4,d\n');
  const pairs = await box.run(['t.csv', '--lines-per-record', '2', '--range-size', '1', ...SHOW_WORKS]);
  t.same(shown(pairs), ['id,v\n1,a\n2,b\n', 'id,v\n3,c\n4,d\n'], '--lines-per-record');
  box.write('t.csv', 'id,v\r1,a\r2,b\r');
  const ended = await box.run(['t.csv', '--delimiter', '\\r', '--range-size', '1', ...SHOW_WORKS]);
  t.same(shown(ended), ['id,v\r1,a\r', 'id,v\r2,b\r'], 'a --delimiter that ends each row');
  box.write('t.csv', 'id,v\n1,a\n\n2,b\n\n');
  const blocks = await box.run(['t.csv', '--delimiter', '\\n\\n', '--range-size', '1', ...SHOW_WORKS]);
  t.same(shown(blocks), ['id,v\n1,a\n\n', 'id,v\n2,b\n\n'], 'a --delimiter that ends several');
});

test(
  'a first row of data goes to one work',
  { 't.csv': '1,done,2020-01-01\n2,open,2020-01-02\n' },
  async (t, box) => {
    const run = await box.run(['t.csv', '--range-size', '1', ...SHOW_WORKS]);
    t.same(shown(run), ['1,done,2020-01-01\n', '2,open,2020-01-02\n'], 'the works');
  },
);

const ESCAPED = repeat(400, (index) => `${index},two\\\nlines,"a 5\\" nail,\nor two"\n`);
const READER = [
  '--',
  PYTHON,
  '-c',
  'import csv, sys\nfor row in csv.reader(sys.stdin, escapechar="\\\\"): print(row)',
];

test('a CSV with backslashes gives the serial output', {}, async (t, box) => {
  for (const [where, start] of Object.entries({ 'at its start': '', 'only later': rows(7000) })) {
    const text = `id,a,b\n${start}${ESCAPED}`;
    box.write('t.csv', text);
    const serial = await box.spawn(PYTHON, READER.slice(2)).finish(text);
    const run = await box.run(['t.csv', '--range-size', start ? '6001' : '1001', ...READER]);
    t.equal(run.stdout, serial.stdout, where);
    t.ok(worksOf(run) > 10, `${where}: in many works`);
  }
});

test('--escape names the character', { 't.txt': 'id,v\n1,a^\nb\n2,c\n' }, async (t, box) => {
  const run = await box.run(['t.txt', '--escape', '^', '--range-size', '1', ...SHOW_WORKS]);
  t.same(shown(run), ['id,v\n1,a^\nb\n', 'id,v\n2,c\n'], 'the works, each with the header');
  t.match((await box.run(['t.txt', '--escape', 'ab'])).stderr, '--escape must be one ASCII character');
});

test('a module sees each row of a table with a stray quote or backslash', SHOW_RECORDS, async (t, box) => {
  const tables = {
    'early.tsv': `id\ta\tb\n1\t"never closed\tx\n${rows(50, '\t')}`,
    'late.tsv': `id\ta\tb\n${rows(7000, '\t')}1\t"never closed\tx\n${rows(50, '\t')}`,
    'paths.csv': `id,a,b\n${rows(7000)}1,"C:\\",x\n2,x,C:\\\n${rows(50)}`,
  };
  for (const [name, text] of Object.entries(tables)) {
    box.write(name, text);
    for (const module of Object.keys(SHOW_RECORDS)) {
      const run = await box.run([name, '--module', module]);
      t.equal(`${shown(run).join('\n')}\n`, text, `${name}, ${module}: the text`);
      t.equal(shown(run).length, text.split('\n').length - 1, `${name}, ${module}: a record for each line`);
    }
  }
  box.write('quoted.tsv', `id\ta\tb\n${rows(7000, '\t')}1\t"two\nlines"\tx\n`);
  const quoted = await box.run(['quoted.tsv', '--module', 'show.mjs']);
  t.equal(shown(quoted).at(-1), '1\t"two\nlines"\tx', 'a quote that does close still holds a newline');
});

test('a table that is saved in another way is read, or the cause is named', SHOW_RECORDS, async (t, box) => {
  box.write('commas.tsv', 'id,note\n1,"a\nb"\n');
  t.same(
    shown(await box.run(['commas.tsv', '--module', 'show.mjs'])),
    ['id,note', '1,"a\nb"'],
    'commas in a .tsv',
  );
  box.write('mac.csv', 'id,note\r1,a\r2,b\r');
  const filtered = await box.run(['mac.csv', ...SHOW_WORKS]);
  t.same(shown(filtered), [box.read('mac.csv')], 'a filter gets all of a file with CR line ends');
  t.match(filtered.stderr, 'end in a carriage return alone', 'with a notice');
  t.equal(
    (await box.run(['mac.csv', '--module', 'show.mjs'])).status,
    125,
    'a module is not given it as one record',
  );
});

test("a Python module's rows follow the dialect that makes them equally wide", {}, async (t, box) => {
  box.write(
    'rows.py',
    'import json\ndef process_rows(rows): return [json.dumps(row["a"]) for row in rows]\n',
  );
  for (const start of ['', rows(7000, '\t')]) {
    box.write('t.tsv', `id\ta\tb\n${start}1\t"open\tx\n2\tnext\tx\n3\tlast\tx\n`);
    const values = shown(await box.run(['t.tsv', '--module', 'rows.py']));
    t.same(values.slice(-3), ['"open', 'next', 'last'], start ? 'a late stray quote' : 'an early one');
  }
});
