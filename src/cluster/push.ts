import { Command, type Redis } from './libraries.js';
import { TAG_BYTES } from './signer.js';
import { CHUNK_BYTES } from './wire.js';

/** For the words in front of the value. */
const HEAD_BYTES = 256;

const spares: Buffer[] = [];

/**
 * RPUSH of a chunk and its tag, which `write` puts into the buffer it is given. ioredis would copy them into a new buffer,
 * and new buffers of this size cost more in page faults and garbage collection than sending them does.
 */
export async function push(redis: Redis, key: string, write: (room: Buffer) => number): Promise<number> {
  const buffer = spares.pop() ?? Buffer.allocUnsafeSlow(HEAD_BYTES + TAG_BYTES + CHUNK_BYTES + 2);
  const length = write(buffer.subarray(HEAD_BYTES, -2));
  const head = Buffer.from(`*3\r\n$5\r\nrpush\r\n$${Buffer.byteLength(key)}\r\n${key}\r\n$${length}\r\n`);
  const start = HEAD_BYTES - head.copy(buffer, HEAD_BYTES - head.length);
  const frame = buffer.subarray(start, HEAD_BYTES + length + buffer.write('\r\n', HEAD_BYTES + length));
  const waiting = (await redis.sendCommand(Object.assign(new Command('rpush', [key]), { toWritable: () => frame }))) as number;
  spares.push(buffer);
  return waiting;
}
