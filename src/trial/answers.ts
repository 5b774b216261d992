import { linesOf } from './lines.js';
import type { SampledRecord } from './ports.js';

/** What the real run must print, by the trial's outputs. Text has a character for each byte. */
export type Answers =
  /** Each record's own output is known, so each work can be checked by itself. */
  | { readonly kind: 'byRecord'; readonly answers: readonly { offset: number; text: string }[] }
  /** These lines must turn up in the job's output, in order. */
  | { readonly kind: 'inOrder'; readonly lines: readonly string[] };

/** More would make a journal large, and add little. */
const ANSWERS_MAX = 200;
const ANSWER_BYTES_MAX = 4096;

/**
 * `records` end the sample's first part, and `mirroredLines` are the output for them backwards, between two
 * seam records. Only what was printed in both orders counts: any other line depends on its neighbours, as
 * where a record's output ends in mid-line.
 */
export function answersOf(
  records: readonly SampledRecord[],
  firstOutput: Buffer,
  mirroredLines: readonly string[],
): Answers {
  const lines = linesOf(firstOutput);
  const linesEach = mirroredLines.length / (records.length + 2);
  if (Number.isInteger(linesEach) && linesEach > 0) {
    const textAt = (from: readonly string[], fromEnd: number): string =>
      from.slice(from.length - (fromEnd + 1) * linesEach, from.length - fromEnd * linesEach).join('');
    const answers = records.map(({ offset }, index) => ({
      offset,
      text: textAt(lines, records.length - 1 - index),
    }));
    const isAligned = answers.every(
      ({ text }, index) => text.endsWith('\n') && text === textAt(mirroredLines, index + 1),
    );
    const real = answers.filter(({ text }, index) => isShort(text) && !records[index]?.isMadeUp);
    if (isAligned) return { kind: 'byRecord', answers: thinned(real) };
  }
  return answersInOrder(records, firstOutput, mirroredLines);
}

/** The lines of the first part's output that the second part's has too. */
export function answersInOrder(
  records: readonly SampledRecord[],
  firstOutput: Buffer,
  secondLines: readonly string[],
): Answers {
  if (records.some(({ isMadeUp }) => isMadeUp)) return { kind: 'inOrder', lines: [] };
  const inSecond = new Set(secondLines);
  const steady = linesOf(firstOutput).filter(
    (line) => line.endsWith('\n') && isShort(line) && inSecond.has(line),
  );
  return { kind: 'inOrder', lines: thinned(steady) };
}

function isShort(text: string): boolean {
  return text.length <= ANSWER_BYTES_MAX;
}

function thinned<Item>(items: readonly Item[]): Item[] {
  const step = Math.ceil(items.length / ANSWERS_MAX);
  return items.filter((_, index) => index % step === 0);
}
