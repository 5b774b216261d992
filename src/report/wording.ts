import { inputName } from '../model/stdin.js';
import { printable } from '../model/text.js';
import { formatCount, formatDuration, formatLines, formatSize, plural } from '../model/units.js';
import type { Spread } from './durations.js';
import type { Figures, Report } from './report.js';
import type { SlowRange } from './slow-ranges.js';

/** A label, then a cell for each log. */
export type TableRow = readonly string[];

const NONE = '-';

/** The figures in words, for the terminal and the page alike. A section's first row is its heading. */
export function sectionsOf(reports: readonly Report[]): TableRow[][] {
  const row = (label: string, cellOf: (figures: Figures) => string): TableRow => [
    label,
    ...reports.map(({ figures }) => cellOf(figures)),
  ];
  const countRow = (label: string, countOf: (figures: Figures) => number): TableRow =>
    row(label, (figures) => formatCount(countOf(figures)));
  const isEverAboveZero = (numberOf: (figures: Figures) => number): boolean =>
    reports.some(({ figures }) => numberOf(figures) > 0);
  const rowIfAny = (
    label: string,
    numberOf: (figures: Figures) => number,
    format = formatCount,
  ): TableRow[] => (isEverAboveZero(numberOf) ? [row(label, (figures) => format(numberOf(figures)))] : []);
  const timeRows = (spreadOf: (figures: Figures) => Spread): TableRow[] => [
    row('mean', (figures) => formatTime(spreadOf(figures).meanMs)),
    row('median', (figures) => formatTime(spreadOf(figures).medianMs)),
    row('95th percentile', (figures) => formatTime(spreadOf(figures).p95Ms)),
    row('longest', (figures) => formatTime(spreadOf(figures).maxMs)),
  ];
  const mapReduceRows = (): TableRow[] => {
    const most = Math.max(...reports.map(({ figures }) => figures.mapReduceTimes.count));
    if (most === 0) return [];
    const heading = countRow('Map/reduces done', ({ mapReduceTimes }) => mapReduceTimes.count);
    if (most > 1) return [heading, ...timeRows(({ mapReduceTimes }) => mapReduceTimes)];
    return [heading, row('start to end', ({ mapReduceTimes }) => formatTime(mapReduceTimes.maxMs))];
  };
  const sections = [
    [
      row('Elapsed', ({ elapsedMs }) => formatTime(elapsedMs)),
      row('input done', ({ bytes }) => formatSize(bytes)),
      ...rowIfAny('input reused', ({ reusedBytes }) => reusedBytes, formatSize),
      ...rowIfAny('intermediate', ({ intermediateBytes }) => intermediateBytes, formatSize),
      row('throughput', ({ bytesPerSecond }) =>
        bytesPerSecond === null ? NONE : `${formatSize(bytesPerSecond)}/s`,
      ),
      row('works a second', ({ worksPerSecond }) => formatRate(worksPerSecond)),
      countRow('retries', ({ retries }) => retries),
      countRow('resplits', ({ resplits }) => resplits),
      countRow('worker deaths', ({ deaths }) => deaths),
    ],
    [
      countRow('Works done', ({ works }) => works.done),
      ...timeRows(({ workTimes }) => workTimes),
      ...rowIfAny('reused', ({ works }) => works.reused),
      ...rowIfAny('attempts failed', ({ works }) => works.failed),
      ...rowIfAny('attempts stopped', ({ works }) => works.stopped),
      ...rowIfAny('never ended', ({ works }) => works.unfinished),
    ],
    [
      countRow('Jobs done', ({ jobs }) => jobs.done),
      ...timeRows(({ jobTimes }) => jobTimes),
      ...rowIfAny('failed', ({ jobs }) => jobs.failed),
      ...rowIfAny('cancelled', ({ jobs }) => jobs.cancelled),
      ...rowIfAny('never ended', ({ jobs }) => jobs.unfinished),
    ],
    mapReduceRows(),
  ];
  return sections.filter((rows) => rows.length > 0);
}

/** Three significant digits, or a whole number from 100 up. */
function formatRate(rate: number | null): string {
  if (rate === null) return NONE;
  return rate < 100 ? String(Number(rate.toPrecision(3))) : formatCount(Math.round(rate));
}

export function warningsOf(reports: readonly Report[]): string[] {
  return reports.flatMap(({ name, figures: { cutOff, events, works, jobs } }) => {
    const unfinished = `${plural(works.unfinished, 'work')} and ${plural(jobs.unfinished, 'job')}`;
    if (cutOff) return [`${name} stops early: ${unfinished} never ended.`];
    return events === 0 ? [`${name} has no events.`] : [];
  });
}

export function fileOf(path: string): string {
  return printable(inputName(path));
}

export function describeBytes({ start, end }: Pick<SlowRange, 'start' | 'end'>): string {
  if (end === null || end === 0) return start === 0 ? 'whole' : `bytes from ${formatCount(start)}`;
  return `bytes ${formatCount(start)}-${formatCount(end)}`;
}

export function describeRange(range: SlowRange): string {
  const { firstLine, lastLine } = range;
  if (firstLine === null || lastLine === null) return describeBytes(range);
  return formatLines(firstLine, lastLine);
}

export function workerOf({ agent, slot }: SlowRange): string {
  return agent === undefined ? `slot ${slot}` : printable(agent);
}

/** A digit finer than formatDuration for seconds, where runs that are compared often differ. */
export function formatTime(ms: number | null): string {
  if (ms === null) return NONE;
  if (ms < 10) return `${Number(ms.toFixed(1))}ms`;
  return ms >= 999.5 && ms < 9995 ? `${Number((ms / 1000).toFixed(2))}s` : formatDuration(ms);
}

/** Cuts out the middle, since names tend to differ at one end or the other. */
export function shortened(text: string, lengthMax: number): string {
  const characters = Array.from(text);
  if (characters.length <= lengthMax) return text;
  const headLength = Math.floor((lengthMax - 1) / 3);
  const tailLength = lengthMax - 1 - headLength;
  return [...characters.slice(0, headLength), '…', ...characters.slice(-tailLength)].join('');
}
