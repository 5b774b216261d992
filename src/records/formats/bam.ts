import { KiB } from '../../model/limits.js';
import { BamScanner, findRecordStart } from '../bam-records.js';
import type { FormatDescriptor } from '../descriptor.js';

/** The alignments of a BAM file, once it is unpacked. */
export const bam: FormatDescriptor<'bam'> = {
  name: 'bam',
  kind: 'bam',
  extensions: [],
  settle: () => ({ kind: 'bam' }),
  countHeaderRecords: () => 1,
  content: 'contained',
  createScanner: (_, atFileStart) => new BamScanner(atFileStart),
  isSelfSynchronizing: () => false,
  findBoundary: (_, bytes) => findRecordStart(bytes),
  // The longer ones are for long reads.
  probeBytes: [4 * KiB, 64 * KiB, 512 * KiB],
  terminator: () => '',
};
