import { seq, test } from '../support/sandbox.js';

const FILES = { f: seq(5000), 'table.txt': `k,v\n${seq(99).replace(/\n/g, ',x\n')}`, out: 'precious\n' };

function check(box, code, { file = 'f', flags = [] } = {}) {
  const command = ['python3', '-S', '-c', `import csv, sys; ${code}`];
  return box.run(['check', file, ...flags, '--', ...command], { events: false });
}

test('check says that a filter is split, and by what header rule', FILES, async (t, box) => {
  const filter = await check(box, 'print(sys.stdin.read(), end="")');
  t.equal(filter.status, 0, 'status for a filter');
  t.match(filter.stdout, /on 1,0\d\d records[^]*outputs agree/, 'text for a filter');
  const rows = await check(box, '[print(row["k"]) for row in csv.DictReader(sys.stdin)]', {
    file: 'table.txt',
  });
  t.equal(rows.status, 0, 'status for a reader of column names');
  t.match(rows.stdout, /Every work gets a header of 1 record/, 'the header rule');
});

test('check shows what differs, and names a merge that mends it', FILES, async (t, box) => {
  const count = await check(box, 'print(len(list(sys.stdin)))');
  t.equal(count.status, 1, 'status for a count');
  t.match(count.stdout, /line 1:\n {2}whole: "\d+"\n {2}split: "\d+"\n[^]*With --merge sum they/, 'a count');
  const sorted = await check(box, 'sys.stdout.writelines(sorted(sys.stdin, key=int, reverse=True))');
  t.match(sorted.stdout, /With --merge 'sort -rn' they agree/, 'a sort');
  const numbered = await check(box, '[print(*pair) for pair in enumerate(sys.stdin)]');
  t.match(numbered.stdout, /needs the whole input/, 'numbering');
});

test('check judges a pipeline by its leading stages, as a job does', FILES, async (t, box) => {
  const checked = (script) => box.run(['check', 'f', '-c', script], { events: false });
  const known = await checked('cut -c1 | sort | uniq -c | sort -rn');
  t.match(known.stdout, /knows how to split[^]*--dry-run/, 'stages that the table knows');
  const tried = await checked("sh -c 'cat; true' | tac");
  t.match(tried.stdout, /outputs agree/, 'an unknown stage before one that needs the whole input');
});

test('check tries the merge that it is given', FILES, async (t, box) => {
  const count = 'print(len(list(sys.stdin)))';
  t.equal((await check(box, count, { flags: ['--merge', 'sum'] })).status, 0, 'the right merge');
  t.equal((await check(box, count, { flags: ['--merge', 'sort'] })).status, 1, 'a wrong merge');
});

test('check harms no file', FILES, async (t, box) => {
  const writer = 'open("out", "w").write(sys.stdin.read())';
  const run = await check(box, writer);
  t.equal(run.status, 0, 'status');
  const report = await check(box, 'print(len(list(sys.stdin)), file=open("out", "w"))');
  t.match(report.stdout, /writes to out differs/, 'a file that stands in the way is named');
  await check(box, writer, { flags: ['--merge', 'tee out'] });
  await check(box, 'print(sys.stdin.read(), file=open("out", "a")); print(1)');
  t.equal(box.read('out'), 'precious\n', 'the file');
});

test('check reports a command that fails, and one that needs no trial', FILES, async (t, box) => {
  const broken = await check(box, 'sys.exit("broken")');
  t.equal(broken.status, 1, 'status for a failing command');
  t.match(broken.stderr, /broken/, 'its stderr');
  t.match(broken.stdout, /fails on every sample/, 'the cause');
  const known = await box.run(['check', 'f', '--', 'cut', '-c1'], { events: false });
  t.match(known.stdout, /needs no trial/, 'a known command');
});
