import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ARROW_PYTHON, PRELUDE, pyarrow } from '../support/pyarrow.js';
import { worksOf } from '../support/records.js';
import { ROOT, awaitVerdicts, lines, test } from '../support/sandbox.js';

awaitVerdicts();

// With threads, pyarrow can hang as it exits after reading a Python buffer. It would also load pandas.
const READ =
  'sys.path.insert(0, "no-pandas")\ntable = pq.ParquetFile(sys.argv[1] if sys.argv[1:] else io.BytesIO(sys.stdin.buffer.read())).read(use_threads=False)\n';
const WRITE = 'pq.write_table(table, sys.argv[2] if sys.argv[2:] else sys.stdout.buffer)\n';
const FILES = {
  'no-pandas/pandas.py': 'raise ImportError',
  'tables.py': readFileSync(join(ROOT, 'test/containers/tables.py')),
  'keep.py': `${PRELUDE}${READ}table = table.filter(pa.array([n % 3 > 0 for n in table["id"].to_pylist()], pa.bool_()))\n${WRITE}`,
  'ids.py': `${PRELUDE}${READ}print("id")\nfor n in table["id"].to_pylist(): print(n)\n`,
};
const KEPT = (table) => `${table}.filter(pa.array([n % 3 > 0 for n in range(6000)]))`;
const SMALL = ['--range-size', '50k'];
const python = (box, code) => pyarrow(box, `from tables import *\n${code}`);
const ids = (count) => `id\n${Array.from({ length: count }, (_, id) => `${id}\n`).join('')}`;

function assertSplit(t, run) {
  t.same([run.status, run.stderr, worksOf(run) > 1], [0, '', true], 'it is split');
}

test('a script gets valid files of some row groups, and its files are joined', FILES, async (t, box) => {
  await python(
    box,
    'pq.write_table(every_type(6000), "a.parquet", row_group_size=1000, write_page_index=True)',
  );
  const piped = await box.run(['a.parquet', '-o', 'piped.parquet', '--', ARROW_PYTHON, 'keep.py']);
  assertSplit(t, piped);
  t.ok(
    piped.all('cuts-checked').some(({ runs, skipped }) => runs > 0 && skipped === 0),
    'its cuts are checked',
  );
  assertSplit(t, await box.run(['a.parquet', '--', ARROW_PYTHON, 'keep.py', 'a.parquet', 'own.parquet']));
  const code = `table = ${KEPT('every_type(6000)')}\nprint(differences(table, "piped.parquet"), differences(table, "own.parquet"))`;
  t.equal(await python(box, code), '[] []\n');
});

test('text keeps its header once, and --batch cuts inside a row group', FILES, async (t, box) => {
  await python(
    box,
    'pq.write_table(plain(6000), "a", row_group_size=1500)\npq.write_table(plain(250), "one")',
  );
  const run = await box.run(['-', '--split', ...SMALL, '--', ARROW_PYTHON, 'ids.py'], {
    stdin: readFileSync(box.path('a')),
  });
  assertSplit(t, run);
  t.ok(run.stdout === ids(6000));
  const count = `${PRELUDE}${READ}print(len(table))`;
  const batches = await box.run([
    'one',
    '--batch',
    '100',
    '--merge',
    'concat',
    '--',
    ARROW_PYTHON,
    '-c',
    count,
  ]);
  t.same(lines(batches.stdout), ['100', '100', '50']);
  const whole = await box.run(['one', '--', ARROW_PYTHON, 'ids.py']);
  t.equal(whole.stdout, ids(250));
  t.match(whole.stderr, /running as one work: it has one row group \(--batch N/);
});

test('a script that carries state over a cut gets the serial run', FILES, async (t, box) => {
  await python(box, 'pq.write_table(plain(60000), "a", row_group_size=15000)');
  const latch = `${PRELUDE}${READ}seen = False\nfor n in table["id"].to_pylist():\n    print(n, seen)\n    seen |= n == 14990`;
  box.write('latch.py', latch);
  const run = await box.run(['a', ...SMALL, '-o', 'out', '--', ARROW_PYTHON, 'latch.py']);
  t.equal(run.all('fell-back').length, 1, run.stderr);
  t.ok(box.read('out') === (await box.sh(`${ARROW_PYTHON} latch.py a`)).stdout);
});

test('works whose types differ are not joined', FILES, async (t, box) => {
  await python(box, 'pq.write_table(plain(60000), "a", row_group_size=15000)');
  box.write(
    'infers.py',
    `${PRELUDE}${READ}table = pa.table({"x": table["id"].cast("int64" if 37001 in table["id"].to_pylist() else "int32")})\n${WRITE}`,
  );
  const run = await box.run(['a', ...SMALL, '--', ARROW_PYTHON, 'infers.py']);
  t.match(run.stderr, /their Parquet schemas differ at "x"/);
  const serial = await box.spawn(ARROW_PYTHON, ['infers.py', 'a']).finish();
  t.ok(run.status === 0 && run.raw.equals(serial.raw), 'stdout has the serial run alone');
  const untried = await box.run(['a', '--split', ...SMALL, '-o', 'out', '--', ARROW_PYTHON, 'infers.py']);
  t.same([untried.status, box.read('out')], [125, undefined], 'under --split');
});

test(
  "several inputs' files become one, and a work with no rows has no say in the types",
  FILES,
  async (t, box) => {
    const writes = [0, 1, 2].map(
      (part) => `pq.write_table(plain(2000, ${2000 * part}), "d/${part}", row_group_size=500)`,
    );
    await python(box, `import os\nos.mkdir("d")\n${writes.join('\n')}`);
    box.write(
      'late.py',
      `${PRELUDE}${READ}table = pa.Table.from_pylist([r for r in table.to_pylist() if r["id"] >= 2500])\n${WRITE}`,
    );
    const run = await box.run([
      'd',
      '--split',
      '--range-size',
      '20k',
      '-o',
      'all.parquet',
      '--',
      ARROW_PYTHON,
      'late.py',
    ]);
    assertSplit(t, run);
    t.equal(await python(box, 'print(differences(plain(3500, 2500), "all.parquet"))'), '[]\n');
    const joined = await box.run(['d', '--as-one', '--', ARROW_PYTHON, 'ids.py']);
    t.same([joined.status, /cannot be read as one/.test(joined.stderr)], [125, true]);
  },
);

test('pandas reads what its works have written', FILES, async (t, box) => {
  await python(box, 'plain(6000).to_pandas().to_parquet("a", row_group_size=1500)');
  box.write(
    'job.py',
    'import sys, pandas\nframe = pandas.read_parquet(sys.argv[1])\nframe.assign(twice=frame.score * 2).to_parquet(sys.argv[2])\n',
  );
  assertSplit(
    t,
    await box.run(['a', '--split', ...SMALL, '-o', 'out', '--', ARROW_PYTHON, 'job.py', '{in}', '{out}']),
  );
  await box.spawn(ARROW_PYTHON, ['job.py', 'a', 'serial']).finish();
  t.equal(
    await python(
      box,
      'import pandas\nprint(pandas.read_parquet("out").equals(pandas.read_parquet("serial")))',
    ),
    'True\n',
  );
});

test('an index that pandas keeps only in the footer is not lost', FILES, async (t, box) => {
  await python(
    box,
    'import pandas\npandas.DataFrame({"v": range(6000)}, pandas.RangeIndex(7, 12007, 2, name="id")).to_parquet("a", row_group_size=1500)',
  );
  const script = 'import sys, pandas\nprint(pandas.read_parquet(sys.argv[1]).index)';
  const run = await box.run(['a', '--split', ...SMALL, '--', ARROW_PYTHON, '-c', script, '{in}']);
  t.equal(run.stdout, "RangeIndex(start=7, stop=12007, step=2, name='id')\n");
  t.equal((await box.run(['a', '--as', 'jsonl', '--', 'tail', '-n1'])).stdout, '{"v":5999,"id":12005}\n');
});
