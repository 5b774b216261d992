// State that only a few of the input's records set off.
import tap from 'tap';
import { RareRecords } from '../../dist/lib/src/records/rare-records.js';
import { PYTHON, awaitVerdicts, test } from '../support/sandbox.js';
import { assertOneWork, assertSplit, runLikeSerial } from './assertions.js';

awaitVerdicts();
tap.jobs = 2;

/** So many lines by `lineOf`, with the `odd` ones in their places. */
function linesOf(count, lineOf, odd) {
  return Array.from({ length: count }, (_, index) => `${odd[index] ?? lineOf(index)}\n`).join('');
}

const FILES = {
  'a.jsonl': linesOf(14_000, (n) => `{"id": ${n}}`, {
    2111: '{"id": 21',
    7003: '{"id": 70',
    12_345: '{"id": 1',
  }),
  'a.csv': `id,size\n${linesOf(70_000, (n) => `${n},${n % 97}`, { 23_456: '23456,', 61_111: '61111,' })}`,
  'a.log': linesOf(50_000, (n) => `request ${n}`, { 11_111: '[maintenance]' }),
  'users.log': linesOf(600_000, (n) => `GET user${n % 9973} /item/${n} 200`, {
    412_345: 'BAN user77 /item/1 200',
  }),
  'a.faa': linesOf(
    30_000,
    (n) => `>p${n}\nM${String(n + 1e5).replace(/\d/g, (digit) => 'ACDEFGHIKL'[digit])}`,
    { 21_111: '>p21111\nMCDXCCC' },
  ),
};

const forEachObject = (onBad, after = '') => `import json, sys
bad = 0
for number, line in enumerate(sys.stdin, 1):
    try: print(json.loads(line)['id'])
    except ValueError: bad += 1; ${onBad}
${after}`;
const inPandas = (change) => `import pandas, sys
table = pandas.read_csv(sys.stdin)
${change}.to_csv(sys.stdout, index=False)`;

for (const [what, input, script] of [
  ['the numbers of broken lines', 'a.jsonl', forEachObject("print('bad line', number)")],
  ['a count of broken lines', 'a.jsonl', forEachObject("print('bad', bad)")],
  ['a limit on broken lines', 'a.jsonl', forEachObject('pass', 'sys.exit(bad > 5)')],
  ["a blank cell's effect on its column's type", 'a.csv', inPandas('table')],
  ['a mean in place of a blank cell', 'a.csv', inPandas('table.astype(float).fillna(table.mean())')],
  [
    'a title that holds for all later lines',
    'a.log',
    "import sys\nmode = ''\nfor line in sys.stdin:\n    if line[0] == '[': mode = line.strip()\n    print(mode, line, end='')",
  ],
  [
    'what one record of a large input means for one user',
    'users.log',
    "import sys\nbanned = set()\nfor line in sys.stdin:\n    verb, user = line.split()[:2]\n    if verb == 'BAN': banned.add(user)\n    if user not in banned: sys.stdout.write(line)",
  ],
  [
    'a count of records with an odd letter',
    'a.faa',
    "import sys\nodd = 0\nfor line in sys.stdin:\n    odd += 'X' in line\n    print(odd if 'X' in line else line)",
  ],
])
  test(`the trial sees ${what}`, FILES, async (t, box) => {
    assertOneWork(t, await runLikeSerial(t, box, input, ['--', PYTHON, '-c', script]));
  });

test('a script that takes a rare record by itself is split', FILES, async (t, box) => {
  assertSplit(t, await runLikeSerial(t, box, 'a.jsonl', ['--', PYTHON, '-c', forEachObject("print('bad')")]));
});

test('so is one that fails on a rare record, for --rejects to find', FILES, async (t, box) => {
  const run = await box.run(['a.jsonl', '-j2', '--rejects', 'r', '--', PYTHON, '-c', forEachObject('raise')]);
  t.equal(run.status, 123, 'the status');
  t.equal(box.read('r'), '{"id": 21\n{"id": 70\n{"id": 1\n', 'the bad records');
  t.ok(run.all('trial-ended')[0].records > 90, 'its sample is as large as any');
});

tap.test('which records are rare', async (t) => {
  const rareIn = (common, odd, separator) => {
    const bytes = Buffer.from(common.repeat(50) + odd.join(common) + common.repeat(50));
    const rare = new RareRecords(separator);
    for (const { index, 0: line } of bytes.toString('latin1').matchAll(/[^\n]*\n/g))
      rare.add(bytes, index, index + line.length, index);
    return rare.find(9).map(({ offset, length }) => bytes.toString('utf8', offset, offset + length));
  };
  const lines = [
    '\n',
    '  at frame 7\n',
    '7 warn 12\n',
    '7 info 12:\n',
    '7 info 1 2\n',
    '7 info 12345678901\n',
  ];
  t.same(rareIn('7 info 12\n', [...lines, '8 info 345\r\n']).sort(), lines.sort(), 'among lines');
  const rows = ['10,,x\n', '1,2.5,x\n', '1,2,x,\n', 'n/a,2,x\n', '1,2,y\n'];
  t.same(rareIn('1,2,x\n', [...rows, '3,45,x\r\n'], ',').sort(), rows.sort(), 'among rows');
});

const BROKEN = Object.fromEntries(
  ['{', '[', '"', '{x', '{"', '}', ':'].map((text, n) => [1000 + 2000 * n, text]),
);

test(
  'a limit that the rare records pass together is no bad record',
  { f: linesOf(14_000, (n) => `{"id": ${n}}`, BROKEN) },
  async (t, box) => {
    box.write('job.py', forEachObject('bad > 5 and sys.exit(3)'));
    const run = await box.run(['f', '-j4', '--', PYTHON, 'job.py']);
    t.match(run, { status: 3, stderr: /running as one work: the command fails on a whole sample/ });
  },
);
