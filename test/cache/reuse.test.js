// Which works of an input that has changed are reused.
import { appendFileSync } from 'node:fs';
import tap from 'tap';
import { objectServer } from '../support/servers.js';
import { PYTHON, seq, test } from '../support/sandbox.js';
import { assertAllReused, assertNothingReused, bytesRun, runCached } from './assertions.js';

tap.jobs = 2;

const FILES = { f: seq(20_000, 100_000), 'job.pl': 'while (<>) { print "<$_" }' };
const JOB = 'perl job.pl';
const SMALL_WORKS = ['--range-size', '4K'];

test('only the lines that were appended are run', { ...FILES, f: seq(1000) }, async (t, box) => {
  assertNothingReused(t, await runCached(t, box, JOB), /no works of this command yet/);
  assertAllReused(t, await runCached(t, box, JOB));
  appendFileSync(box.path('f'), seq(10, 1001));
  const run = await runCached(t, box, JOB);
  t.equal(bytesRun(run), 50, 'the ten lines');
  t.match(run.stderr, /^gangsaw: reused 98\.7% of 3\.\d+ KiB from the cache\n$/);
  t.equal(run.all('job-ended')[0].reused, seq(1000).length, 'the summary');
  t.same(
    [run.all('trial-started').length, run.all('cuts-checked')[0].cuts],
    [0, 1],
    'only the new cut is checked',
  );
});

test('an edit, an insertion and a deletion cost the works that hold them', FILES, async (t, box) => {
  await runCached(t, box, JOB, { flags: SMALL_WORKS });
  box.write(
    'f',
    FILES.f.replace('103000\n', '999999\n').replace('109000\n', '109000\n7\n').replace('115000\n', ''),
  );
  const run = await runCached(t, box, JOB);
  t.ok(bytesRun(run) <= 3 * 4102, `${bytesRun(run)} bytes are run`);
  assertAllReused(t, await runCached(t, box, JOB));
});

test('lines that begin alike hide no work', {}, async (t, box) => {
  const lineOf = (number) =>
    `{"level":"info","service":"checkout","region":"eu-west-1","host":"web-01","n":${number}}\n`;
  const text = Array.from({ length: 4000 }, (_, index) => lineOf(1000 + index)).join('');
  box.write('f', text);
  await runCached(t, box, 'rev', { flags: ['--range-size', '32K'] });
  box.write('f', lineOf(7) + text);
  t.equal(bytesRun(await runCached(t, box, 'rev')), lineOf(7).length);
});

test(
  'a last line that has grown is not taken for the old one',
  { ...FILES, f: `${seq(500)}50` },
  async (t, box) => {
    await runCached(t, box, 'rev', { flags: ['--range-size', '500'] });
    appendFileSync(box.path('f'), '1\n');
    t.ok(bytesRun(await runCached(t, box, 'rev')) < 510);
  },
);

test('an input that repeats itself is not cut into crumbs', { f: 'y\n' }, async (t, box) => {
  await runCached(t, box, 'rev');
  box.write('f', 'y\n'.repeat(300_000));
  t.ok((await runCached(t, box, 'rev')).all('job-ended')[0].works < 1000);
});

test('a copy, an archive, a pipe and two files as one have the same works', FILES, async (t, box) => {
  await runCached(t, box, JOB, { flags: SMALL_WORKS });
  await box.sh('cp f copy; gzip -k f; head -10000 f >a; tail -n +10001 f >b');
  assertAllReused(t, await runCached(t, box, JOB, { input: 'copy' }));
  assertAllReused(t, await runCached(t, box, JOB, { input: 'f.gz', cat: 'zcat' }));
  const expected = FILES.f.replace(/^(?=.)/gm, '<');
  for (const inputs of [['-'], ['a', 'b', '--as-one']]) {
    const run = await box.run([...inputs, '--cache', 'c', '-c', JOB], {
      stdin: inputs[0] === '-' ? FILES.f : '',
    });
    t.ok(run.stdout === expected, inputs.join(' '));
    assertAllReused(t, run);
  }
});

for (const script of [
  `${JOB} | sort -r`,
  `${JOB} | cut -c5 | sort | uniq -c`,
  `${JOB} | tail -3`,
  'grep -c 77',
  'grep nothing',
])
  test(`a merge takes reused works: ${script}`, FILES, async (t, box) => {
    await runCached(t, box, script, { flags: SMALL_WORKS });
    appendFileSync(box.path('f'), '7777777\n');
    t.equal(bytesRun(await runCached(t, box, script)), 8);
  });

test(
  'a work is reused only under the same header',
  { 'f.csv': `a,b\n${seq(3000).replace(/\n/g, ',x\n')}` },
  async (t, box) => {
    const run = () => runCached(t, box, 'mlr --icsv --ojsonl cat', { input: 'f.csv', flags: SMALL_WORKS });
    await run();
    assertAllReused(t, await run());
    box.write('f.csv', box.read('f.csv').replace('a,b', 'b,a'));
    assertNothingReused(t, await run(), /none of its works is in this input/);
  },
);

test("and only at the same line, where it is told that line's number", FILES, async (t, box) => {
  const run = () => runCached(t, box, 'grep -n 7$', { flags: SMALL_WORKS });
  await run();
  box.write('f', `7\n${FILES.f}`);
  await run();
  box.write('f', `8\n${FILES.f}`);
  t.ok(bytesRun(await run()) < 4200);
});

test('a JSON array, whose works are framed', {}, async (t, box) => {
  const write = (numbers) =>
    box.write(
      'f.json',
      JSON.stringify(
        numbers.map((id) => ({ id })),
        null,
        1,
      ),
    );
  const numbers = Array.from({ length: 3000 }, (_, index) => index);
  const run = () => runCached(t, box, 'jq -c ".[]"', { input: 'f.json', flags: SMALL_WORKS });
  write(numbers);
  await run();
  write([...numbers.toSpliced(1000, 1), 7]);
  t.ok(bytesRun(await run()) < 2 * 4200);
});

test("a reused work's files are joined too", FILES, async (t, box) => {
  box.write('job.pl', 'open my $odd, ">", "odd.txt"; while (<>) { print { $_ % 2 ? $odd : STDOUT } $_ }');
  await runCached(t, box, JOB, { flags: SMALL_WORKS });
  appendFileSync(box.path('f'), '7\n');
  const run = await box.run(['f', '--cache', 'c', '-c', JOB]);
  t.equal(bytesRun(run), 2, 'one line is run');
  t.ok(box.read('odd.txt') === box.read('f').replace(/^.*[02468]\n/gm, ''), 'the file has all its rows');
});

test('a command that opens its input', FILES, async (t, box) => {
  await runCached(t, box, `${JOB} f`, { flags: SMALL_WORKS });
  appendFileSync(box.path('f'), '7\n');
  t.equal(bytesRun(await runCached(t, box, `${JOB} f`)), 2);
});

test('a job of one work is reused whole, or not at all', FILES, async (t, box) => {
  box.write('job.pl', 'print $. while <>');
  t.match((await runCached(t, box, JOB)).stderr, /one work, where --cache can reuse only the whole result/);
  assertAllReused(t, await runCached(t, box, JOB));
  appendFileSync(box.path('f'), '7\n');
  assertNothingReused(t, await runCached(t, box, JOB), /the job is one work/);
});

test('state that new records bring shows at their cut with a reused work', FILES, async (t, box) => {
  box.write('job.pl', 'while (<>) { $on = 1 if $_ == 555555; print $on ? "on $_" : $_ }');
  await runCached(t, box, JOB, { flags: SMALL_WORKS });
  box.write('f', FILES.f.replace('110000\n', '555555\n'));
  const run = await box.run(['f', '--cache', 'c', '-o', 'out', '-c', JOB]);
  t.equal(run.all('fell-back').length, 1, 'the job starts over');
  t.ok(box.read('out') === (await box.sh(`${JOB} <f`)).stdout, "and gives the serial run's output");
  assertAllReused(t, await runCached(t, box, JOB));
});

test('batches whose answers depend on their cuts stay where they are', { f: seq(100) }, async (t, box) => {
  const run = () => box.run(['f', '--cache', 'c', '--batch', '10', '--merge', 'concat', '--', 'head', '-10']);
  await run();
  assertAllReused(t, await run());
  box.write('f', `0\n${seq(100)}`);
  t.equal((await run()).all('work-done').length, 11);
});

test(
  'a paid call is made once, and a reused one does not wait for the rate',
  { f: seq(40) },
  async (t, box) => {
    const server = await objectServer(t, 'ok');
    box.write(
      'ask.py',
      `from urllib.request import urlopen
def process(line):
    if line == '17': raise ValueError('bad record')
    return line + urlopen('${server.url}/' + line).read().decode()`,
    );
    const run = (...flags) =>
      box.run(['f', '--cache', 'c', '--rejects', 'bad', ...flags, '--module', 'ask.py']);
    t.match(await run(), { status: 123 });
    box.write('f', seq(40).replace('17', '170'));
    const corrected = await run('--rate', '1/m');
    t.equal(
      corrected.stdout,
      box.read('f').replaceAll('\n', 'ok\n'),
      'the corrected input has all its answers',
    );
    t.equal(server.requests.length, 40, 'for one call each');
  },
);

test(
  'a module that is told its path is not reused for a copy',
  { f: seq(50), copy: seq(50) },
  async (t, box) => {
    box.write('m.py', 'def process(line, path):\n    return path');
    box.write('m.mjs', 'export default (line) => `<${line}`;');
    const run = (input, module) => box.run([input, '--cache', 'c', '--module', module]);
    await run('f', 'm.py');
    t.equal((await run('copy', 'm.py')).stdout, 'copy\n'.repeat(50));
    await run('f', 'm.mjs');
    assertAllReused(t, await run('copy', 'm.mjs'), 'any other is');
  },
);

test("a map/reduce's mappers are reused, with their counters", FILES, async (t, box) => {
  box.write(
    'map.py',
    `import sys
for line in sys.stdin:
    print(line[-2] + '\\t1')
    print('reporter:counter:rows,seen,1', file=sys.stderr)`,
  );
  const run = () =>
    box.run(['mapreduce', 'f', '--cache', 'c', '--map', `${PYTHON} map.py`, '--reduce', 'uniq -c']);
  await run();
  appendFileSync(box.path('f'), '7\n');
  const again = await run();
  t.equal(again.stdout, (await box.sh(`${PYTHON} map.py <f 2>/dev/null | sort | uniq -c`)).stdout);
  t.match(again.stderr, /20,?001/, 'every row is counted');
  t.equal(
    bytesRun({ all: (name) => again.all(name).filter(({ id }) => id === 'map-1') }),
    2,
    'and one is mapped',
  );
});

test('a flow has the option, and a report shows what was reused', FILES, async (t, box) => {
  box.write('a.flow', `up:split:{"path": "f", "command": "${JOB}", "output": "out", "cache": "c"}\n`);
  await box.run(['flow', 'a.flow']);
  await box.sh('rm out; gangsaw flow a.flow --events log');
  t.match((await box.sh('gangsaw report log')).stdout, /input reused +13\d.* KiB[^]*reused +\d/);
});

test(
  'bad records side by side are no outage once the good ones are reused',
  { f: seq(50) + 'bad\n'.repeat(14) + seq(500, 51) },
  async (t, box) => {
    box.write('m.py', 'process = lambda line: str(int(line))');
    for (const which of ['first', 'second'])
      t.match(
        await box.run(['f', '--cache', 'c', '--rejects', 'r', '--module', 'm.py']),
        { status: 123, stdout: seq(550) },
        which,
      );
  },
);
