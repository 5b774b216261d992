import type { Markish } from '@observablehq/plot';
import { INK, ROUND_MS, countScale, tickText, type Canvas } from './canvas.js';
import type { Durations } from './durations.js';
import { formatTime } from './wording.js';

const BARS = 40;
const TICK_PIXELS_MIN = 45;
/** On a wide scale, these ticks lie too close to their neighbours. */
const CROWDED_MS = [15_000, 900_000];
const DECADES_MS = [1, 10, 100, 1000, 10_000, 60_000, 600_000, 3_600_000, 86_400_000];
/**
 * The rules that mark quantiles. A label goes left of its rule once that lies past `flipsAt` of the axis.
 * The median's rule is the shorter, and its label the lower, so that neither crosses the other's.
 */
const RULES = [
  { label: '95th', key: 'p95Ms', dy: -28, flipsAt: 0.7 },
  { label: 'median', key: 'medianMs', dy: -15, flipsAt: 0.04 },
] as const;

/** The ends of the time axis. */
interface Domain {
  leastMs: number;
  mostMs: number;
}

interface Bar {
  fromMs: number;
  toMs: number;
  count: number;
}

/** A histogram for each log, on a logarithmic scale: the stragglers are often many times the median. */
export function spreadCharts(canvas: Canvas, logs: readonly Durations[]): string[] {
  const { Plot } = canvas;
  const domain = domainOf(logs.flatMap(({ counts }) => [...counts.keys()]));
  const histograms = logs.map((durations) => ({ durations, bars: barsOf(durations, domain) }));
  const tallest = Math.max(1, ...histograms.flatMap(({ bars }) => bars.map(({ count }) => count)));
  return histograms.map(({ durations, bars }) =>
    canvas.svg({
      height: 170,
      marginTop: 32,
      x: {
        type: 'log',
        domain: [domain.leastMs, domain.mostMs],
        ticks: ticksOf(domain, canvas.width),
        tickFormat: tickText,
        tickSize: 3,
        label: null,
      },
      y: countScale(tallest, 4),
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
        quantileRules(canvas, durations, domain),
      ],
    }),
  );
}

function domainOf(durations: readonly number[]): Domain {
  const shortest = durations.reduce((min, ms) => Math.min(min, ms), durations[0] ?? 1);
  const longest = durations.reduce((max, ms) => Math.max(max, ms), 1);
  return {
    leastMs: ROUND_MS.findLast((ms) => ms < shortest) ?? 1,
    mostMs: ROUND_MS.find((ms) => ms > longest) ?? 2 * longest,
  };
}

/** The bars that are not empty. Their edges are whole milliseconds, as the durations are. */
function barsOf({ counts }: Durations, { leastMs, mostMs }: Domain): Bar[] {
  const edgeAt = (index: number): number => Math.round(leastMs * (mostMs / leastMs) ** (index / BARS));
  const bars = Array.from({ length: BARS }, (_, index) => ({
    fromMs: edgeAt(index),
    toMs: edgeAt(index + 1),
    count: 0,
  }));
  for (const [ms, count] of counts) {
    const bar = bars.find(({ fromMs, toMs }) => toMs > fromMs && ms < toMs);
    if (bar) bar.count += count;
  }
  return bars.filter(({ count }) => count > 0);
}

function ticksOf({ leastMs, mostMs }: Domain, width: number): number[] {
  const isInDomain = (ms: number): boolean => ms >= leastMs && ms <= mostMs;
  const round = ROUND_MS.filter(isInDomain);
  const ticks = round.length > width / TICK_PIXELS_MIN ? DECADES_MS.filter(isInDomain) : round;
  return mostMs / leastMs < 20 ? ticks : ticks.filter((ms) => !CROWDED_MS.includes(ms));
}

function quantileRules({ Plot }: Canvas, durations: Durations, { leastMs, mostMs }: Domain): Markish {
  const spread = durations.spread();
  return RULES.map(({ label, key, dy, flipsAt }) => {
    const ms = spread[key];
    if (ms === null) return undefined;
    const x = Math.max(leastMs, ms);
    const isOnLeft = Math.log(x / leastMs) > flipsAt * Math.log(mostMs / leastMs);
    return [
      Plot.ruleX([x], { stroke: INK, strokeDasharray: '3 3', insetTop: dy }),
      Plot.text([x], {
        x,
        text: () => `${label} ${formatTime(ms)}`,
        frameAnchor: 'top',
        dy,
        dx: isOnLeft ? -4 : 4,
        textAnchor: isOnLeft ? 'end' : 'start',
        fill: INK,
        stroke: 'white',
      }),
    ];
  });
}
