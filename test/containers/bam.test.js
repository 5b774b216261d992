import { readFileSync } from 'node:fs';
import { alignments } from '../support/alignments.js';
import { worksOf } from '../support/records.js';
import { awaitVerdicts, clusterTest, kill, lines, test, until } from '../support/sandbox.js';
import { objectServer } from '../support/servers.js';

awaitVerdicts();

const FILES = { 'a.sam': alignments(40_000) };
const SMALL = ['--range-size', '1500k'];
const FILTER = ['samtools', 'view', '-q', '30'];

/** Makes a.bam, and gives the alignments that the filter keeps. */
async function setUp(box) {
  return (await box.sh(`samtools view -b -o a.bam a.sam; ${FILTER.join(' ')} a.bam`)).stdout;
}

async function assertBam(t, box, name, expected) {
  const read = await box.sh(`samtools quickcheck ${name} && samtools index ${name} && samtools view ${name}`);
  t.ok(read.stdout === expected && read.stderr === '', `${name} is whole: ${read.stderr}`);
}

function assertSplit(t, run, what) {
  t.same([run.status, run.stderr, worksOf(run) > 3], [0, '', true], `${what} is split`);
}

test('each work is a BAM, from a file, a pipe or a URL', FILES, async (t, box) => {
  const serial = await setUp(box);
  // These blocks end in the middle of records, and of the header, as htsjdk's do.
  await box.sh('bgzip -dc a.bam | bgzip >unaligned');
  const server = await objectServer(t, readFileSync(box.path('a.bam')));
  const inputs = [['a.bam'], ['unaligned'], ['-', readFileSync(box.path('a.bam'))], [server.url]];
  for (const [input, stdin] of inputs) {
    const run = await box.run([input, ...SMALL, '--', ...FILTER], { stdin });
    assertSplit(t, run, input);
    t.ok(run.stdout === serial, `${input} gives the serial output`);
    const checks = run.all('cuts-checked');
    t.ok(checks.length > 0 && checks.every(({ skipped }) => skipped === 0), 'every cut is checked');
  }
  const withHeader = await box.run(['a.bam', '--split', ...SMALL, '--', 'samtools', 'view', '-h', '--no-PG']);
  t.ok(
    withHeader.stdout === (await box.sh('samtools view -h --no-PG a.bam')).stdout,
    'a SAM header stands once',
  );
});

test(
  'reads that are longer than a block are cut between',
  { 'a.sam': alignments(90, 90_000) },
  async (t, box) => {
    const serial = await setUp(box);
    const run = await box.run(['a.bam', '--split', ...SMALL, '--', ...FILTER]);
    assertSplit(t, run, 'the file');
    t.ok(run.stdout === serial);
  },
);

test('alignments of one name stay in one work', FILES, async (t, box) => {
  await setUp(box);
  const script = 'samtools view | cut -f1 | uniq';
  const run = await box.run(['a.bam', '--split', '--merge', 'concat', '--range-size', '300k', '-c', script]);
  assertSplit(t, run, 'the file');
  t.equal(new Set(lines(run.stdout)).size, lines(run.stdout).length);
});

test("works' BAM files are joined, wherever the command writes them", FILES, async (t, box) => {
  const serial = await setUp(box);
  const command = `${FILTER.join(' ')} -b`;
  const ways = {
    'stdout.bam': `a.bam -- ${command} >stdout.bam`,
    'output.bam': `a.bam -o output.bam -- ${command}`,
    'of-sam.bam': `a.sam -o of-sam.bam -- ${command}`,
    'untried.bam': `a.bam --split -o untried.bam -- ${command}`,
    'own.bam': `a.bam -- ${command} -o own.bam a.bam`,
    'named.bam': `a.bam -o named.bam -- ${command} -o {out} {in}`,
    'further.bam': `a.bam -- ${command} -o {out:further.bam}`,
    'unaligned.bam': `a.bam --split -c '${command} | bgzip -d | bgzip' >unaligned.bam`,
    'sorted.bam': `a.bam -c '${command} | samtools sort' >sorted.bam`,
  };
  for (const [name, args] of Object.entries(ways)) {
    const run = await box.sh(`gangsaw --events events ${SMALL.join(' ')} ${args}`);
    t.ok(box.read('events').split('work-done').length > 4, `${name} is split: ${run.stderr}`);
    await assertBam(t, box, name, serial);
  }
});

test("a command that needs the file's own bytes gets them", FILES, async (t, box) => {
  await setUp(box);
  const scripts = [
    'cksum',
    'cat | cksum',
    'samtools view -b | wc -c',
    'samtools flagstat -',
    'tr a b | od -c | tail',
  ];
  for (const script of scripts) {
    const serial = await box.sh(`cat a.bam | { ${script}; }`);
    t.equal((await box.run(['a.bam', ...SMALL, '-c', script])).stdout, serial.stdout, script);
  }
  const copied = await box.sh('cat a.bam a.bam >twice; gangsaw twice --range-size 99k -- cat | cmp - twice');
  t.equal(copied.status, 0, 'cat');
});

test('works whose headers differ are not joined', FILES, async (t, box) => {
  await setUp(box);
  const script = 'samtools view -h | sed "s/LN:90000000/LN:9$GANGSAW_START/" | samtools view -b';
  const run = await box.run(['a.bam', '--split', '--merge', 'concat', ...SMALL, '-o', 'out', '-c', script]);
  t.match(run.stderr, /cannot be joined, since their BAM headers differ/);
  t.same([run.status, box.read('out')], [125, undefined]);
});

test('a file that is cut short, or is no BAM, is refused', FILES, async (t, box) => {
  await setUp(box);
  await box.sh('head -c -28 a.bam >unended; head -c 500000 a.bam >short; echo "def process(r): pass" >m.py');
  const cases = [
    [['unended', '--', ...FILTER], /it was cut short/],
    [['short', '--', ...FILTER], /it was cut short/],
    [['a.sam', '--format', 'bam', '--', ...FILTER], /it is not a BAM file/],
    [['a.bam', '--module', 'm.py'], /a module cannot read BAM/],
  ];
  for (const [args, cause] of cases) {
    const run = await box.run(args);
    t.same([run.status, cause.test(run.stderr)], [125, true], run.stderr);
  }
  const piped = await box.run(['-', '--split', '--', ...FILTER], {
    stdin: readFileSync(box.path('unended')),
  });
  t.same([piped.status, /it was cut short/.test(piped.stderr)], [125, true], piped.stderr);
});

test('a resumed run joins the works of both runs', FILES, async (t, box) => {
  const serial = await setUp(box);
  const script = `[ $GANGSAW_START -lt 4000000 -o -e go ] || sleep 100; ${FILTER.join(' ')} -b`;
  const args = ['a.bam', '--split', '--merge', 'concat', ...SMALL, '-o', 'out.bam', '--resume', '-c', script];
  const first = box.start(args);
  await until(() => box.read('out.bam.gangsaw-journal')?.split('"held"').length > 3);
  kill(first.pid);
  await first.finish();
  box.write('go', '');
  const second = await box.run(['--allow-changed', ...args]);
  t.ok(
    second.all('work-done').every(({ start }) => start > 4_000_000),
    'the first works are not run again',
  );
  await assertBam(t, box, 'out.bam', serial);
});

clusterTest('agents get and give BAM', FILES, { a: 2 }, async (t, box, cluster) => {
  const serial = await setUp(box);
  const run = await box.run([...cluster.flags, 'a.bam', ...SMALL, '-o', 'out.bam', '--', ...FILTER, '-b']);
  assertSplit(t, run, 'the file');
  await assertBam(t, box, 'out.bam', serial);
});

test("several inputs' outputs are joined by an output's name, in any order too", FILES, async (t, box) => {
  const serial = await setUp(box);
  const args = ['a.bam', 'a.bam', '--split', '--range-size', '300k'];
  const command = ['--', ...FILTER, '-b'];
  for (const order of [[], ['--unordered']]) {
    await box.run([...args, ...order, '-o', 'out.bam', ...command]);
    const read = await box.sh('samtools view out.bam');
    t.ok(
      read.status === 0 &&
        lines(read.stdout).sort().join() ===
          lines(serial + serial)
            .sort()
            .join(),
      read.stderr,
    );
  }
  t.match(
    (await box.run([...args, ...command])).stderr,
    /only follow one another; -o NAME.bam would join them/,
  );
  t.match((await box.run([...args, '--as-one', ...command])).stderr, /BAM files cannot be read as one/);
});

test('a mapper gets the bytes of a BAM as they are, with no line ends changed', FILES, async (t, box) => {
  await setUp(box);
  // Blocks that are stored without compression show the CR and LF of this tag.
  await box.sh(`sed '/^@/!s/$/\\tXB:B:C,13,10/' a.sam | samtools view -u -o tagged.bam`);
  const map = 'samtools view | grep -o "XB:B:C.*"';
  const run = await box.run(['mapreduce', 'tagged.bam', '--map', map, '--reduce', 'uniq -c']);
  t.equal(run.stdout.trim(), '40000 XB:B:C,13,10');
});
