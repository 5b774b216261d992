export interface Compression {
  readonly name: string;
  /** In lower case, with no dot. */
  readonly extensions: readonly string[];
  /** The ways that its data can start, with a character for each byte. `?` stands for any byte. */
  readonly magicNumbers: readonly string[];
  /** Node's own zlib, or a command that decompresses stdin to stdout. */
  readonly decompressor: 'zlib' | readonly [string, ...string[]];
}

/** A new compression is a row here. */
export const COMPRESSIONS: readonly Compression[] = [
  { name: 'gzip', extensions: ['gz', 'bgz'], magicNumbers: ['\x1f\x8b\x08'], decompressor: 'zlib' },
  {
    name: 'zstd',
    extensions: ['zst'],
    magicNumbers: ['\x28\xb5\x2f\xfd', '\x50\x2a\x4d\x18'],
    decompressor: ['zstd', '-dc'],
  },
  { name: 'xz', extensions: ['xz'], magicNumbers: ['\xfd7zXZ\x00'], decompressor: ['xz', '-dc'] },
  {
    name: 'bzip2',
    extensions: ['bz2'],
    magicNumbers: ['BZh?1AY&SY', 'BZh?\x17\x72\x45\x38\x50\x90'],
    decompressor: ['bzip2', '-dc'],
  },
];

/**
 * The compression that an input's first bytes show.
 * It is `undecided` while they are only part of a magic number.
 */
export function compressionOf(start: Buffer): Compression | 'none' | 'undecided' {
  for (const compression of COMPRESSIONS) {
    const magic = compression.magicNumbers.find((candidate) => agreesSoFar(start, candidate));
    if (magic !== undefined) return start.length < magic.length ? 'undecided' : compression;
  }
  return 'none';
}

function agreesSoFar(start: Buffer, magic: string): boolean {
  const compared = start.subarray(0, magic.length);
  return compared.every((byte, index) => magic[index] === '?' || magic.charCodeAt(index) === byte);
}
