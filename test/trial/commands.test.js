// Commands that a split on faith gets wrong, with the real tools.
import { gunzipSync } from 'node:zlib';
import tap from 'tap';
import { assertOutput } from '../support/cluster.js';
import { PYTHON, awaitVerdicts, seq, test } from '../support/sandbox.js';
import { assertOneWork, assertSplit, runLikeSerial, serialOutput } from './assertions.js';
import { INPUTS, rows } from './inputs.js';

awaitVerdicts();

const f = seq(30_000);
const python = (...statements) => ['--', PYTHON, '-c', ['import sys', ...statements].join('\n')];

tap.jobs = 2;

// The scripts of scripts.test.js take a mean, number, deduplicate, group, zip and close with a line.
test('Python that counts or sorts runs as one work', { f }, async (t, box) => {
  const counted = await runLikeSerial(t, box, 'f', python('print(sum(1 for _ in sys.stdin))'));
  assertOneWork(t, counted, /differs when a sample is cut.*--merge sum would add its numbers up/);
  assertOneWork(t, await runLikeSerial(t, box, 'f', python('sys.stdout.writelines(sorted(sys.stdin))')));
});

test('a banner is printed once', { f }, async (t, box) => {
  const banner = python('print("# tagger 1.0")', 'for line in sys.stdin: print("n", line, end="")');
  assertSplit(t, await runLikeSerial(t, box, 'f', banner));
  assertSplit(t, await runLikeSerial(t, box, 'f', banner, ['--output-header', '1']));
  const untried = await runLikeSerial(t, box, 'f', banner, ['--output-header', '1', '--split']);
  t.ok(untried.all('work-done').length > 1, '--output-header needs no trial, and no header in the input');
});

test("minimap2's SAM header is printed once", INPUTS, async (t, box) => {
  const reads = INPUTS['reads.fq'].split('\n').filter((_, line) => line % 4 === 1);
  box.write('ref.fa', `>ref\n${reads.join('')}\n`);
  box.write(
    'long.fa',
    rows(900, (row) => `>r${row}\n${reads.slice(row, row + 6).join('')}`),
  );
  assertSplit(t, await runLikeSerial(t, box, 'long.fa', ['--', 'minimap2', '-a', 'ref.fa', '-']));
});

test('a script that takes the first line for itself loses no row', INPUTS, async (t, box) => {
  const skips = python('sys.stdin.readline()', 'sys.stdout.writelines(sys.stdin)');
  assertSplit(t, await runLikeSerial(t, box, 'book.txt', skips));
  box.write('t.txt', INPUTS['people.csv']);
  const byName = python('import csv', 'for row in csv.DictReader(sys.stdin): print(row["name"])');
  assertSplit(t, await runLikeSerial(t, box, 't.txt', byName));
});

test('a command that writes its own file writes all of it', { f, 'o/.keep': '' }, async (t, box) => {
  const job = [...python('open(sys.argv[2], "w").writelines(sys.stdin)'), '-o', 'out'];
  assertSplit(t, await box.run(['f', '-j', '2', ...job]));
  t.ok(box.read('out') === f, "the script's file is whole");
  await box.run(['f', '-j', '2', '-c', 'grep 7 >"$OUT"'], { env: { OUT: 'sevens' } });
  t.ok(box.read('sevens') === (await serialOutput(box, 'f', ['-c', 'grep 7'])), 'so is one in a variable');
  await box.run(['f', '-j', '2', '-c', 'cat >o/$GANGSAW_FILE']);
  t.ok(box.read('o/f') === f, 'and one named after the input');
});

test("cutadapt's -o file is whole", INPUTS, async (t, box) => {
  const cutadapt = (output) => ['--', 'cutadapt', '--quiet', '-a', 'ACGTA', '-o', output, '-'];
  await serialOutput(box, 'reads.fq', cutadapt('serial.fq'));
  assertSplit(t, await box.run(['reads.fq', '-j', '2', ...cutadapt('out.fq')]));
  t.ok(box.read('out.fq') === box.read('serial.fq'), "it holds the serial run's bytes");
});

test('every row reaches a database once', INPUTS, async (t, box) => {
  const toSql = python(
    'import pandas, sqlite3',
    'pandas.read_csv(sys.stdin).to_sql("t", sqlite3.connect("b.db"), if_exists="replace")',
  );
  for (const [database, command] of [
    ['a.db', ['--', 'sqlite3', 'a.db', '.import --csv /dev/stdin t']],
    ['b.db', toSql],
  ]) {
    assertOutput(t, await box.run(['people.csv', '-j', '2', ...command]), '', /one work.* [ab]\.db\b/);
    const counts = await box.sh(`sqlite3 ${database} 'select count(*), count(distinct id) from t'`);
    t.equal(counts.stdout, '6000|6000\n', `${database} has each row once`);
  }
});

const lateGap = `id,n\n${rows(20_000, (row) => `${row},1`)}20000,\n`;

test('one empty cell never makes pandas print 1 here and 1.0 there', { 't.csv': lateGap }, async (t, box) => {
  const copy = python('import pandas', 'pandas.read_csv(sys.stdin).to_csv(sys.stdout, index=False)');
  const run = await box.run(['t.csv', '-j', '2', ...copy]);
  if (run.status === 0) return assertOutput(t, run, lateGap.replaceAll(',1\n', ',1.0\n'), /one work/);
  t.equal(run.status, 125, 'the job fails');
  t.match(run.stderr, /the trial printed "(\d+,\d+)" .* the real run is "\1\.0"/, 'and says what differed');
});

test('a script that fails on a header alone is split', INPUTS, async (t, box) => {
  const predict = python(
    'ages = [int(line.split(",")[2]) for line in sys.stdin.readlines()[1:]]',
    'if not ages: raise ValueError("Found array with 0 sample(s)")',
    'print("prediction", *(age > 40 for age in ages), sep="\\n")',
  );
  const run = await runLikeSerial(t, box, 'people.csv', predict);
  assertSplit(t, run);
  t.equal(run.stderr, '', 'there is no traceback');
});

test('compressed output is compared decompressed', { f }, async (t, box) => {
  const packs = python('import gzip', 'sys.stdout.buffer.write(gzip.compress(sys.stdin.buffer.read()))');
  const run = await box.run(['f', '-j', '2', ...packs]);
  assertSplit(t, run);
  t.ok(gunzipSync(run.raw).toString() === f, 'it decompresses to the input');
});

const files = {
  f,
  'people.csv': INPUTS['people.csv'],
  dna: rows(8000, (row) => row.toString(4).replace(/\d/g, (digit) => 'ACGT'[digit])),
  columns: rows(8000, (row) => `a B${row} c d ${row}`),
  'tall.csv': `"a\nb",c\n${rows(12_000, (row) => `${row},x`)}`,
  'rna.fa': `>a\nACGU\n${'>b\nAACC\n'.repeat(12_000)}`,
};

test("Miller's other formats, and its programs in files, are tried", files, async (t, box) => {
  box.write('twice.mlr', '$twice = $1 * 2');
  box.write('total.mlr', '@total += $1; $total = @total');
  const put = (file) => runLikeSerial(t, box, 'f', ['--', 'mlr', '--inidx', '--ojsonl', 'put', '-f', file]);
  assertSplit(t, await put('twice.mlr'));
  assertOneWork(t, await put('total.mlr'));
});

for (const [input, ...command] of [
  ['f', '--', 'timeout', '--kill-after=5', '60', 'wc', '-l'],
  ['f', '--', 'nice', '-19', 'sort'],
  ['f', '-c', 'taskset -c "$(grep -Po "Cpus_allowed_list:\\s*\\K\\d+" /proc/self/status)" sort'],
  ['f', '--', 'ruby', '-ne', 'END{puts $.}'],
  ['people.csv', '--', 'csvsort', '-I', '-y0', '-c', 'name'],
  ['f', '-c', 'echo title; cut -c1'],
  ['f', '-c', 'read -r h; cut -c1'],
  ['f', '-c', 'S=sort; $S'],
  ['dna', '-c', "tr -d '\\n' | tr ACGT TGCA | rev"],
  ['columns', '--', 'awk', '{print tolower($2) n++}'],
  ['columns', '--', 'awk', '{$5+=1; OFS="\\t"; print}'],
  ['tall.csv', '--', 'mlr', '--csv', 'cat'],
  ['rna.fa', '--', 'seqkit', 'seq', '-p'],
])
  test(`${command.slice(1).join(' ')} prints the serial run's bytes`, files, async (t, box) => {
    await runLikeSerial(t, box, input, command);
  });
