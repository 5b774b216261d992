import { MiB } from '../model/limits.js';
import { printable, withoutPasswords } from '../model/text.js';
import { writeAllSync } from '../posix/descriptor.js';
import { LinePipe } from '../posix/line-pipe.js';
import { PatientWriter } from '../posix/patient-writer.js';

export function print(text: string): void {
  writeAllSync(1, Buffer.from(text));
}

/** With no stderr there is nobody to tell, and the work goes on. */
export const stderr = new PatientWriter(2, () => {});
stderr.onProgress = (): void => LinePipe.holdAll(stderr.backlogBytes > MiB);

export function writeStderr(bytes: string | Buffer): void {
  stderr.write(typeof bytes === 'string' ? Buffer.from(bytes) : bytes);
}

export function printError(text: string): void {
  writeStderr(`gangsaw: ${printable(withoutPasswords(text))}\n`);
}

/** Columns padded to their widest cell. Those in `right` are aligned to the right. */
export function table(rows: readonly (readonly string[])[], right: readonly number[]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = cells[0]!.map((_, column) =>
    cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
  );
  const pad = (cell: string, column: number): string =>
    right.includes(column) ? cell.padStart(widths[column]!) : cell.padEnd(widths[column]!);
  return cells.map((row) => `${row.map(pad).join('  ').trimEnd()}\n`).join('');
}
