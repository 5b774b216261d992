import { DIGIT_OPTIONS } from '../programs/arguments.js';
import type { Family, SplittableRow } from './row.js';

/** These formats allow joined members, so the works' outputs unpack to what the serial run's does. */
function compressor(options: string): SplittableRow {
  return {
    split: 'vouched',
    options:
      `${DIGIT_OPTIONS} -c -f -k -q ` +
      `--stdout --to-stdout --force --keep --quiet --fast --best ${options}`,
    judge: () => ({ merge: 'concat', compresses: true }),
    wantsRawBytes: true,
    packsOperands: true,
  };
}

export const BYTE_TOOLS: Family = {
  'od xxd hexdump hd base32 base64 basenc': { split: 'never' },
  'cksum sum md5 md5sum b2sum b3sum xxhsum': { split: 'never', wantsRawBytes: true },
  'shasum sha1sum sha224sum sha256sum sha384sum sha512sum': { split: 'never', wantsRawBytes: true },
  'zcat gunzip bzcat xzcat zstdcat': { split: 'never', wantsRawBytes: true, packsOperands: true },
  tar: { split: 'never', wantsRawBytes: true },
  gzip: compressor('-n --no-name --rsyncable'),
  pigz: compressor('-n -p= -b= --no-name --rsyncable --processes= --blocksize='),
  bzip2: compressor('-z -s --compress --small'),
  xz: compressor('-z -e -T= -C= --compress --extreme --threads= --check='),
  zstd: compressor('-z -T= --compress --threads= --ultra --long --rsyncable --single-thread --no-check'),
};
