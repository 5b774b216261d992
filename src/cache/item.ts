// One file of a cache: the length of its value, the value, any bytes, and a CRC of all that and of its name.
// It gets its name only when it is whole, and is never changed. The CRC finds what a crash or a disk has
// torn.
import { createHash, randomUUID } from 'node:crypto';
import { closeSync, fstatSync, openSync, read, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { crc32 } from '../model/crc.js';
import type { Collector } from '../model/ports.js';
import type { SpoolView } from '../output/spool.js';
import { readAt, writeAll } from '../posix/descriptor.js';

const WORD_BYTES = 4;
/** Their CRC keeps the main thread from the workers' pipes for under a millisecond. */
const BLOCKS_AT_ONCE = 8;
const ITEM_NAME = /^([\da-f]{32})\.([\da-f]{32}|)\.([\w-]+)$/;
export const UNFINISHED_PREFIX = 'unfinished-';

const readSoon = promisify(read);

/** An item is of no use without its parent, unless that is empty. Its label says what it is. */
export interface Item {
  readonly id: string;
  readonly parent: string;
  readonly label: string;
}

/** The first 128 bits of the parts' SHA-256. */
export function idOf(...parts: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

export function nameOf({ id, parent, label }: Item): string {
  return `${id}.${parent}.${label}`;
}

/** Unset for a file that is no item. */
export function itemNamed(name: string): Item | undefined {
  const [, id, parent = '', label = ''] = ITEM_NAME.exec(name) ?? [];
  return id === undefined ? undefined : { id, parent, label };
}

/** Gives the file's size. */
export async function writeItem(path: string, value: unknown, body?: SpoolView): Promise<number> {
  const unfinished = join(dirname(path), UNFINISHED_PREFIX + randomUUID());
  const fd = openSync(unfinished, 'wx', 0o600);
  let crc = crc32(basename(path));
  const write = async (buffers: readonly Buffer[]): Promise<void> => {
    const writing = writeAll(fd, buffers);
    for (const buffer of buffers) crc = crc32(buffer, crc);
    await writing;
  };
  try {
    const serialised = serialize(value);
    await write([wordOf(serialised.length), serialised]);
    for (const batch of body?.batches() ?? []) {
      for (let first = 0; first < batch.length; first += BLOCKS_AT_ONCE)
        await write(batch.slice(first, first + BLOCKS_AT_ONCE));
    }
    await write([wordOf(crc)]);
    const { size } = fstatSync(fd);
    renameSync(unfinished, path);
    return size;
  } catch (error) {
    rmSync(unfinished, { force: true });
    throw error;
  } finally {
    closeSync(fd);
  }
}

/** Unset where the item is damaged and has been removed. `body` may then hold any bytes. */
export async function readItem<Value>(path: string, body?: Collector): Promise<Value | undefined> {
  const fd = openSync(path, 'r');
  try {
    const serialised = await readChecked(fd, basename(path), body);
    if (serialised) return deserialize(serialised) as Value;
    rmSync(path, { force: true });
    return undefined;
  } finally {
    closeSync(fd);
  }
}

async function readChecked(
  fd: number,
  name: string,
  body: Collector | undefined,
): Promise<Buffer | undefined> {
  const end = fstatSync(fd).size - WORD_BYTES;
  const headBytes = WORD_BYTES + wordAt(fd, 0);
  if (headBytes > end) return undefined;
  const head = Buffer.alloc(headBytes);
  let position = readAt(fd, head, 0);
  let crc = crc32(head, crc32(name));
  while (body && position < end) {
    const room = body.room().subarray(0, end - position);
    const { bytesRead: count } = await readSoon(fd, room, 0, room.length, position);
    if (count === 0) return undefined;
    crc = crc32(room.subarray(0, count), crc);
    body.grew(count);
    position += count;
  }
  return crc === wordAt(fd, end) ? head.subarray(WORD_BYTES) : undefined;
}

function wordOf(number: number): Buffer {
  const word = Buffer.alloc(WORD_BYTES);
  word.writeUInt32LE(number);
  return word;
}

function wordAt(fd: number, position: number): number {
  const word = Buffer.alloc(WORD_BYTES);
  readAt(fd, word, position);
  return word.readUInt32LE();
}
