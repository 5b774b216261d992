import {
  SHOW_WORKS,
  VCF_HEADER,
  read,
  repeat,
  sam,
  sequenced,
  shown,
  vcf,
  worksOf,
} from '../support/records.js';
import { awaitVerdicts, lines, test } from '../support/sandbox.js';

awaitVerdicts();

const headerOf = (text) => lines(text).filter((line) => /^[@#]/.test(line));
const recordsOf = (text) => lines(text).filter((line) => !/^[@#]/.test(line));

/** Runs a tool through gangsaw, and compares with the serial run. `reader` must accept the output. */
async function compare(t, box, { inputs, command, serialInput, reader }) {
  const serial = await box.sh(`${serialInput} | ${command}`);
  const run = await box.run([...inputs, '--', ...command.split(' ')]);
  const name = `${inputs.join(' ')} -- ${command}`;
  t.ok(recordsOf(serial.stdout).length > 100, `${name}: the serial run prints records`);
  t.same(recordsOf(run.stdout), recordsOf(serial.stdout), `${name}: the records`);
  t.equal(headerOf(run.stdout).length, headerOf(serial.stdout).length, `${name}: the header once`);
  t.ok(worksOf(run) > 1, `${name}: several works`);
  box.write('out', run.stdout);
  t.equal((await box.sh(`${reader} out >/dev/null`)).status, 0, `${name}: ${reader} reads it`);
}

test(
  'bcftools and samtools run in several works',
  { 'a.vcf': vcf(4000), 'a.sam': sam(4000) },
  async (t, box) => {
    await box.sh('bcftools view --no-version -Oz -o a.vcf.gz a.vcf; cp a.sam unnamed');
    for (const name of ['a.vcf', 'a.vcf.gz'])
      await compare(t, box, {
        inputs: [name],
        command: 'bcftools view -t ^1:100-900',
        serialInput: `cat ${name}`,
        reader: 'bcftools view',
      });
    for (const name of ['a.sam', 'unnamed'])
      await compare(t, box, {
        inputs: [name],
        command: 'samtools view -h -q 20',
        serialInput: `cat ${name}`,
        reader: 'samtools view',
      });
    const idiom = await box.run(['a.vcf', '-c', `grep -v '^#' | awk '{ print $2 }'`]);
    t.equal(
      idiom.stdout,
      repeat(4000, (index) => `${index + 1}\n`),
      'a pipeline that drops the header itself',
    );
    t.ok(worksOf(idiom) > 1, 'runs in several works too');
  },
);

test("bcftools' time stamp may differ from work to work", { 'a.vcf': vcf(300) }, async (t, box) => {
  const run = await box.run([
    'a.vcf',
    '-j',
    '1',
    '--batch',
    '100',
    '-c',
    '[ $GANGSAW_START = 0 ] || sleep 1; bcftools view',
  ]);
  t.equal(run.status, 0, 'the status');
  t.equal(worksOf(run), 3, 'the works');
  t.same(recordsOf(run.stdout), recordsOf(vcf(300)), 'the records');
  t.equal(headerOf(run.stdout).filter((line) => line.includes('Date=')).length, 1, 'one stamp');
});

test('a header that is longer than any sample goes to every work', {}, async (t, box) => {
  const header = VCF_HEADER.replace(
    '#CHROM',
    `${repeat(9000, (id) => `##contig=<ID=scaffold${id}>\n`)}#CHROM`,
  );
  const works = shown(await box.run(['-', '--batch', '1', ...SHOW_WORKS], { stdin: `${header}a\nb\n` }));
  t.ok(works[0] === `${header}a\n` && works[1] === `${header}b\n`, 'both works');
});

test('minimap2 and bwa run in several works', sequenced(1500), async (t, box) => {
  await box.sh('bwa index ref.fa; gzip -k r2.fq');
  const reader = 'samtools view';
  await compare(t, box, {
    inputs: ['r1.fq'],
    command: 'minimap2 -a ref.fa -',
    serialInput: 'cat r1.fq',
    reader,
  });
  await compare(t, box, {
    inputs: ['--paired', 'r1.fq', 'r2.fq.gz'],
    command: 'bwa mem -p -I 300,30 ref.fa -',
    serialInput: 'seqtk mergepe r1.fq r2.fq',
    reader,
  });
});

test(
  'binary data is one work, and a checksum of a BAM is the whole one',
  { 'a.sam': sam(20_000) },
  async (t, box) => {
    await box.sh('samtools view -b -o a.bam a.sam; head -c 300000 "$(command -v bash)" >program');
    await box.sh('zip -q1 a.xlsx a.sam program');
    const script = [
      '--split',
      '--range-size',
      '1k',
      '--',
      'python3',
      '-c',
      'import sys, zlib; print(zlib.crc32(sys.stdin.buffer.read()))',
    ];
    const cases = [
      ['a.bam', script.slice(1), 'running as one work'],
      ['program', script, 'it is binary data'],
      ['a.xlsx', script, 'it is binary data'],
    ];
    for (const [name, args, notice] of cases) {
      const serial = await box.sh(`python3 -c '${script.at(-1)}' <${name}`);
      const run = await box.run([name, ...args]);
      t.equal(run.stdout, serial.stdout, name);
      t.match(run.stderr, notice, `${name}: the notice`);
    }
    t.equal(
      (await box.sh('cat a.bam | gangsaw - -- cat | cmp - a.bam')).status,
      0,
      'a BAM on stdin stays packed',
    );
  },
);

test('interleaved reads stay in pairs with no flag', {}, async (t, box) => {
  for (const nameOf of [(id, mate) => `r${id}/${mate}`, (id) => `r${id}`]) {
    box.write(
      'i.fq',
      repeat(500, (id) => read(nameOf(id, 1), 'ACGT'.repeat(1 + (id % 7))) + read(nameOf(id, 2))),
    );
    const run = await box.run(['i.fq', '--range-size', '3001', '--', 'seqtk', 'seq', '-1']);
    t.equal(run.stdout, (await box.sh('seqtk seq -1 i.fq')).stdout, `${nameOf(0, 1)}: the first mates`);
    t.ok(worksOf(run) > 5, `${nameOf(0, 1)}: in many works`);
  }
});

test('long reads and short peptides are recognised on stdin', {}, async (t, box) => {
  const inputs = {
    '5 kb reads': [1, 2, 3].map((id) => read(`r${id}`, 'ACGTA'.repeat(1000))),
    '100 kb reads': [1, 2, 3].map((id) => read(`r${id}`, 'ACGTA'.repeat(20_000))),
    peptides: [1, 2, 3].map((id) => `>p${id}\nSIINFEKL\n`),
  };
  for (const [name, records] of Object.entries(inputs)) {
    const run = await box.run(['-', '--range-size', '1', ...SHOW_WORKS], { stdin: records.join('') });
    t.same(shown(run), records, name);
  }
});
