import { SHOW_RECORDS, SHOW_WORKS, repeat, shown, worksOf } from '../support/records.js';
import { PYTHON, awaitVerdicts, persistent, test, until } from '../support/sandbox.js';

awaitVerdicts();

const ITEMS = Array.from({ length: 3000 }, (_, id) => ({ id, tags: ['a,]', '"\\'], at: { x: [id] } }));
const ARRAYS = { 'line.json': JSON.stringify(ITEMS), 'pretty.JSON': `${JSON.stringify(ITEMS, null, 2)}\n` };
const SMALL = { 'a.json': '[\n {"a": 1},\n "x,y",\n [2]\n]\n', ...SHOW_RECORDS };

test('jq runs in several works where it takes each element by itself', ARRAYS, async (t, box) => {
  await box.sh('gzip -k line.json');
  const program = '.[] | select(.id % 2 == 0) | {id, tags}';
  const serial = await box.sh(`jq -c '${program}' line.json`);
  for (const name of [...Object.keys(ARRAYS), 'line.json.gz']) {
    const run = await box.run([name, '--', 'jq', '-c', program]);
    t.equal(run.stdout, serial.stdout, `${name}: the output`);
    t.ok(worksOf(run) > 1, `${name}: in several works`);
  }
  const piped = await box.run(['-', '--range-size', '50k', '--', 'jq', '-c', program], {
    stdin: ARRAYS['pretty.JSON'],
  });
  t.equal(piped.stdout, serial.stdout, 'stdin: the output');
  t.ok(worksOf(piped) > 1, 'stdin: in several works');
});

test('a command that needs the whole array gives the serial answer', ARRAYS, async (t, box) => {
  const commands = [
    ...['length', 'map(.id)', '.[0].id', '.[].id, length', '.[] |= .id', '.[] as $x | length'].map(
      (program) => `jq -c '${program}'`,
    ),
    `python3 -c 'import json, sys; print(len(json.load(sys.stdin)))'`,
    `python3 -c 'import sys; sys.stdout.writelines(line.upper() for line in sys.stdin)'`,
    'grep -c id',
    'sed s/id/key/',
  ];
  for (const command of commands) {
    const run = await box.sh(`gangsaw pretty.JSON -- ${command} | cksum`);
    t.equal(run.stdout, (await box.sh(`${command} <pretty.JSON | cksum`)).stdout, command);
  }
});

test('a script that loads the array is tried on valid arrays, and split', ARRAYS, async (t, box) => {
  const script = 'import json, sys\nfor item in json.load(sys.stdin): print(item["id"])';
  const run = await box.run(['pretty.JSON', '--', PYTHON, '-c', script]);
  t.equal(
    run.stdout,
    repeat(3000, (id) => `${id}\n`),
    'the output',
  );
  t.ok(worksOf(run) > 1, 'in several works');
});

test('each work is an array, and each record an element', SMALL, async (t, box) => {
  const batches = shown(await box.run(['a.json', '--batch', '2', ...SHOW_WORKS]));
  t.same(batches.map(JSON.parse), [[{ a: 1 }, 'x,y'], [[2]]], 'for a filter');
  const headed = shown(await box.run(['a.json', '--batch', '1', '--header', '1', ...SHOW_WORKS]));
  t.same(
    headed.map(JSON.parse),
    [
      [{ a: 1 }, 'x,y'],
      [{ a: 1 }, [2]],
    ],
    'with --header',
  );
  const copied = await box.run(['a.json', '--batch', '2', '--output-header', '0', ...persistent()]);
  t.equal(copied.stdout, batches.join(''), 'for a persistent worker');
  for (const module of Object.keys(SHOW_RECORDS)) {
    const records = shown(await box.run(['a.json', '--batch', '2', '--module', module]));
    t.same(records, ['{"a": 1}', '"x,y"', '[2]'], `for ${module}`);
  }
});

test('a work that is trimmed is still an array', {}, async (t, box) => {
  box.write('big.json', JSON.stringify(Array.from({ length: 9000 }, (_, id) => `${id}`.padEnd(1000))));
  const script = 'until [ -e go ]; do sleep 0.05; done; jq length';
  const run = box.start(['-j', '1', '--split', '--merge', 'sum', '--output-header', '0', '-c', script]);
  run.send('big.json\n');
  await until(() => run.running.length > 0);
  run.send('3\n');
  await until(() => run.all('resplit').length > 0);
  box.write('go', '');
  t.equal((await run.finish()).stdout.trim(), '9000', 'the elements that jq has counted');
});

test('--rejects gets each bad element as a line', { 'a.json': '["a", 1, "b", 2, "c"]' }, async (t, box) => {
  const run = await box.run(['a.json', '--split', '--rejects', 'bad', '--', 'jq', '.[] | . + 1']);
  t.equal(run.stdout, '2\n3\n', 'the output');
  t.equal(box.read('bad'), '"a"\n"b"\n"c"\n', 'the rejects');
});

test('other JSON is not taken for an array', SHOW_RECORDS, async (t, box) => {
  for (const record of ['{"a":[1,2]}', '[1,2]', JSON.stringify(ITEMS)]) {
    box.write('lines.json', `${record}\n${record}\n`);
    const run = await box.run(['lines.json', '--module', 'show.mjs']);
    t.same(shown(run), [record, record], `JSON Lines of ${record.slice(0, 12)}`);
  }
  box.write('object.json', '{\n"a": [1,\n2]\n}\n');
  t.equal((await box.run(['object.json', '--', 'jq', '-c', '.[]'])).stdout, '[1,2]\n', 'an object');
  t.match((await box.run(['object.json', '--format', 'json'])).stderr, 'needs one top-level array');
  box.write('empty.json', '[ ]\n');
  t.equal((await box.run(['empty.json', '--module', 'show.mjs'])).stdout, '', 'an empty array has no record');
});

test('an array that is cut short fails', SHOW_RECORDS, async (t, box) => {
  for (const text of ['[1,2,', '[1,[2]']) {
    box.write('cut.json', text);
    const flags = ['cut.json', '--batch', '1', '--retries', '0'];
    t.not((await box.run([...flags, '--split', '--', 'jq', '.[]'])).status, 0, `${text} through jq`);
    t.match(
      (await box.run([...flags, '--module', 'show.mjs'])).stderr,
      'cut short',
      `${text} through a module`,
    );
  }
});

test('--merge and --as-one keep the arrays whole', ARRAYS, async (t, box) => {
  const summed = await box.run(['pretty.JSON', '--merge', 'sum', '--', 'jq', 'length']);
  t.equal(summed.stdout.trim(), '3000', 'jq under --merge gets arrays');
  t.ok(worksOf(summed) > 1, 'in several works');
  const edited = await box.run(['pretty.JSON', '--merge', 'concat', '--', 'sed', 's/id/key/']);
  t.ok(edited.stdout === ARRAYS['pretty.JSON'].replaceAll('id', 'key'), 'sed under --merge gets lines');
  const joined = await box.run(['--as-one', 'pretty.JSON', 'pretty.JSON', '--', 'jq', '.[].id']);
  t.ok(joined.stdout === repeat(6000, (index) => `${index % 3000}\n`), 'two files are two arrays');
});

test('jq after a line command gets whole values', {}, async (t, box) => {
  const items = Array.from({ length: 20 }, (_, id) => ({ id, name: 'a' }));
  const expected = items.map(({ id }) => `{"id":${id},"name":"b"}\n`).join('');
  const rows = items.map((item) => JSON.stringify(item));
  const cases = {
    'a pretty-printed array': { text: JSON.stringify(items, null, 2), program: '.[]' },
    'an element on each line': { text: `[\n${rows.join(',\n')}\n]\n`, program: '.[]' },
    'pretty-printed objects': {
      text: items.map((item) => JSON.stringify(item, null, 2)).join('\n'),
      program: '.',
    },
  };
  for (const [name, { text, program }] of Object.entries(cases)) {
    box.write('a.json', text);
    const script = `sed 's/"a"/"b"/' | jq -c '${program}'`;
    const run = await box.run(['a.json', '--range-size', '200', '--retries', '0', '-c', script]);
    t.equal(run.stdout, expected, name);
  }
});
