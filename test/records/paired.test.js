import { Manager } from '../../dist/lib/src/index.js';
import { SHOW_RECORDS, SHOW_WORKS, read, repeat, sequenced, shown } from '../support/records.js';
import { lines, test } from '../support/sandbox.js';

const reads = (count, mate) => repeat(count, (id) => read(`r${id}/${mate}`));
const PAIR = ['--paired', 'r1.fq', 'r2.fq'];

test('--paired gives the records of two files in turn', sequenced(4000), async (t, box) => {
  const merged = (await box.sh('seqtk mergepe r1.fq r2.fq')).stdout;
  t.ok((await box.run([...PAIR, '--', 'cat'])).stdout === merged, 'as seqtk mergepe does');
  const piped = await box.sh('gangsaw --paired <(cat r1.fq) <(gzip <r2.fq) r1.fq r2.fq -- cat');
  t.ok(piped.stdout === merged + merged, 'for each two files, pipes and archives too');
  t.ok(
    (await box.run(['--paired', '--', 'cat'], { stdin: 'r1.fq\nr2.fq\n' })).stdout === merged,
    'from directives',
  );
  const counts = await box.run([...PAIR, '--range-size', '100001', '--merge', 'concat', '--', 'wc', '-l']);
  t.same(
    lines(counts.stdout).filter((count) => count % 8 !== 0),
    [],
    'the works that hold half a pair',
  );

  box.write(
    'jobs',
    'a:split:{"path": ["r1.fq", "r2.fq"], "paired": true, "command": "cat", "output": "flowed"}\n',
  );
  await box.run(['flow', 'jobs']);
  t.ok(box.read('flowed') === merged, "in a flow's job");
  const mapped = await box.run([
    'mapreduce',
    ...PAIR,
    '--map',
    `awk 'NR % 8 == 5 { print substr($1, length($1)) }'`,
    '--reduce',
    'uniq -c',
  ]);
  t.match(mapped.stdout, /^ *4000 2\n$/, 'for a mapper');
  const manager = new Manager({ paired: true, command: ['cat'], output: box.path('submitted') });
  manager.submit([box.path('r1.fq'), box.path('r2.fq')]);
  await manager.close();
  t.ok(box.read('submitted') === merged, 'in the library');
});

test('any format can be paired', SHOW_RECORDS, async (t, box) => {
  const worksOf = async (extension, first, second) => {
    const paths = [box.write(`a.${extension}`, first), box.write(`b.${extension}`, second)];
    return shown(await box.run(['--paired', ...paths, '--range-size', '1', ...SHOW_WORKS]));
  };
  t.same(await worksOf('txt', 'a\n\nc', '\ufeffx\ny\nz\n\n'), ['a\nx\n', '\ny\n', 'c\nz\n'], 'lines');
  t.same(
    await worksOf('csv', 'k,v\na,1\nb,2\n', 'k,v\nx,3\ny,4\n'),
    ['k,v\na,1\nx,3\n', 'k,v\nb,2\ny,4\n'],
    'CSV',
  );
  const long = `>a\n${'ACGT\n'.repeat(200_000)}`;
  const works = await worksOf('fa', `${long}>b\nA\n`, '>x\nC\n>y\nG');
  t.ok(works[0] === `${long}>x\nC\n`, 'FASTA with a long record');
  t.equal(works[1], '>b\nA\n>y\nG\n', 'and with no last newline');
  const records = await box.run(['--paired', 'a.txt', 'b.txt', '--module', 'show.mjs']);
  t.same(shown(records), ['a', 'x', '', 'y', 'c', 'z'], 'a module gets one record at a time');
});

test('files that are no pair fail', { 'r1.fq': reads(3000, 1) }, async (t, box) => {
  const cases = {
    'record 3,000 of r1.fq has no mate in r2.fq': reads(2999, 2),
    'record 3,001 of r2.fq has no mate in r1.fq': reads(3001, 2),
    'record 1,501 is "r1500/1" in r1.fq, and "x/2" in r2.fq': reads(3000, 2).replace('@r1500/', '@x/'),
  };
  for (const [message, second] of Object.entries(cases)) {
    box.write('r2.fq', second);
    const run = await box.run([...PAIR, '-o', 'out', '--', 'cat']);
    t.equal(run.status, 125, `${message}: the status`);
    t.match(run.stderr, message);
    t.equal(box.read('out'), undefined, `${message}: no output`);
  }
  const odd = await box.run([...PAIR, 'r1.fq', '--', 'cat']);
  t.equal(odd.status, 2, 'an odd number of files');
  t.match(
    (await box.run(['--paired', 'r1.fq', 'none.fq'])).stderr,
    'none.fq',
    'a missing second file is named',
  );
});

test(
  'a pair is resumed and rejected as one',
  { 'r1.fq': reads(40, 1), 'r2.fq': reads(40, 2) },
  async (t, box) => {
    const merged = (await box.sh('seqtk mergepe r1.fq r2.fq')).stdout;
    const script = ['--merge', 'concat', '-c', `awk '/r30.2/ && system("test -e mended") { exit 3 } 1'`];
    const args = [...PAIR, '-j', '1', '--batch', '10', '-o', 'out', '--resume', ...script];
    t.not((await box.run(args)).status, 0, 'the first run fails');
    await box.run([...PAIR, '--rejects', 'bad', ...script]);
    t.equal(box.read('bad'), read('r30/1') + read('r30/2'), 'both reads are rejected');
    box.write('mended', '');
    await box.sh('cp r2.fq other.fq');
    t.equal((await box.run(args.with(2, 'other.fq'))).status, 2, 'another second file is refused');
    t.match((await box.run(args)).stderr, /resum/, 'the same one is resumed');
    t.equal(box.read('out'), merged, 'the output');
  },
);

test('check takes a pair', { 'r1.fq': reads(40, 1), 'r2.fq': reads(40, 2) }, async (t, box) => {
  const run = await box.run(['check', ...PAIR, '--', 'seqtk', 'seq', '-1'], { events: false });
  t.equal(run.status, 0, 'the status');
  t.match(run.stdout, 'The outputs agree', 'the verdict');
});
