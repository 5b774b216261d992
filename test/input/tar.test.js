import { readFileSync } from 'node:fs';
import { seq, test } from '../support/sandbox.js';

const TABLE = `id,note\n${seq(60_000).replaceAll('\n', ',"a\nb"\n')}`;
const FILES = { 'd/t.csv': TABLE, 'd/u.csv': 'id,note\n7,last', 'd/._t.csv': 'fork', 'd/empty': '' };
const IDS = [
  '--',
  'python3',
  '-c',
  'import csv, sys\nfor row in csv.DictReader(sys.stdin): print(row["id"])',
];

test('a tar of one file is that file, however it is packed', FILES, async (t, box) => {
  const long = `d/${'n'.repeat(150)}.csv`;
  box.write(long, TABLE);
  const scripts = [
    'tar cf a --no-recursion d d/._t.csv d/t.csv',
    'tar czf a d/t.csv',
    'tar cf a --format=v7 d/t.csv',
    `tar cf - --format=pax ${long} | zstd >a`,
    `tar cf - --format=gnu ${long} | bgzip >a`,
    'gzip -k d/t.csv; ln -s t.csv d/link; tar cf a --format=ustar d/link d/t.csv.gz',
  ];
  for (const script of scripts) {
    await box.sh(script);
    const run = await box.run(['a', '--split', '--range-size', '100k', ...IDS]);
    t.ok(run.stdout === seq(60_000) && run.all('work-done').length > 5, `${script} ${run.stderr}`);
  }
  const piped = await box.run(['-', '--', 'cat'], { stdin: readFileSync(box.path('a')) });
  t.ok(piped.stdout === TABLE, 'through a pipe');
  t.equal((await box.sh('gangsaw a --format bytes -- cat | cmp - a')).status, 0, '--format bytes leaves it');
});

test('a tar of several files needs --as-one', FILES, async (t, box) => {
  await box.sh('tar czf a.tgz d/t.csv d/empty d/u.csv');
  const refused = await box.run(['a.tgz', '-o', 'out', '--', 'cat']);
  t.match(refused.stderr, /several files, such as "d\/t.csv" and "d\/empty"; give --as-one/);
  t.same([refused.status, box.read('out')], [125, undefined]);
  const inWork = await box.run(['a.tgz', '--', 'tac']);
  t.match(inWork.stderr, /^gangsaw: a.tgz: it is a tar archive of several/m, 'no range is blamed');
  t.ok((await box.run(['a.tgz', '--as-one', '--', 'cat'])).stdout === `${TABLE}7,last`);
});

test('what cannot be read whole fails with 125, and names the cause', FILES, async (t, box) => {
  const cases = [
    ['tar cf - d/t.csv | head -c 300000 >a', /damaged: it was cut short/],
    ['tar cf - d/u.csv d/t.csv | head -c 1024 >a', /damaged: it was cut short/],
    ['tar cf a d/u.csv d/t.csv; printf X | dd of=a bs=1 seek=1030 conv=notrunc', /damaged: checksum/],
    ['tar cf - d/u.csv >a; tar cf - d/u.csv >>a', /damaged: more follows its end/],
    ['tar -c -b1 -f - d/u.csv >a; tar cf - d/u.csv >>a', /damaged: more follows its end/],
    ['ln d/u.csv d/again; tar cf a d/u.csv d/again', /"d\/again" in this tar archive is a hard link/],
    ['truncate -s 1M holes; tar cSf a holes', /"holes" in this tar archive is a sparse file/],
    ['tar cSf a --format=pax holes', /is a sparse file/],
  ];
  for (const [script, cause] of cases) {
    await box.sh(script);
    const run = await box.run(['a', '--as-one', '--', 'cat']);
    t.same([run.status, cause.test(run.stderr)], [125, true], `${script}: ${run.stderr}`);
  }
});

test("a member's path does not name its output", { 'in/keep': '', rows: 'a\n' }, async (t, box) => {
  await box.sh('tar czPf in/x.txt.tar.gz --transform s,rows,../../escaped, rows');
  await box.run(['in/x.txt.tar.gz', '--output-dir', 'deep/out', '--', 'cat']);
  t.same(box.list(), ['deep', 'in', 'rows']);
  t.equal((await box.sh('zcat deep/out/x.txt.gz')).stdout, 'a\n');
});
