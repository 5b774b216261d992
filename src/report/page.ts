import { extname } from 'node:path';
import { plural } from '../model/units.js';
import { withBands, type BandedReport } from './bands.js';
import { openCanvas, type Canvas } from './canvas.js';
import type { Report } from './report.js';
import { runningCharts } from './running-chart.js';
import { spreadCharts } from './spread-chart.js';
import { legendOf, type LegendEntry } from './symbols.js';
import { TEMPLATE } from './template.js';
import { AGENT_LABEL_MAX, isShaded, timelineCharts } from './timeline-chart.js';
import { describeRange, fileOf, formatTime, sectionsOf, warningsOf, workerOf } from './wording.js';

const CONTENT_WIDTH = 1200;
const COLUMN_GAP = 24;
const SLOT_LABEL_LENGTH = 'slot 1023'.length;
const CHARACTER_WIDTH = 6.5;
const LABEL_PADDING = 12;

/** One kind of chart, drawn once for each log. */
interface Panel {
  readonly title: string;
  readonly note: string;
  readonly legend: readonly LegendEntry[];
  readonly charts: readonly string[];
}

/** One page that needs no script, and no other file. */
export async function pageOf(plainReports: readonly Report[]): Promise<string> {
  const { Eta } = await import('eta');
  const reports = withBands(plainReports);
  const columns = reports.length === 4 ? 2 : Math.min(3, reports.length);
  const canvas = await canvasFor(reports, columns);
  const names = reports.map(({ name }) => name);
  const events = reports.reduce((sum, { figures }) => sum + figures.events, 0);
  return new Eta().renderString(TEMPLATE, {
    across: columns,
    names,
    headings: withoutSharedExtension(names),
    events: plural(events, 'event'),
    warnings: warningsOf(reports),
    sections: sectionsOf(reports),
    panels: [...timePanels(canvas, reports), ...histogramPanels(canvas, reports)],
    slowest: reports.map(({ figures }) =>
      figures.slowest.map((range) => ({
        time: formatTime(range.ms),
        file: fileOf(range.path),
        range: describeRange(range),
        worker: workerOf(range),
      })),
    ),
  });
}

function canvasFor(reports: readonly BandedReport[], columns: number): Promise<Canvas> {
  const nameLengths = reports.flatMap(({ bands }) => bands.map(({ agent = '' }) => agent.length));
  const labelLength = Math.min(AGENT_LABEL_MAX, Math.max(SLOT_LABEL_LENGTH, ...nameLengths));
  const width = (CONTENT_WIDTH + COLUMN_GAP) / columns - COLUMN_GAP;
  const elapsedMs = Math.max(1, ...reports.map(({ tally }) => tally.elapsedMs));
  return openCanvas(width, LABEL_PADDING + CHARACTER_WIDTH * labelLength, elapsedMs);
}

/** The figures' columns are narrow, and an extension that all logs share tells nothing. */
function withoutSharedExtension(names: readonly string[]): readonly string[] {
  const isShared = new Set(names.map((name) => extname(name))).size === 1;
  return isShared ? names.map((name) => name.slice(0, name.length - extname(name).length)) : names;
}

/** The charts whose axis is the run's time. */
function timePanels(canvas: Canvas, reports: readonly BandedReport[]): Panel[] {
  const bands = reports.flatMap((report) => report.bands);
  const colours = new Map(bands.map(({ agent, colour }) => [agent, colour]));
  const isLocal = bands.every(({ agent }) => agent === undefined);
  const isAnyShaded = reports.some(isShaded);
  const colourMeaning = isAnyShaded ? 'busy' : 'done';
  const localLabel = isLocal ? colourMeaning : 'local slots';
  const swatches = [...colours].map(([agent, colour]) => ({ label: agent ?? localLabel, colour }));
  const barsNote = reports.every(isShaded) ? '' : 'A bar is one attempt; point at it for its range. ';
  const shadeNote = isAnyShaded
    ? 'Where attempts are too many to draw, darker is busier, and one mark may stand for many. '
    : '';
  return [
    {
      title: 'Timeline',
      note: `${barsNote}${shadeNote}Time runs from the log's first event.`,
      legend: [...swatches, ...legendOf(reports.map(({ tally }) => tally.timeline))],
      charts: timelineCharts(canvas, reports),
    },
    {
      title: 'Running works',
      note: `The mean over each short stretch of time${isLocal ? '' : ', stacked by agent'}.`,
      legend: isLocal ? [] : swatches,
      charts: runningCharts(canvas, reports),
    },
  ];
}

function histogramPanels(canvas: Canvas, reports: readonly Report[]): Panel[] {
  const kinds = [
    { title: 'Work times', things: 'works', key: 'workTimes' },
    { title: 'Job times', things: 'jobs', key: 'jobTimes' },
  ] as const;
  const worthDrawing = kinds.filter(({ key }) => reports.some(({ figures }) => figures[key].count > 1));
  return worthDrawing.map(({ title, things, key }) => {
    const durations = reports.map(({ tally }) => tally[key]);
    return {
      title,
      note: `How many finished ${things} took how long, on a logarithmic scale.`,
      legend: [],
      charts: spreadCharts(canvas, durations),
    };
  });
}
