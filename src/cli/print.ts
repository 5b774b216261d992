import { MiB } from '../model/limits.js';
import { bytesOfText, printable, withoutPasswords } from '../model/text.js';
import { writeAllSync } from '../posix/descriptor.js';
import { LinePipe } from '../posix/pipes/line-pipe.js';
import { QueuedWriter } from '../posix/pipes/queued-writer.js';

export function print(text: string): void {
  writeAllSync(1, bytesOfText(text));
}

/** An error in writing to stderr is ignored: there is nowhere to report it, and the run goes on. */
export const stderr = new QueuedWriter(2, () => {});
stderr.onProgress = (): void => LinePipe.holdAll(stderr.backlogBytes > MiB);

export function writeStderr(bytes: string | Buffer): void {
  stderr.write(typeof bytes === 'string' ? Buffer.from(bytes) : bytes);
}

export function printError(text: string): void {
  writeStderr(`gangsaw: ${printable(withoutPasswords(text))}\n`);
}

/** Lays rows out in columns, each padded to its widest cell. */
export function table(rows: readonly (readonly string[])[], rightAligned: readonly number[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const pad = (cell: string, column: number): string => {
    const width = widths[column] ?? 0;
    return rightAligned.includes(column) ? cell.padStart(width) : cell.padEnd(width);
  };
  return cells.map((row) => `${row.map(pad).join('  ').trimEnd()}\n`).join('');
}
