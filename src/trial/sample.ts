import { linesOf } from './lines.js';
import type { SampledRecord } from './ports.js';

const WORD = /[\w\x80-\xff]+/g;

export function bytesOf(records: readonly SampledRecord[]): Buffer {
  return Buffer.concat(records.map(({ bytes }) => bytes));
}

/**
 * The second part for these records: all of them backwards, between two copies of `seam`. Joined, every
 * record is repeated, and at each cut two equal records stand side by side. Counting, sorting, numbering,
 * deduplicating and grouping all show in that.
 */
export function mirrored(records: readonly SampledRecord[], seam: SampledRecord): SampledRecord[] {
  return [seam, ...records.toReversed(), seam];
}

/** Another second part, which repeats every record too. Joined, no record follows itself. */
export function withNoEqualNeighbours(records: readonly SampledRecord[]): SampledRecord[] {
  const backwards = records.toReversed();
  return [...backwards.slice(1), ...backwards.slice(0, 1)];
}

export function withoutRare(records: readonly SampledRecord[]): SampledRecord[] {
  return records.filter(({ isRare }) => !isRare);
}

/** Two common records, from inside the sample: in a sorted input, those at its ends hold its extremes. */
export function pairOf(records: readonly SampledRecord[]): SampledRecord[] {
  const common = withoutRare(records);
  return [1, 2].flatMap((thirds) => common[Math.floor((thirds * common.length) / 3)] ?? []);
}

/**
 * A record that the command has probably printed something for: the one with the most words of its own in the
 * output. A command that drops its first line shows that only if the line would have been printed.
 */
export function printedRecordOf(
  records: readonly SampledRecord[],
  output: Buffer,
): SampledRecord | undefined {
  const wordsOf = (bytes: Buffer): Set<string> => new Set(bytes.toString('latin1').toLowerCase().match(WORD));
  const printedWords = wordsOf(output);
  const printedLines = new Set(linesOf(output));
  const recordWords = records.map(({ bytes }) => wordsOf(bytes));
  const recordsWith = new Map<string, number>();
  for (const word of recordWords.flatMap((words) => [...words]))
    recordsWith.set(word, (recordsWith.get(word) ?? 0) + 1);
  let best = records.at(-1);
  let bestScore = 0;
  for (const [index, record] of records.entries()) {
    if (printedLines.has(record.bytes.toString('latin1'))) return record;
    const printed = [...(recordWords[index] ?? [])].filter((word) => printedWords.has(word));
    const score = printed.reduce((sum, word) => sum + word.length / (recordsWith.get(word) ?? 1) ** 2, 0);
    if (score <= bestScore) continue;
    best = record;
    bestScore = score;
  }
  return best;
}

/**
 * The largest prime up to `limit`. A part of that many records ends inside any stride that a command reads
 * by.
 */
export function primeUpTo(limit: number): number {
  const isPrime = (number: number): boolean => {
    for (let divisor = 2; divisor * divisor <= number; divisor++) if (number % divisor === 0) return false;
    return true;
  };
  let number = Math.floor(limit);
  while (number > 2 && !isPrime(number)) number--;
  return number;
}
