import { bytes, seq } from './box.js';

/** Copies its work, and waits in the third until `go` exists. */
const COPIER = 'echo >>works; [ -e go ] || [ $(wc -l <works) -lt 3 ] || sleep 99; cat';

export const READING_ARGS = [
  '-j1',
  '--range-size=1',
  '-o',
  'out',
  '--split',
  '--output-header=0',
  '-c',
  COPIER,
];

/** A zstd frame that holds `seq 5` as one block that is not compressed. */
const FRAME = `\x28\xb5\x2f\xfd\x20\x0a\x51\0\0${seq(5)}`;
/** The header of a tar's file `a`, which has 10 bytes. Its checksum follows its time. */
const TAR_HEADER = `${'a'.padEnd(124, '\0')}00000000012\0${'\0'.repeat(12)}001644\0 0`.padEnd(512, '\0');
const alignments = (name) =>
  [99, 147].map((flag) => `${name}\t${flag}\tc\t1\t60\t1M\t=\t1\t0\tA\tI\n`).join('');

/** Inputs that commit 40cab08 read otherwise, or gave to its works otherwise. Its runs were killed after two. */
export const READINGS = {
  'a.zst': { content: bytes(`\x51\x2a\x4d\x18\0\0\0\0${FRAME}`), options: ['--format=lines'] },
  'a.sam': { content: ['r1', 'r2', 'r3'].map(alignments).join(''), options: [] },
  'a.tar': { content: (TAR_HEADER + seq(5)).padEnd(2048, '\0'), options: ['--format=lines'] },
  'a.json': { content: '[\n1,\n2,\n3,\n4\n]\n', options: [] },
};
