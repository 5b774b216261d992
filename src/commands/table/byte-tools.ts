import type { Objection } from '../reasons.js';
import type { Family } from './row.js';

export const BYTE_TOOLS: Family = {
  'od xxd hexdump hd base32 base64 basenc': { split: 'never' },
  'cksum sum md5 md5sum b2sum b3sum xxhsum': { split: 'never', wantsRawBytes: true },
  'shasum sha1sum sha224sum sha256sum sha384sum sha512sum': { split: 'never', wantsRawBytes: true },
  'zcat gunzip bzcat xzcat zstdcat tar': { split: 'never', wantsRawBytes: true },
  'gzip pigz bzip2 xz zstd': { split: 'unknown', findObjection: findDecompression, wantsRawBytes: true },
  iconv: { split: 'unknown', findObjection: findByteOrderMark },
};

function findDecompression(words: readonly string[]): Objection | undefined {
  const decompresses = words.some((word) => /^(-\w*d|--decompress)/.test(word));
  return decompresses ? { kind: 'option', option: '-d' } : undefined;
}

/** UTF-16 or UTF-32 with no byte order in its name starts with a mark, which every work would print. */
function findByteOrderMark(words: readonly string[]): Objection | undefined {
  const printsMark = /(-t|--to-code)[ =]*utf-?(16|32)(?![lb]e)/i.test(words.join(' '));
  return printsMark ? { kind: 'byteOrderMark' } : undefined;
}
