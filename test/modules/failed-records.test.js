import { repeat } from '../support/records.js';
import { clusterTest, lines, seq, test } from '../support/sandbox.js';

/** Each module logs its calls. It fails on a record with `bad` in it, and under ONCE only the first time. */
const CALL = `import os
log = open(os.environ["CALLS"], "a", buffering=1)
def call(record):
    name = record.replace("\\n", "|")
    had_call = "bad" in record and "ONCE" in os.environ and name + "\\n" in list(open(log.name))
    log.write(name + "\\n")
    if "bad" in record and not had_call:
        raise ValueError("no " + record)
    return record
`;
const MODULES = {
  'each.mjs': `import { appendFileSync, readFileSync } from 'node:fs';
    const { CALLS, ONCE } = process.env;
    export default async (record) => {
      const name = record.replaceAll('\\n', '|');
      const hadCall = record.includes('bad') && ONCE && readFileSync(CALLS, 'utf8').split('\\n').includes(name);
      appendFileSync(CALLS, name + '\\n');
      if (record.includes('bad') && !hadCall) throw new Error('no ' + record);
      return record;
    };`,
  'each.py': `${CALL}process = call\n`,
  'yields.py': `${CALL}def process_batch(records):\n    for record in records:\n        yield call(record)\n`,
  'gathers.py': `${CALL}import asyncio
async def one(record):
    return call(record)
async def process_batch(records):
    return await asyncio.gather(*map(one, records), return_exceptions=True)
`,
};
const TEN_BAD = seq(2000).replace(/^\d*[13579]37$/gm, '$& bad');
const isBad = (record) => record.includes('bad');
const textOf = (records) => records.map((record) => `${record}\n`).join('');

/** Runs a module, and adds the calls that it had to the run. */
async function runModule(box, name, flags, options = {}) {
  box.write('calls', '');
  const env = { CALLS: box.path('calls'), ...options.env };
  const run = await box.run(['--module', name, ...flags], { ...options, env });
  const calls = lines(box.read('calls'));
  return Object.assign(run, { good: calls.filter((call) => !isBad(call)), bad: calls.filter(isBad) });
}

function assertTenRejected(t, box, run, name) {
  t.equal(run.status, 123, `${name}: the status`);
  t.equal(run.stdout, textOf(lines(TEN_BAD).filter((line) => !isBad(line))), `${name}: the output`);
  t.equal(box.read('rejects'), textOf(lines(TEN_BAD).filter(isBad)), `${name}: the rejects`);
  t.equal(run.good.length, 1990, `${name}: each good record has one call`);
}

test('under --rejects, only the bad records are repeated', { ...MODULES, f: TEN_BAD }, async (t, box) => {
  for (const name of Object.keys(MODULES))
    assertTenRejected(t, box, await runModule(box, name, ['f', '-j2', '--rejects', 'rejects']), name);
  const flags = ['-', '-j2', '--rejects', 'rejects', '--retries', '0'];
  assertTenRejected(t, box, await runModule(box, 'gathers.py', flags, { stdin: TEN_BAD }), 'a stream');
});

test('a retry repeats only the record that failed', { ...MODULES, f: TEN_BAD }, async (t, box) => {
  for (const name of Object.keys(MODULES)) {
    const run = await runModule(box, name, ['f', '-j2'], { env: { ONCE: '1' } });
    t.equal(run.stdout, TEN_BAD, `${name}: the output`);
    t.equal(run.good.length, 1990, `${name}: each good record has one call`);
    t.equal(run.bad.length, 20, `${name}: each other has two`);
    const { length: starts } = run.all('work-started');
    t.equal(run.all('work-done').length + 10, starts, `${name}: the events come in pairs`);
  }
});

clusterTest('the same holds on a cluster', { ...MODULES, f: TEN_BAD }, {}, async (t, box, cluster) => {
  box.env.CALLS = box.path('calls');
  await cluster.addAgents({ a: 2 });
  for (const name of ['each.mjs', 'each.py', 'gathers.py']) {
    const run = await runModule(box, name, [...cluster.flags, 'f', '--rejects', 'rejects']);
    assertTenRejected(t, box, run, name);
  }
});

test('a failed job keeps all before its record, and resumes there', { ...MODULES }, async (t, box) => {
  box.write('f', `${seq(50)}bad\n${seq(50, 51)}`);
  const flags = ['f', '-j1', '--range-size', '1k', '--retries', '0', '-o', 'out', '--resume'];
  const failed = await runModule(box, 'each.py', flags);
  t.match(failed.stderr, /f line 51 .*ValueError: no bad/, 'the line is named');
  t.equal(box.read('out.gangsaw-partial'), seq(50), 'the output so far');
  t.equal(failed.good.length, 50, 'no later record is run');
  const resumed = await runModule(box, 'each.py', [...flags, '--retries', '1', '--allow-changed'], {
    env: { ONCE: '1' },
  });
  t.equal(box.read('out'), box.read('f'), 'the output');
  t.equal(resumed.good.length, 50, 'only the later records are run');
});

test('a failed record is found in every format', MODULES, async (t, box) => {
  const word = (index) => (index === 0 || index === 17 || index === 39 ? `bad${index}` : `w${index}`);
  const each = (record) => repeat(40, (index) => record(word(index), index));
  box.write(
    'mates.fq',
    each((_, index) => `@r${index}/2\nAC\n+\nII\n`),
  );
  const cases = [
    ['a.txt', `\ufeff${each((text) => `${text}\r\n`)}`],
    ['b.csv', `id,note\n${each((text, index) => `${index},"a\n${text}"\n`)}`],
    ['c.fasta', each((text) => `>${text}\nAC\nGT\n`)],
    ['d.json', `[\n${each((text) => ` {"a": [1, "${text}"]},\n`).slice(0, -2)}\n]\n`],
    ['e', each((text) => `${text}<>`), '--delimiter', '<>'],
    ['g', `h1\nh2\n${each((text) => `${text}\n`)}`, '--header', '2'],
    ['h', each((text, index) => `${index} a\n ${text}\n`), '--record-start', '^[0-9]'],
    [
      'i.csv',
      `k,v\n${each((text, index) => `${index},a\n${index},${text}\n${index},c\n`)}`,
      '--group-by',
      'k',
    ],
    ['j.fq', each((text, index) => `@r${index}/1 ${text}\nAC\n+\nII\n`), 'mates.fq', '--paired'],
  ];
  box.write('same.mjs', 'export default (record) => record;');
  for (const [file, content, ...flags] of cases) {
    box.write(file, content);
    const expected = await box.run([file, ...flags, '--module', 'same.mjs', '-j1']);
    // A record's group runs again with it, as far as it had come.
    const repeats = file === 'i.csv' ? 3 : 0;
    for (const name of ['each.mjs', 'each.py', 'gathers.py']) {
      const all = [file, ...flags, '-j1', '--range-size', '64k'];
      const run = await runModule(box, name, all, { env: { ONCE: '1' } });
      t.equal(run.stdout, expected.stdout, `${name} on ${file}: the output`);
      t.equal(run.bad.length, 6, `${name} on ${file}: the failed records' calls`);
      const runsPastGroup = name === 'gathers.py' && (file === 'i.csv' || file === 'j.fq');
      if (!runsPastGroup)
        t.equal(run.good.length - new Set(run.good).size, repeats, `${name} on ${file}: the repeats`);
    }
  }
});

test('rows keep their place among empty and long ones', {}, async (t, box) => {
  box.write('t.csv', 'a,b\nbad,0\n\n1,2\n3,4,5\n\n6,7\n8,bad\n9,10\n');
  const row = `${CALL}def row_of(row):\n    call(row["a"] + row["b"])\n    return row\n`;
  box.write('row.py', `${row}process_row = row_of\n`);
  box.write('rows.py', `${row}def process_rows(rows):\n    yield from map(row_of, rows)\n`);
  for (const name of ['row.py', 'rows.py']) {
    const run = await runModule(box, name, ['t.csv', '-j1', '--range-size', '1k', '--rejects', 'rejects']);
    t.equal(run.stdout, 'a,b\n1,2\n6,7\n9,10\n', `${name}: the output`);
    t.equal(box.read('rejects'), 'bad,0\n3,4,5\n8,bad\n', `${name}: the rejects`);
    t.same(run.good.sort(), ['12', '67', '910'], `${name}: each good row has one call`);
  }
});

test('a result that cannot be written fails its own record alone', { f: seq(9) }, async (t, box) => {
  box.write('m.py', `${CALL}def process(r):\n    return 5 if call(r) == "5" else r\n`);
  box.write(
    'm.mjs',
    `${MODULES['each.mjs'].replace('return record', "return record === '5' ? '\\ud83d' : record")}`,
  );
  for (const name of ['m.py', 'm.mjs']) {
    const run = await runModule(box, name, [
      'f',
      '--range-size',
      '1k',
      '--rejects',
      'rejects',
      '--retries',
      '0',
    ]);
    t.equal(run.stdout, seq(9).replace('5\n', ''), `${name}: the output`);
    t.equal(run.good.length, 9, `${name}: each record has one call`);
  }
});

test('a batch that raises is repeated, and no other', { f: `${seq(2500)}bad\n` }, async (t, box) => {
  box.write('m.py', `${CALL}def process_batch(records):\n    return [call(record) for record in records]\n`);
  const run = await runModule(box, 'm.py', ['f', '--range-size', '1M'], { env: { ONCE: '1' } });
  t.equal(run.stdout, box.read('f'), 'the output');
  t.equal(run.good.length, 3000, 'the last 500 have two calls');
});
