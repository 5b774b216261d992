/** How a set of durations is distributed. Each time is null where the set is empty. */
export interface Spread {
  count: number;
  meanMs: number | null;
  medianMs: number | null;
  p95Ms: number | null;
  maxMs: number | null;
}

type Histogram = readonly (readonly [ms: number, count: number])[];

/**
 * Keeps a count for each whole millisecond. That is exact, and stays small: n different durations take
 * n²/2 ms to happen.
 */
export class Durations {
  readonly counts = new Map<number, number>();

  add(ms: number): void {
    const wholeMs = Math.round(ms);
    this.counts.set(wholeMs, (this.counts.get(wholeMs) ?? 0) + 1);
  }

  spread(): Spread {
    const histogram = [...this.counts].sort(([a], [b]) => a - b);
    const count = histogram.reduce((sum, [, times]) => sum + times, 0);
    if (count === 0) return { count, meanMs: null, medianMs: null, p95Ms: null, maxMs: null };
    const totalMs = histogram.reduce((sum, [ms, times]) => sum + ms * times, 0);
    const quantile = (share: number): number => {
      const rank = share * (count - 1);
      const belowMs = durationAt(histogram, Math.floor(rank));
      const aboveMs = durationAt(histogram, Math.ceil(rank));
      return toThousandths(belowMs + (aboveMs - belowMs) * (rank % 1));
    };
    return {
      count,
      meanMs: toThousandths(totalMs / count),
      medianMs: quantile(0.5),
      p95Ms: quantile(0.95),
      maxMs: quantile(1),
    };
  }
}

/** The duration that has `rank` shorter or equal ones before it. */
function durationAt(histogram: Histogram, rank: number): number {
  let seen = 0;
  for (const [ms, count] of histogram) {
    seen += count;
    if (seen > rank) return ms;
  }
  throw new RangeError(`no duration has the rank ${rank}`);
}

export function toThousandths(number: number): number {
  return Math.round(number * 1000) / 1000;
}
