import { read, repeat, vcf } from './records.js';

/** Marks the start of each work, and waits in the third until `go` exists. */
const MARKER = 'echo >>works; [ -e go ] || [ $(wc -l <works) -lt 3 ] || sleep 99; echo WORK; cat';

export const MISREAD_ARGS = [
  '-j1',
  '--range-size',
  '1',
  '-o',
  'out',
  '--merge',
  'concat',
  '--output-header',
  '0',
  '-c',
  MARKER,
];

/** Inputs that release 0.1.0 cut in other places. Its run on each was killed after two works. */
export const MISREAD_INPUTS = {
  'a.vcf': vcf(2),
  'a.json': '[\n1,\n2,\n3\n]\n',
  'a.fq': repeat(2, (id) => read(`r${id}/1`) + read(`r${id}/2`)),
  'a.csv': repeat(4, (id) => `${id + 1},done,2020-01-01\n`),
};
