import { createGunzip } from 'node:zlib';
import {
  HEADER_BYTES,
  LENGTH_FIELD_BYTES,
  UNPACKED_BYTES_MAX,
  blockLengthAt,
} from '../../containers/bgzf.js';
import { KiB, MiB } from '../../model/limits.js';
import { prepend } from '../sources/producer.js';
import { cutShortError, inflateBlocks } from './bgzf-blocks.js';
import { damaged, fromZlib } from './damaged.js';

/** How much one thread unpacks of a BGZF stream at a time, and how many such runs of blocks are under way. */
const RUN_BYTES = 512 * KiB;
const RUNS_MAX = 8;

/** Unpacks a gzip stream. For as long as its members are BGZF blocks, several threads share them. */
export async function* gunzip(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks = compressed[Symbol.asyncIterator]();
  const inflating: Promise<Buffer>[] = [];
  let rest: Buffer = Buffer.alloc(0);
  let lastRun: BlockRun | undefined;
  while (rest.length < HEADER_BYTES || blockLengthAt(rest, 0) !== undefined) {
    const next = await chunks.next();
    if (next.done) break;
    rest = Buffer.concat([rest, next.value]);
    for (let run = leadingBlocks(rest); run; run = leadingBlocks(rest)) {
      const unpacking = inflateBlocks(run.blocks, run.unpackedBytes);
      // A failure is thrown in its turn, below.
      unpacking.catch(() => {});
      inflating.push(unpacking);
      rest = rest.subarray(run.blocks.length);
      lastRun = run;
      if (inflating.length === RUNS_MAX) yield* inflating.splice(0, 1);
    }
    yield* inflating.splice(0);
  }
  const isPlainGzip = rest.some((byte) => byte !== 0);
  if (isPlainGzip) return yield* gunzipInOrder(prepend(rest, chunks));
  for await (const padding of prepend(rest, chunks))
    if (padding.some((byte) => byte !== 0)) throw damaged('gzip', 'there is data after its end');
  if (!lastRun?.endsWithEmptyBlock) throw cutShortError();
}

interface BlockRun {
  readonly blocks: Buffer;
  readonly unpackedBytes: number;
  readonly endsWithEmptyBlock: boolean;
}

/** The whole BGZF blocks that `bytes` start with, up to about `RUN_BYTES` unpacked. */
function leadingBlocks(bytes: Buffer): BlockRun | undefined {
  let end = 0;
  let unpackedBytes = 0;
  let lastLength = 0;
  while (unpackedBytes < RUN_BYTES) {
    const blockLength = blockLengthAt(bytes, end);
    if (blockLength === undefined || end + blockLength > bytes.length) break;
    end += blockLength;
    lastLength = bytes.readUInt32LE(end - LENGTH_FIELD_BYTES);
    if (lastLength > UNPACKED_BYTES_MAX) throw damaged('BGZF', 'a block is too long');
    unpackedBytes += lastLength;
  }
  if (end === 0) return undefined;
  return { blocks: bytes.subarray(0, end), unpackedBytes, endsWithEmptyBlock: lastLength === 0 };
}

async function* gunzipInOrder(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  // Room for two chunks lets the next be inflated while the last is stored.
  const options = { chunkSize: MiB, readableHighWaterMark: 2 * MiB };
  const inflater = createGunzip(options);
  /** The offset after the last compressed byte that is not zero. */
  let dataEnd = 0;
  async function feedInflater(): Promise<void> {
    let offset = 0;
    for await (const chunk of compressed) {
      const lastNonZero = chunk.findLastIndex((byte) => byte !== 0);
      if (lastNonZero >= 0) dataEnd = offset + lastNonZero + 1;
      const hasStopped = inflater.destroyed || inflater.bytesWritten < offset;
      offset += chunk.length;
      if (!hasStopped) await new Promise((written) => inflater.write(chunk, written));
    }
    inflater.end();
  }
  const feeding = feedInflater().catch((error: unknown) => void inflater.destroy(error as Error));
  try {
    yield* inflater as AsyncIterable<Buffer>;
  } catch (error) {
    throw fromZlib('gzip', error);
  }
  await feeding;
  // zlib takes a zero after a member for padding, and ignores all that follows.
  if (dataEnd > inflater.bytesWritten) throw damaged('gzip', 'there is data after its end');
}
