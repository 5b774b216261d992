import { severalFiles } from '../../containers/parquet/damaged.js';
import { Footer, SEAM, TAIL_BYTES, footerRangeOf, type RowGroup } from '../../containers/parquet/footer.js';
import { RowReader } from '../../containers/parquet/row-reader.js';
import { MiB } from '../../model/limits.js';
import type { Source } from '../../model/source.js';
import { chunksOf, readRange } from '../read.js';

/** The footer is at the file's end, so all of a stream is waited for. */
export async function readFooter(file: Source): Promise<Footer> {
  await file.reach(Infinity);
  const { size } = file;
  const range = footerRangeOf(
    await readRange(file, { start: Math.max(0, size - TAIL_BYTES), end: size }),
    size,
  );
  const footer = new Footer(await readRange(file, range), range.start);
  let carried = Buffer.alloc(0);
  for await (const chunk of chunksOf(
    file,
    { start: footer.dataEnd, end: footer.start },
    Buffer.allocUnsafe(MiB),
  )) {
    carried = Buffer.concat([carried.subarray(-SEAM.length), chunk]);
    if (carried.includes(SEAM)) throw severalFiles();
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
