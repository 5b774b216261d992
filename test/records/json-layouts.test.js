import { gzipSync } from 'node:zlib';
import { SHOW_WORKS, repeat, shown, worksOf } from '../support/records.js';
import { PYTHON, clusterTest, test, until } from '../support/sandbox.js';

/** Ways in which programs write an array, each as a function of its elements. */
const LAYOUTS = {
  'brackets on lines of their own': (rows) => `[\n${rows.join(',\n')}\n]\n`,
  'indented, with CRLF': (rows) => `[\r\n  ${rows.join(',\r\n  ')}\r\n]\r\n`,
  'as sqlite3 -json prints it': (rows) => `[${rows.join(',\n')}]\n`,
  'commas first': (rows) => `[ ${rows.join('\n, ')}\n]\n`,
  'commas on lines of their own': (rows) => `[\n${rows.join('\n,\n')}\n]\n`,
  'with a byte order mark': (rows) => `\ufeff[\n${rows.join(',\n')}\n]\n`,
  'on one line': (rows) => `[${rows.join(', ')}]`,
};
/** A stream's end is not known in time for these. */
const LOPSIDED_LAYOUTS = {
  'with only the last bracket on its own line': (rows) => `[${rows.join(',\n')}\n]`,
  'with all elements on the middle line': (rows) => `[\n${rows.join(',')}]\n\n`,
};

const rowsOf = (count, padding = 0) =>
  Array.from({ length: count }, (_, id) => JSON.stringify({ id, text: 'a],'.padEnd(padding) }));

test("each work has the file's layout", {}, async (t, box) => {
  const rows = rowsOf(5);
  for (const [name, layOut] of Object.entries({ ...LAYOUTS, ...LOPSIDED_LAYOUTS })) {
    box.write('a.json', layOut(rows));
    const works = shown(await box.run(['a.json', '--batch', '2', ...SHOW_WORKS]));
    t.same(works, [rows.slice(0, 2), rows.slice(2, 4), rows.slice(4)].map(layOut), name);
  }
});

test('so has that of a stream whose end is far off', {}, async (t, box) => {
  const rows = rowsOf(3000, 2000);
  for (const [name, layOut] of Object.entries(LAYOUTS)) {
    box.write('a.json.gz', gzipSync(layOut(rows), { level: 1 }));
    const works = shown(await box.run(['a.json.gz', '--batch', '1000', ...SHOW_WORKS]));
    const expected = [0, 1000, 2000].map((start) => layOut(rows.slice(start, start + 1000)));
    t.ok(JSON.stringify(works) === JSON.stringify(expected), name);
  }
});

test('a script that reads an element from each line is split', {}, async (t, box) => {
  const scripts = {
    'brackets on lines of their own':
      'if line not in ("[\\n", "]\\n"): print(loads(line.rstrip(",\\n"))["id"])',
    'as sqlite3 -json prints it': 'print(loads(line.lstrip("[")[:-2])["id"])',
    'commas first': 'if line != "]\\n": print(loads(line[2:])["id"])',
  };
  for (const [name, body] of Object.entries(scripts)) {
    box.write('a.json', LAYOUTS[name](rowsOf(5000)));
    const script = `import sys\nfrom json import loads\nfor line in sys.stdin:\n  ${body}`;
    const run = await box.run(['a.json', '--range-size=20k', '--', PYTHON, '-c', script]);
    t.same([run.status, run.stderr], [0, ''], `${name}: no failure`);
    t.ok(run.stdout === repeat(5000, (id) => `${id}\n`), `${name}: the output`);
    t.ok(worksOf(run) > 1, `${name}: in several works`);
  }
});

test('a work that is trimmed keeps the layout', {}, async (t, box) => {
  const layOut = LAYOUTS['indented, with CRLF'];
  const rows = rowsOf(9000, 1000);
  box.write('big.json', layOut(rows));
  const script = 'until [ -e go ]; do sleep 0.05; done; jq -Rs .';
  const run = box.start(['-j1', '--split', '--merge=concat', '--output-header=0', '-c', script]);
  run.send('big.json\n');
  await until(() => run.running.length > 0);
  run.send('3\n');
  await until(() => run.all('resplit').length > 0);
  box.write('go', '');
  const works = shown(await run.finish());
  const rowsOfWorks = works.map((work) => JSON.parse(work).map((element) => JSON.stringify(element)));
  t.ok(rowsOfWorks.flat().join() === rows.join(), 'every element, once');
  t.ok(
    works.every((work, index) => work === layOut(rowsOfWorks[index])),
    'the layout',
  );
});

clusterTest('an agent gets the layout too', {}, { a: 1 }, async (t, box, cluster) => {
  const layOut = LAYOUTS['as sqlite3 -json prints it'];
  const rows = rowsOf(4);
  box.write('a.json', layOut(rows));
  const works = shown(await box.run(['a.json', ...cluster.flags, '--batch', '2', ...SHOW_WORKS]));
  t.same(works, [rows.slice(0, 2), rows.slice(2)].map(layOut));
});

test('a cut at a stray comma does not hide it', {}, async (t, box) => {
  const script = 'import json, sys\nfor x in json.load(sys.stdin): print(x)';
  const run = (text) =>
    box.run([box.write('a.json', text), '--split', '--batch', '1', '--', PYTHON, '-c', script]);
  for (const text of ['[1,2,]', '[1,,2]', '[,1]', '[\n1,\n2,\n]\n'])
    t.match(await run(text), { status: 125, stderr: /a comma with no element/ }, JSON.stringify(text));
  t.match(await run('[ ]\n'), { status: 0, stdout: /^$/ }, 'an empty array has none');
});
