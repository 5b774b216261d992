import { withoutBom } from './scanner.js';

/** No aligner's output can hold a longer name. */
const NAME_BYTES_MAX = 256;
const SPACE = 0x20;
const SLASH = 0x2f;
const ONE = 0x31;
const TWO = 0x32;
/** `r7/1`, or the `SRR1.7.1` of fastq-dump. `SRR1.1` is no first mate, but the first read. */
const FIRST_MATE = /(\/|[._]\d+[._])1$/;

/** The name of the FASTA or FASTQ record at `from`: its first word, without the `>` or `@`. */
export function nameOf(bytes: Buffer, from: number, to: number): string {
  const start = nameStart(bytes, from, to);
  return bytes.toString('latin1', start, nameEnd(bytes, start, to));
}

/** The QNAME of the alignment at `from`. Unset where it is `*`, which stands for a name that is not known. */
export function queryNameOf(bytes: Buffer, from: number, to: number): string | undefined {
  const name = bytes.toString('latin1', from, nameEnd(bytes, from, to));
  return name === '*' ? undefined : name;
}

/** Whether two names are those of a pair's first and second reads. */
export function areMates(first: string, second: string): boolean {
  if (first === second) return true;
  const endsInTwo = second.charCodeAt(second.length - 1) === TWO;
  if (!endsInTwo || first.charCodeAt(first.length - 1) !== ONE) return false;
  return first.slice(0, -1) === second.slice(0, -1) && FIRST_MATE.test(first);
}

/** The same for reads from a file of first mates and a file of second ones, where `r.1` and `r.2` will do. */
export function arePaired(first: string, second: string): boolean {
  if (first === second) return true;
  return /[/._][1f]$/.test(first) && /[/._][23r]$/.test(second) && first.slice(0, -1) === second.slice(0, -1);
}

/** A quick test that shows most paired reads to be so: their names are equal, or end in `/1` and `/2`. */
export function haveOneStem(first: Buffer, firstFrom: number, second: Buffer, secondFrom: number): boolean {
  if (first[firstFrom]! <= SPACE) return false;
  let length = 0;
  while (first[firstFrom + length]! > SPACE && first[firstFrom + length] === second[secondFrom + length])
    length++;
  const isNumbered =
    first[firstFrom + length - 1] === SLASH &&
    first[firstFrom + length] === ONE &&
    second[secondFrom + length] === TWO;
  if (isNumbered) length++;
  return first[firstFrom + length]! <= SPACE && second[secondFrom + length]! <= SPACE;
}

/** Whether a FASTQ's first reads, which have these names, hold a pair. */
export function showsPair(names: readonly string[]): boolean {
  // Where all reads have one name, it tells nothing.
  if (names.length > 2 && names.every((name) => name === names[0])) return false;
  return names.some((name, index) => index > 0 && areMates(names[index - 1] ?? '', name));
}

/**
 * The same for FASTA, where one such pair shows nothing: genes are numbered `k141_7_1`, `k141_7_2` and so on,
 * and genomes share the name of their genus. So a pair must end in `/1` and `/2`, or all must come in twos.
 */
export function showsFastaPairs(names: readonly string[]): boolean {
  const followsMate = (index: number): boolean => index > 0 && areMates(names[index - 1]!, names[index]!);
  if (names.some((name, index) => name.endsWith('/2') && followsMate(index))) return true;
  return names.length >= 2 && names.every((_, index) => followsMate(index) === (index % 2 === 1));
}

function nameStart(bytes: Buffer, from: number, to: number): number {
  let index = bytes[from] === 0xef ? bytes.length - withoutBom(bytes.subarray(from)).length : from;
  while (index < to && bytes[index]! <= SPACE) index++;
  return Math.min(to, index + 1);
}

function nameEnd(bytes: Buffer, start: number, to: number): number {
  const limit = Math.min(to, start + NAME_BYTES_MAX);
  let index = start;
  while (index < limit && bytes[index]! > SPACE) index++;
  return index;
}
