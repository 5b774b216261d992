import { GangsawError, reasonOf } from '../model/errors.js';
import { MiB } from '../model/limits.js';
import type { Guard } from '../posix/guard.js';
import type { Helper } from '../posix/helper.js';
import type { Stream } from './stream-source.js';

export type Packer = 'gzip' | 'zstd' | 'xz' | 'bzip2';

/** A character for each byte. `?` stands for any. */
const MAGIC: readonly [Packer, string][] = [
  ['gzip', '\x1f\x8b\x08'],
  ['zstd', '\x28\xb5\x2f\xfd'],
  ['zstd', '\x50\x2a\x4d\x18'],
  ['xz', '\xfd7zXZ\x00'],
  ['bzip2', 'BZh?1AY&SY'],
  ['bzip2', 'BZh?\x17\x72\x45\x38\x50\x90'],
];
const MAGIC_BYTES = 10;

/** `undecided` where the bytes so far are the start of a magic number. */
export function packerOf(start: Buffer): Packer | 'none' | 'undecided' {
  const text = start.toString('latin1', 0, MAGIC_BYTES);
  const fit = MAGIC.find(([, magic]) =>
    magic
      .slice(0, text.length)
      .split('')
      .every((byte, index) => byte === '?' || byte === text[index]),
  );
  if (!fit) return 'none';
  return text.length < fit[1].length ? 'undecided' : fit[0];
}

/** Looks at a stream's first bytes, and unpacks it if they say that it is packed. */
export function unpacked(stream: Stream, guard: Guard): Stream {
  let helper: Helper | undefined;
  async function* chunks(): AsyncGenerator<Buffer> {
    const rest = stream.chunks[Symbol.asyncIterator]();
    let start = Buffer.alloc(0);
    while (packerOf(start) === 'undecided') {
      const next = await rest.next();
      if (next.done) return yield start;
      start = Buffer.concat([start, next.value]);
    }
    const packer = packerOf(start);
    const all = (async function* (): AsyncGenerator<Buffer> {
      yield start;
      yield* { [Symbol.asyncIterator]: () => rest };
    })();
    if (packer === 'none') return yield* all;
    if (packer === 'gzip') return yield* gunzip(all);
    return yield* throughProgram(packer, all, guard, (started) => (helper = started));
  }
  return {
    chunks: chunks(),
    close(): void {
      stream.close();
      void helper?.close();
    },
  };
}

async function* gunzip(packed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { createGunzip } = await import('node:zlib');
  // Two chunks' room lets the next be inflated while the last is stored.
  const inflater = createGunzip({ chunkSize: MiB, ...{ readableHighWaterMark: 2 * MiB } });
  let dataBytes = 0;
  const feeding = (async (): Promise<void> => {
    let offset = 0;
    for await (const chunk of packed) {
      const last = chunk.findLastIndex((byte) => byte !== 0);
      if (last >= 0) dataBytes = offset + last + 1;
      const stopped = inflater.bytesWritten < offset;
      offset += chunk.length;
      if (!stopped && !inflater.destroyed) await new Promise((written) => inflater.write(chunk, written));
    }
    inflater.end();
  })().catch((error: unknown) => void inflater.destroy(error as Error));
  try {
    yield* inflater as AsyncIterable<Buffer>;
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    throw new GangsawError(`the gzip archive is damaged: ${reasonOf(error)}`);
  }
  await feeding;
  // zlib takes a zero after a member for padding, and ignores all that follows.
  if (dataBytes > inflater.bytesWritten)
    throw new GangsawError('the gzip archive is damaged: there is data after its end');
}

async function* throughProgram(
  program: string,
  packed: AsyncIterable<Buffer>,
  guard: Guard,
  onStart: (helper: Helper) => void,
): AsyncGenerator<Buffer> {
  const { Helper } = await import('../posix/helper.js');
  let said = '';
  const helper = await Helper.start(
    {
      argv: [program, '-dc'],
      guard,
      onStderr: (lines) => (said ||= lines.toString().trim().split('\n')[0]!),
    },
    `it is packed with ${program}, which is not installed; install ${program}, or use --format bytes to leave it packed`,
  );
  onStart(helper);
  const feeding = (async (): Promise<void> => {
    for await (const chunk of packed) await helper.write(chunk);
  })().finally(() => helper.endInput());
  feeding.catch(() => {});
  try {
    yield* helper.output(program);
  } catch (error) {
    throw new GangsawError(`the ${program} archive is damaged: ${said || reasonOf(error)}`);
  }
  await feeding;
}
