import { extname } from 'node:path';
import { statsAt } from '../../input/changes/fingerprint.js';
import { BGZF_BLOCK_BYTES, MiB } from '../../model/limits.js';
import { readAt } from '../../posix/descriptor.js';
import { tryFile } from '../../posix/files/try-file.js';
import { compressionOf } from '../../records/compressions.js';

/** A compression that gangsaw can write. Each allows its archives to be joined end to end. */
export interface Packing {
  /** As in `COMPRESSIONS`. */
  readonly name: string;
  /** In lower case, with no dot. */
  readonly extensions: readonly string[];
  /** BGZF through Node's own zlib, or a command that packs stdin to stdout. */
  readonly packer: 'bgzf' | readonly [string, ...string[]];
  /** How much is packed at a time. It is no less than the packer's window, so that little is lost in size. */
  readonly pieceBytes: number;
}

/** Enough of a file's start to tell its compression. */
export const MAGIC_BYTES = 32;

const PACKINGS: readonly Packing[] = [
  { name: 'gzip', extensions: ['gz', 'bgz'], packer: 'bgzf', pieceBytes: 16 * BGZF_BLOCK_BYTES },
  { name: 'zstd', extensions: ['zst'], packer: ['zstd', '-cq'], pieceBytes: 8 * MiB },
  { name: 'xz', extensions: ['xz'], packer: ['xz', '-c', '-T1'], pieceBytes: 8 * MiB },
  { name: 'bzip2', extensions: ['bz2'], packer: ['bzip2', '-c'], pieceBytes: 3_600_000 },
  { name: 'lz4', extensions: ['lz4'], packer: ['lz4', '-cq'], pieceBytes: 8 * MiB },
];

/** The packing that a file's name asks for. */
export function packingNamedBy(path: string): Packing | undefined {
  const extension = extname(path).slice(1).toLowerCase();
  return PACKINGS.find(({ extensions }) => extensions.includes(extension));
}

/** The packing of bytes that start like this. */
export function packingShownBy(start: Buffer): Packing | undefined {
  const compression = compressionOf(start);
  if (typeof compression === 'string') return undefined;
  return packingCalled(compression.name);
}

export function packingCalled(name: string): Packing | undefined {
  return PACKINGS.find((packing) => packing.name === name);
}

/** The packing that a regular file's first bytes show. Unset too for a file that cannot be read. */
export function packingOfFile(path: string): Packing | undefined {
  const start = startOfFile(path);
  return start && packingShownBy(start);
}

export function startOfFile(path: string): Buffer | undefined {
  if (!statsAt(path)?.isFile()) return undefined;
  const start = Buffer.alloc(MAGIC_BYTES);
  return tryFile(path, 'r', (fd) => start.subarray(0, readAt(fd, start, 0)));
}
