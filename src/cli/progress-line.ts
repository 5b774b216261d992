import type { RunProgress } from '../manager/progress.js';
import { formatCount, formatDuration, formatSize, plural } from '../model/units.js';

const BAR_COLUMNS = { min: 8, max: 24 };

/** As much as fits, the most useful first. */
export function progressLine(progress: RunProgress, elapsedMs: number, columns: number): string {
  const { bytes, totalBytes, resumedBytes, jobs, jobsEnded, workers, retries } = progress;
  const bytesPerMs = Math.max(0, bytes - resumedBytes) / Math.max(1, elapsedMs);
  // Jobs with no input, such as a flow's, are all that there is to count.
  const byJobs = totalBytes === 0;
  const share = byJobs ? jobsEnded / Math.max(1, jobs) : totalBytes && Math.min(0.99, bytes / totalBytes);
  const leftMs = totalBytes && bytesPerMs > 0 ? Math.max(0, totalBytes - bytes) / bytesPerMs : undefined;
  const parts: [rank: number, text: string | false][] = [
    [0, share === undefined ? formatSize(bytes) : `${Math.floor(share * 100)}%`],
    [5, Boolean(totalBytes) && `of ${formatSize(totalBytes!)}`],
    [2, !byJobs && `${formatSize(bytesPerMs * 1000)}/s`],
    [1, leftMs !== undefined && `${formatDuration(Math.ceil(Math.max(1, leftMs) / 1000) * 1000)} left`],
    [byJobs ? 1 : 6, (jobs > 1 || byJobs) && `${formatCount(jobsEnded)}/${plural(jobs, 'job')}`],
    [4, plural(workers, 'worker')],
    [3, retries > 0 && plural(retries, 'retry', 'retries')],
  ];
  const upTo = (rank: number): string =>
    parts
      .filter((part) => part[1] !== false && part[0] <= rank)
      .map((part) => part[1])
      .join('  ')
      .replace('%  of', '% of');
  // The last column stays empty, so that the cursor never wraps.
  const text =
    [6, 5, 4, 3, 2, 1].map(upTo).find((line) => line.length < columns) ?? upTo(0).slice(0, columns - 1);
  const barColumns = Math.min(BAR_COLUMNS.max, Math.floor((columns - text.length - 4) / 4) * 4);
  if (share === undefined || barColumns < BAR_COLUMNS.min) return text;
  return `[${'#'.repeat(Math.floor(share * barColumns)).padEnd(barColumns, '.')}] ${text}`;
}

export function closingLine({ bytes, resumedBytes, jobs, retries }: RunProgress, elapsedMs: number): string {
  const amount =
    bytes > 0
      ? [jobs > 1 && plural(jobs, 'job'), formatSize(bytes)].filter(Boolean).join(', ')
      : plural(jobs, 'job');
  const rate =
    bytes > 0 ? ` (${formatSize(((bytes - resumedBytes) * 1000) / Math.max(1, elapsedMs))}/s)` : '';
  return `${amount} in ${formatDuration(elapsedMs)}${rate}${retries > 0 ? `, ${plural(retries, 'retry', 'retries')}` : ''}`;
}
