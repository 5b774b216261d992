import type { Compared } from './comparison.js';
import type { SampleResult } from './ports.js';

const WHOLE_NUMBER = /\d+(?:,\d{3})*/g;

/**
 * Whether a command reports a total on stderr: a line that each run prints once, with a number in it that is
 * the parts' sum for the joined sample. A banner, a time or a warning about one record is no such line.
 */
export function reportsTotals(runs: Compared<SampleResult>): boolean {
  const [firsts, seconds] = [numbersByLine(runs.first), numbersByLine(runs.second)];
  return [...numbersByLine(runs.joined)].some(([line, totals]) =>
    totals.some((total, column) => {
      const first = firsts.get(line)?.[column] ?? NaN;
      const second = seconds.get(line)?.[column] ?? NaN;
      // Each part may have counted a header line.
      const sums = [first + runs.copies * second, first + runs.copies * (second - 1)];
      return total > Math.max(first, second) && sums.includes(total);
    }),
  );
}

/** The numbers in each line of stderr that comes only once, by the line's text without them. */
function numbersByLine({ effects }: SampleResult): Map<string, number[]> {
  const numbers = new Map<string, number[]>();
  for (const line of (effects.stderr ?? '').split('\n')) {
    const text = line.replace(WHOLE_NUMBER, '0').replace(/\s+/g, '');
    const values = line.match(WHOLE_NUMBER)?.map((digits) => Number(digits.replaceAll(',', ''))) ?? [];
    numbers.set(text, numbers.has(text) ? [] : values);
  }
  return numbers;
}
