import { GangsawError, reasonOf } from '../model/errors.js';
import { MiB } from '../model/limits.js';
import type { Guard } from '../posix/guard.js';
import type { Helper } from '../posix/helper.js';
import { compressionOf } from '../records/compressions.js';
import type { Producer } from './producer.js';

/**
 * A producer's bytes, decompressed if they start with a compression's magic number,
 * and otherwise as they are.
 */
export function decompressed(producer: Producer, guard: Guard): Producer {
  let helper: Helper | undefined;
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
    if (compression === 'none') return yield* all;
    const { name, decompressor } = compression;
    if (decompressor === 'zlib') return yield* gunzip(all);
    return yield* throughProgram(
      { name, argv: decompressor, guard, onStart: (started) => (helper = started) },
      all,
    );
  }
  return {
    chunks: chunks(),
    close(): void {
      producer.close();
      void helper?.close();
    },
  };
}

async function* prepend(first: Buffer, rest: AsyncIterator<Buffer>): AsyncGenerator<Buffer> {
  yield first;
  yield* { [Symbol.asyncIterator]: () => rest };
}

async function* gunzip(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { createGunzip } = await import('node:zlib');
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
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    throw damaged('gzip', reasonOf(error));
  }
  await feeding;
  // zlib takes a zero after a member for padding, and ignores all that follows.
  if (dataEnd > inflater.bytesWritten) throw damaged('gzip', 'there is data after its end');
}

interface DecompressorRun {
  /** The compression's name. */
  readonly name: string;
  readonly argv: readonly [string, ...string[]];
  readonly guard: Guard;
  readonly onStart: (helper: Helper) => void;
}

async function* throughProgram(
  { name, argv, guard, onStart }: DecompressorRun,
  compressed: AsyncIterable<Buffer>,
): AsyncGenerator<Buffer> {
  const { Helper } = await import('../posix/helper.js');
  let firstStderrLine: string | undefined;
  const onStderr = (lines: Buffer): void => {
    firstStderrLine ||= lines.toString().trim().split('\n')[0];
  };
  const [program] = argv;
  const ifMissing =
    `it is packed with ${name}, which is not installed; ` +
    `install ${program}, or use --format bytes to leave it packed`;
  const helper = await Helper.start({ argv: [...argv], guard, onStderr }, ifMissing);
  onStart(helper);
  async function feedHelper(): Promise<void> {
    for await (const chunk of compressed) await helper.write(chunk);
  }
  const feeding = feedHelper().finally(() => helper.endInput());
  // A failure to feed is reported below, unless the program has failed too.
  feeding.catch(() => {});
  try {
    yield* helper.output(program);
  } catch (error) {
    throw damaged(name, firstStderrLine || reasonOf(error));
  }
  await feeding;
}

function damaged(compression: string, reason: string): GangsawError {
  return new GangsawError(`the ${compression} archive is damaged: ${reason}`);
}
