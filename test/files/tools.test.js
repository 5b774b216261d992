// Real tools, typed as their own manuals show.
import tap from 'tap';
import { assertOutput } from '../support/cluster.js';
import { Random } from '../support/random.js';
import { repeat, sequenced, vcf } from '../support/records.js';
import { PYTHON, awaitVerdicts, clusterTest, seq, test } from '../support/sandbox.js';
import { assertLikeSerial, assertSeveralWorks } from './like-serial.js';

awaitVerdicts();
tap.jobs = 2;

const random = new Random(3);
const PROTEINS = Array.from({ length: 40 }, () =>
  repeat(200, () => random.pick([...'ACDEFGHIKLMNPQRSTVWY'])),
);
const FILES = {
  ...sequenced(1500),
  'a.vcf': vcf(4000),
  'db.faa': PROTEINS.map((protein, index) => `>p${index}\n${protein}\n`).join(''),
  'q.faa': repeat(300, (index) => `>q${index}\n${PROTEINS[index % 40].substr(index % 90, 100)}\n`),
  'in.csv': `id,name\n${repeat(5000, (index) => `${index},name ${index % 13}\n`)}`,
  'in.jsonl': repeat(5000, (index) => `{"id": ${index}, "text": "Row ${index}"}\n`),
  'clean.py': `import argparse, gzip, json
parser = argparse.ArgumentParser()
parser.add_argument('--input')
parser.add_argument('--output')
args = parser.parse_args()
opener = gzip.open if args.input.endswith('.gz') else open
with opener(args.input, 'rt') as rows, opener(args.output, 'wt') as out:
    for row in map(json.loads, rows):
        print(json.dumps({**row, 'text': row['text'].lower()}), file=out)
`,
  'frame.py': `import pandas
frame = pandas.read_csv('in.csv')
frame['twice'] = 2 * frame['id']
frame.to_csv('out.csv', index=False)
`,
  'bio.py': `from Bio import SeqIO
SeqIO.write((read for read in SeqIO.parse('r1.fq', 'fastq') if 'AAAA' in read.seq), 'out.fa', 'fasta')
`,
};
const READS_AS_FASTA = 'seqtk seq -a r1.fq | head -n 600 >q.fa';

/** gangsaw's inputs, the command, and a script that first makes further files. */
const JOBS = [
  ['r1.fq', 'seqtk seq -a r1.fq'],
  ['r1.fq.gz', 'seqkit seq -r -t dna r1.fq.gz -o out.fq.gz', 'gzip r1.fq'],
  ['r1.fq', 'cutadapt --quiet -a AGATC -o t.fq r1.fq'],
  [
    '--paired r1.fq.gz r2.fq.gz',
    'cutadapt --quiet -a AGATC -A AGATC -o t1.fq.gz -p t2.fq.gz r1.fq.gz r2.fq.gz',
    'gzip r1.fq r2.fq',
  ],
  [
    'q.fa',
    'blastn -query q.fa -db ref -outfmt 6 -out hits',
    `${READS_AS_FASTA}; makeblastdb -in ref.fa -dbtype nucl -out ref`,
  ],
  ['q.faa', 'diamond blastp --quiet -p 1 -d db -q q.faa -o hits.tsv', 'diamond makedb --in db.faa -d db'],
  ['--paired r1.fq r2.fq', 'minimap2 -ax sr -o aln.sam ref.fa r1.fq r2.fq'],
  ['q.fa', 'getorf -sequence q.fa -outseq orfs.fa', READS_AS_FASTA],
  ['a.vcf.gz', 'bcftools norm -m -any -Oz -o out.vcf.gz a.vcf.gz', 'bgzip a.vcf'],
  ['in.csv', 'mlr --csv --from in.csv cut -f name'],
  ['in.csv', 'mlr --csv --from in.csv split -g name'],
  ['in.jsonl', `${PYTHON} clean.py --input in.jsonl --output out.jsonl`],
  ['in.jsonl.gz', `${PYTHON} clean.py --input in.jsonl.gz --output out.jsonl.gz`, 'gzip in.jsonl'],
  ['in.csv', `${PYTHON} frame.py`],
  ['r1.fq', `${PYTHON} bio.py`],
];

for (const [inputs, command, setUp] of JOBS)
  test(command, FILES, async (t, box) => {
    if (setUp) t.equal((await box.sh(setUp)).status, 0, 'its files are made');
    const args = [...inputs.split(' '), '-j', '3', '--', ...command.split(' ')];
    assertSeveralWorks(t, await assertLikeSerial(t, box, args, { mask: /; Date=.*/g }));
    if (!command.startsWith('bcftools')) return;
    t.match(await box.sh('tabix out.vcf.gz'), { status: 0, stderr: /^$/ }, 'tabix indexes the joined file');
  });

clusterTest(
  'on a cluster, the files land on the client',
  { 'in/f': seq(30_000) },
  { a: 2, b: 2 },
  async (t, box, cluster) => {
    box.write(
      'job.sh',
      'mkdir -p out; { echo head; cat in/f; } >out/part; mv out/part out/a; cat in/f >>rows',
    );
    const run = await box.run([...cluster.flags, 'in/f', '--', 'sh', 'job.sh']);
    assertOutput(t, run, '');
    assertSeveralWorks(t, run);
    t.ok(box.read('out/a') === `head\n${box.read('in/f')}`, 'the written file');
    t.ok(box.read('rows') === box.read('in/f'), 'the appended file');
    t.equal((await box.sh('find agents -name out -o -name rows')).stdout, '', 'the agents keep nothing');
  },
);

test("a tool's report stands in the way, and the notice says how to split it", FILES, async (t, box) => {
  const command = 'cutadapt -a AGATC -o t.fq r1.fq';
  t.match((await box.run(['r1.fq', '-c', command])).stderr, "give -c 'COMMAND >/dev/null'");
  assertSeveralWorks(t, await box.run(['r1.fq', '-j2', '-c', `${command} >/dev/null`]));
});
