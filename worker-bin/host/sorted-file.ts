import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { KiB } from '../../src/model/limits.js';
import { SORT_BY_KEY } from '../../src/protocol/pairs.js';

export function scratchFile(name: string): string {
  return join(process.env.GANGSAW_SCRATCH!, name);
}

/**
 * The lines of a file, or of stdin, sorted by key by the system's sort.
 * Each chunk is overwritten by the next.
 */
export function* sortedByKey(path?: string): Generator<Buffer> {
  const sorted = scratchFile('sorted');
  const [program, ...words] = [...SORT_BY_KEY, '-T', scratchFile(''), '-o', sorted, path ?? '-'];
  const { status, signal, error } = spawnSync(program, words, {
    stdio: [path ? 'ignore' : 0, 'ignore', 2],
    env: { ...process.env, LC_ALL: 'C' },
  });
  if (status !== 0) throw error ?? new Error(`sort failed with ${signal ?? `status ${status}`}`);
  const fd = openSync(sorted, 'r');
  const buffer = Buffer.allocUnsafeSlow(256 * KiB);
  try {
    for (let count = readSync(fd, buffer); count > 0; count = readSync(fd, buffer))
      yield buffer.subarray(0, count);
  } finally {
    closeSync(fd);
    rmSync(sorted);
  }
}
