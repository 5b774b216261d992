import { test } from '../support/sandbox.js';

const TREE = {
  'in/b.txt': 'b\n',
  'in/B.txt': 'B\n',
  'in/a/z.txt': 'a/z\n',
  'in/a.txt': 'a\n',
  'in/.hidden': 'hidden\n',
  'in/.git/config': 'hidden\n',
  'in/_SUCCESS': 'mark\n',
  'in/_temporary/0/part': 'unfinished\n',
  'in/old.gangsaw-partial': 'partial\n',
  'elsewhere/linked': 'linked\n',
};
const ALL = 'B\na\na/z\nb\n';

test('a folder is the regular files below it, in the order of their bytes', TREE, async (t, box) => {
  await box.sh('ln -s ../elsewhere/linked in/c; ln -s ../elsewhere in/d; ln -s .. in/a/up; mkfifo in/fifo');
  t.equal((await box.run(['in', '--', 'cat'])).stdout, `${ALL}linked\n`);
  t.equal((await box.run(['in/', '--as-one', '--', 'wc', '-l'])).stdout, '5\n', 'as one input');
  const counted = await box.run(['mapreduce', 'in', '--map', 'sed s/.*/k/', '--reduce', 'uniq -c']);
  t.match(counted.stdout, /^ +5 k\n$/, 'in a map/reduce');
  box.write('flow', 'j:split:{"path":"in","command":"cat","output":"all"}\n');
  await box.run(['flow', 'flow']);
  t.equal(box.read('all'), `${ALL}linked\n`, 'in a flow');
});

test("a run's own outputs in the folder are not read, in that run or the next", TREE, async (t, box) => {
  for (const round of [1, 2]) {
    await box.sh('gangsaw in -o in/out --events in/events -- cat');
    t.equal(box.read('in/out'), ALL, `-o, round ${round}`);
  }
  await box.sh('rm in/events; gangsaw in -- cat >in/out');
  t.equal(box.read('in/out'), ALL, 'stdout');
  await box.sh('rm in/out; for round in 1 2; do gangsaw in --output-dir in/done -- cat; done');
  t.same(box.list('in/done'), ['.gangsaw-journal', 'B.txt', 'a', 'a.txt', 'b.txt'], '--output-dir');
});

test('--output-dir keeps the paths below the folder', { 'in/only/deep/f': 'x\n' }, async (t, box) => {
  await box.run(['in', '--output-dir', 'out', '--', 'cat']);
  t.equal(box.read('out/only/deep/f'), 'x\n');
});

test('a folder with no file is an error, and stdin is not read', { 'in/.hidden': '' }, async (t, box) => {
  const run = await box.run(['in', '--', 'cat'], { stdin: 'in/.hidden\n' });
  t.equal(run.stderr, 'gangsaw: in: there is no file in it\n');
  t.equal(run.status, 125);
});

test('a path is followed as the system does, and a broken link is not passed over', TREE, async (t, box) => {
  await box.sh('ln -s in/a link; ln -s nowhere elsewhere/broken');
  t.equal((await box.run(['link/../a', '--', 'cat'])).stdout, 'a/z\n');
  const run = await box.run(['elsewhere', '--', 'cat']);
  t.same([run.status, /elsewhere\/broken: cannot read it/.test(run.stderr)], [125, true]);
  t.match(
    (await box.run(['in', '-o', 'in/a.txt', '--', 'cat'])).stderr,
    /in\/a.txt is the output, so it is not read/,
  );
});

test('a command that names all its inputs is not run once for each', TREE, async (t, box) => {
  const repeating = [
    'in/a.txt in/b.txt -- grep . in/a.txt in/b.txt',
    `in/a.txt in/b.txt -c 'cat "in/a.txt" in/b.txt|sort'`,
    'in -- grep -r . in',
    `in/?.txt -c 'grep . in/*.txt'`,
    `in/a.txt in/b.txt -c 'for f in in/[ab].txt; do cat "$f"; done'`,
  ];
  for (const args of repeating) {
    const run = await box.sh(`gangsaw ${args}`);
    t.same([run.status, run.stdout], [2, ''], args);
    t.match(run.stderr, /names all the inputs itself/, 'the cause');
  }
  const once = await box.sh(`gangsaw --as-one ${repeating[0]}`);
  t.equal(once.stdout, 'in/a.txt:a\nin/b.txt:b\n', 'the advice gives the result as typed');
  const one = await box.sh('gangsaw in/a.txt -- grep . in/a.txt in/b.txt');
  t.equal(one.stdout, once.stdout, 'and so does one FILE');
  const patterns = await box.sh('gangsaw in/a.txt in/b.txt -- grep -vFf in/a.txt');
  t.equal(patterns.stdout, 'b\n', 'it may name some of them');
  const quoted = await box.sh(`cd in; gangsaw a.txt b.txt -c 'tr -d "*"'`);
  t.equal(quoted.stdout, 'a\nb\n', 'a quoted star is no glob');
  const pattern = await box.sh(
    `cd in; gangsaw a.txt b.txt -c 'read x; case $x in *) echo $x [x].txt;; esac'`,
  );
  t.equal(pattern.stdout, 'a [x].txt\nb [x].txt\n', 'nor is a pattern, and a glob may match other files');
});

const LOGGED_TABLES = {
  'delta/part-0.csv': 'a\n1\n',
  'delta/_delta_log/0.json': '{}\n',
  'lake/iceberg/data/0.csv': 'a\n1\n',
  'lake/iceberg/metadata/v1.metadata.json': '{}\n',
};

test('a table whose log says which files count is refused', LOGGED_TABLES, async (t, box) => {
  for (const folder of ['delta', 'delta/', 'lake']) {
    const run = await box.run([folder, '--', 'cat']);
    t.same([run.status, run.stdout], [125, ''], folder);
    t.match(run.stderr, /holds a Delta or Iceberg table/, 'the cause');
  }
  const log = await box.run(['delta/_delta_log', '--', 'cat']);
  t.equal(log.stdout, '{}\n', 'the log itself can be read');
});

test('a name that is not UTF-8 is given as the cause', { 'in/a': 'a\n' }, async (t, box) => {
  const message = 'in/caf\uFFFD: cannot read it: gangsaw opens only names that are UTF-8; rename it\n';
  for (const [make, flags] of [
    ['touch', ''],
    ['touch', '--as-one'],
    ['mkdir', ''],
  ]) {
    const run = await box.sh(`${make} "in/$(printf 'caf\\351')"; gangsaw in ${flags} -- cat`);
    await box.sh('rm -r in/caf*');
    t.match(run.stderr, message, `${make} ${flags}`);
    t.equal(run.status, 125, 'the status');
  }
});

test('a name that is not UTF-8 is never taken for another', { 'in/a\uFFFD': '1\n' }, async (t, box) => {
  const run = await box.sh(`echo 2 >in/a$'\\xff'; gangsaw in -- cat`);
  t.match(run, { status: 125, stdout: /^$/, stderr: /names that are not UTF-8/ });
});
