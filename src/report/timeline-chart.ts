import type { Markish } from '@observablehq/plot';
import { printable } from '../model/text.js';
import { formatLines } from '../model/units.js';
import { loadOf, type Band, type BandedReport } from './bands.js';
import { INK, timeScale, type Canvas } from './canvas.js';
import type { Report } from './report.js';
import { OUTCOMES, SYMBOLS } from './symbols.js';
import { MARKS, type Mark, type Span, type Track } from './timeline.js';
import { describeBytes, fileOf, formatTime, shortened } from './wording.js';

const ROWS_MAX = 48;
const SHADED_COLUMNS = 100;
const SHADES = 8;
/** Of one kind. More would hide what they are drawn on. */
const SYMBOLS_MAX = 150;
/** Past this many of one kind, symbols are drawn smaller. */
const FULL_SIZE_SYMBOLS_MAX = 40;
/** Where the marks that belong to no worker lie: above the first row. */
const GENERAL_Y = -8;
const BAND_GAP = 8;
const LABEL_HEIGHT = 13;
const RESIZE_LABEL_WIDTH = 80;
export const AGENT_LABEL_MAX = 16;

/** Shows one track, or several where there are too many. Positions are pixels. */
interface Row {
  band: Band;
  tracks: readonly Track[];
  top: number;
  bottom: number;
}

/** For each log, a chart of what ran where and when. They all have the same height. */
export function timelineCharts(canvas: Canvas, reports: readonly BandedReport[]): string[] {
  const trackCounts = reports.map(({ bands }) => bands.flatMap(({ tracks }) => tracks).length);
  const tracksMax = Math.max(1, ...trackCounts);
  const tracksPerRow = Math.ceil(tracksMax / ROWS_MAX);
  const rowHeight = Math.max(9, Math.min(26, Math.floor((300 * tracksPerRow) / tracksMax)));
  const layouts = reports.map((report) => ({ report, rows: rowsOf(report.bands, tracksPerRow, rowHeight) }));
  const height = Math.max(rowHeight, ...layouts.map(({ rows }) => rows.at(-1)?.bottom ?? 0)) + 4;
  return layouts.map(({ report, rows }) => chart(canvas, report, rows, height));
}

/** Whether a log's timeline shows how busy its tracks were, in place of each attempt. */
export function isShaded({ tally }: Report): boolean {
  return !tally.timeline.spans;
}

function rowsOf(bands: readonly Band[], tracksPerRow: number, height: number): Row[] {
  const rowGap = height > 12 ? 2 : 1;
  const rows = [];
  let top = 0;
  for (const band of bands) {
    for (let first = 0; first < band.tracks.length; first += tracksPerRow) {
      const tracks = band.tracks.slice(first, first + tracksPerRow);
      rows.push({ band, tracks, top, bottom: top + height - rowGap });
      top += height;
    }
    top += BAND_GAP;
  }
  return rows;
}

function chart(canvas: Canvas, report: Report, rows: readonly Row[], height: number): string {
  const { Plot } = canvas;
  const { elapsedMs, timeline } = report.tally;
  const top = 2 * GENERAL_Y;
  return canvas.svg({
    height: height - top + 40,
    marginTop: 14,
    x: timeScale(canvas),
    y: { domain: [height, top], axis: null },
    marks: [
      Plot.rect(rows, { x1: 0, x2: elapsedMs, y1: 'top', y2: 'bottom', fill: INK, fillOpacity: 0.045 }),
      timeline.spans ? bars(canvas, timeline.spans, rows) : shading(canvas, report, rows),
      resizeRules(canvas, report),
      Plot.text(rowLabels(rows), {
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

/** A rule for each change of the worker count, with a label wherever there is room. */
function resizeRules({ Plot, elapsedMs, width }: Canvas, { tally: { resizes } }: Report): Markish {
  const labelWidthMs = (elapsedMs * RESIZE_LABEL_WIDTH) / width;
  const labelled: typeof resizes = [];
  for (const resize of resizes) {
    const lastMs = labelled.at(-1)?.atMs ?? -Infinity;
    if (resize.atMs - lastMs > labelWidthMs) labelled.push(resize);
  }
  return [
    Plot.ruleX(resizes, { x: 'atMs', stroke: INK, strokeDasharray: '3 3' }),
    Plot.text(labelled, {
      x: 'atMs',
      text: ({ workers }: { workers: number }) => `-j ${workers}`,
      frameAnchor: 'top',
      dy: -13,
      fill: INK,
    }),
  ];
}

/** One label for each agent, and one for each row of local slots that has room. */
function rowLabels(rows: readonly Row[]): { y: number; text: string }[] {
  const labels = [];
  let lastSlotLabelTop = -Infinity;
  for (const { band, tracks, top, bottom } of rows) {
    if (band.agent === undefined) {
      if (top - lastSlotLabelTop < LABEL_HEIGHT) continue;
      lastSlotLabelTop = top;
      const slots = tracks.map(({ index }) => index);
      const text = slots.length === 1 ? `slot ${slots[0]}` : `${slots[0]}-${slots.at(-1)}`;
      labels.push({ y: (top + bottom) / 2, text });
    } else if (tracks[0] === band.tracks[0]) {
      const bandBottom = rows.findLast((row) => row.band === band)?.bottom ?? bottom;
      labels.push({ y: (top + bandBottom) / 2, text: shortened(band.agent, AGENT_LABEL_MAX) });
    }
  }
  return labels;
}

/** A bar for each attempt. */
function bars({ Plot, elapsedMs, width }: Canvas, spans: readonly Span[], rows: readonly Row[]): Markish {
  const rowOf = new Map(rows.flatMap((row) => row.tracks.map((track) => [track, row] as const)));
  const pixelMs = elapsedMs / width;
  // Tracks that share a row overlap, and a failure must not be painted over.
  const doneFirst = spans.toSorted((a, b) => Number(a.outcome !== 'done') - Number(b.outcome !== 'done'));
  const data = doneFirst.map((span) => {
    const { band, top, bottom } = rowOf.get(span.track)!;
    const { fromMs, toMs, outcome } = span;
    return {
      top,
      bottom,
      fromMs,
      // A gap parts a bar from the next, but never makes it vanish.
      toMs: Math.max(fromMs + 0.7 * pixelMs, toMs - pixelMs),
      colour: outcome === 'done' ? band.colour : OUTCOMES[outcome].colour,
      title: tooltipOf(span),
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

function tooltipOf(span: Span): string {
  const { path, line, fromMs, toMs, outcome, cause } = span;
  const range = line === undefined ? describeBytes(span) : formatLines(line, line);
  const ending = outcome === 'done' ? 'done' : printable(cause ?? OUTCOMES[outcome].label);
  return `${shortened(fileOf(path), 120)} ${range}\n${formatTime(toMs - fromMs)}, ${shortened(ending, 200)}`;
}

/** Shades each row by how busy its tracks were. Neighbouring cells of one shade are joined. */
function shading({ Plot, elapsedMs }: Canvas, report: Report, rows: readonly Row[]): Markish {
  const cells = rows.flatMap(({ band: { colour }, tracks, top, bottom }) => {
    const runs: { fromMs: number; toMs: number; shade: number }[] = [];
    for (const { fromMs, toMs, running } of loadOf(tracks, report, elapsedMs / SHADED_COLUMNS)) {
      const shade = shadeOf(running / tracks.length);
      const last = runs.at(-1);
      if (last?.shade === shade) last.toMs = toMs;
      else runs.push({ fromMs, toMs, shade });
    }
    return runs.filter(({ shade }) => shade > 0).map((run) => ({ ...run, colour, top, bottom }));
  });
  return Plot.rect(cells, {
    x1: 'fromMs',
    x2: 'toMs',
    y1: 'top',
    y2: 'bottom',
    shapeRendering: 'crispEdges',
    fill: { value: 'colour', scale: null },
    fillOpacity: { value: 'shade', scale: null },
  });
}

/** An opacity, in steps. Any work at all gets the first step. */
function shadeOf(busyShare: number): number {
  if (busyShare === 0) return 0;
  const step = Math.round(Math.min(1, busyShare) * SHADES);
  return Math.max(1, step) / SHADES;
}

interface SymbolPlace {
  bin: number;
  y: number;
}

interface PathContext {
  moveTo(x: number, y: number): void;
  lineTo(x: number, y: number): void;
  closePath(): void;
}

/** The symbols for one kind of mark. */
function symbols({ Plot }: Canvas, { tally }: Report, rows: readonly Row[], mark: Mark): Markish {
  const { general, binMs } = tally.timeline;
  const bins = [...general.marks.keys()];
  const placesOn = (tracks: readonly Track[], y: number): SymbolPlace[] => {
    const marked = bins.filter((bin) => tracks.some((track) => track.marksIn(bin) & MARKS[mark]));
    return marked.map((bin) => ({ bin, y }));
  };
  const onRows = rows.flatMap(({ tracks, top, bottom }) => placesOn(tracks, (top + bottom) / 2));
  const places = thinned([...placesOn([general], GENERAL_Y), ...onRows], bins.length);
  const { colour, points } = SYMBOLS[mark];
  const scale = places.length > FULL_SIZE_SYMBOLS_MAX ? 0.7 : 1;
  const draw = (path: PathContext): void => {
    for (const [index, [x, y]] of points.entries()) {
      if (index === 0) path.moveTo(x * scale, y * scale);
      else path.lineTo(x * scale, y * scale);
    }
    path.closePath();
  };
  return Plot.dot(places, {
    x: ({ bin }: SymbolPlace) => Math.min(tally.elapsedMs, (bin + 0.5) * binMs),
    y: 'y',
    // A death comes with a retry, whose symbol it would cover.
    dx: mark === 'death' ? 8 * scale : 0,
    symbol: { draw },
    fill: colour,
    stroke: 'white',
    strokeWidth: 1.6,
    paintOrder: 'stroke',
    ariaDescription: mark,
  });
}

/**
 * Keeps one place for each ever wider part of a row, so that a lone mark survives however crowded the rest
 * is.
 */
function thinned(places: SymbolPlace[], binCount: number): SymbolPlace[] {
  let kept = places;
  for (let binsPerPart = 2; kept.length > SYMBOLS_MAX && binsPerPart <= binCount; binsPerPart *= 2) {
    const partOf = ({ bin }: SymbolPlace): number => Math.floor(bin / binsPerPart);
    kept = places.filter((place, index) => {
      const previous = places[index - 1];
      return previous?.y !== place.y || partOf(previous) !== partOf(place);
    });
  }
  return kept;
}
