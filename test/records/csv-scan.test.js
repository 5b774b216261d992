import { spawnSync } from 'node:child_process';
import t from 'tap';
import { PYTHON, seq } from '../support/box.js';
import { Random } from '../support/random.js';
import { test } from '../support/sandbox.js';
import { agrees } from '../support/scanning.js';

const ORACLE = `import csv, io, json, sys
csv.field_size_limit(10**9)
def ends(text, separators, escape=None):
    stream = io.StringIO(text, newline="")
    rows = csv.reader(iter(stream.readline, ""), delimiter=separators, escapechar=escape)
    return [stream.tell() for _ in rows]
print(json.dumps([ends(**case) for case in json.load(sys.stdin)]))`;

/** The indexes of the cases in which the scanner and Python's csv module end rows differently. */
function disagreements(cases, sizesOf, stride) {
  const ends = JSON.parse(spawnSync(PYTHON, ['-c', ORACLE], { input: JSON.stringify(cases) }).stdout);
  return cases.flatMap(({ text, ...dialect }, index) =>
    agrees({ kind: 'csv', ...dialect }, text, ends[index], sizesOf(), stride) ? [] : [index],
  );
}

const random = new Random(1);
const textOf = (pieces, count) => Array.from({ length: count }, () => random.pick(pieces)).join('');
// Python takes an escape character just after a closing quote for text, and no writer puts one there.
const ESCAPES = ['a\\"', 'a\\\\', 'a\\,', ',\\"', 'a\\\nb', 'a\\b'];

t.test('with an escape character, rows end where Python ends them, at every cut', async (t) => {
  const pieces = ['a', ',', '"', '""', '\n', '\r\n', ...ESCAPES];
  const cases = Array.from({ length: 1000 }, () => ({
    text: textOf(pieces, 20),
    separators: ',',
    escape: '\\',
  }));
  t.same(
    disagreements(cases, () => [random.int(1, 12), random.int(1, 12)]),
    [],
    'the cases that differ',
  );
});

t.test('long spans, which are skipped or read in blocks, end where Python ends them', async (t) => {
  const alphabets = [
    ['a', ',', '"', '""', '\n', '\r\n'],
    // No quote in these settles the state, so every block is read.
    [',"', '\n"', 'a""', 'a', ',', '\n'],
    ['a'.repeat(70), ',"', 'a"', '\n'],
    ['a', ',', '\n'],
  ];
  const cases = alphabets.flatMap((pieces) =>
    Array.from({ length: 8 }, (_, index) =>
      index % 2 === 0
        ? { text: textOf(pieces, 6000).slice(0, 20_000), separators: ',' }
        : { text: textOf([...pieces, ...ESCAPES], 4000).slice(0, 20_000), separators: ',', escape: '\\' },
    ),
  );
  t.same(
    disagreements(cases, () => [random.int(2100, 9000)], 53),
    [],
    'the cases that differ',
  );
});

const ROWS = `n,note\n${seq(30_000).replaceAll('\n', ',"\n"\n')}`;

test('a CSV is cut rightly where WebAssembly is not to be had', { 't.csv': ROWS }, async (t, box) => {
  const args = ['t.csv', '--range-size', '100k', '--merge', 'concat', '--', 'sed', '-n', '$p'];
  const run = await box.run(['--output-header', '0', ...args], { env: { NODE_OPTIONS: '--jitless' } });
  t.equal(run.stdout, '"\n"\n"\n', "each work's last line ends a row");
});
