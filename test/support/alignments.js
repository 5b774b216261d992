import { Random } from './random.js';

/** Sorted SAM, in which reads come in runs of one to three alignments with one name. The bases are from a pool. */
export function alignments(count, length = 100, seed = 1, poolSize = 4096) {
  const random = new Random(seed);
  const pool = Array.from({ length: length + poolSize }, () => random.pick([...'ACGT'])).join('');
  const lines = ['@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:chr\tLN:90000000\n'];
  for (let index = 0, name = 0; index < count; index++) {
    if (index % 6 === 1 || index % 6 === 3 || index % 6 === 0) name++;
    const [bases, other] = [1, 2].map(() => pool.slice(random.int(0, poolSize)).slice(0, length));
    const fields = [`r${name}`, 0, 'chr', 1 + 5 * index, random.int(0, 60), `${length}M`, '*', 0, 0, bases];
    lines.push(`${fields.join('\t')}\t${other}\tNM:i:${index % 3}\tXB:B:s,1,2\n`);
  }
  return lines.join('');
}
