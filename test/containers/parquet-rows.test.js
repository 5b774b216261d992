import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pyarrow } from '../support/pyarrow.js';
import { worksOf } from '../support/records.js';
import { ROOT, lines, test } from '../support/sandbox.js';

const FILES = {
  'tables.py': readFileSync(join(ROOT, 'test/containers/tables.py')),
  'same.py': 'def process_row(row):\n    return row\n',
  'same.mjs': 'export default (record) => record;\n',
};
const python = (box, code) => pyarrow(box, `from tables import *\n${code}`);

test(
  'every type keeps its values on the way through JSON Lines, however it is stored',
  FILES,
  async (t, box) => {
    const ways = {
      snappy: 'compression="snappy", row_group_size=700',
      zstd: 'compression="zstd", data_page_version="2.0", data_page_size=200, write_batch_size=50',
      gzip: 'compression="gzip", use_dictionary=False, write_page_checksum=True, data_page_size=200',
      brotli: 'compression="brotli", store_decimal_as_integer=True, use_compliant_nested_type=False',
      lz4: 'compression="lz4", use_dictionary=False, column_encoding={"int64": "DELTA_BINARY_PACKED", "téxt": "DELTA_BYTE_ARRAY", "double": "BYTE_STREAM_SPLIT"}',
    };
    const writes = Object.entries(ways).map(
      ([name, how]) => `pq.write_table(every_type(2000), "${name}", ${how})`,
    );
    await python(box, writes.join('\n'));
    const jobs = [
      ...Object.keys(ways).map((name) => [name, '--as', 'jsonl', '--', 'cat']),
      ['snappy', '--module', 'same.py'],
      ['zstd', '--module', 'same.mjs'],
    ];
    for (const [index, [input, ...rest]] of jobs.entries()) {
      const run = await box.run([input, '-o', `${index}.parquet`, ...rest]);
      t.same([run.status, run.stderr], [0, ''], `${input} ${rest.join(' ')}`);
    }
    const code = `table = every_type(2000)\nfor n in range(${jobs.length}): print(differences(table, f"{n}.parquet"))`;
    t.same(lines(await python(box, code)), Array(jobs.length).fill('[]'));
  },
);

test('a row is the JSON that a reader expects', FILES, async (t, box) => {
  await python(
    box,
    `import datetime, decimal
when = datetime.datetime(1969, 12, 31, 23, 59, 59, 500)
row = {"n": 2**63 - 1, "price": decimal.Decimal("-0.50"), "x": 2.0, "nan": float("nan"), "at": when, "on": when.date(), "raw": b"\\xff", "in": {"l": [1, None]}}
pq.write_table(pa.Table.from_pylist([row]), "a")
pq.write_table(pa.Table.from_pylist([row]), "spark", use_deprecated_int96_timestamps=True)`,
  );
  const expected =
    '{"n":9223372036854775807,"price":-0.50,"x":2.0,"nan":NaN,"at":"1969-12-31T23:59:59.000500","on":"1969-12-31","raw":{"$base64":"/w=="},"in":{"l":[1,null]}}\n';
  for (const name of ['a', 'spark'])
    t.equal((await box.run([name, '--as', 'jsonl', '--', 'cat'])).stdout, expected, name);
  box.write('m.py', 'def process_row(row):\n    return repr([row["n"], row["price"], row["x"]])\n');
  const typed = await box.run(['a', '--module', 'm.py']);
  t.equal(typed.stdout, "[9223372036854775807, Decimal('-0.50'), 2.0]\n", 'in Python');
  box.write('m.py', 'def process_row(row):\n    return {"n": row["n"], "price": row["price"]}\n');
  await box.run(['a', '--module', 'm.py', '-o', 'out.csv']);
  t.equal(box.read('out.csv'), 'n,price\n9223372036854775807,-0.50\n', 'as CSV');
});

test('one large row group is shared out, from a file, a pipe or a folder', FILES, async (t, box) => {
  await python(
    box,
    'pq.write_table(plain(60000), "a")\nimport os\nos.mkdir("d")\npq.write_table(plain(5), "d/1")\npq.write_table(plain(5, 5), "d/2")',
  );
  box.write('id.py', 'import json\ndef process(record):\n    return str(json.loads(record)["id"])\n');
  const ids = (count) => Array.from({ length: count }, (_, id) => `${id}\n`).join('');
  const run = await box.run(['a', '--module', 'id.py']);
  t.ok(run.stdout === ids(60_000) && worksOf(run) > 3);
  const piped = await box.run(['-', '--module', 'id.py'], { stdin: readFileSync(box.path('a')) });
  t.ok(piped.stdout === ids(60_000), 'a pipe');
  t.equal((await box.run(['d', '--as-one', '--as', 'jsonl', '--', 'jq', '.id'])).stdout, ids(10), '--as-one');
  t.equal(
    (await box.run(['d', '--each', '--', 'printenv', 'GANGSAW_ITEM'])).stdout.length > 0,
    true,
    '--each',
  );
  await box.run(['d', '--module', 'same.py', '-o', 'all.parquet']);
  await box.sh('mv d/1 d/1.parquet; gangsaw d --module same.py --output-dir out');
  const found = await python(
    box,
    'print(differences(plain(10), "all.parquet"), differences(plain(5), "out/1.parquet"))',
  );
  t.equal(found, '[] []\n', 'into one file, and into one for each');
  box.write('bad.py', 'def process_row(row):\n    assert row["id"] != 41\n');
  t.match(
    (await box.run(['a', '--module', 'bad.py', '--retries', '0'])).stderr,
    /a row 42: .*AssertionError/,
  );
});

test('a type that widens, or a key that comes late, loses nothing', FILES, async (t, box) => {
  const early = '{"n":1,"big":1,"mix":1,"o":{"a":1},"l":[],"e":{},"exact":0.5}\n'.repeat(150_000);
  const late =
    '{"n":2.5,"big":18446744073709551616,"mix":"1","o":{"b":"x"},"l":[1],"late":true,"exact":0.12345678901234567890123}';
  box.write('a.jsonl', `\ufeff${early}\r\n${late}`);
  await box.run(['a.jsonl', '-o', 'out.parquet', '--', 'cat']);
  const found = await python(
    box,
    'table = pq.read_table("out.parquet")\nprint(len(table))\nfor row in table.take([0, 150000]).to_pylist(): print(row)',
  );
  t.same(lines(found), [
    '150001',
    "{'n': 1.0, 'big': Decimal('1'), 'mix': '1', 'o': {'a': 1, 'b': None}, 'l': [], 'e': '{}', 'exact': Decimal('0.50000000000000000000000'), 'late': None}",
    "{'n': 2.5, 'big': Decimal('18446744073709551616'), 'mix': '\"1\"', 'o': {'a': None, 'b': 'x'}, 'l': [1], 'e': None, 'exact': Decimal('0.12345678901234567890123'), 'late': True}",
  ]);
});

test("an input's column widens where a module's values do not fit it", FILES, async (t, box) => {
  await python(
    box,
    'pq.write_table(every_type(300).select(["id", "int8", "float", "price", "day"]).drop_null(), "a")',
  );
  box.write(
    'm.py',
    `def process_row(row):
    if row["id"] % 2:
        return {**row, "id": None, "int8": 1000, "float": 0.1, "price": row["price"] / 8, "total": row["price"] * 3}
    return row
`,
  );
  await box.run(['a', '--module', 'm.py', '-o', 'out.parquet']);
  const types = await python(
    box,
    'print(*(f"{f.type}{\'\' if f.nullable else \'!\'}" for f in pq.read_schema("out.parquet")), sep="; ")',
  );
  t.equal(types, 'int64; int64; double; decimal128(38, 5); date32[day]; decimal128(38, 2)\n');
  box.write('none.py', 'def process_row(row):\n    pass\n');
  await box.run(['a', '--module', 'none.py', '-o', 'none.parquet']);
  t.equal(await python(box, 'print(differences(pq.read_table("a")[:0], "none.parquet"))'), '[]\n', 'no rows');
  box.write('t.csv', 'a,b\n1,x\n');
  await box.run(['t.csv', '--module', 'same.py', '-o', 't.parquet']);
  t.equal(
    await python(box, 'print(pq.read_table("t.parquet").to_pylist())'),
    "[{'a': '1', 'b': 'x'}]\n",
    "a CSV's rows",
  );
});

test(
  'output that is no JSON Lines is refused, and kept',
  { a: 'x,y\n', b: '{"a":1}\n[2]\n' },
  async (t, box) => {
    const text = await box.run(['a', '-o', 'a.parquet', '--', 'cat']);
    t.match(text.stderr, /takes Parquet or JSON Lines, and the command prints "x,y\\n"/);
    const late = await box.run(['b', '-o', 'b.parquet', '--', 'cat']);
    t.match(
      late.stderr,
      /line 2 of the output is "\[2\]": it is no JSON object. What was printed is in b.parquet.gangsaw-partial/,
    );
    t.same(
      [text.status, late.status, box.read('a.parquet'), box.read('b.parquet')],
      [125, 125, undefined, undefined],
    );
    t.equal(box.read('b.parquet.gangsaw-partial'), box.read('b'));
  },
);

test('a file that cannot be read fails with 125, and names the cause', FILES, async (t, box) => {
  await python(
    box,
    `import base64, pyarrow.parquet.encryption as pe
pq.write_table(plain(9000), "a", write_page_checksum=True, compression="none")
pq.write_table(pa.table([[1], [2]], ["x", "x"]), "twins")
class Keys(pe.KmsClient):
    def wrap_key(self, key, name): return base64.b64encode(key)
factory = pe.CryptoFactory(lambda _: Keys())
for name in ["sealed", "open-footer"]:
    config = pe.EncryptionConfiguration(footer_key="f", column_keys={"c": ["id"]}, plaintext_footer=name != "sealed")
    pq.write_table(plain(9), name, encryption_properties=factory.file_encryption_properties(pe.KmsConnectionConfig(), config))`,
  );
  await box.sh(
    'head -c -100 a >short; cat a a >twice; cp a flipped; printf XX | dd of=flipped bs=1 seek=900 conv=notrunc; echo "PAR1 gene" >text; : >empty.parquet',
  );
  const causes = {
    short: /it was cut short/,
    twice: /it is several files/,
    flipped: /a page does not match its checksum/,
    sealed: /it is encrypted/,
    'open-footer': /it is encrypted/,
    'empty.parquet': /it was cut short/,
    twins: /two columns are named "x"/,
    text: /--as jsonl needs a Parquet file/,
  };
  for (const [name, cause] of Object.entries(causes)) {
    const run = await box.run([name, '--as', 'jsonl', '--', 'cat']);
    t.same([run.status, cause.test(run.stderr)], [125, true], run.stderr);
  }
  t.equal(
    (await box.run(['text', '--module', 'same.mjs'])).stdout,
    'PAR1 gene\n',
    'text is not taken for Parquet',
  );
});

test("text is not taken for bytes, and Spark's last day stays a time", FILES, async (t, box) => {
  await python(
    box,
    'import datetime\npq.write_table(pa.table({"b": [b"x"], "at": [datetime.datetime(9999, 12, 31)]}), "a", use_deprecated_int96_timestamps=True)',
  );
  box.write('m.py', 'def process_row(row):\n    return {**row, "b": "cafe", "new": row["b"] * 2}\n');
  await box.run(['a', '--module', 'm.py', '-o', 'out.parquet']);
  const found = await python(box, 'print(pq.read_table("out.parquet").to_pylist())');
  t.equal(found, "[{'b': 'cafe', 'at': datetime.datetime(9999, 12, 31, 0, 0), 'new': b'xx'}]\n");
});

test('half of a character is refused, and not replaced', { a: '{"a":"\\ud83d"}\n' }, async (t, box) => {
  const run = await box.run(['a', '-o', 'a.parquet', '--', 'cat']);
  t.match(run, { status: 125, stderr: /line 1 of the output .* holds half of a character/ });
});
