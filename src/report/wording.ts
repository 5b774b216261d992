import { inputName } from '../model/stdin.js';
import { printable } from '../model/text.js';
import { formatCount, formatDuration, formatLines, formatSize, plural } from '../model/units.js';
import type { Spread } from './durations.js';
import type { Figures, Report, SlowRange } from './report.js';

/** A label, then a cell for each log. */
export type Row = readonly string[];

const NONE = '-';

/** The figures in words, for the terminal and the page alike. A section's first row leads it. */
export function sectionsOf(reports: readonly Report[]): Row[][] {
  const row = (label: string, cell: (figures: Figures) => string): Row => [
    label,
    ...reports.map(({ figures }) => cell(figures)),
  ];
  const count = (label: string, number: (figures: Figures) => number): Row =>
    row(label, (figures) => formatCount(number(figures)));
  const ifAny = (label: string, number: (figures: Figures) => number): Row[] =>
    reports.some(({ figures }) => number(figures) > 0) ? [count(label, number)] : [];
  const times = (spread: (figures: Figures) => Spread): Row[] =>
    (
      [
        ['mean', 'meanMs'],
        ['median', 'medianMs'],
        ['95th percentile', 'p95Ms'],
        ['longest', 'maxMs'],
      ] as const
    ).map(([label, key]) => row(label, (figures) => formatTime(spread(figures)[key])));
  return [
    [
      row('Elapsed', ({ elapsedMs }) => formatTime(elapsedMs)),
      row('input done', ({ bytes }) => formatSize(bytes)),
      row('throughput', ({ bytesPerSecond }) =>
        bytesPerSecond === null ? NONE : `${formatSize(bytesPerSecond)}/s`,
      ),
      row('works a second', ({ worksPerSecond: rate }) =>
        rate === null
          ? NONE
          : rate < 100
            ? String(Number(rate.toPrecision(3)))
            : formatCount(Math.round(rate)),
      ),
      count('retries', ({ retries }) => retries),
      count('resplits', ({ resplits }) => resplits),
      count('worker deaths', ({ deaths }) => deaths),
    ],
    [
      count('Works done', ({ works }) => works.done),
      ...times(({ workTimes }) => workTimes),
      ...ifAny('attempts failed', ({ works }) => works.failed),
      ...ifAny('attempts stopped', ({ works }) => works.stopped),
      ...ifAny('never ended', ({ works }) => works.unfinished),
    ],
    [
      count('Jobs done', ({ jobs }) => jobs.done),
      ...times(({ jobTimes }) => jobTimes),
      ...ifAny('failed', ({ jobs }) => jobs.failed),
      ...ifAny('cancelled', ({ jobs }) => jobs.cancelled),
      ...ifAny('never ended', ({ jobs }) => jobs.unfinished),
    ],
  ];
}

export function warningsOf(reports: readonly Report[]): string[] {
  return reports.flatMap(({ name, figures: { cutOff, events, works, jobs } }) => {
    if (cutOff)
      return [
        `${name} stops early: ${plural(works.unfinished, 'work')} and ${plural(jobs.unfinished, 'job')} never ended.`,
      ];
    return events === 0 ? [`${name} has no events.`] : [];
  });
}

export function fileOf(path: string): string {
  return printable(inputName(path));
}

export function bytesOf({ start, end }: Pick<SlowRange, 'start' | 'end'>): string {
  if (end === null || end === 0) return start === 0 ? 'whole' : `bytes from ${formatCount(start)}`;
  return `bytes ${formatCount(start)}-${formatCount(end)}`;
}

export function describeRange(range: SlowRange): string {
  const { firstLine, lastLine } = range;
  if (firstLine === null || lastLine === null) return bytesOf(range);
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
  const head = Math.floor((lengthMax - 1) / 3);
  return `${characters.slice(0, head).join('')}…${characters.slice(head + 1 - lengthMax).join('')}`;
}
