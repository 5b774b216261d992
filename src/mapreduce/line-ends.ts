import { chunksOf, readRange } from '../input/read.js';
import { readStart } from '../input/read-start.js';
import { StreamSource } from '../input/sources/stream-source.js';
import { MiB } from '../model/limits.js';
import type { Source } from '../model/source.js';
import { nextTurn } from '../model/time.js';
import type { BlockFile } from '../posix/files/block-file.js';
import { containerShownBy } from '../records/binary.js';
import { CR, LF, UTF8_BOM, withoutBom } from '../records/scanner.js';
import { isUtf16 } from '../records/utf16.js';

/**
 * The lines as Hadoop gives them to a mapper: each ends in LF alone, and the first has no byte order mark.
 */
export async function withPlainLineEnds(source: Source, spill: BlockFile): Promise<Source> {
  const start = await readStart(source, 2);
  if (isUtf16(start) || containerShownBy(start) !== undefined) return source;
  if (!source.arrivesGradually && (await isPlain(source))) return source;
  return new StreamSource({ chunks: plainChunks(source), close: () => source.close() }, spill);
}

async function isPlain(file: Source): Promise<boolean> {
  if (file.size === 0) return true;
  const [lastByte] = await readRange(file, { start: file.size - 1, end: file.size });
  if (lastByte !== LF || (await bomLength(file)) > 0) return false;
  let afterCr = false;
  for await (const chunk of chunksOf(file, { start: 0, end: file.size }, Buffer.allocUnsafeSlow(MiB))) {
    if (chunk.includes('\r\n') || (afterCr && chunk[0] === LF)) return false;
    afterCr = chunk.at(-1) === CR;
    await nextTurn();
  }
  return true;
}

async function* plainChunks(source: Source): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafeSlow(MiB);
  await source.reach(UTF8_BOM.length);
  let offset = await bomLength(source);
  let endsMidLine = false;
  source.drop({ start: 0, end: offset });
  for (;;) {
    // Two bytes, because a CR is held back until the byte after it has come.
    await source.reach(offset + 2);
    const read = await source.read(buffer, offset);
    source.verify({ start: offset, end: offset + read.length });
    if (read.length === 0) break;
    const chunk = read.length > 1 && read.at(-1) === CR ? read.subarray(0, -1) : read;
    source.drop({ start: offset, end: offset + chunk.length });
    offset += chunk.length;
    endsMidLine = chunk.at(-1) !== LF;
    const isCrAtEnd = read.length === 1 && read[0] === CR;
    if (!isCrAtEnd) yield withoutCrs(chunk);
    await nextTurn();
  }
  await source.verifyWhole?.();
  if (endsMidLine) yield Buffer.of(LF);
}

function withoutCrs(chunk: Buffer): Buffer {
  if (!chunk.includes(CR)) return chunk;
  return Buffer.from(chunk.toString('latin1').replaceAll('\r\n', '\n'), 'latin1');
}

async function bomLength(source: Source): Promise<number> {
  const start = await readRange(source, { start: 0, end: UTF8_BOM.length });
  return start.length - withoutBom(start).length;
}
