// A stage that gangsaw puts in front of a work's sort, to leave it fewer lines. With `count`, it prints a
// count, a tab and the line; with `distinct`, the line alone.
import { readSync } from 'node:fs';
import { reasonOf } from '../src/model/errors.js';
import { KiB } from '../src/model/limits.js';
import { send } from './host/stdio.js';
import { LineTable, type Gathering } from './tally/line-table.js';

const LF = 0x0a;
const READ_BYTES = 256 * KiB;
/** Room for a missing last newline, and for the table's reads of four bytes. */
const SLACK_BYTES = 4;
/** The status of an abort, which fails the attempt under any shell. */
const ABORTED = 134;

/**
 * Different lines can collate as equal. sort then leaves them in input order, and uniq counts each run of
 * them apart, so their order must be kept. In glibc's common collation, plain ASCII is equal to nothing else.
 */
function gatheringOfLocale(): Gathering {
  const { LC_ALL, LC_COLLATE, LANG } = process.env;
  const locale = LC_ALL || LC_COLLATE || LANG || 'C';
  if (/^(C|POSIX)(\.|$)/.test(locale)) return 'all';
  const hasOwnCollation = /^(ja|km|ko|lo|th)_/.test(locale);
  return hasOwnCollation ? 'none' : 'plainAscii';
}

/**
 * Prints a line that fills `buffer` and goes on past it, as one that was seen once. Returns how many bytes of
 * the lines after it are then at the buffer's start.
 */
function passLongLine(buffer: Buffer, printsCounts: boolean): number {
  if (printsCounts) send(Buffer.from('1\t'));
  for (let count = READ_BYTES; count > 0; count = readSync(0, buffer, 0, READ_BYTES, null)) {
    const lineEnd = buffer.subarray(0, count).indexOf(LF) + 1;
    send(buffer.subarray(0, lineEnd || count));
    if (lineEnd > 0) return buffer.copy(buffer, 0, lineEnd, count);
  }
  send(Buffer.of(LF));
  return 0;
}

function tally(printsCounts: boolean): void {
  // `sort -u` keeps the first of the lines that are equal, so no later copy matters in any locale.
  const gathers = printsCounts ? gatheringOfLocale() : 'all';
  const table = new LineTable({ printsCounts, gathers, write: send });
  const buffer = Buffer.allocUnsafeSlow(READ_BYTES + SLACK_BYTES);
  const view = new DataView(buffer.buffer);
  let filled = 0;
  for (;;) {
    const linesEnd = buffer.subarray(0, filled).lastIndexOf(LF) + 1;
    if (linesEnd > 0) {
      table.add(view, linesEnd);
      filled = buffer.copy(buffer, 0, linesEnd, filled);
    } else if (filled === READ_BYTES) {
      // The earlier lines go first, since the order of lines that collate as equal matters.
      table.flush();
      filled = passLongLine(buffer, printsCounts);
      continue;
    }
    const count = readSync(0, buffer, filled, READ_BYTES - filled, null);
    if (count === 0) break;
    filled += count;
  }
  if (filled > 0) {
    buffer[filled] = LF;
    table.add(view, filled + 1);
  }
  table.flush();
}

try {
  tally(process.argv[2] === 'count');
} catch (error) {
  send(`gangsaw: cannot count lines: ${reasonOf(error)}\n`, 2);
  process.exitCode = ABORTED;
}
