import type { RunProgress } from '../manager/engine/progress.js';
import { formatCount, formatDuration, formatSize, plural } from '../model/units.js';

const BAR_COLUMNS = { min: 8, max: 24, step: 4 };
/** The bar's brackets, the space after it, and the line's empty last column. */
const BAR_MARGIN = 4;
const RANK_MAX = 6;

/** A figure on the progress line. Where not all fit, those of the highest rank are left out first. */
interface Figure {
  readonly rank: number;
  readonly text: string;
}

/** For a terminal: as many figures as fit, behind a bar if there is still room. */
export function progressLine(progress: RunProgress, elapsedMs: number, columns: number): string {
  const text = progressText(progress, elapsedMs, columns);
  const share = shareDone(progress);
  // The bar's width moves in steps, so that it does not jitter with the text's.
  const steps = Math.floor((columns - text.length - BAR_MARGIN) / BAR_COLUMNS.step);
  const barColumns = Math.min(BAR_COLUMNS.max, steps * BAR_COLUMNS.step);
  if (share === undefined || barColumns < BAR_COLUMNS.min) return text;
  const bar = '#'.repeat(Math.floor(share * barColumns)).padEnd(barColumns, '.');
  return `[${bar}] ${text}`;
}

/** As many figures as fit. The last column stays empty, so that the cursor never wraps. */
export function progressText(progress: RunProgress, elapsedMs: number, columns: number): string {
  const figures = figuresOf(progress, elapsedMs);
  let text = '';
  for (let rankMax = RANK_MAX; rankMax >= 0; rankMax--) {
    const shown = figures.filter(({ rank }) => rank <= rankMax).map((figure) => figure.text);
    text = shown.join('  ').replace('%  of', '% of');
    if (text.length < columns) break;
  }
  return text.slice(0, columns - 1);
}

/** Unset while the total is unknown. */
function shareDone({ bytes, totalBytes, jobs, jobsEnded }: RunProgress): number | undefined {
  if (totalBytes === undefined) return undefined;
  // Where jobs have no input, as in a flow, they are all that there is to count.
  if (totalBytes === 0) return jobsEnded / Math.max(1, jobs);
  return Math.min(0.99, bytes / totalBytes);
}

function figuresOf(progress: RunProgress, elapsedMs: number): Figure[] {
  const { bytes, totalBytes, resumedBytes, jobs, jobsEnded, workers, retries } = progress;
  const bytesPerMs = Math.max(0, bytes - resumedBytes) / Math.max(1, elapsedMs);
  const hasInput = totalBytes !== 0;
  const share = shareDone(progress);
  const figures = [
    { rank: 0, text: share === undefined ? formatSize(bytes) : `${Math.floor(share * 100)}%` },
  ];
  if (progress.inTrial) figures.push({ rank: 0, text: 'trying the command on samples' });
  if (totalBytes && !progress.inTrial) figures.push({ rank: 5, text: `of ${formatSize(totalBytes)}` });
  if (hasInput && !progress.inTrial) figures.push({ rank: 2, text: `${formatSize(bytesPerMs * 1000)}/s` });
  if (totalBytes && bytesPerMs > 0) {
    const secondsLeft = Math.max(1, Math.ceil((totalBytes - bytes) / bytesPerMs / 1000));
    figures.push({ rank: 1, text: `${formatDuration(secondsLeft * 1000)} left` });
  }
  if (jobs > 1 || !hasInput)
    figures.push({ rank: hasInput ? 6 : 1, text: `${formatCount(jobsEnded)}/${plural(jobs, 'job')}` });
  figures.push({ rank: 4, text: plural(workers, 'worker') });
  if (retries > 0) figures.push({ rank: 3, text: plural(retries, 'retry', 'retries') });
  return figures;
}

/** What takes the progress line's place once a run has succeeded. */
export function closingLine({ bytes, resumedBytes, jobs, retries }: RunProgress, elapsedMs: number): string {
  const parts = [];
  const time = formatDuration(elapsedMs);
  if (bytes > 0) {
    const bytesPerSecond = ((bytes - resumedBytes) * 1000) / Math.max(1, elapsedMs);
    if (jobs > 1) parts.push(plural(jobs, 'job'));
    parts.push(`${formatSize(bytes)} in ${time} (${formatSize(bytesPerSecond)}/s)`);
  } else parts.push(`${plural(jobs, 'job')} in ${time}`);
  if (retries > 0) parts.push(plural(retries, 'retry', 'retries'));
  return parts.join(', ');
}
