import type { FormatDescriptor } from '../descriptor.js';
import { PLAIN_LINES, lines } from './lines.js';

/** The lines that stand for a Parquet file's rows: see input/containers/parquet.ts. */
export const parquet: FormatDescriptor<'parquet'> = {
  name: 'parquet',
  kind: 'parquet',
  extensions: [],
  settle: () => ({ kind: 'parquet' }),
  countHeaderRecords: () => 1,
  content: 'contained',
  createScanner: (_, atFileStart) => lines.createScanner(PLAIN_LINES, atFileStart),
  isSelfSynchronizing: () => true,
  terminator: () => '\n',
};
