import { setTimeout as sleep } from 'node:timers/promises';
import { MiB } from '../model/limits.js';
import type { Link } from './link.js';
import { MAC_BYTES } from './signer.js';
import { CLIENT_TTL_MS } from './wire.js';

/** Bytes go beside a BullMQ job, not in it, where they would be base64. They lie in a list of signed chunks. */
export const CHUNK_BYTES = MiB;
/** The most that one direction of one work has in Redis at a time. A usual work fits, and so never waits. */
const WINDOW_CHUNKS = 10;
const WAIT_MS = { first: 1, longest: 100 };

const spares: Buffer[] = [];

export class Altered extends Error {}

/** Sends chunks of CHUNK_BYTES at most, and calls `announce` once they are all there or the window is full. Gives up quietly once `signal` aborts. */
export async function sendBytes(
  link: Link,
  key: string,
  chunks: Iterable<Buffer>,
  announce: () => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  let index = 0;
  let announced = false;
  for (const bytes of chunks) {
    // New buffers of this size would have the garbage collector running all the time.
    const buffer = spares.pop() ?? Buffer.allocUnsafeSlow(MAC_BYTES + CHUNK_BYTES);
    link.signer.mac(`${key} ${index++}`, bytes).copy(buffer);
    const chunk = buffer.subarray(0, MAC_BYTES + bytes.copy(buffer, MAC_BYTES));
    const [pushed] = await Promise.all([link.bulk.rpush(key, chunk), link.bulk.pexpire(key, CLIENT_TTL_MS)]);
    spares.push(buffer);
    for (let length = pushed, waits = 0; length >= WINDOW_CHUNKS && !signal.aborted; length = await link.bulk.llen(key)) {
      if (!announced) await announce();
      announced = true;
      await pause(waits++);
    }
    // The next chunk must not be read: its source may be gone.
    if (signal.aborted) return;
  }
  if (!announced && !signal.aborted) await announce();
}

/** Throws `Altered` for a chunk that is not the next one signed. Ends early once `signal` aborts. */
export async function receiveBytes(
  link: Link,
  key: string,
  size: number,
  take: (bytes: Buffer) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let [index, received, waits] = [0, 0, 0]; received < size;) {
    const chunk = await link.bulk.lpopBuffer(key);
    if (signal.aborted) return;
    if (!chunk) {
      await pause(waits++);
      continue;
    }
    const bytes = chunk.subarray(MAC_BYTES);
    if (!link.signer.verifies(`${key} ${index++}`, bytes, chunk.subarray(0, MAC_BYTES)))
      throw new Altered('bytes that are unsigned, altered or out of order');
    take(bytes);
    [received, waits] = [received + bytes.length, 0];
  }
}

function pause(waits: number): Promise<void> {
  return sleep(Math.min(WAIT_MS.first * 2 ** waits, WAIT_MS.longest));
}
