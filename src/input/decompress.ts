import { GangsawError } from '../model/errors.js';
import type { Guard } from '../posix/guard.js';
import type { Helper } from '../posix/helper.js';
import { isSelfPacked } from '../records/binary.js';
import { compressionOf, type Compression } from '../records/compressions.js';
import { prepend, type Producer } from './producer.js';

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
    const rest = producer.chunks[Symbol.asyncIterator]();
    let start = Buffer.alloc(0);
    let compression = compressionOf(start);
    while (compression === 'undecided') {
      const next = await rest.next();
      if (next.done) return yield start;
      start = Buffer.concat([start, next.value]);
      compression = compressionOf(start);
    }
    const all = prepend(start, rest);
    if (compression === 'none' || (await isSelfPacked(start))) return yield* all;
    const { name, decompressor } = compression;
    if (decompressor === 'zip' || decompressor === 'none') throw unreadableError(compression);
    if (decompressor === 'zlib') {
      const { gunzip } = await import('./archives/gzip.js');
      return yield* gunzip(all);
    }
    if (name === 'zstd' && !decompressor.parallel) {
      const { unzstd } = await import('./archives/zstd.js');
      const decoded = unzstd(all);
      if (decoded) return yield* decoded;
    }
    const { throughProgram } = await import('./archives/program.js');
    const { withStreamEndsChecked } = await import('./archives/bzip2-ends.js');
    const checked = name === 'bzip2' ? withStreamEndsChecked(all) : all;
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

export function unreadableError({ name, decompressor }: Compression): GangsawError {
  const what =
    decompressor === 'zip'
      ? 'it is a zip archive, which cannot be read as a stream; save it as a file first'
      : `it is packed with ${name}, which gangsaw cannot read; unpack it first`;
  return new GangsawError(`${what}, or use --format bytes to leave it packed`);
}
