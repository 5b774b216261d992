import { SAM_HEADER, SHOW_WORKS, repeat, sequenced, shown, worksOf } from '../support/records.js';
import { test } from '../support/sandbox.js';

const alignment = (name) => `${name}\t0\tchr\t1\t60\t4M\t*\t0\t0\tACGT\tIIII\n`;
const GROUPS = [['a', 'a'], ['b'], ['xb', 'xb', 'xb'], ['*'], ['*'], ['a']].map((names) =>
  names.map(alignment).join(''),
);
const SMALLEST_WORKS = ['--range-size', '1', '--split', ...SHOW_WORKS];

test("samtools fastq loses no mates of an aligner's SAM", sequenced(3000), async (t, box) => {
  await box.sh('bwa index ref.fa; bwa mem ref.fa r1.fq r2.fq >a.sam');
  const command = 'samtools fastq -s /dev/null -';
  const serial = await box.sh(`${command} <a.sam`);
  t.equal(serial.stdout.split('\n').length, 8 * 3000 + 1, 'the serial run prints every pair');
  for (const flags of [[], ['--split']]) {
    const run = await box.run(['a.sam', ...flags, '--range-size', '30001', '--', ...command.split(' ')]);
    t.ok(run.stdout === serial.stdout, `the output ${flags}`);
    if (flags.length > 0) t.ok(worksOf(run) > 10, 'in many works');
  }
});

test('neighbours with one QNAME stay together', { 'a.sam': SAM_HEADER + GROUPS.join('') }, async (t, box) => {
  const withHeader = GROUPS.map((group) => SAM_HEADER + group);
  t.same(shown(await box.run(['a.sam', ...SMALLEST_WORKS])), withHeader, 'in a file');
  const piped = await box.run(['-', ...SMALLEST_WORKS], { stdin: GROUPS.join('') });
  t.same(shown(piped), GROUPS, 'on stdin with no header, as samtools view prints them');
  const counts = await box.run([
    'a.sam',
    '--range-size=1',
    '--split',
    '--merge=concat',
    '-c',
    "grep -v '^@' | wc -l",
  ]);
  t.equal(
    counts.stdout.replace(/^(0\n)*/, ''),
    '2\n1\n3\n1\n1\n1\n',
    'for a pipeline that drops the header itself',
  );
  const byLines = await box.run(['a.sam', '--format=lines', '--header=2', ...SMALLEST_WORKS]);
  t.equal(shown(byLines).length, 9, 'but not under --format lines');
});

test('the pairs of an interleaved FASTA stay together', {}, async (t, box) => {
  const pairOf = (id) => `>r${id}/1\nACGT\n>r${id}/2\nTTGA\n`;
  box.write('pairs.fa', repeat(3, pairOf));
  t.same(shown(await box.run(['pairs.fa', ...SMALLEST_WORKS])), [0, 1, 2].map(pairOf), 'pairs');
  for (const [what, groups] of Object.entries({
    'with one name': ['>a\nAC\n>a\nGT\n', '>b\nAC\n>b\nGT\n'],
    'after a read that has no mate': ['>a/1\nAC\n', pairOf(0)],
  })) {
    box.write('pairs.fa', groups.join(''));
    t.same(shown(await box.run(['pairs.fa', ...SMALLEST_WORKS])), groups, what);
  }
  const singles = ['>chr1\nACGT\n', '>chr2\nACGT\n'];
  box.write('singles.fa', singles.join(''));
  t.same(shown(await box.run(['singles.fa', ...SMALLEST_WORKS])), singles, 'other records');
});

test('a FASTA in which only some neighbours look like mates is not interleaved', {}, async (t, box) => {
  for (const [what, names] of Object.entries({
    "Prodigal's genes": ['k141_7_1', 'k141_7_2', 'k141_7_3', 'k141_8_1'],
    species: ['Bacillus cereus', 'Bacillus mycoides', 'Bacillus velezensis', 'Bacillus subtilis', 'Vibrio'],
  })) {
    const records = names.map((name) => `>${name}\nMKV\n`);
    box.write('a.fa', records.join(''));
    t.same(shown(await box.run(['a.fa', '--batch', '1', ...SHOW_WORKS])), records, what);
  }
});
