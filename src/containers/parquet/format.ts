// Whole Parquet files, as commands write them.
import type { Edges } from '../../model/edges.js';
import { readableOf } from '../../protocol/output-parts.js';
import type { ContainerFormat } from '../format.js';
import { footerOf, type RowGroup } from './footer.js';
import { ParquetJoin, filesIn } from './join.js';
import { RowReader } from './row-reader.js';

export const PARQUET: ContainerFormat = { edgesOf, filesIn, startJoin: () => new ParquetJoin() };

function edgesOf(bytes: Buffer, edgeBytes: number): Edges {
  const file = readableOf(bytes);
  // A file that could not be joined is not to be judged by its rows.
  new ParquetJoin().add(file);
  const footer = footerOf(file);
  const readerOf = (group: RowGroup): RowReader =>
    new RowReader(footer, group, bytes.subarray(group.start, group.end));
  let head = '';
  let headRows = 0;
  for (const group of footer.groups) {
    if (head.length >= edgeBytes) break;
    const reader = readerOf(group);
    head += reader.read(Infinity, edgeBytes - head.length);
    headRows += reader.row;
  }
  if (headRows === footer.rows) return { head, tail: head, size: head.length };
  let tail = '';
  for (const group of footer.groups.toReversed()) {
    if (tail.length >= edgeBytes) break;
    const reader = readerOf(group);
    reader.skipTo(Math.max(0, group.rows - 2 * headRows));
    const hasSkipped = reader.row > 0;
    tail = reader.read(Infinity) + tail;
    if (hasSkipped) break;
  }
  const size = Math.ceil((head.length * footer.rows) / headRows);
  return { head, tail, size: Math.max(size, head.length + 1, tail.length + 1) };
}
