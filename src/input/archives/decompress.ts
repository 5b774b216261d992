import { GangsawError } from '../../model/errors.js';
import type { Guard } from '../../posix/processes/guard.js';
import type { Helper } from '../../posix/processes/helper.js';
import { isSelfPacked } from '../../records/binary.js';
import { compressionOf, type Compression } from '../../records/compressions.js';
import { prepend, type Producer } from '../sources/producer.js';
import { damaged } from './damaged.js';

/**
 * A producer's bytes, decompressed if they start with a compression's magic number, and otherwise as they
 * are.
 */
export function decompressed(producer: Producer, guard: Guard): Producer {
  let helper: Helper | undefined;
  let isClosed = false;
  function onStart(started: Helper): void {
    helper = started;
    if (isClosed) void started.close();
  }
  async function* chunks(): AsyncGenerator<Buffer> {
    const { start, all, compression: shown } = await identify(producer.chunks);
    if (!shown || isSelfPacked(start)) return yield* all;
    yield* unpack(shown, all);
  }
  async function* unpack(compression: Compression, all: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const { name, decompressor } = compression;
    if (decompressor === 'zip' || decompressor === 'none') throw unreadableError(compression);
    if (decompressor === 'skip') {
      const { afterSkippableFrames } = await import('./skippable-frames.js');
      const next = await identify(afterSkippableFrames(all));
      if (next.start.length === 0) return;
      if (next.compression?.name !== 'zstd' && next.compression?.name !== 'lz4')
        throw damaged('zstd or lz4', 'a skippable frame is followed by data that is neither');
      return yield* unpack(next.compression, next.all);
    }
    if (decompressor === 'zlib') {
      const { gunzip } = await import('./gzip.js');
      return yield* gunzip(all);
    }
    if (name === 'zstd' && !decompressor.parallel) {
      const { unzstd } = await import('./zstd.js');
      const decoded = unzstd(all);
      if (decoded) return yield* decoded;
    }
    const { throughProgram } = await import('./program.js');
    const checked = await withEndsChecked(name, all);
    return yield* throughProgram({ name, programs: decompressor, guard, onStart }, checked);
  }
  return {
    chunks: chunks(),
    close(): void {
      isClosed = true;
      producer.close();
      void helper?.close();
    },
  };
}

interface Identified {
  /** Unset where the bytes show none. */
  readonly compression: Compression | undefined;
  /** The bytes that were read to find that out. */
  readonly start: Buffer;
  /** Every byte, from the first. */
  readonly all: AsyncIterable<Buffer>;
}

async function identify(chunks: AsyncIterable<Buffer>): Promise<Identified> {
  const rest = chunks[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  let shown = compressionOf(start);
  while (shown === 'undecided') {
    const next = await rest.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
    shown = compressionOf(start);
  }
  return { compression: typeof shown === 'string' ? undefined : shown, start, all: prepend(start, rest) };
}

/** Some programs take a damaged later stream for trailing garbage: they drop all the rest, and exit 0. */
async function withEndsChecked(name: string, packed: AsyncIterable<Buffer>): Promise<AsyncIterable<Buffer>> {
  if (name === 'bzip2') return (await import('./bzip2-ends.js')).withStreamEndsChecked(packed);
  if (name === 'lz4') return (await import('./lz4-frames.js')).withFramesChecked(packed);
  return packed;
}

export function unreadableError({ name, decompressor }: Compression): GangsawError {
  const what =
    decompressor === 'zip'
      ? 'it is a zip archive, which cannot be read as a stream; save it as a file first'
      : `it is packed with ${name}, which gangsaw cannot read; unpack it first`;
  return new GangsawError(`${what}, or use --format bytes to leave it packed`);
}
