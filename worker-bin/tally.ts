// A stage that gangsaw puts in front of a work's sort, to leave it fewer lines. With `count`, it prints a
// count, a tab and the line; with `distinct`, the line alone.
import { readSync, writeSync } from 'node:fs';
import { reasonOf } from '../src/model/errors.js';
import { KiB } from '../src/model/limits.js';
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

function writeAll(bytes: Buffer): void {
  for (let written = 0; written < bytes.length;) written += writeSync(1, bytes, written);
}

function tally(table: LineTable): void {
  let buffer = Buffer.allocUnsafeSlow(READ_BYTES + SLACK_BYTES);
  let filled = 0;
  for (;;) {
    if (filled === buffer.length - SLACK_BYTES) {
      const larger = Buffer.allocUnsafeSlow(2 * buffer.length);
      buffer.copy(larger);
      buffer = larger;
    }
    const count = readSync(0, buffer, filled, buffer.length - SLACK_BYTES - filled, null);
    if (count === 0) break;
    const lastNewline = buffer.subarray(filled, filled + count).lastIndexOf(LF);
    const linesEnd = filled + lastNewline + 1;
    filled += count;
    if (lastNewline < 0) continue;
    table.add(new DataView(buffer.buffer), linesEnd);
    buffer.copyWithin(0, linesEnd, filled);
    filled -= linesEnd;
  }
  if (filled > 0) {
    buffer[filled] = LF;
    table.add(new DataView(buffer.buffer), filled + 1);
  }
  table.flush();
}

try {
  const printsCounts = process.argv[2] === 'count';
  // `sort -u` keeps the first of the lines that are equal, so no later copy matters in any locale.
  tally(
    new LineTable({ printsCounts, gathers: printsCounts ? gatheringOfLocale() : 'all', write: writeAll }),
  );
} catch (error) {
  writeSync(2, `gangsaw: cannot count lines: ${reasonOf(error)}\n`);
  process.exitCode = ABORTED;
}
