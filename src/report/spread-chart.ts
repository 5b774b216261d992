import { formatCount } from '../model/units.js';
import { INK, ROUND_MS, tickText, type Canvas } from './canvas.js';
import type { Durations } from './durations.js';
import { formatTime } from './wording.js';

const BARS = 40;
const CROWDED_MS = [15_000, 900_000];
const DECADES_MS = [1, 10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000, 86_400_000];

/** A histogram for each log, on a logarithmic scale: the stragglers are often many times the median. */
export function spreadCharts({ Plot, svg, width }: Canvas, all: readonly Durations[]): string[] {
  const edges = edgesOf(all.flatMap(({ counts }) => [...counts.keys()]));
  const [least, most] = [edges[0]!, edges.at(-1)!];
  const histograms = all.map(({ counts }) => {
    const bars = edges.slice(1).map((toMs, index) => ({ fromMs: edges[index]!, toMs, count: 0 }));
    for (const [ms, count] of counts) bars.find(({ toMs }) => ms < toMs)!.count += count;
    return bars.filter(({ count }) => count > 0);
  });
  const tallest = Math.max(1, ...histograms.flat().map(({ count }) => count));
  const within = (ms: number): boolean => ms >= least && ms <= most;
  const ticks = (ROUND_MS.filter(within).length > width / 45 ? DECADES_MS : ROUND_MS).filter(
    (ms) => within(ms) && (most / least < 20 || !CROWDED_MS.includes(ms)),
  );
  return histograms.map((bars, index) => {
    const { medianMs, p95Ms } = all[index]!.spread();
    const rule = (label: string, ms: number | null, dy: number): ReturnType<typeof Plot.marks> => {
      if (ms === null) return Plot.marks();
      const x = Math.max(least, ms);
      const isLate = Math.log(x / least) > 0.7 * Math.log(most / least);
      // The median's rule is the shorter, and its label the lower, so that neither crosses the other's.
      const toLeft = isLate || (label === 'median' && Math.log(x / least) > 0.04 * Math.log(most / least));
      return Plot.marks(
        Plot.ruleX([x], { stroke: INK, strokeDasharray: '3 3', insetTop: dy }),
        Plot.text([x], {
          x,
          text: () => `${label} ${formatTime(ms)}`,
          frameAnchor: 'top',
          dy,
          dx: toLeft ? -4 : 4,
          textAnchor: toLeft ? 'end' : 'start',
          fill: INK,
          stroke: 'white',
        }),
      );
    };
    return svg({
      height: 170,
      marginTop: 32,
      x: { type: 'log', domain: [least, most], ticks, tickFormat: tickText, tickSize: 3, label: null },
      y: {
        domain: [0, tallest],
        ticks: Math.min(tallest, 4),
        tickFormat: formatCount,
        tickSize: 0,
        grid: true,
        label: null,
      },
      marks: [
        // The inset keeps a lone straggler in sight beside a bar of thousands.
        Plot.rect(bars, {
          x1: 'fromMs',
          x2: 'toMs',
          y1: 0,
          y2: 'count',
          fill: '#6f86ad',
          insetRight: 1,
          insetTop: -1.5,
        }),
        Plot.ruleY([0]),
        rule('95th', p95Ms, -28),
        rule('median', medianMs, -15),
      ],
    });
  });
}

/** Whole milliseconds, as the durations are, or some bars could hold none. */
function edgesOf(durations: readonly number[]): number[] {
  const shortest = durations.reduce((min, ms) => Math.min(min, ms), durations[0] ?? 1);
  const longest = durations.reduce((max, ms) => Math.max(max, ms), 1);
  const least = ROUND_MS.findLast((ms) => ms < shortest) ?? 1;
  const most = ROUND_MS.find((ms) => ms > longest) ?? 2 * longest;
  return [
    ...new Set(
      Array.from({ length: BARS + 1 }, (_, index) => Math.round(least * (most / least) ** (index / BARS))),
    ),
  ];
}
