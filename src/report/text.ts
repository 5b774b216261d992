import type { Report } from './report.js';
import {
  fileOf,
  formatTime,
  describeRange,
  sectionsOf,
  shortened,
  warningsOf,
  workerOf,
  type Row,
} from './wording.js';

type Table = (rows: readonly Row[], right: readonly number[]) => string;

const LABEL_WIDTH = 18;
const CELL_WIDTH_MIN = 12;
const GAP = 2;

/** The report for a terminal of `columns`. Logs that do not fit side by side go on below. */
export function textOf(reports: readonly Report[], columns: number, table: Table): string {
  const across = Math.max(1, Math.floor((columns - LABEL_WIDTH) / (CELL_WIDTH_MIN + GAP)));
  const blocks = [];
  for (let first = 0; first < reports.length; first += across)
    blocks.push(figuresText(reports.slice(first, first + across), columns, table));
  blocks.push(
    warningsOf(reports)
      .map((warning) => `${warning}\n`)
      .join(''),
  );
  blocks.push(...reports.map((report) => slowestText(report, reports.length > 1 ? 5 : 10, columns, table)));
  return blocks.filter(Boolean).join('\n');
}

function figuresText(reports: readonly Report[], columns: number, table: Table): string {
  const width = Math.max(CELL_WIDTH_MIN, Math.floor((columns - LABEL_WIDTH) / reports.length) - GAP);
  const rows = sectionsOf(reports).flatMap((section, index) => [
    index === 0 ? ['', ...reports.map(({ name }) => shortened(name, width))] : [],
    ...section.map((row, place) => (place === 0 ? row : row.with(0, `  ${row[0]}`))),
  ]);
  return table(
    rows,
    reports.map((_, index) => index + 1),
  );
}

function slowestText({ name, figures }: Report, count: number, columns: number, table: Table): string {
  const rows = figures.slowest
    .slice(0, count)
    .map((range) => [
      `  ${formatTime(range.ms)}`,
      shortened(workerOf(range), 16),
      describeRange(range),
      fileOf(range.path),
    ]);
  if (rows.length === 0) return '';
  const used = [0, 1, 2].reduce(
    (sum, column) => sum + Math.max(...rows.map((row) => row[column]!.length)) + GAP,
    0,
  );
  const fitted = rows.map((row) => row.with(3, shortened(row[3]!, Math.max(CELL_WIDTH_MIN, columns - used))));
  const title = 'Slowest ranges in ';
  return `${title}${shortened(name, Math.max(CELL_WIDTH_MIN, columns - title.length))}\n${table(fitted, [0])}`;
}
