import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Random } from '../support/random.js';
import { runWithSmallTmpdir } from '../support/small-tmpdir.js';
import { PYTHON, clusterTest, kill, lines, seq, test, until } from '../support/sandbox.js';

const SMALL = ['--range-size', '100'];
const worksOf = (run) => run.all('work-done').length;
const matching = (text, pattern) => text.replace(/.*\n/g, (line) => (pattern.test(line) ? line : ''));
const EVEN = /[02468]$/m;
const ODD = /[13579]$/m;

/** Puts a table's even rows in one file and its odd rows in another, each under the header. */
const PARTITION = `import sys
source, even, odd = sys.argv[1:]
with open(source) as rows, open(even, 'w') as evens, open(odd, 'w') as odds:
    header = next(rows)
    evens.write(header)
    odds.write(header)
    for row in rows:
        (odds if int(row) % 2 else evens).write(row)
`;
const TABLE = { 'f.csv': `n\n${seq(300)}`, 'p.py': PARTITION };
const PARTITION_COMMAND = ['--', PYTHON, 'p.py', '{in}', '{out}', '{out:odd.csv}'];

function checkPartition(t, box, run) {
  t.equal(run.status, 0, 'the status');
  t.equal(run.stdout, `n\n${matching(seq(300), EVEN)}`, 'the main output');
  t.equal(box.read('odd.csv'), `n\n${matching(seq(300), ODD)}`, 'the further output');
  t.ok(worksOf(run) > 1, 'in several works');
}

test('{in} is a real file with the extension, and stdin is empty', {}, async (t, box) => {
  box.write('reads.txt.gz', gzipSync(seq(3)));
  const run = await box.run(['reads.txt.gz', '-c', 'test -f {in}; basename {in}; wc -c; cat {in}']);
  t.equal(run.stdout, `reads.txt\n0\n${seq(3)}`, 'what the command finds');
  const piped = await box.run(['-', '--format', 'csv', '--', 'basename', '{in}'], { stdin: 'a\n' });
  t.equal(piped.stdout, 'stdin.csv\n', 'the name for stdin');
});

test('{out} is the output, and stdout goes to stderr', { f: seq(200) }, async (t, box) => {
  const run = await box.run(['f', ...SMALL, '-c', 'echo copying; dd status=none if={in} of={out}']);
  t.equal(run.stdout, seq(200), 'the output');
  t.equal(run.stderr, 'copying\n'.repeat(worksOf(run)), 'stderr');
  t.ok(worksOf(run) > 1, 'in several works');
  await box.run(['f', '-o', 'o.tsv.gz', '--', 'sh', '-c', 'cat >/dev/null; basename "$0" >"$0"', '{out}']);
  t.equal(gunzipSync(readFileSync(box.path('o.tsv.gz'))).toString(), 'out.tsv\n', "the output's extension");
});

test("no placeholder is looked for in quotes or a known command's program", {}, async (t, box) => {
  box.write('f', '{"out":1,"in":2}\n');
  for (const [command, expected] of [
    [['--', 'jq', '-c', '{out}'], '{"out":1}\n'],
    [['--', 'jq', '-sc', '--arg', 'a', 'b', '{out:.[0].in}', '{in}'], '{"out":2}\n'],
    [['-c', 'jq -c {in} {in}'], '{"in":2}\n'],
    [['--', 'grep', '-c', '-v', '-e', '{in}', '{in}'], '1\n'],
    [['-c', `cat >/dev/null; echo '{in}' "{out}" x{in}`], '{in} {out} x{in}\n'],
  ])
    t.equal((await box.run(['f', ...command])).stdout, expected, command.join(' '));
});

test('a known command with {in} is split and merged as with stdin', { f: seq(200) }, async (t, box) => {
  const run = await box.run(['f', ...SMALL, '--', 'sort', '-nr', '{in}']);
  const serial = (await box.sh('sort -nr f')).stdout;
  t.equal(run.stdout, serial, 'the output');
  t.ok(worksOf(run) > 1, 'in several works');
  t.match((await box.run(['f', ...SMALL, '--', 'wc', '-l', '{in}'])).stdout, /^200 \S+\n$/, 'wc');
  for (const script of ['cat {in} | sort -nr', 'rev {in} | rev | sort -nr >{out}'])
    t.equal((await box.run(['f', ...SMALL, '--split', '-c', script])).stdout, serial, script);
});

for (const flags of [[], ['--split'], ['--split', '--output-header', '1']]) {
  test(`each output has its header once: ${flags.join(' ') || 'tried'}`, TABLE, async (t, box) => {
    checkPartition(t, box, await box.run(['f.csv', ...SMALL, ...flags, ...PARTITION_COMMAND]));
    t.same(box.list(), ['f.csv', 'odd.csv', 'p.py'], 'no side file is left');
  });
}

clusterTest('placeholders work on a cluster', TABLE, { a: 1, b: 1 }, async (t, box, cluster) => {
  checkPartition(t, box, await box.run([...cluster.flags, 'f.csv', ...SMALL, ...PARTITION_COMMAND]));
});

test(
  'a further output joins all jobs, and is packed by its name',
  { a: seq(90), b: seq(9) },
  async (t, box) => {
    const run = await box.run(['a', 'b', ...SMALL, '--split', '-c', 'tee >(sleep 0.05; cat >{out:copy.gz})']);
    t.equal(run.stdout, seq(90) + seq(9), 'the main output');
    t.equal(gunzipSync(readFileSync(box.path('copy.gz'))).toString(), seq(90) + seq(9), 'the further output');
  },
);

test('a further output that cannot be joined makes the job one work', { f: seq(200) }, async (t, box) => {
  const run = await box.run([
    'f',
    ...SMALL,
    '-c',
    'cp {in} {out}; awk "END {print NR}" {out} >{out:n}; true',
  ]);
  t.equal(box.read('n'), '200\n', 'the count');
  t.equal(run.stdout, seq(200), 'the main output');
  box.write('s', 'cat "$1"; wc -l <"$1" >"$2"');
  const tried = await box.run(['f', ...SMALL, '--', 'sh', 's', '{in}', '{out:m}']);
  t.equal(box.read('m'), '200\n', 'the count of a script');
  t.match(tried.stderr, 'what the command writes to m differs when a sample is cut', 'the notice');
});

test('a command that leaves no {out} fails its attempt', { f: seq(3), old: 'old\n' }, async (t, box) => {
  const run = await box.run(['f', '--split', '--', 'true', '{in}', '{out}', '{out:old}']);
  t.equal(run.status, 125, 'the status');
  t.match(run.stderr, 'the command left no file at {out}', 'the cause');
  t.ok(run.all('work-started').length > 1, 'it is retried');
  t.equal(box.read('old'), 'old\n', 'a further output is not replaced');
  const prefixed = await box.run(['f', '--split', '--', 'sh', '-c', 'cat >"$0.1"', '{out:new}']);
  t.match(prefixed.stderr, 'left no file at {out:new}, but one named new.1', 'a file under another name');
});

test(
  'only the attempt that succeeds counts, and bad records are set aside',
  { f: seq(40) },
  async (t, box) => {
    box.write(
      's',
      'cp "$1" "$2"; cp "$1" "$3"; ! grep -qx 17 "$1" && [ $GANGSAW_ATTEMPT -gt 1 -o $GANGSAW_START -gt 0 ]',
    );
    const command = ['--', 'sh', 's', '{in}', '{out}', '{out:copy}'];
    const run = await box.run(['f', '--range-size', '30', '--split', '--rejects', 'bad', ...command]);
    const good = seq(40).replace('17\n', '');
    t.equal(run.status, 123, 'the status');
    t.equal(run.stdout, good, 'the main output');
    t.equal(box.read('copy'), good, 'the further output');
    t.equal(box.read('bad'), '17\n', 'the bad record');
  },
);

test('a killed run resumes with its further output', { f: seq(9) }, async (t, box) => {
  box.write(
    's',
    'read x <"$1"; [ $x != 5 ] || [ -e go ] || sleep 99; echo $x >>seen; echo $x >"$2"; echo -$x >"$3"',
  );
  const args = ['f', '--range-size', '1', '--split', '-o', 'out', '--resume'];
  const command = ['--', 'sh', 's', '{in}', '{out}', '{out:minus}'];
  const first = box.start([...args, ...command]);
  await until(() => box.read('out.gangsaw-journal')?.split('"held"').length === 9, 'eight works on record');
  kill(first.pid);
  await first.ended;
  t.equal(box.read('minus'), undefined, 'the further output has not appeared');
  box.write('go', '');
  box.write('seen', '');
  t.equal((await box.run([...args, ...command])).status, 0, 'the status');
  t.equal(box.read('out'), seq(9), 'the main output');
  t.equal(box.read('minus'), seq(9).replace(/\d/g, '-$&'), 'the further output');
  t.equal(box.read('seen'), '5\n', 'only the unfinished line is run');
  t.notMatch(box.list().join(), /gangsaw/, 'no side file is left');
});

test('a use that cannot work is refused', { a: 'a\n', b: 'b\n' }, async (t, box) => {
  const two = '{"path":"a","output":"1"}\n{"path":"b","output":"2"}\n';
  for (const [args, message, stdin] of [
    [['a', '-o', 'x', '--', 'tee', '{out:x}'], 'x is the output, and cannot also be {out:x}'],
    [['a', '--rejects', 'x', '--', 'tee', '{out:x}'], 'x cannot also be the --rejects file'],
    [['a', '--output-dir', 'o', '--', 'tee', '{out:x}'], 'cannot be used with --output-dir'],
    [['--', 'tee', '{out:y}'], '{out:y} already goes with another output', two],
    [['a', '-c', 'tee {out:$HOME/x}'], 'nothing for the shell to expand'],
    [['a', '--persistent', '--', 'cat', '{in}'], '--persistent takes no placeholders'],
    [['mapreduce', 'a', '--map', 'tee {out:x}', '--reduce', 'cat'], '--map cannot have {out:FILE}'],
  ]) {
    const run = await box.run(args, { stdin });
    t.equal(run.status, 2, `the status of ${args.join(' ')}`);
    t.match(run.stderr, message, 'its message');
  }
});

test('a full TMPDIR is 125, and no record is blamed', { f: seq(99_999) }, async (t, box) => {
  for (const script of ['cat {in}', 'cat >{out} || true']) {
    const run = await runWithSmallTmpdir(box, 64, ['f', '-j1', '--split', '--rejects', 'bad', '-c', script]);
    t.equal(run.status, 125, `the status of ${script}`);
    t.match(run.stderr, /is full; free some room, or set TMPDIR/, 'the cause');
    t.equal(box.read('bad'), undefined, 'the rejects');
  }
});

const basesFrom = (random, count) => Array.from({ length: count }, () => random.pick([...'ACGT'])).join('');

test('cutadapt gives its serial outputs, in several works', {}, async (t, box) => {
  const random = new Random(1);
  const read = (_, index) => {
    const bases = `${basesFrom(random, random.int(5, 60))}AGATCGGAAGAGC`;
    return `@r${index}\n${bases}\n+\n${'I'.repeat(bases.length)}\n`;
  };
  box.write('reads.fq', Array.from({ length: 2000 }, read).join(''));
  const cutadapt = 'cutadapt -a AGATCGGAAGAGC -m 20';
  await box.sh(`${cutadapt} -o serial.fq --too-short-output serial-short.fq reads.fq`);
  const command = `${cutadapt} -o {out} --too-short-output {out:short.fq} {in}`.split(' ');
  const run = await box.run(['reads.fq', '--range-size', '60k', '-o', 'trimmed.fq', '--', ...command]);
  t.equal(run.status, 0, 'the status');
  t.ok(lines(box.read('serial-short.fq')).length > 100, 'some reads are too short');
  t.ok(box.read('trimmed.fq') === box.read('serial.fq'), 'the trimmed reads');
  t.ok(box.read('short.fq') === box.read('serial-short.fq'), 'the short reads');
  t.ok(worksOf(run) > 1, 'in several works');
});

test('blastn gives its serial output, in several works', {}, async (t, box) => {
  const random = new Random(2);
  const genome = basesFrom(random, 20_000);
  const query = (_, index) => `>q${index}\n${genome.slice(150 * index, 150 * index + 120)}\n`;
  box.write('genome.fa', `>genome\n${genome}\n`);
  box.write('queries.fa', Array.from({ length: 100 }, query).join(''));
  const env = { BLAST_USAGE_REPORT: 'false' };
  const serial = await box.sh(
    'makeblastdb -in genome.fa -dbtype nucl -out db >/dev/null && blastn -db db -query queries.fa -outfmt 6',
    { env },
  );
  const command = 'blastn -db db -query {in} -out {out} -outfmt 6'.split(' ');
  const run = await box.run(['queries.fa', '--range-size', '4k', '--', ...command], { env });
  t.equal(lines(serial.stdout).length, 100, 'each query has a hit');
  t.equal(run.stdout, serial.stdout, 'the hits');
  t.ok(worksOf(run) > 1, 'in several works');
});
