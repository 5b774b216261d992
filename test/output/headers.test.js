import { atEveryCut } from '../support/library.js';
import { PYTHON, awaitVerdicts, lines, persistent, seq, splitTest, test } from '../support/sandbox.js';

awaitVerdicts();

/** cat, as a command that the table does not know. */
const COPY = ['perl', '-pe', '1'];
const dictReader = (body, setUp = '') =>
  `python3 -S -c 'import csv, sys; ${setUp}[${body} for row in csv.DictReader(sys.stdin)]'`;
const TABLE = `id,kind,note\n${seq(30).replace(/(\d+)\n/g, (_, id) => `${id},${id % 3 ? 'x' : 'y'},"a, b"\n`)}`;

test('a row equal to the header stays', { 'f.csv': 'h\n1\nh\n2\n' }, async (t, box) => {
  for (const command of [['cat'], COPY])
    t.same(await atEveryCut(box.path('f.csv'), 8, { command }), ['h\n1\nh\n2\n']);
});

test('equal first lines are not headers', { 'f.csv': 'k,v\n1,x\n2,x\n3,x\n' }, async (t, box) => {
  const command = [
    PYTHON,
    '-S',
    '-c',
    'import csv, sys; [print(row["v"]) for row in csv.DictReader(sys.stdin)]',
  ];
  t.same(await atEveryCut(box.path('f.csv'), 16, { command }), ['x\nx\nx\n']);
});

test('a CSV with no header row', { 'f.csv': '1,x\n2,y\n1,x\n3,x\n' }, async (t, box) => {
  t.same(await atEveryCut(box.path('f.csv'), 16, { command: ['cat'] }), [box.read('f.csv')]);
  for (const command of [
    ['grep', 'x'],
    ['perl', '-ne', 'print if /x/'],
  ])
    t.same(await atEveryCut(box.path('f.csv'), 16, { command }), ['1,x\n1,x\n3,x\n']);
});

test("everyday commands give the serial run's bytes with no flag", { 'f.csv': TABLE }, async (t, box) => {
  for (const [command, splits] of [
    ['cut -d, -f2', true],
    ['grep -e y -e kind', true],
    ['wc -l', true],
    ['grep -c ,', true],
    ['sort -t, -k2', true],
    ["awk -F, 'NR>1 {print $2}'", true],
    ['mlr --csv cut -f kind', true],
    [`mlr --csv filter '$id > 20'`, true],
    ['mlr --icsv --opprint cat', false],
    [dictReader('print(row["kind"])'), true],
    [dictReader('print(row["id"])', 'print("number"); '), true],
  ]) {
    const [serial, split] = [
      await box.sh(`cat f.csv | ${command}`),
      await box.sh(`gangsaw f.csv --events 3 -- ${command}`),
    ];
    t.equal(split.stdout, serial.stdout, `${command}: the output`);
    t.equal(split.status, 0, `${command}: the exit status`);
    t.equal(split.all('work-done').length > 1, splits, `${command}: whether the job was split`);
  }
  t.match(JSON.parse((await box.run(['f.csv'])).stdout), { lines: 31, bytes: TABLE.length });
  for (const script of ['perl -pe 1 | wc -l', 'perl -pe 1 | sort', "grep y | perl -e '<>; print <STDIN>'"])
    t.equal(
      (await box.run(['f.csv', '-c', script])).stdout,
      (await box.sh(`<f.csv ${script}`)).stdout,
      script,
    );
  for (const habit of ['copies', 'skips-header'])
    t.equal(
      (await box.run(['f.csv', ...persistent(habit)])).stdout,
      TABLE,
      `a persistent worker that ${habit}`,
    );
  t.equal(lines((await box.run(['f.csv', '--unordered', '--', ...COPY])).stdout)[0], 'id,kind,note');
});

splitTest(
  'under --split, a command that prints its header only with a record is stopped, not guessed at',
  { 'f.csv': TABLE },
  async (t, box) => {
    const lazy = ['--', 'perl', '-e', '$header = <>; while (<>) { print $header unless $n++; print }'];
    const stopped = await box.run(['f.csv', ...lazy]);
    t.match(stopped, { status: 125, stderr: /--output-header 1/ });
    t.ok(TABLE.startsWith(stopped.stdout));
    t.match(
      await box.run([
        box.write('long.csv', `n\n${seq(500)}`),
        '--',
        'perl',
        '-e',
        '<>; while (<>) { print "renamed\n" unless $n++; print }',
      ]),
      { status: 125, stderr: /--output-header 1/ },
    );
    t.equal((await box.run(['f.csv', '--output-header', '1', ...lazy])).stdout, TABLE);
    t.match(await box.run(['f.csv', '--', 'perl', '-e', '@all = <>; print scalar(@all), "\n"']), {
      status: 125,
      stderr: /for the header alone.*--merge/,
    });
  },
);

test('a trial finds a header that is printed only with a record', { 'f.csv': TABLE }, async (t, box) => {
  const lazy = '$header = <>; while (<>) { print $header unless $n++; print }';
  const run = await box.run(['f.csv', '--', 'perl', '-e', lazy]);
  t.equal(run.stdout, TABLE, 'the output');
  t.equal(run.stderr, '', 'stderr');
  t.ok(run.all('work-done').length > 1, 'the job was split');
});
