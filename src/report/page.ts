import { extname } from 'node:path';
import { plural } from '../model/units.js';
import { bandsOf } from './bands.js';
import { openCanvas } from './canvas.js';
import type { Report } from './report.js';
import { runningCharts } from './running-chart.js';
import { spreadCharts } from './spread-chart.js';
import { legendOf } from './symbols.js';
import { TEMPLATE } from './template.js';
import { AGENT_LABEL_MAX, isShaded, timelineCharts } from './timeline-chart.js';
import { fileOf, formatTime, describeRange, sectionsOf, warningsOf, workerOf } from './wording.js';

const CONTENT_WIDTH = 1200;
const COLUMN_GAP = 24;

/** One page that needs no script, and no other file. */
export async function pageOf(reports: readonly Report[]): Promise<string> {
  const { Eta } = await import('eta');
  const across = reports.length === 4 ? 2 : Math.min(3, reports.length);
  const bands = bandsOf(reports);
  const agents = new Map(bands.flat().map(({ agent, colour }) => [agent, colour]));
  const labelLength = Math.min(
    AGENT_LABEL_MAX,
    Math.max(9, ...[...agents.keys()].map((agent) => agent?.length ?? 0)),
  );
  const elapsedMs = Math.max(1, ...reports.map(({ tally }) => tally.elapsedMs));
  const canvas = await openCanvas(
    (CONTENT_WIDTH + COLUMN_GAP) / across - COLUMN_GAP,
    12 + 6.5 * labelLength,
    elapsedMs,
  );
  const isLocal = [...agents.keys()].every((agent) => agent === undefined);
  const swatches = [...agents].map(([agent, colour]) => ({
    label: agent ?? (!isLocal ? 'local slots' : reports.some(isShaded) ? 'busy' : 'done'),
    colour,
  }));
  const barsNote = reports.every(isShaded) ? '' : 'A bar is one attempt; point at it for its range. ';
  const shadeNote = reports.some(isShaded)
    ? 'Where attempts are too many to draw, darker is busier, and one mark may stand for many. '
    : '';
  const spread = (title: string, what: 'workTimes' | 'jobTimes', note: string): object[] =>
    reports.some(({ figures }) => figures[what].count > 1)
      ? [
          {
            title,
            note,
            legend: [],
            charts: spreadCharts(
              canvas,
              reports.map(({ tally }) => tally[what]),
            ),
          },
        ]
      : [];
  return new Eta().renderString(TEMPLATE, {
    across,
    names: reports.map(({ name }) => name),
    // The figures' columns are narrow, and an extension that all share tells nothing.
    headings: reports.map(({ name }) =>
      reports.every((other) => extname(other.name) === extname(name))
        ? name.slice(0, name.length - extname(name).length)
        : name,
    ),
    events: plural(
      reports.reduce((sum, { figures }) => sum + figures.events, 0),
      'event',
    ),
    warnings: warningsOf(reports),
    sections: sectionsOf(reports),
    panels: [
      {
        title: 'Timeline',
        note: `${barsNote}${shadeNote}Time runs from the log's first event.`,
        legend: [...swatches, ...legendOf(reports.map(({ tally }) => tally.timeline))],
        charts: timelineCharts(canvas, reports, bands),
      },
      {
        title: 'Running works',
        note: `The mean over each short stretch of time${isLocal ? '' : ', stacked by agent'}.`,
        legend: isLocal ? [] : swatches,
        charts: runningCharts(canvas, reports, bands),
      },
      ...spread('Work times', 'workTimes', 'How many finished works took how long, on a logarithmic scale.'),
      ...spread('Job times', 'jobTimes', 'How many finished jobs took how long, on a logarithmic scale.'),
    ],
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
