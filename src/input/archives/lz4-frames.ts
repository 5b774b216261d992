import { MiB } from '../../model/limits.js';
import { damaged } from './damaged.js';
import { isSkippable } from './skippable-frames.js';

// The layout is that of lz4's doc/lz4_Frame_format.md.

const FRAME_MAGIC = 0x184d2204;
const LEGACY_MAGIC = 0x184c2102;
const WORD_BYTES = 4;
const FLAG = { dictionaryId: 0x01, contentChecksum: 0x04, contentSize: 0x08, blockChecksums: 0x10 };
/** The byte that gives the size of a block, and the header's checksum. */
const FIXED_DESCRIPTOR_BYTES = 2;
const CONTENT_SIZE_BYTES = 8;
/** The top bit of a block's size says that it is not compressed. */
const BLOCK_SIZE_MASK = 0x7fffffff;
/** The most that 8 MiB can come to. A legacy frame has no end mark, so a greater number is the next magic. */
const LEGACY_BLOCK_BYTES_MAX = 8 * MiB + Math.floor((8 * MiB) / 255) + 16;

/** The next number that the walk needs, which is `bytes` long and comes after `skip` other bytes. */
interface Field {
  readonly skip: number;
  readonly bytes: number;
  /** The archive may end where this number would start. */
  readonly isOptional?: boolean;
}

/** Asks for each field, and is given its value. */
type Walk<Result> = Generator<Field, Result, number>;

/**
 * Passes lz4 data on, and throws unless it is whole frames and nothing else. Up to version 1.9.3, lz4 takes a
 * damaged start of a later frame for the end of the archive, and exits 0.
 */
export async function* withFramesChecked(packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const walk = walkFrames();
  let field = walk.next().value;
  let bytesToSkip = field.skip;
  /** The start of the field, where a chunk has ended inside it. */
  let kept: Buffer = Buffer.alloc(0);
  for await (const chunk of packed) {
    const bytes = kept.length === 0 ? chunk : Buffer.concat([kept, chunk]);
    let offset = bytesToSkip;
    while (offset + field.bytes <= bytes.length) {
      const value = bytes.readUIntLE(offset, field.bytes);
      offset += field.bytes;
      field = walk.next(value).value;
      offset += field.skip;
    }
    bytesToSkip = Math.max(0, offset - bytes.length);
    kept = Buffer.from(bytes.subarray(offset));
    yield chunk;
  }
  if (!field.isOptional || bytesToSkip > 0 || kept.length > 0) throw damaged('lz4', 'it was cut short');
}

function* walkFrames(): Walk<never> {
  let magic = yield wordAfter(0);
  for (;;) {
    if (magic === FRAME_MAGIC) magic = yield* walkFrame();
    else if (magic === LEGACY_MAGIC) magic = yield* walkLegacyFrame();
    else if (isSkippable(magic)) magic = yield* walkSkippableFrame();
    else throw damaged('lz4', 'one of its frames is followed by data that is not lz4');
  }
}

/** As the other two walks do, it starts after the frame's magic number, and gives that of the next. */
function* walkFrame(): Walk<number> {
  const flags = yield { skip: 0, bytes: 1 };
  const bytesIf = (flag: number, bytes: number): number => (flags & flag ? bytes : 0);
  const optionalBytes =
    bytesIf(FLAG.contentSize, CONTENT_SIZE_BYTES) + bytesIf(FLAG.dictionaryId, WORD_BYTES);
  let blockSize = yield wordAfter(FIXED_DESCRIPTOR_BYTES + optionalBytes);
  while (blockSize !== 0)
    blockSize = yield wordAfter((blockSize & BLOCK_SIZE_MASK) + bytesIf(FLAG.blockChecksums, WORD_BYTES));
  return yield wordOrEndAfter(bytesIf(FLAG.contentChecksum, WORD_BYTES));
}

function* walkLegacyFrame(): Walk<number> {
  let word = yield wordOrEndAfter(0);
  while (word <= LEGACY_BLOCK_BYTES_MAX) word = yield wordOrEndAfter(word);
  return word;
}

function* walkSkippableFrame(): Walk<number> {
  const length = yield wordAfter(0);
  return yield wordOrEndAfter(length);
}

function wordAfter(skip: number): Field {
  return { skip, bytes: WORD_BYTES };
}

function wordOrEndAfter(skip: number): Field {
  return { skip, bytes: WORD_BYTES, isOptional: true };
}
