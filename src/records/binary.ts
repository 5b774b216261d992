import type { ContainerName } from '../model/format.js';
import { KiB } from '../model/limits.js';

/** How much of a file's start is enough to tell a container. */
export const MARKED_BYTES = KiB;
const JUDGED_BYTES = 4 * KiB;
/** Text holds few control characters besides its white space and the ESC of a terminal's colours. */
const CONTROL_SHARE_MAX = 0.05;
/** How the packed data of BAM, BCF and their indexes starts. */
const SELF_PACKED = /^(BAM|BCF|CSI|TBI)[\x01-\x04]/; // oxlint-disable-line no-control-regex
/**
 * `PAR1` is also the name of a gene, so what follows counts too: Thrift's mark for the first field of a page
 * or a footer, or the length of an encrypted page's header.
 */
const PARQUET_START = /^PAR(1\x15|[1E][^]{2}\0\0)/; // oxlint-disable-line no-control-regex
const ZIPPED_DOCUMENT = /\.(doc[xm]|xls[xmb]|ppt[xm]|od[tspg]|epub|[jw]ar|apk|whl|npz|kmz|pth?)$/i;
const GZIP_EXTRA_FLAG = 4;
export const TAR_BLOCK_BYTES = 512;
const TAR_CHECKSUM = { start: 148, end: 156 };

/** Whether an input's start is that of a binary format, whose newline bytes end nothing. */
export function isBinary(sample: Buffer): boolean {
  const start = sample.subarray(0, JUDGED_BYTES);
  if (start.includes(0) || start.toString('latin1', 0, 5) === '%PDF-') return true;
  const controls = start.filter((byte) => byte < 0x08 || (byte > 0x0d && byte < 0x1b));
  return controls.length > Math.max(8, start.length * CONTROL_SHARE_MAX);
}

/** Whether a zip of this name is a format of its own, whose readers expect the whole archive. */
export function isZippedDocument(name: string): boolean {
  return ZIPPED_DOCUMENT.test(name);
}

/** Whether gzip data is a format that is packed by definition, and that its readers expect so, as BAM is. */
export function isSelfPacked(start: Buffer): boolean {
  return SELF_PACKED.test(unpackedMarkOf(start));
}

/** The container that a file's start shows. */
export function containerShownBy(start: Buffer): ContainerName | undefined {
  if (PARQUET_START.test(start.toString('latin1', 0, 9))) return 'parquet';
  return unpackedMarkOf(start) === 'BAM\x01' ? 'bam' : undefined;
}

/** The first four bytes inside BGZF data, and otherwise none. */
function unpackedMarkOf(start: Buffer): string {
  const isBgzf = start[0] === 0x1f && start[1] === 0x8b && ((start[3] ?? 0) & GZIP_EXTRA_FLAG) !== 0;
  if (!isBgzf) return '';
  // Loading zlib takes a twentieth of a short run's time.
  const { constants, gunzipSync } = process.getBuiltinModule('node:zlib');
  try {
    const unpacked = gunzipSync(start.subarray(0, MARKED_BYTES), { finishFlush: constants.Z_SYNC_FLUSH });
    return unpacked.toString('latin1', 0, 4);
  } catch {
    // The decompressor will say what is wrong with it.
    return '';
  }
}

/** Whether these bytes start a tar archive: its first block has its own checksum, which is in octal. */
export function isTar(start: Buffer): boolean {
  const { start: from, end: to } = TAR_CHECKSUM;
  const stated = /^ *[0-7]{4,7}/.exec(start.toString('latin1', from, to))?.[0];
  const block = start.subarray(0, TAR_BLOCK_BYTES);
  if (stated === undefined || block.length < TAR_BLOCK_BYTES || !block.includes(0)) return false;
  // The checksum's own bytes count as spaces.
  const counted = Buffer.from(block).fill(' ', from, to);
  return counted.reduce((sum, byte) => sum + byte, 0) === parseInt(stated, 8);
}
