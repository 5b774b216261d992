import { pairWords } from '../host/words.js';

export function map(record: string, { path }: { path: string }): [string, string][] {
  return pairWords(record, path);
}

/** The files that hold the word, sorted. A value is one file from `map`, or several from `combine`. */
export function reduce(_word: string, values: Iterable<string | string[]>): string[] {
  const paths = new Set<string>();
  for (const value of values) for (const path of [value].flat()) paths.add(path);
  return [...paths].sort();
}

export const combine = reduce;
