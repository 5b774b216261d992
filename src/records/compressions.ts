export interface Compression {
  readonly name: string;
  /** In lower case, with no dot. */
  readonly extensions: readonly string[];
  /** The ways that its data can start, with a character for each byte. `?` stands for any byte. */
  readonly magicNumbers: readonly string[];
  /**
   * `zip` needs the archive's directory, which is at its end. `skip` starts with a skippable frame, and what
   * follows that shows the real compression. `none` is refused by its name.
   */
  readonly decompressor: 'zlib' | 'zip' | 'skip' | 'none' | Programs;
}

/** Commands that decompress stdin to stdout. */
export interface Programs {
  readonly usual: readonly [string, ...string[]];
  /** Used in its place where it is installed. */
  readonly parallel?: readonly [string, ...string[]];
}

/** Without `--long`, zstd refuses a window of over 128 MiB. It takes the memory only if a file needs it. */
const ZSTD = ['zstd', '-dc', '--long=31'] as const;

/** zstd and lz4 share these 16. A length follows, and so many bytes that a decompressor is to ignore. */
const SKIPPABLE_FRAMES = Array.from(
  { length: 16 },
  (_, low) => `${String.fromCharCode(0x50 + low)}\x2a\x4d\x18`,
);
/** `zip -s` puts a marker before the first file. PKZIP's is `PK00`, where the archive came to one part. */
const ZIP_STARTS = ['PK\x03\x04', 'PK\x05\x06', 'PK\x07\x08PK\x03\x04', 'PK00PK\x03\x04'];

/** A new compression is a row here. The first row that fits counts. */
export const COMPRESSIONS: readonly Compression[] = [
  { name: 'gzip', extensions: ['gz', 'bgz'], magicNumbers: ['\x1f\x8b\x08'], decompressor: 'zlib' },
  {
    name: 'zstd',
    extensions: ['zst'],
    magicNumbers: ['\x28\xb5\x2f\xfd'],
    decompressor: { usual: ZSTD },
  },
  {
    // pzstd puts each frame's length in front of it, in a skippable frame, and so can unpack several at once.
    name: 'zstd',
    extensions: [],
    magicNumbers: ['\x50\x2a\x4d\x18\x04\0\0\0????\x28\xb5\x2f\xfd'],
    decompressor: { usual: ZSTD, parallel: ['pzstd', '-dcq'] },
  },
  { name: 'zstd', extensions: [], magicNumbers: SKIPPABLE_FRAMES, decompressor: 'skip' },
  {
    name: 'xz',
    extensions: ['xz'],
    magicNumbers: ['\xfd7zXZ\0'],
    decompressor: { usual: ['xz', '-dc', '-T0'] },
  },
  {
    name: 'bzip2',
    extensions: ['bz2'],
    magicNumbers: ['BZh?1AY&SY', 'BZh?\x17\x72\x45\x38\x50\x90'],
    decompressor: { usual: ['bzip2', '-dc'], parallel: ['lbzip2', '-dc'] },
  },
  {
    name: 'lz4',
    extensions: ['lz4'],
    magicNumbers: ['\x04\x22\x4d\x18', '\x02\x21\x4c\x18'],
    decompressor: { usual: ['lz4', '-dc'] },
  },
  {
    name: 'lzma',
    extensions: ['lzma'],
    magicNumbers: [']\0\0??\xff\xff\xff\xff\xff\xff\xff\xff', ']\0\0??????\0\0\0\0'],
    decompressor: { usual: ['xz', '-dc', '--format=lzma'] },
  },
  {
    name: 'compress',
    extensions: ['z'],
    magicNumbers: ['\x1f\x9d'],
    decompressor: { usual: ['gzip', '-dc'] },
  },
  { name: 'zip', extensions: ['zip'], magicNumbers: ZIP_STARTS, decompressor: 'zip' },
  { name: 'lzip', extensions: [], magicNumbers: ['LZIP\x01'], decompressor: 'none' },
  { name: 'lzop', extensions: [], magicNumbers: ['\x89LZO\0'], decompressor: 'none' },
  { name: '7-Zip', extensions: [], magicNumbers: ['7z\xbc\xaf\x27\x1c'], decompressor: 'none' },
  { name: 'RAR', extensions: [], magicNumbers: ['Rar!\x1a\x07'], decompressor: 'none' },
  { name: 'Snappy', extensions: [], magicNumbers: ['\xff\x06\0\0sNaPpY'], decompressor: 'none' },
  { name: 'Brotli', extensions: ['br'], magicNumbers: [], decompressor: 'none' },
];

const UNMARKED = COMPRESSIONS.filter(({ magicNumbers }) => magicNumbers.length === 0);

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
  for (let index = 0; index < Math.min(start.length, magic.length); index++)
    if (magic[index] !== '?' && magic.charCodeAt(index) !== start[index]) return false;
  return true;
}

/**
 * For a file whose first bytes show no compression: one that has no magic number, if its extension names it.
 */
export function unmarkedCompressionOf(name: string, start: Buffer): Compression | undefined {
  const named = UNMARKED.find(({ extensions }) =>
    extensions.some((one) => name.toLowerCase().endsWith(`.${one}`)),
  );
  if (!named) return undefined;
  // Such an extension has other uses, as in `domains.com.br`, and text does not hold these bytes.
  const isBinary = start.some((byte) => byte > 0 && byte < 7);
  return isBinary ? named : undefined;
}

/** `reads.fq` for `reads.fq.gz`. */
export function withoutCompressionExtension(name: string): string {
  const dot = name.lastIndexOf('.');
  const extension = name.slice(dot + 1).toLowerCase();
  const isCompressed = dot > 0 && COMPRESSIONS.some(({ extensions }) => extensions.includes(extension));
  return isCompressed ? name.slice(0, dot) : name;
}
