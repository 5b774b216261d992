export interface Spread {
  count: number;
  meanMs: number | null;
  medianMs: number | null;
  p95Ms: number | null;
  maxMs: number | null;
}

/** A count for each whole millisecond. That is exact, and stays small: n different durations take n²/2 ms to happen. */
export class Durations {
  readonly counts = new Map<number, number>();

  add(ms: number): void {
    const whole = Math.round(ms);
    this.counts.set(whole, (this.counts.get(whole) ?? 0) + 1);
  }

  spread(): Spread {
    const sorted = [...this.counts].sort(([a], [b]) => a - b);
    const count = sorted.reduce((sum, [, times]) => sum + times, 0);
    if (count === 0) return { count, meanMs: null, medianMs: null, p95Ms: null, maxMs: null };
    const atRank = (rank: number): number => {
      let seen = 0;
      return sorted.find(([, times]) => (seen += times) > rank)![0];
    };
    const quantile = (share: number): number => {
      const rank = share * (count - 1);
      const below = atRank(Math.floor(rank));
      return rounded(below + (atRank(Math.ceil(rank)) - below) * (rank % 1));
    };
    const totalMs = sorted.reduce((sum, [ms, times]) => sum + ms * times, 0);
    return {
      count,
      meanMs: rounded(totalMs / count),
      medianMs: quantile(0.5),
      p95Ms: quantile(0.95),
      maxMs: quantile(1),
    };
  }
}

export function rounded(number: number): number {
  return Math.round(number * 1000) / 1000;
}
