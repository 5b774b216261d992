import { formatCount } from '../model/units.js';
import { stretchesOf, type Band } from './bands.js';
import { timeScale, type Canvas } from './canvas.js';
import type { Report } from './report.js';

/** Running works over time, stacked by agent. */
export function runningCharts(
  canvas: Canvas,
  reports: readonly Report[],
  bands: readonly Band[][],
): string[] {
  const { Plot } = canvas;
  const stepMs = (4 * canvas.elapsedMs) / canvas.width;
  const stacks = reports.map((report, index) => {
    const floor: number[] = [];
    return bands[index]!.map(({ colour, lanes }) => ({
      colour,
      points: stretchesOf(lanes, report, stepMs).flatMap(({ fromMs, toMs, running }, step) => {
        const low = floor[step] ?? 0;
        const high = (floor[step] = low + running);
        return [
          { ms: fromMs, low, high },
          { ms: toMs, low, high },
        ];
      }),
    }));
  });
  // The bins' rounding errors must not add a whole work to the scale.
  const most = Math.ceil(
    stacks
      .flat()
      .flatMap(({ points }) => points)
      .reduce((max, { high }) => Math.max(max, high - 0.01), 1),
  );
  return stacks.map((stack) =>
    canvas.svg({
      height: 190,
      marginTop: 12,
      x: timeScale(canvas),
      y: {
        domain: [0, most],
        nice: most > 8,
        ticks: Math.min(most, 5),
        tickFormat: formatCount,
        tickSize: 0,
        grid: true,
        label: null,
      },
      marks: [
        stack.map(({ colour, points }) =>
          Plot.areaY(points, { x: 'ms', y1: 'low', y2: 'high', fill: colour, fillOpacity: 0.9 }),
        ),
        Plot.ruleY([0]),
      ],
    }),
  );
}
