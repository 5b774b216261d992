import { seq, test } from '../support/sandbox.js';

const SPLIT = ['f', '--range-size', '2000'];
const SUM = '{s += $1} END {print s}';
const reads = (count, bases = 'ACGT\n', qualities = '@III\n') =>
  Array.from({ length: count }, (_, index) => `@r${index}\n${bases}+\n${qualities}`).join('');

/** Runs awk both ways, and gives gangsaw's run once it is seen to agree. */
async function agreeing(t, box, program, flags = SPLIT) {
  const run = await box.run([...flags, '--', 'awk', program]);
  const serial = await box.spawn('sh', ['-c', `awk "$0" <${flags[0]}`, program]).finish();
  t.strictSame([run.status, run.stdout], [serial.status, serial.stdout], program);
  return run;
}

test('totals are split, with no notice', { f: seq(3000), empty: '' }, async (t, box) => {
  const run = await agreeing(t, box, 'NR > 1 {s[$1 % 7] += $1} END {for (k in s) print k, s[k], NR}');
  t.ok(run.all('work-done').length > 5);
  t.equal(run.stderr, '');
  await agreeing(t, box, `BEGIN {print "sum"} ${SUM}`, ['empty']);
  await agreeing(t, box, '{s += $1} END {print s; exit 3}');
  await agreeing(t, box, '{$1 = "x"} END {print gensub("q", "b", 1)}');
  await agreeing(t, box, '$1 == 77 {split("a:b", parts, /:/, between)} END {print between[1]}');
});

test('what cannot be exact starts over, and the notice names the variable', {}, async (t, box) => {
  const cases = [
    ['0.1\n', SUM, /starting over as one work: awk adds a fraction to s,/],
    ['9007199254740000\n', SUM, /awk's sums in s may pass 2\^53/],
    ['-9007199254740000\n9007199254740000\n', SUM, /awk's sums in s may pass 2\^53/],
    ['5x\n', '$1 > most {most = $1} END {print most}', /awk compares most with what is no number/],
    ['0.5\n', '{a[+$1]++} END {for (k in a) print k}', /awk's array a has a key that cannot be handed on/],
  ];
  for (const [odd, program, notice] of cases) {
    box.write('f', seq(1500) + odd + seq(1500));
    t.match((await agreeing(t, box, program)).stderr, notice);
  }
  box.write('f', seq(400_000));
  const run = await agreeing(t, box, '{a[$1]++} END {print a[7]}', ['f', '--range-size', '2M']);
  t.match(run.stderr, /awk's array a gets a new key on so many lines/);
});

test('a variable that ties lines together is named', { f: seq(3000) }, async (t, box) => {
  const run = await agreeing(t, box, '{gaps += $1 - last; last = $1} END {print gaps}');
  t.match(run.stderr, /running as one work: awk may carry the variable last from one line to the next/);
});

test('a job that could not start over is one work', { f: `${seq(3000)}0.5\n` }, async (t, box) => {
  for (const flags of [
    ['--retries', '0'],
    ['--rejects', 'bad'],
  ])
    t.match((await agreeing(t, box, SUM, [...SPLIT, ...flags])).stderr, /one work.*: awk's totals/);
  const piped = await box.sh(`cat f | gangsaw - --range-size 2000 -- awk '${SUM}'`);
  t.equal(piped.stdout, '4.5015e+06\n');
  t.match(piped.stderr, /a pipe cannot be read again/);
});

test('a first line that lies in a later work is still the first', { f: seq(3000) }, async (t, box) => {
  const script = `grep 299 | awk 'NR > 1 {s += $1} END {print s}'`;
  const run = await box.run(['f', '--range-size', '500', '-c', script]);
  t.equal(run.stdout, (await box.sh(`<f ${script}`)).stdout);
});

test('an awk that fails never gets to END', { f: seq(3000) }, async (t, box) => {
  const program = 'BEGIN {print "title"} NR == 1 {print} {s += 0 * (1 % ($1 - 2000))} END {print "end"}';
  const run = await box.run([...SPLIT, '--retry-delay', '0', '--', 'gawk', program]);
  t.strictSame([run.status, run.stdout], [2, 'title\n1\n']);
  t.match(run.stderr, /division by zero/);
});

test('a resumed job adds up the works of both runs', { f: seq(3000), broken: '' }, async (t, box) => {
  // The last stage fails until the file is gone, and the works are then all in the journal.
  const args = [...SPLIT, '-o', 'out', '--resume', '-c', `awk '${SUM}' | { cat; ! ls broken; } 2>&-`];
  t.equal((await box.run(args)).status, 1);
  await box.sh('rm broken');
  const resumed = await box.run(['--allow-changed', ...args]);
  t.strictSame([resumed.status, box.read('out'), resumed.all('work-done').length], [0, '4501500\n', 0]);
});

test('NR % 4 is split on FASTQ alone', { 'r.fq': reads(400), f: seq(3000) }, async (t, box) => {
  const programs = [
    'NR % 4 == 2',
    'NR % 4 == 1 {title = $0} NR % 4 == 0 {print title, $0}',
    'NR % 4 == 2 {bases += length} END {print bases, NR / 4}',
  ];
  const flags = ['r.fq', '--range-size', '1000'];
  for (const program of programs) {
    const run = await agreeing(t, box, program, flags);
    t.ok(run.all('work-done').length > 4);
    t.equal(run.stderr, '');
    t.equal((await agreeing(t, box, program)).all('work-done').length, 1);
  }
  // One read of six lines shifts all that follow.
  box.write('r.fq', reads(200) + reads(1, 'AC\nGT\n', 'II\nII\n') + reads(200));
  for (const program of programs) await agreeing(t, box, program, flags);
});
