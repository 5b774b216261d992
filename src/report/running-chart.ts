import { loadOf, type BandedReport } from './bands.js';
import { countScale, timeScale, type Canvas } from './canvas.js';

const STEP_PIXELS = 4;
/** The bins' rounding errors must not add a whole work to the scale. */
const ROUNDING_SLACK = 0.01;

/** One band's area, which lies on top of those before it. */
interface Layer {
  colour: string;
  points: { ms: number; low: number; high: number }[];
}

/** For each log, a chart of the running works over time, stacked by agent. */
export function runningCharts(canvas: Canvas, reports: readonly BandedReport[]): string[] {
  const stepMs = (STEP_PIXELS * canvas.elapsedMs) / canvas.width;
  const stacks = reports.map((report) => layersOf(report, stepMs));
  const points = stacks.flat().flatMap((layer) => layer.points);
  const highest = points.reduce((max, { high }) => Math.max(max, high - ROUNDING_SLACK), 1);
  return stacks.map((layers) => chart(canvas, layers, Math.ceil(highest)));
}

function layersOf(report: BandedReport, stepMs: number): Layer[] {
  const stackHeights: number[] = [];
  return report.bands.map(({ colour, tracks }) => {
    const points = [];
    for (const [step, { fromMs, toMs, running }] of loadOf(tracks, report, stepMs).entries()) {
      const low = stackHeights[step] ?? 0;
      const high = low + running;
      stackHeights[step] = high;
      points.push({ ms: fromMs, low, high }, { ms: toMs, low, high });
    }
    return { colour, points };
  });
}

function chart(canvas: Canvas, layers: readonly Layer[], worksMax: number): string {
  const { Plot } = canvas;
  const areas = layers.map(({ colour, points }) =>
    Plot.areaY(points, { x: 'ms', y1: 'low', y2: 'high', fill: colour, fillOpacity: 0.9 }),
  );
  return canvas.svg({
    height: 190,
    marginTop: 12,
    x: timeScale(canvas),
    y: { ...countScale(worksMax, 5), nice: worksMax > 8 },
    marks: [areas, Plot.ruleY([0])],
  });
}
