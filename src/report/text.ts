import type { Report } from './report.js';
import {
  describeRange,
  fileOf,
  formatTime,
  sectionsOf,
  shortened,
  warningsOf,
  workerOf,
  type TableRow,
} from './wording.js';

/** Pads rows into columns. Those in `rightAligned` are aligned to the right. */
type FormatTable = (rows: readonly TableRow[], rightAligned: readonly number[]) => string;

const LABEL_WIDTH = 18;
const CELL_WIDTH_MIN = 12;
const WORKER_WIDTH_MAX = 16;
const GAP = 2;

/** The report for a terminal of `columns`. Logs that do not fit side by side go on below. */
export function textOf(reports: readonly Report[], columns: number, table: FormatTable): string {
  const logsAcross = Math.max(1, Math.floor((columns - LABEL_WIDTH) / (CELL_WIDTH_MIN + GAP)));
  const blocks = [];
  for (let first = 0; first < reports.length; first += logsAcross)
    blocks.push(figuresText(reports.slice(first, first + logsAcross), columns, table));
  const warningLines = warningsOf(reports).map((warning) => `${warning}\n`);
  blocks.push(warningLines.join(''));
  const slowestShown = reports.length > 1 ? 5 : 10;
  for (const report of reports) blocks.push(slowestText(report, slowestShown, columns, table));
  return blocks.filter(Boolean).join('\n');
}

function figuresText(reports: readonly Report[], columns: number, table: FormatTable): string {
  const cellWidth = Math.max(CELL_WIDTH_MIN, Math.floor((columns - LABEL_WIDTH) / reports.length) - GAP);
  const heading = ['', ...reports.map(({ name }) => shortened(name, cellWidth))];
  const rows = sectionsOf(reports).flatMap((section, sectionIndex) => [
    sectionIndex === 0 ? heading : [],
    ...section.map((row, rowIndex) => (rowIndex === 0 ? row : row.with(0, `  ${row[0]}`))),
  ]);
  const figureColumns = reports.map((_, index) => index + 1);
  return table(rows, figureColumns);
}

function slowestText({ name, figures }: Report, count: number, columns: number, table: FormatTable): string {
  const entries = figures.slowest.slice(0, count).map((range) => ({
    time: `  ${formatTime(range.ms)}`,
    worker: shortened(workerOf(range), WORKER_WIDTH_MAX),
    range: describeRange(range),
    file: fileOf(range.path),
  }));
  if (entries.length === 0) return '';
  const widthOf = (key: 'time' | 'worker' | 'range'): number =>
    Math.max(...entries.map((entry) => entry[key].length)) + GAP;
  const usedWidth = widthOf('time') + widthOf('worker') + widthOf('range');
  const fileWidth = Math.max(CELL_WIDTH_MIN, columns - usedWidth);
  const rows = entries.map(({ time, worker, range, file }) => [
    time,
    worker,
    range,
    shortened(file, fileWidth),
  ]);
  const title = 'Slowest ranges in ';
  const nameWidth = Math.max(CELL_WIDTH_MIN, columns - title.length);
  return `${title}${shortened(name, nameWidth)}\n${table(rows, [0])}`;
}
