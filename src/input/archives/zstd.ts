import { MiB } from '../../model/limits.js';
import { ZstdDecoder, type ZstdStep } from '../../posix/libraries/libzstd.js';
import { damaged } from './damaged.js';

/** Between two steps, decoding waits for the main thread. */
const STEP_BYTES = 2 * MiB;

/** Decompresses with libzstd. Unset where that is not installed. Each chunk is overwritten by a later one. */
export function unzstd(compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> | undefined {
  const decoder = ZstdDecoder.create();
  return decoder && decode(decoder, compressed);
}

async function* decode(decoder: ZstdDecoder, compressed: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  // One buffer is filled while the reader has the other.
  let room = Buffer.allocUnsafeSlow(STEP_BYTES);
  let spare = Buffer.allocUnsafeSlow(STEP_BYTES);
  let stepping: Promise<ZstdStep> | undefined;
  let isAtFrameEnd = false;
  try {
    for await (const chunk of compressed) {
      let rest = chunk;
      stepping = rest.length > 0 ? decoder.step(rest, room) : undefined;
      while (stepping) {
        const step = await stepping;
        if (step.kind === 'failed') throw damaged('zstd', step.reason);
        const filled = room;
        room = spare;
        spare = filled;
        rest = rest.subarray(step.read);
        isAtFrameEnd = step.endsFrame;
        const mayHoldMore = step.written === filled.length && !step.endsFrame;
        stepping = rest.length > 0 || mayHoldMore ? decoder.step(rest, room) : undefined;
        if (step.written > 0) yield filled.subarray(0, step.written);
      }
    }
    if (!isAtFrameEnd) throw damaged('zstd', 'it was cut short');
  } finally {
    await stepping?.catch(() => {});
    decoder.close();
  }
}
