import { appendFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { Manager, mapReduce } from 'gangsaw';
import { seq, test, until } from '../support/sandbox.js';
import { objectServer } from '../support/servers.js';

const rows = (count, from) => seq(count, from).replaceAll('\n', ',x\n');
const TABLES = {
  'empty.txt': '',
  'a.csv': `id,text\n${rows(500, 1)}`,
  'b.csv.gz': gzipSync(`\ufeffid,text\n${rows(500, 501)}`.trimEnd()),
  'names.csv': 'id,text\r\n',
  'c.csv': `# exported later\nid,text\n${rows(500, 1001)}`,
};
const JOINED = `id,text\n${rows(1500, 1)}`;

test('tables, packed or not, have their header once', TABLES, async (t, box) => {
  const run = await box.run(['--as-one', ...Object.keys(TABLES), '--range-size=1k', '--', 'cat']);
  t.equal(run.stdout, JOINED, 'the output');
  t.same(
    run.all('job-started').map(({ path }) => path),
    ['empty.txt and 4 more'],
    'the one job',
  );
  await box.sh('zip -q all.zip a.csv b.csv.gz');
  const server = await objectServer(t, TABLES['c.csv']);
  const mixed = await box.run(['--as-one', 'all.zip', `${server.url}/c.csv`, '--', 'cat']);
  t.equal(mixed.stdout, JOINED, 'a zip of several, and a URL');
  box.write('d.csv', `id,name\n${rows(5, 1)}`);
  t.match(
    await box.run(['--as-one', 'a.csv', 'd.csv', '-o', 'out', '--', 'cat']),
    { status: 125, stderr: 'd.csv: its header has "id,name" where that of a.csv has "id,text"' },
    'another header',
  );
  t.equal(box.read('out'), undefined, 'which leaves no output');
  const asTheyAre = await box.run(['--as-one', '--header=0', 'a.csv', 'd.csv', '--', 'cat']);
  t.equal(asTheyAre.stdout, box.read('a.csv') + box.read('d.csv'), '--header 0');
});

test(
  "a file's last record is ended only where another follows",
  { a: '1', b: '2\r\n3', c: '' },
  async (t, box) => {
    const join = async (...flags) =>
      (await box.run(['--as-one', ...flags, 'a', 'b', 'a', 'c', '--', 'cat'])).stdout;
    t.equal(await join(), '1\n2\r\n3\r\n1', 'lines');
    t.equal(await join('-0'), ['1', '2\r\n3', '1'].join('\0'), 'NUL');
    t.equal(await join('--format=bytes'), '12\r\n31', 'bytes');
  },
);

test('messages name the real file and line', TABLES, async (t, box) => {
  const script = ['--merge=concat', '--', 'awk', '-F,', '$1 == 1003 { exit 3 } 1'];
  const run = await box.run(['--as-one', ...Object.keys(TABLES), '--retries=0', '--rejects=bad', ...script]);
  t.match(run.stderr, 'c.csv line 5 (bytes 39-46)', 'a bad record');
  const whole = await box.run(['--as-one', 'a.csv', 'c.csv', '--range-size=1M', '--retries=0', ...script]);
  t.match(whole.stderr, 'a.csv line 1 to c.csv line 502', 'a work that spans files');
  const missing = await box.run(['--as-one', 'a.csv', 'none', '--', 'cat']);
  t.match(missing, { status: 125, stderr: 'none: cannot read it: no such file' }, 'a missing file');
  t.equal(missing.stdout, '', 'is found before any work');
  box.write('cut.gz', TABLES['b.csv.gz'].subarray(0, 99));
  const damaged = await box.run(['--as-one', 'a.csv', 'cut.gz', '--', 'cat']);
  t.match(damaged, { status: 125, stderr: 'cut.gz: the gzip archive is damaged' }, 'a damaged one');
});

test('thousands of paths from find, with few descriptors', {}, async (t, box) => {
  for (let index = 1; index <= 2000; index++)
    box.write(`in/${index}`, index % 10 === 0 ? gzipSync(`${index}\n`) : `${index}\n`);
  const run = await box.sh('ulimit -n 64; find in -type f | gangsaw --as-one -- sort -n');
  t.equal(run.stderr, '', 'no message');
  t.equal(run.stdout, seq(2000), 'one sorted output');
  const own = await box.run(['--as-one', '--', 'cat'], { stdin: '{"path":"in/1","output":"o"}\n' });
  t.match(own, { status: 2, stderr: 'none can have its own' }, 'a directive with an output');
});

test('a resume, and an output onto one of the files', { a: seq(900), b: seq(900, 901) }, async (t, box) => {
  const script = 'in=$(cat); echo "$in"; test -e mended || ! grep -qx 1700 <<<"$in" || exit 3';
  const flags = [
    '-j1',
    '--retries=0',
    '--range-size=1k',
    '--merge=concat',
    '-o',
    'b',
    '--resume',
    '-c',
    script,
  ];
  const run = (...files) => box.run(['--as-one', ...files, ...flags]);
  t.match(await run('a', 'b'), { status: 3, stderr: 'b lines ' }, 'the first run fails');
  box.write('mended', '');
  t.match(await run('b', 'a'), { status: 2, stderr: 'the input differs' }, 'another order');
  box.write('c', '');
  t.match(await run('a', 'c'), { status: 2, stderr: 'has changed' }, 'another file');
  const resumed = await run('a', 'b');
  t.equal(resumed.all('work-done').length, 1, 'only the rest runs');
  t.equal(box.read('b'), seq(1800), 'the output');

  const waits = 'cat; until test -e go; do sleep 0.02; done';
  const growing = box.start(['--as-one', 'a', 'b', '-o', 'b', '--merge=concat', '-c', waits]);
  await until(() => growing.all('work-started').length > 0);
  appendFileSync(box.path('b'), 'new\n');
  box.write('go', '');
  t.equal((await growing.finish()).status, 125, 'a file that grows meanwhile');
  t.equal(box.read('b'), `${seq(1800)}new\n`, 'is not replaced');
});

test('in a flow, a map/reduce and the library', { a: 'y\n', b: 'x\ny\n' }, async (t, box) => {
  box.write('flow', 'j:split:{"path":["a","b"],"asOne":true,"command":"sort -u"}\n');
  t.equal((await box.run(['flow', 'flow'])).stdout, 'x\ny\n', 'a flow');
  const paths = [box.path('a'), box.path('b')];
  const { text, jobs } = await mapReduce({ input: paths, asOne: true, module: 'word-count', reducers: 1 });
  t.equal(text, 'x\t1\ny\t2\n', 'a map/reduce');
  t.equal(jobs.length, 2, 'with one map job');
  const manager = new Manager({ command: ['sort', '-u'] });
  t.throws(() => manager.submit(paths), /with asOne/, 'a list needs the option');
  const { output } = manager.submit(paths, { asOne: true });
  t.equal((await output.toArray()).join(''), 'x\ny\n', 'the library');
  await manager.close();
});
