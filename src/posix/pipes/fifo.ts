import { closeSync, constants, openSync } from 'node:fs';
import { POLLIN, pollEvents, readSome } from '../descriptor.js';

const { O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;
/** How long the read end is held between two looks for a reader, at first and at most. */
const HOLD_MS = { first: 10, max: 500 };

/** The end of a FIFO that is left for this process, once another process has opened the other one. */
export type FifoEnd =
  | { readonly kind: 'write'; readonly fd: number }
  | { readonly kind: 'read'; readonly fd: number; readonly firstBytes: Buffer };

/** Unset unless somebody is reading the FIFO, or waiting to. */
export function openWriteEnd(path: string): FifoEnd | undefined {
  try {
    return { kind: 'write', fd: openSync(path, O_WRONLY | O_NONBLOCK) };
  } catch {
    return undefined;
  }
}

export function openReadEnd(path: string): FifoEnd {
  return { kind: 'read', fd: openSync(path, O_RDONLY | O_NONBLOCK), firstBytes: Buffer.alloc(0) };
}

/**
 * Waits for another process to open a FIFO, at either end. A writer shows only while the read end is held
 * here, and a reader only while it is not, so the two are tried in turn. Unset once `isOver` says so.
 */
export async function openFreeEnd(path: string, isOver: () => boolean): Promise<FifoEnd | undefined> {
  const byte = Buffer.alloc(1);
  for (let holdMs = HOLD_MS.first; !isOver(); holdMs = Math.min(2 * holdMs, HOLD_MS.max)) {
    const writeEnd = openWriteEnd(path);
    if (writeEnd) return writeEnd;
    const { fd } = openReadEnd(path);
    await new Promise((resolve) => setTimeout(resolve, holdMs));
    // A writer that has come and gone leaves a hang-up. One that is silent makes the read block.
    const hadWriter = pollEvents(fd, POLLIN) !== 0;
    const count = readSome(fd, byte);
    if (hadWriter || count !== 0)
      return { kind: 'read', fd, firstBytes: byte.subarray(0, Math.max(count, 0)) };
    closeSync(fd);
  }
  return undefined;
}
