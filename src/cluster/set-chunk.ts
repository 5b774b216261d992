import { Command, type Redis } from './libraries.js';
import { TAG_BYTES } from './signer.js';
import { CHUNK_BYTES } from './wire.js';

/** For the words in front of the value. */
const HEAD_BYTES = 256;

const spares: Buffer[] = [];

/**
 * HSET of a chunk and its tag, which `write` puts into the buffer it is given. ioredis would copy them into a new buffer,
 * and new buffers of this size cost more in page faults and garbage collection than sending them does.
 */
export async function setChunk(
  redis: Redis,
  key: string,
  field: string,
  write: (room: Buffer) => number,
): Promise<void> {
  const buffer = spares.pop() ?? Buffer.allocUnsafeSlow(HEAD_BYTES + TAG_BYTES + CHUNK_BYTES + 2);
  const length = write(buffer.subarray(HEAD_BYTES, -2));
  const head = `*4\r\n${['hset', key, field].map((word) => `$${word.length}\r\n${word}\r\n`).join('')}$${length}\r\n`;
  const start = HEAD_BYTES - buffer.write(head, HEAD_BYTES - head.length, 'latin1');
  const frame = buffer.subarray(start, HEAD_BYTES + length + buffer.write('\r\n', HEAD_BYTES + length));
  await redis.sendCommand(Object.assign(new Command('hset', [key, field]), { toWritable: () => frame }));
  spares.push(buffer);
}
