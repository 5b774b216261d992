import { Random } from './random.js';

/** Sorted SAM, in which reads come in runs of one to three alignments with one name. */
export function alignments(count, length = 100, seed = 1) {
  const random = new Random(seed);
  const pool = Array.from({ length: 2 * length + 4096 }, () => random.pick([...'ACGT'])).join('');
  const lines = ['@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:chr\tLN:90000000\n'];
  for (let index = 0, name = 0; index < count; index++) {
    if (index % 6 === 1 || index % 6 === 3 || index % 6 === 0) name++;
    const start = random.int(0, 4095);
    const bases = pool.slice(start, start + length);
    const fields = [`r${name}`, 0, 'chr', 1 + 5 * index, random.int(0, 60), `${length}M`, '*', 0, 0, bases];
    lines.push(`${fields.join('\t')}\t${bases.replace(/[AC]/g, 'F')}\tNM:i:${index % 3}\tXB:B:s,1,2\n`);
  }
  return lines.join('');
}
