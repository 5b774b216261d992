import type { Markish } from '@observablehq/plot';
import { printable } from '../model/text.js';
import { stretchesOf, type Band } from './bands.js';
import { INK, timeScale, type Canvas } from './canvas.js';
import type { Report } from './report.js';
import { OUTCOMES, SYMBOLS } from './symbols.js';
import { MARKS, type Lane, type Mark, type Span } from './timeline.js';
import { bytesOf, fileOf, formatTime, shortened } from './wording.js';

const ROWS_MAX = 48;
const SHADED_COLUMNS = 100;
const SHADES = 8;
/** Of one kind. More would hide what they are drawn on. */
const SYMBOLS_MAX = 150;
const GENERAL_Y = -8;
const BAND_GAP = 8;
const LABEL_HEIGHT = 13;
export const AGENT_LABEL_MAX = 16;

/** One lane, or several where there are too many to show. Positions are pixels. */
interface Row {
  band: Band;
  lanes: readonly Lane[];
  top: number;
  bottom: number;
}

export function timelineCharts(
  canvas: Canvas,
  reports: readonly Report[],
  bands: readonly Band[][],
): string[] {
  const lanesMax = Math.max(
    1,
    ...bands.map((ofLog) => ofLog.reduce((sum, { lanes }) => sum + lanes.length, 0)),
  );
  const lanesPerRow = Math.ceil(lanesMax / ROWS_MAX);
  const rowHeight = Math.max(9, Math.min(26, Math.floor((300 * lanesPerRow) / lanesMax)));
  const rows = bands.map((ofLog) => rowsOf(ofLog, lanesPerRow, rowHeight));
  const height = Math.max(rowHeight, ...rows.map((ofLog) => ofLog.at(-1)?.bottom ?? 0)) + 4;
  return reports.map((report, index) => chart(canvas, report, rows[index]!, height));
}

/** Whether a log's timeline shows how busy its lanes were, in place of each attempt. */
export function isShaded({ tally }: Report): boolean {
  return !tally.timeline.spans;
}

function rowsOf(bands: readonly Band[], lanesPerRow: number, height: number): Row[] {
  const rows = [];
  let top = 0;
  for (const band of bands) {
    for (let first = 0; first < band.lanes.length; first += lanesPerRow, top += height) {
      rows.push({
        band,
        lanes: band.lanes.slice(first, first + lanesPerRow),
        top,
        bottom: top + height - (height > 12 ? 2 : 1),
      });
    }
    top += BAND_GAP;
  }
  return rows;
}

function chart(canvas: Canvas, report: Report, rows: readonly Row[], height: number): string {
  const { Plot } = canvas;
  const {
    resizes,
    elapsedMs,
    timeline: { spans },
  } = report.tally;
  const top = 2 * GENERAL_Y;
  let labelledMs = -Infinity;
  const labelled = resizes.filter(
    ({ atMs }) => atMs - labelledMs > (canvas.elapsedMs * 80) / canvas.width && (labelledMs = atMs) >= 0,
  );
  return canvas.svg({
    height: height - top + 40,
    marginTop: 14,
    x: timeScale(canvas),
    y: { domain: [height, top], axis: null },
    marks: [
      Plot.rect(rows, { x1: 0, x2: elapsedMs, y1: 'top', y2: 'bottom', fill: INK, fillOpacity: 0.045 }),
      spans ? bars(canvas, spans, rows) : shading(canvas, report, rows),
      Plot.ruleX(resizes, { x: 'atMs', stroke: INK, strokeDasharray: '3 3' }),
      Plot.text(labelled, {
        x: 'atMs',
        text: ({ workers }: { workers: number }) => `-j ${workers}`,
        frameAnchor: 'top',
        dy: -13,
        fill: INK,
      }),
      Plot.text(labelsOf(rows), {
        y: 'y',
        text: 'text',
        frameAnchor: 'left',
        textAnchor: 'end',
        dx: -8,
        fill: INK,
      }),
      (Object.keys(SYMBOLS) as Mark[]).map((mark) => symbols(canvas, report, rows, mark)),
    ],
  });
}

function labelsOf(rows: readonly Row[]): { y: number; text: string }[] {
  let lastY = -Infinity;
  return rows.flatMap(({ band, lanes, top, bottom }) => {
    if (band.agent !== undefined) {
      const last = rows.findLast((row) => row.band === band)!;
      return lanes[0] === band.lanes[0]
        ? [{ y: (top + last.bottom) / 2, text: shortened(band.agent, AGENT_LABEL_MAX) }]
        : [];
    }
    if (top - lastY < LABEL_HEIGHT) return [];
    lastY = top;
    return [
      {
        y: (top + bottom) / 2,
        text: lanes.length === 1 ? `slot ${lanes[0]!.index}` : `${lanes[0]!.index}-${lanes.at(-1)!.index}`,
      },
    ];
  });
}

function bars({ Plot, elapsedMs, width }: Canvas, spans: readonly Span[], rows: readonly Row[]): Markish {
  const rowOf = new Map(rows.flatMap((row) => row.lanes.map((lane) => [lane, row] as const)));
  const pixelMs = elapsedMs / width;
  // Lanes that share a row overlap, and trouble must not be painted over.
  const data = spans
    .toSorted((a, b) => Number(a.outcome !== 'done') - Number(b.outcome !== 'done'))
    .map((span) => {
      const { band, top, bottom } = rowOf.get(span.lane)!;
      const { fromMs, toMs, outcome, cause } = span;
      const ending = outcome === 'done' ? 'done' : printable(cause ?? OUTCOMES[outcome].label);
      return {
        top,
        bottom,
        fromMs,
        // A gap parts a bar from the next, but never makes it vanish.
        toMs: Math.max(fromMs + 0.7 * pixelMs, toMs - pixelMs),
        colour: outcome === 'done' ? band.colour : OUTCOMES[outcome].colour,
        title: `${shortened(fileOf(span.path), 120)} ${bytesOf(span)}\n${formatTime(toMs - fromMs)}, ${shortened(ending, 200)}`,
      };
    });
  return Plot.rect(data, {
    x1: 'fromMs',
    x2: 'toMs',
    y1: 'top',
    y2: 'bottom',
    fill: { value: 'colour', scale: null },
    title: 'title',
  });
}

function shading({ Plot, elapsedMs }: Canvas, report: Report, rows: readonly Row[]): Markish {
  const cells = rows.flatMap(({ band: { colour }, lanes, top, bottom }) => {
    const runs: { fromMs: number; toMs: number; shade: number }[] = [];
    for (const { fromMs, toMs, running } of stretchesOf(lanes, report, elapsedMs / SHADED_COLUMNS)) {
      const shade =
        running === 0 ? 0 : Math.max(1, Math.round(Math.min(1, running / lanes.length) * SHADES)) / SHADES;
      const last = runs.at(-1);
      if (last?.shade === shade) last.toMs = toMs;
      else runs.push({ fromMs, toMs, shade });
    }
    return runs.filter(({ shade }) => shade > 0).map((run) => ({ ...run, colour, top, bottom }));
  });
  const paint = { fill: { value: 'colour', scale: null }, fillOpacity: { value: 'shade', scale: null } };
  return Plot.rect(cells, {
    x1: 'fromMs',
    x2: 'toMs',
    y1: 'top',
    y2: 'bottom',
    shapeRendering: 'crispEdges',
    ...paint,
  });
}

function symbols(
  { Plot }: Canvas,
  {
    tally: {
      timeline: { general, binMs },
      elapsedMs,
    },
  }: Report,
  rows: readonly Row[],
  mark: Mark,
): Markish {
  const places = [
    { lanes: [general], y: GENERAL_Y },
    ...rows.map(({ lanes, top, bottom }) => ({ lanes, y: (top + bottom) / 2 })),
  ];
  const all = places.flatMap(({ lanes, y }) =>
    [...general.marks.keys()]
      .filter((bin) => lanes.some(({ marks }) => marks[bin]! & MARKS[mark]))
      .map((bin) => ({ bin, y })),
  );
  let shown = all;
  // One for each stretch of a row, so that a lone mark survives however crowded the rest is.
  for (let bins = 2; shown.length > SYMBOLS_MAX && bins <= general.marks.length; bins *= 2) {
    shown = all.filter(
      ({ bin, y }, index) =>
        all[index - 1]?.y !== y || Math.floor(all[index - 1]!.bin / bins) !== Math.floor(bin / bins),
    );
  }
  const { colour, points } = SYMBOLS[mark];
  const scale = shown.length > 40 ? 0.7 : 1;
  const draw = (path: {
    moveTo(x: number, y: number): void;
    lineTo(x: number, y: number): void;
    closePath(): void;
  }): void => {
    for (const [index, [x, y]] of points.entries())
      path[index === 0 ? 'moveTo' : 'lineTo'](x * scale, y * scale);
    path.closePath();
  };
  const x = ({ bin }: { bin: number }): number => Math.min(elapsedMs, (bin + 0.5) * binMs);
  // A death comes with a retry, which it would cover.
  return Plot.dot(shown, {
    x,
    y: 'y',
    dx: mark === 'death' ? 8 * scale : 0,
    symbol: { draw },
    fill: colour,
    stroke: 'white',
    strokeWidth: 1.6,
    paintOrder: 'stroke',
    ariaDescription: mark,
  });
}
