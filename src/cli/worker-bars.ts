import { CR } from '../records/scanner.js';

/** tqdm's bar, with or without a total. It ends in its times, as in `[00:03<00:01, 9.5it/s]`. */
const TQDM_BAR = /^.{0,1000}? \[\d[\d:]+(<[\d:?]+)?, [^\]]{0,1000}\] */;
/** What nested bars print to go back up a line. */
const CURSOR_UP = '\x1b[A';

/**
 * Leaves out the progress bars among workers' lines on stderr. Those lines are passed on whole, so a bar that
 * is redrawn after each CR would show only once it was over, and then stay. A message after a bar is kept.
 */
export function withoutProgressBars(lines: Buffer): Buffer {
  if (!lines.includes(CR)) return lines;
  const each = lines.toString('latin1').split(/(?<=\n)/);
  return Buffer.from(each.map(withoutBar).join(''), 'latin1');
}

function withoutBar(line: string): string {
  const text = line.replace(/\r*\n?$/, '');
  if (!text.includes('\r')) return line;
  const drawings = text.replaceAll(CURSOR_UP, '').split('\r');
  const last = drawings.at(-1) ?? '';
  // Any other bar or counter is known by being drawn again with other figures.
  const isRedrawn = shapeOf(last) === shapeOf(drawings.at(-2) ?? '') && /\d/.test(last);
  const message = isRedrawn ? '' : last.replace(TQDM_BAR, '');
  return message.trim() === '' ? '' : message + line.slice(text.length);
}

function shapeOf(drawing: string): string {
  return drawing.replace(/[^A-Za-z]/g, '');
}
