import { pairWords } from '../host/words.js';

export function map(record: string): [string, number][] {
  return pairWords(record, 1);
}

export function reduce(_word: string, counts: Iterable<number>): number {
  let sum = 0;
  for (const count of counts) sum += count;
  return sum;
}

export const combine = reduce;
