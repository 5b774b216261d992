import { PYTHON } from './box.js';
import { Random } from './random.js';

/** Prints each work's input as one JSON string. */
export const SHOW_WORKS = [
  ...'--merge concat --output-header 0 --'.split(' '),
  ...[PYTHON, '-c', 'import json, sys; print(json.dumps(sys.stdin.buffer.read().decode()))'],
];
export const SHOW_RECORDS = {
  'show.mjs': 'export default (record) => JSON.stringify(record);',
  'show.py': 'import json\ndef process(record): return json.dumps(record)\n',
};

/** What `SHOW_WORKS` or a module of `SHOW_RECORDS` has printed. */
export function shown({ stdout }) {
  return stdout.split('\n').flatMap((line) => (line === '' ? [] : [JSON.parse(line)]));
}

export const repeat = (count, textOf) => Array.from({ length: count }, (_, index) => textOf(index)).join('');
export const worksOf = (run) => run.all('work-done').length;
export const read = (name, bases = 'ACGTACGTAC') => `@${name}\n${bases}\n+\n${'I'.repeat(bases.length)}\n`;

/** A random genome, and pairs of reads that face each other across 300 of its bases. */
export function sequenced(pairs) {
  const random = new Random(7);
  const genome = repeat(20_000, () => random.pick([...'ACGT']));
  const complement = (bases) => [...bases].reduceRight((all, base) => all + 'TGCA'['ACGT'.indexOf(base)], '');
  const starts = Array.from({ length: pairs }, () => random.int(0, genome.length - 300));
  return {
    'ref.fa': `>chr\n${genome}\n`,
    'r1.fq': repeat(pairs, (index) => read(`r${index}/1`, genome.substr(starts[index], 100))),
    'r2.fq': repeat(pairs, (index) =>
      read(`r${index}/2`, complement(genome.substr(starts[index] + 200, 100))),
    ),
  };
}

export const SAM_HEADER = '@HD\tVN:1.6\tSO:unsorted\n@SQ\tSN:chr\tLN:1000000\n';
export const sam = (count) =>
  SAM_HEADER +
  repeat(count, (index) => `r${index}\t0\tchr\t${index + 1}\t${index % 60}\t4M\t*\t0\t0\tACGT\t"III\n`);

export const VCF_HEADER =
  '##fileformat=VCFv4.2\n##contig=<ID=1>\n##contig=<ID=2>\n' +
  '##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth">\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n';
export const vcf = (count) =>
  VCF_HEADER +
  repeat(count, (index) => `${2 * index < count ? 1 : 2}\t${index + 1}\t.\tA\tG\t50\t.\tDP=${index % 90}\n`);
