import { mapReduce } from 'gangsaw';
import '../support/library.js';
import { Random } from '../support/random.js';
import { ONCE, lines, seq, test, until } from '../support/sandbox.js';

const SUM = `awk -F'\t' '$1 != k && NR > 1 {print k "\t" n; n = 0} {k = $1; n += $2} END {print k "\t" n}'`;
const random = new Random(3);
const WORDS = [
  'a',
  'A',
  'é',
  '日本',
  '😀',
  '\uFF21',
  '__proto__',
  '10',
  '9',
  'a\b',
  ...lines(seq(300)).map((number) => `w${number}`),
];
const textOf = (count) =>
  Array.from({ length: count }, () => random.pick(WORDS) + random.pick([' ', '  ', '\t', '\n', '\r\n'])).join(
    '',
  );
const BOOKS = { one: textOf(30_000), two: textOf(200) };
const serially = (box, value) =>
  box.sh(`python3 -c '
import collections, json, sys
found = collections.defaultdict(list)
for path in ["one", "two"]:
    for word in open(path, "rb").read().split(): found[word].append(path)
for word, paths in sorted(found.items()): sys.stdout.buffer.write(b"%s\\t%s\\n" % (word, json.dumps(${value}, separators=(",", ":")).encode()))'`);

test('keys are grouped bytewise, in any locale', { f: 'a\nA\na b\na\nB\n' }, async (t, box) => {
  // A locale whose order is not the bytes'.
  await box.sh('localedef -i en_US -f UTF-8 ./en_US.UTF-8');
  const env = { LOCPATH: box.dir, LC_ALL: 'en_US.UTF-8' };
  t.equal((await box.sh('sort -u f', { env })).stdout, 'a\nA\na b\nB\n');
  const run = await box.run(
    ['mapreduce', 'f', '--reducers', '3', '--map', "sed 's/$/\t1/'", '--reduce', SUM],
    { env },
  );
  t.equal(run.stdout, 'A\t1\nB\t1\na\t2\na b\t1\n', 'the output');
  t.equal(run.all('job-ended').filter(({ id }) => id.startsWith('reduce')).length, 3, 'the partitions');
});

test('a mapper and a reducer are killed once each', { f: seq(100) }, async (t, box) => {
  const dies = (marker) => `cat; if ${ONCE.replace('m 2', `${marker} 2`)}; then kill -9 $$; fi`;
  const run = await box.run(['mapreduce', 'f', '--reducers', '3', '--map', dies('m'), '--reduce', dies('r')]);
  t.same(lines(run.stdout), lines(seq(100)).sort(), 'the output');
  t.equal(run.status, 0, 'the exit status');
  t.equal(run.all('work-failed').length, 2, 'how many attempts failed');
  const order = run.events.map(({ event, id }) => `${event} ${id}`);
  t.ok(order.indexOf('job-started reduce-1') > order.lastIndexOf('work-done map-1'));
});

test('scripts give the same output for any number of workers and reducers', BOOKS, async (t, box) => {
  // A byte below tab sorts differently in a key and in a whole line.
  await box.sh(`sed -i 's/\b/_/g' one two`);
  const expected = (await serially(box, 'len(paths)')).stdout;
  const map = `tr ' \t\r' '\n\n\n' | grep . | sed 's/$/\t1/'`;
  const hashed = `awk -F'\t' '{n[$1] += $2} END {for (k in n) print k "\t" n[k]}'`;
  for (const flags of [
    ['-j1', '--reduce', SUM],
    ['-j5', '--reducers', '7', '--combine', SUM, '--reduce', SUM],
    ['--reducers', '2', '--combine', hashed, '--reduce', hashed],
  ]) {
    t.equal(
      (await box.run(['mapreduce', 'one', 'two', '--map', map, ...flags])).stdout,
      expected,
      flags.join(' '),
    );
  }
  const files = await box.run([
    'mapreduce',
    'two',
    'one',
    '--map',
    'cat >/dev/null; echo $GANGSAW_FILE',
    '--reduce',
    'uniq | sed "s/one/z/"',
    '--reducers',
    '1',
  ]);
  t.equal(files.stdout, 'z\ntwo\n', 'an output whose keys are not kept is left in its order');
  t.match(await box.run(['mapreduce', 'two', '--map', 'grep nothing', '--reduce', 'wc -l']), {
    stdout: /^0\n$/,
    status: 0,
  });
  t.match(await box.run(['mapreduce', 'two', '--map', 'cat', '--reduce', 'exit 5', '--split']), {
    stdout: /^$/,
    status: 5,
    stderr: /partition \d of 4: exited with status 5/,
  });
  t.equal(
    (
      await box.run([
        'mapreduce',
        box.write('n', seq(40, 10)),
        '--split',
        '--map',
        'cat',
        '--reduce',
        'head -c -1',
      ])
    ).stdout,
    seq(40, 10),
    'partitions never run together',
  );
  t.equal((await box.run(['mapreduce', 'two', '--reduce', 'cat'])).status, 2, 'a mapper is needed');
});

test('word count and inverted index equal an independent count', BOOKS, async (t, box) => {
  t.equal(
    (await box.run(['mapreduce', 'one', 'two', '--module', 'word-count'])).stdout,
    (await serially(box, 'len(paths)')).stdout,
  );
  t.equal(
    (await box.run(['mapreduce', 'one', 'two', '--module', 'inverted-index', '--reducers', '3'])).stdout,
    (await serially(box, 'sorted(set(paths))')).stdout,
  );
});

test(
  'the library takes functions, or a module',
  {
    ...BOOKS,
    n: seq(6),
    'm.mjs':
      'export const map = (n) => [[n % 2, Number(n)]]; export const reduce = (key, values) => [...values];',
  },
  async (t, box) => {
    await mapReduce({
      input: [box.path('one'), box.path('two')],
      *map(record) {
        for (const word of record.match(/[^ \t\r]+/g) ?? []) yield [word, 1];
      },
      reduce: (_, values) => [...values].length,
      output: box.path('out'),
    });
    t.equal(box.read('out'), (await serially(box, 'len(paths)')).stdout);
    const input = box.path('n');
    t.equal(
      (await mapReduce({ input, map: box.path('m.mjs') })).text,
      '0\t[2,4,6]\n1\t[1,3,5]\n',
      'values keep the order of the input',
    );
    t.equal(
      (
        await mapReduce({
          input,
          map: box.path('m.mjs'),
          reduce: async (key) => (key === '0' ? undefined : 'text'),
        })
      ).text,
      '1\ttext\n',
    );
    t.equal(
      (
        await mapReduce({
          input,
          map: (n) => [
            ['a\tb\n', { n }],
            ['a', null],
          ],
          reduce: (key, [first]) => [key, first],
        })
      ).text,
      'a\t["a",null]\na\tb\n\t["a\\tb\\n",{"n":"1"}]\n',
    );
    const outside = 2;
    await t.rejects(
      mapReduce({ input, map: (n) => [[n, outside]], reduce: () => 1 }),
      /uses outside, a variable outside itself/,
    );
    await t.rejects(
      mapReduce({ input, map: (n) => [[n, 1]], reduce: () => outside, output: box.path('none') }),
      /uses outside, a variable outside itself/,
    );
    await t.rejects(
      mapReduce({ input, map: (n) => [n, 1], reduce: () => 1 }),
      /must yield \[key, value\] pairs/,
    );
    await t.rejects(
      mapReduce({ input, map: (n) => [[n, 1]], reduce: (_, values) => values.length }),
      /an iterable, not an array/,
    );
    await t.rejects(
      mapReduce({ input, map: (n) => [[n, 1]], reduce: (_, values) => new Set(values) }),
      /not a JSON value/,
    );
    await t.rejects(
      mapReduce({ input, map: (n) => [[n, 1]], reduce: () => new Promise(() => {}) }),
      /status 1/,
    );
    const table = box.write('t.csv', 'k\na\na\n');
    t.equal(
      (
        await mapReduce({
          input: table,
          rangeSize: 1,
          map: (row, { header }) => (row === header ? [] : [[header, row]]),
          reduce: (_, rows) => [...rows],
        })
      ).text,
      'k\t["a","a"]\n',
    );
    t.equal(box.read('none'), undefined);
  },
);

test(
  '--resume keeps finished map and reduce works, with another worker count',
  { f: seq(90, 10) },
  async (t, box) => {
    const args = [
      'mapreduce',
      'f',
      '-o',
      'out',
      '--resume',
      '--split',
      '--map',
      'tee -a mapped',
      '--reduce',
      'x=$(cat); case $x in 10*) [ -e go ] || sleep 99;; esac; echo "$x" | tee -a reduced',
    ];
    const run = box.start([...args, '-j3']);
    await until(() =>
      /"held","job":2[^]*"held","job":3|"held","job":3[^]*"held","job":2/.test(
        box.read('out.gangsaw-journal'),
      ),
    );
    run.child.kill('SIGKILL');
    await run.ended;
    box.write('go', '');
    t.equal((await box.run([...args, '-j5'])).status, 0);
    t.equal(box.read('out'), seq(90, 10), 'the file out');
    t.equal(lines(box.read('mapped')).length, 90, 'how many records were mapped');
    t.equal(lines(box.read('reduced')).length, 90, 'how many records were reduced');
  },
);
