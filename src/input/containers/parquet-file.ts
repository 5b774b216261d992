import { severalFiles } from '../../containers/parquet/damaged.js';
import { Footer, TAIL_BYTES, footerRangeOf, type RowGroup } from '../../containers/parquet/footer.js';
import { RowReader } from '../../containers/parquet/row-reader.js';
import { SEAM, seamWindowsOf } from '../../containers/parquet/seams.js';
import type { Source } from '../../model/source.js';
import { readRange } from '../read.js';

/** The footer is at the file's end, so all of a stream is waited for. */
export async function readFooter(file: Source): Promise<Footer> {
  await file.reach(Infinity);
  const { size } = file;
  const tail = await readRange(file, { start: Math.max(0, size - TAIL_BYTES), end: size });
  const range = footerRangeOf(tail, size);
  const footer = new Footer(await readRange(file, range), range.start);
  for (const window of seamWindowsOf({ start: footer.dataEnd, end: footer.start })) {
    const bytes = await readRange(file, window);
    if (bytes.includes(SEAM)) throw severalFiles();
  }
  return footer;
}

export async function readGroup(
  file: Source,
  footer: Footer,
  group: RowGroup,
  decimalMark?: string,
): Promise<RowReader> {
  const bytes = await readRange(file, group);
  file.verify(group);
  return new RowReader(footer, group, bytes, decimalMark);
}
