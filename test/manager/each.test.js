import { Manager } from 'gangsaw';
import { text } from 'node:stream/consumers';
import { bytes, clusterTest, lines, seq, test, until } from '../support/sandbox.js';

const each = (box, ...args) => box.run(['--each', 'f', ...args]);
const ODD = `it's "a" $(touch run) \`touch run\` * \\ {} {$GANGSAW_ITEM} $& ; a[$(touch run)]`;
const SAMPLES = 'name,r1,Size In MB\nliver,"a, b.fq",3\nlung,c.fq.gz,4\n';

test('each record gets a command, in order', { f: '0.3\n\n0.1\r\n  \n0' }, async (t, box) => {
  const run = await each(box, '-c', 'sleep {}; echo {#} {}; cat');
  t.strictSame([run.status, run.stdout, run.stderr], [0, '1 0.3\n2 0.1\n3 0\n', '']);
  t.equal(run.all('work-started').length, 3, 'a blank line starts nothing');
  t.equal(run.all('trial-started').length, 0);
});

test('with no placeholder, the record is the last argument', { f: 'a b\nc\n' }, async (t, box) => {
  const commands = [
    ['--', 'printf', '<%s>'],
    ['-c', 'printf "<%s>" # a comment\n'],
    ['-c', 'true; printf "<%s>" 2>/dev/null'],
    ['-c', 'printf "<%s>" "$1"'],
    ['-c', 'printf "<%s>" "$GANGSAW_ITEM"'],
    ['--', 'sh', '-c', 'printf "<%s>" "$@"', 'sh'],
    ['--', 'awk', 'BEGIN {printf "<%s>", ARGV[1]; {}}'],
    ['--', 'python3', '-c', 'import sys; print("<{}>".format(sys.argv[1]), end="")'],
  ];
  for (const command of commands)
    t.equal((await each(box, ...command)).stdout, '<a b><c>', command.join(' '));
});

test('the parts of a path are those of GNU parallel', { f: 'a.d/b.tar.gz\nc\n/e.d/f\n' }, async (t, box) => {
  const run = await each(box, '--', 'echo', '{.}', '{/}', '{//}', '{/.}', 'x{#}{#}');
  t.strictSame(lines(run.stdout), ['a.d/b.tar b.tar.gz a.d b.tar x11', 'c c . c x22', '/e.d/f f /e.d f x33']);
});

test('a record stays text wherever it stands', { f: `${ODD}\n` }, async (t, box) => {
  const scripts = [
    'printf "%s\\n" {}',
    'printf "%s\\n" "{}"',
    "printf '%s\\n' '{}'",
    "printf %s $'{}\\n'",
    'printf "%s\\n" "$(printf %s {})"',
    'printf "%s\\n" "${unset:-{}}"',
    'word={}; printf "%s\\n" "$word"',
    'cat <<END\n{}\nEND',
    'cat <<<{}',
    `sh -c 'printf "%s\\n" {}'`,
    `find f -exec sh -c "printf '%s\\n' '{}'" ';'`,
  ];
  for (const script of scripts) {
    t.equal((await each(box, '-c', script)).stdout, `${ODD}\n`, script);
    if (/unset|find/.test(script)) continue;
    box.write('planned', (await each(box, '--dry-run', '-c', script)).stdout);
    t.equal((await box.sh('bash planned')).stdout, `${ODD}\n`, 'and in the command of --dry-run');
  }
  t.equal((await each(box, '--', 'sh', '-c', 'printf "%s\\n" {}')).stdout, `${ODD}\n`);
  t.equal((await each(box, '--', 'printf', '%s\\n', '{}')).stdout, `${ODD}\n`);
  box.write('f', '1 + 1\n');
  for (const script of ['echo $(({} + 1))', '[[ {} -eq 1 ]]', '(({}))'])
    t.match((await each(box, '-c', script)).stderr, /is no whole number/, script);
  for (const script of [
    'eval echo {}',
    'command eval echo',
    'sh -c "cd $PWD; echo {}"',
    'sh -c "echo $(basename {})"',
    'bash <<<"echo {}"',
  ])
    t.match((await each(box, '-c', script)).stderr, /would be run as code/, script);
  box.write('f', 'a[$(touch run)]\n');
  for (const script of ['a=(x); echo ${a[1+{}]}', 'n={}; echo $((n + 1))', 'echo $(($1))', 'declare -i n={}'])
    t.match((await each(box, '-c', script)).stderr, /bash could run what the record has in brackets/, script);
  t.equal((await each(box, '-c', `trap 'echo {}' EXIT`)).stdout, 'a[$(touch run)]\n');
  t.notOk(box.list().includes('run'));
});

test('braces that mean something else are kept', { f: '7\n' }, async (t, box) => {
  const script = `x=1; echo \${x} {a,b} {1..2} %{code} \\{} $(({} * 2)) # {nothing}
    echo aa | grep -E 'a{2}'; echo {} | grep {} | awk '{print}'; cat <<'END'\n{}\nEND`;
  t.equal((await each(box, '-c', script)).stdout, '1 a b 1 2 %{code} {} 14\naa\n7\n{}\n');
});

test('bytes that are no text, -0 and stdin', { f: bytes('caf\xe9\n') }, async (t, box) => {
  for (const flags of [[], ['--cache', 'cache']]) {
    t.strictSame((await each(box, ...flags, '--', 'echo', 'é{}')).raw, bytes('\xc3\xa9caf\xe9\n'));
    t.strictSame((await each(box, ...flags, '-c', 'echo {}')).raw, bytes('caf\xe9\n'));
  }
  const piped = await box.run(['--each', '-0', '--', 'echo', '{#}', '{}'], { stdin: 'a\nb\0\0 \0' });
  t.equal(piped.stdout, '1 a\nb\n2  \n');
  t.match((await box.run(['--each', '--', 'echo'], { stdin: 'a\0b' })).stderr, /NUL byte; -0/);
  const live = box.start(['--each', '--', 'echo']);
  live.send('first\n');
  await until(() => live.stdout === 'first\n', 'a record to run before the next has come');
  await live.finish();
});

test('columns', { 's.csv': SAMPLES, f: 'a\t1\nb\t2\n' }, async (t, box) => {
  const expected = 'liver a, b.fq a, b 3\nlung c.fq.gz c.fq 4\n';
  const command = ['-c', 'echo {name} {2} {r1.} {size in mb}'];
  const saved = `\ufeffSamples\r\n\r\n${SAMPLES.replace(/,(?! )/g, ';').replaceAll('\n', '\r\n')};;\r\n`;
  box.write('saved.CSV', saved);
  for (const file of ['s.csv', 'saved.CSV'])
    t.equal((await box.run(['--each', file, ...command])).stdout, expected, file);
  t.equal((await box.run(['--each', ...command], { stdin: SAMPLES })).stdout, expected);
  t.equal((await each(box, '--', 'echo', '{2}{1}')).stdout, '1a\n2b\n', 'a list has no header');

  const refused = await box.run(['--each', 's.csv', '-c', 'touch ran {nmae}']);
  t.equal(refused.status, 2);
  t.match(
    refused.stderr,
    '{nmae} names no column of the input, whose columns are "name", "r1", "Size In MB"',
  );
  t.notOk(box.list().includes('ran'));
  box.write('s.csv', `${SAMPLES}skin\n`);
  t.match((await box.run(['--each', 's.csv', ...command])).stderr, /line 4.*the row ends before the column/);
});

test('no row is taken for a header in silence', {}, async (t, box) => {
  const run = (content, ...args) => {
    box.write('t.csv', content);
    return box.run(['--each', 't.csv', ...args]);
  };
  const urls = 'http://a;v=1\nhttp://b;v=2\nhttp://c?x=1,2;v=3\n';
  t.equal((await run(`url\n${urls}`, '--', 'echo', '{url}')).stdout, urls);
  t.match(
    (await run(`url\n${urls}`, '--', 'echo')).stderr,
    /header may end at row 1 or at row 2; --header N/,
  );
  t.equal((await run(`url\n${urls}`, '--header', '1', '--', 'echo', '{1}')).stdout, urls);
  t.equal((await run('#sample,r1\nx,y\nz,w\n', '--', 'echo', '{sample}')).stdout, 'x\nz\n');
  t.match((await run('a\nb\n', '--', 'echo')).stderr, /"a" is taken for the header/);
  t.match((await run('a,Price ($)\nb,c\n', '--', 'echo', '{Price ($)}')).stderr, /that column is \{2\}/);
  t.equal(
    (await box.run(['--each', '--', 'echo', '{1}'], { stdin: 'a,b\t1\nc,d\t2\n' })).stdout,
    'a,b\nc,d\n',
  );
  const fields = await box.run(['--each', '-0', '--separator', ',', '--', 'echo', '{2}'], {
    stdin: 'a,1\0b,2',
  });
  t.equal(fields.stdout, '1\n2\n');
});

test("a script file's options are not taken for inline code", { f: '5\n' }, async (t, box) => {
  for (const command of ['perl s.pl -sample {}', 'python3 -u s.py -c {}', 'find . -name {}'])
    t.equal(
      (await each(box, '--dry-run', '--', ...command.split(' '))).stdout,
      `${command.replace('{}', 5)}\n`,
    );
  t.equal((await each(box, '--', 'perl', '-I', '.', '-le', 'print "{}$ARGV[0]"')).stdout, '{}5\n');
  t.equal((await each(box, '-c', 'echo $(($1 + 1))')).stdout, '6\n');
  t.match((await each(box, '--', 'sed', '-i', 's/x/{}/', 'f')).stderr, /not replaced in sed's script/);
});

test('failed records stop no others, and a resume runs only them', { f: seq(40) }, async (t, box) => {
  const script = 'echo {} >>ran; echo {}; [ -e mended ] || [ $(({} % 3)) != 2 ] || exit $(({} + 1))';
  const args = ['-o', 'out', '--resume', '--rejects', 'bad', '-c', script];
  const failing = lines(seq(40)).filter((number) => number % 3 === 2);
  const first = await each(box, ...args);
  t.equal(first.status, 3);
  t.match(first.stderr, /13 records failed: "2", "5", .*"29", and 3 more/);
  t.strictSame(
    [lines(box.read('bad')), lines(box.read('ran')).length, box.read('out')],
    [failing, 40, undefined],
  );

  box.write('ran', '');
  box.write('mended', '');
  t.equal((await each(box, ...args)).status, 0);
  t.strictSame(lines(box.read('ran')).toSorted(), failing.toSorted());
  t.strictSame([box.read('out'), box.read('bad')], [seq(40), '']);
});

test('retries, time-outs, and programs that are missing', { f: 'a\nb\n' }, async (t, box) => {
  const flaky = ['--retry-delay', '0', '-c', '! mkdir {} 2>/dev/null && echo {}'];
  t.equal((await each(box, '--retries', '1', ...flaky)).stdout, 'a\nb\n');
  const slow = await each(box, '--timeout', '300ms', '-c', '[ {} = b ] || sleep 60; echo {}');
  t.strictSame([slow.status, slow.stdout, slow.all('work-started').length], [124, 'b\n', 2]);
  const missing = await each(box, '--', 'no-such-program');
  t.strictSame([missing.status, lines(missing.stderr).length], [127, 1]);
  box.write('f', 'no-such-program\npwd\n');
  const named = await each(box, '--', '{}');
  t.strictSame([named.status, named.stdout], [127, `${box.dir}\n`]);
});

test('a resize runs no record twice', { f: seq(12) }, async (t, box) => {
  const run = box.start([
    '--each',
    'f',
    '-j',
    '4',
    '-c',
    'echo {} >>ran; until [ -e go ]; do sleep 0.02; done',
  ]);
  await until(() => run.running.length === 4);
  await box.run(['resize', String(run.pid), '1'], { events: false });
  await until(() => run.all('resized').length > 0);
  box.write('go', '');
  t.equal((await run.finish()).status, 0);
  t.equal(lines(box.read('ran')).length, 12);
});

test('a cache runs only the records that are new or whose files have changed', {}, async (t, box) => {
  for (const name of ['a', 'b', 'c']) box.write(name, `${name}\n`);
  const args = ['--cache', 'cache', '-c', 'rev {} >{}.log; echo {}'];
  box.write('f', 'a\nb\n');
  await each(box, ...args);
  box.write('f', 'c\na\nb\n');
  t.equal((await each(box, ...args)).all('work-started').length, 1);
  await box.sh('rm a.log; echo xy >b');
  const again = await each(box, ...args);
  t.strictSame([again.stdout, again.all('work-started').length], ['c\na\nb\n', 2]);
  t.strictSame([box.read('a.log'), box.read('b.log')], ['a\n', 'yx\n']);
  for (const command of ['{#}', '{/}', '{.}']) await each(box, '--cache', 'cache', '--', 'echo', command);
  box.write('f', 'b\nc\n');
  t.equal((await each(box, '--cache', 'cache', '--', 'echo', '{#}')).stdout, '1\n2\n');
});

test('the library and flows have it too', { f: 'a\nb\n' }, async (t, box) => {
  const manager = new Manager({ each: true, command: ['echo', 'got'] });
  t.equal(await text(manager.submit(box.path('f')).output), 'got a\ngot b\n');
  await manager.close();
  box.write('each.flow', 'all:split:{"path":"f","each":true,"command":"echo {#}{}","output":"out"}\n');
  await box.run(['flow', 'each.flow']);
  t.equal(box.read('out'), '1a\n2b\n');
  t.match((await each(box, '--batch', '2', '--', 'echo')).stderr, /only one of --each and --batch/);
});

clusterTest('on a cluster', { 's.csv': SAMPLES }, { a: 2 }, async (t, box, cluster) => {
  const run = await box.run([
    '--each',
    's.csv',
    ...cluster.flags,
    '-c',
    'echo {r1}; cat; [ {name} = liver ]',
  ]);
  t.strictSame([run.status, run.stdout], [1, 'a, b.fq\n']);
});
