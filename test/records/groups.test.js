import { SHOW_RECORDS, SHOW_WORKS, repeat, shown, vcf, worksOf } from '../support/records.js';
import { PYTHON, awaitVerdicts, clusterTest, lines, test, until } from '../support/sandbox.js';

awaitVerdicts();

const TRACES = ['started\n', '2026 ERROR a\n\tat x\n\tat y\n', '2026 INFO b\n', '2026 ERROR c\n\tat z\n'];
const LOG = { 'app.log': TRACES.join(''), ...SHOW_RECORDS };
const DATED = ['--record-start', '^\\d{4} '];
const EACH = ['--range-size', '1'];

test('--record-start keeps a stack trace with its first line', LOG, async (t, box) => {
  t.same(shown(await box.run(['app.log', ...DATED, ...EACH, ...SHOW_WORKS])), TRACES, 'in works');
  await box.sh('gzip -k app.log');
  const batches = await box.run(['app.log.gz', ...DATED, '--batch', '3', ...SHOW_WORKS]);
  t.same(shown(batches), [TRACES.slice(0, 3).join(''), TRACES[3]], 'in the batches of an archive');
  for (const module of Object.keys(SHOW_RECORDS)) {
    const records = shown(await box.run(['app.log', ...DATED, '--module', module]));
    t.same(
      records,
      TRACES.map((trace) => trace.trimEnd()),
      `as the records of ${module}`,
    );
  }
  await box.run([
    'app.log',
    ...DATED,
    '--rejects',
    'bad',
    '--merge',
    'concat',
    '--',
    'awk',
    '/at y/ { exit 3 }',
  ]);
  t.equal(box.read('bad'), TRACES[1], 'in --rejects');
});

test('a slow stream is cut only where a record is known to start', {}, async (t, box) => {
  const run = box.start(['-', ...DATED, ...SHOW_WORKS]);
  run.send('2026 a\n at x\n2026 b\n');
  await until(() => run.stdout !== '');
  t.same(shown(await run.finish(' at y\n')), ['2026 a\n at x\n', '2026 b\n at y\n'], 'the works');
});

test(
  'a pattern is refused by name, or runs in linear time',
  { f: `${'a'.repeat(5000)}!\n`.repeat(200) },
  async (t, box) => {
    const unsupported = await box.run(['f', '--record-start', '^(?!\\s)']);
    t.equal(unsupported.status, 2, 'look-ahead is a usage error');
    t.match(unsupported.stderr, 'Look-around and back-references are not supported');
    const nested = await box.run(['f', '--record-start', '^(a+)+$', ...EACH, '--', 'wc', '-l']);
    t.equal(nested.stdout.trim(), '200', 'a pattern that would backtrack for ever');
  },
);

test('a long search for a record leaves signals heard', {}, async (t, box) => {
  box.write(
    'f',
    repeat(20_000, (index) => `${(index ** 3).toString(2).repeat(40)}\n`),
  );
  const run = box.start(['f', '--record-start', '1[01]{900}[xy]', '--', 'cat']);
  await until(() => run.all('job-started').length > 0);
  run.child.kill('SIGTERM');
  await run.ended;
  t.equal(run.signal ?? run.status, 'SIGTERM', 'it ends by the signal');
  t.equal(run.stdout, '', 'before any work');
});

const ORDERS = `Customer,amount\n${repeat(3000, (index) => `c${Math.floor(index / 7)},${index}\n`)}`;
const TOTALS = `import csv, sys
totals = {}
for row in csv.DictReader(sys.stdin): totals[row["Customer"]] = totals.get(row["Customer"], 0) + int(row["amount"])
print("customer,total")
for name, total in totals.items(): print(name, total, sep=",")`;
const SHOP = { 'orders.csv': ORDERS, 'totals.py': TOTALS };

test('--group-by lets a script that adds up each group be split', SHOP, async (t, box) => {
  const serial = await box.sh('python3 totals.py <orders.csv');
  const whole = await box.run(['orders.csv', '--', PYTHON, 'totals.py']);
  t.match(whole.stderr, /running as one work.*--group-by/, 'without it, the notice names the flag');
  for (const field of ['customer', '1']) {
    const run = await box.run(['orders.csv', '--group-by', field, '--', PYTHON, 'totals.py']);
    t.equal(run.stdout, serial.stdout, `by ${field}: the output`);
    t.ok(worksOf(run) > 1, `by ${field}: in several works`);
  }
  const counted = await box.run([
    'orders.csv',
    '--group-by',
    '1',
    '--',
    PYTHON,
    '-c',
    'print(len(open(0).read()))',
  ]);
  t.equal(counted.stdout, `${ORDERS.length}\n`, 'a script that adds up everything is still run whole');
});

test('--group-by finds its field in any format', { 'v.vcf': vcf(10) }, async (t, box) => {
  const groupsOf = async (name, text, ...flags) => {
    box.write(name, text);
    return shown(await box.run([name, '--group-by', ...flags, ...EACH, ...SHOW_WORKS]));
  };
  t.equal((await groupsOf('v.vcf', vcf(10), 'CHROM')).length, 2, 'VCF');
  t.same(
    await groupsOf('a.jsonl', '{"k":1}\n{"k": 1}\n{"k":2}', 'k'),
    ['{"k":1}\n{"k": 1}\n', '{"k":2}'],
    'JSON Lines',
  );
  t.same(await groupsOf('a.txt', 'a,1\na,2\nb,3\n', '1'), ['a,1\na,2\n', 'b,3\n'], 'lines with commas');
  t.same(
    await groupsOf('a.log', 'a 1,1\na 2,2\nb 3,3\n', '1'),
    ['a 1,1\na 2,2\n', 'b 3,3\n'],
    'words with commas',
  );
  t.same(
    await groupsOf('b.txt', 'k v\na 1\n\na 2\nb 3\n', 'k'),
    ['k v\na 1\n\na 2\n', 'k v\nb 3\n'],
    'named words',
  );
  const batches = await box.run(['a.txt', '--group-by', '1', '--batch', '1', ...SHOW_WORKS]);
  t.same(shown(batches), ['a,1\na,2\n', 'b,3\n'], 'a batch goes on to the end of its group');
});

test('a --group-by column that is not there fails, and the others are listed', SHOP, async (t, box) => {
  for (const field of ['client', '3']) {
    const run = await box.run(['orders.csv', '--group-by', field, '--', 'cat']);
    t.equal(run.status, 125, `${field}: the status`);
    t.match(
      run.stderr,
      `names "${field}", which the input does not have; its columns are "Customer", "amount"`,
    );
  }
});

test('a flow and a map/reduce take the same settings', LOG, async (t, box) => {
  box.write(
    'count.mjs',
    'export const map = (trace) => [["lines", trace.split("\\n").length]]; export const reduce = (_, all) => Math.max(...all);',
  );
  const counted = await box.run(['mapreduce', 'app.log', ...DATED, '--module', 'count.mjs']);
  t.equal(counted.stdout, 'lines\t3\n', 'a mapper gets whole records');
  const job = {
    path: 'app.log',
    output: 'out',
    command: 'wc -l',
    merge: 'concat',
    recordStart: '^\\d',
    batch: 1,
  };
  box.write('jobs', `a:split:${JSON.stringify(job)}\n`);
  await box.run(['flow', 'jobs']);
  t.same(lines(box.read('out')), ['1', '3', '1', '2'], "a flow's job");
});

const ARRAY = JSON.stringify(Array.from({ length: 5000 }, (_, id) => ({ id })));

clusterTest(
  'agents get whole records, groups and arrays',
  { ...LOG, ...SHOP, 'a.json': ARRAY },
  { a: 2 },
  async (t, box, cluster) => {
    const onCluster = (args) => box.run(['--cluster', cluster.url, ...args]);
    const records = await onCluster(['app.log', ...DATED, '--module', 'show.mjs']);
    t.same(
      shown(records),
      TRACES.map((trace) => trace.trimEnd()),
      '--record-start',
    );
    const totals = await onCluster(['orders.csv', '--group-by', '1', '--', PYTHON, box.path('totals.py')]);
    t.equal(totals.stdout, (await box.sh('python3 totals.py <orders.csv')).stdout, '--group-by');
    const ids = await onCluster(['a.json', '--', 'jq', '.[].id']);
    t.equal(
      ids.stdout,
      repeat(5000, (id) => `${id}\n`),
      'a JSON array',
    );
    t.ok(worksOf(ids) > 1, 'in several works');
  },
);
