import type { FormatDescriptor } from '../descriptor.js';

/** Each byte is a record. */
export const bytes: FormatDescriptor<'bytes'> = {
  name: 'bytes',
  kind: 'bytes',
  extensions: [],
  settle: () => ({ kind: 'bytes' }),
  content: 'raw',
  createScanner: () => ({ next: (chunk, _from, target) => (target <= chunk.length ? target : -1) }),
  isSelfSynchronizing: () => true,
  terminator: () => '',
};
