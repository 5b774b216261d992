import type { Collector } from '../../model/ports.js';
import type { Spool } from '../../output/spool.js';
import { backOff } from './back-off.js';
import type { ChunkChannel } from './chunk-channel.js';
import { CHUNK_BYTES, WINDOW_CHUNKS } from './wire.js';

/**
 * Moves an attempt's output until `totalBytes` have been moved in all. A call waits for the calls before it,
 * and rejects if the relay's signal aborts.
 */
export type OutputRelay = (totalBytes: number) => Promise<void>;

/**
 * Rounds down to whole chunks. Those are moved while the worker runs, so that little is left when it ends.
 */
export function wholeChunkBytes(bytes: number): number {
  return bytes - (bytes % CHUNK_BYTES);
}

/** The agent's side, which puts a worker's output into the channel. */
export function outputSender(output: Spool, channel: ChunkChannel, signal: AbortSignal): OutputRelay {
  let nextOffset = 0;
  let chunksInRedis = 0;
  return oneAtATime(async (totalBytes) => {
    while (nextOffset < totalBytes) {
      for (let tries = 0; chunksInRedis >= WINDOW_CHUNKS && !signal.aborted; tries++) {
        await backOff(tries);
        chunksInRedis = await channel.count();
      }
      signal.throwIfAborted();
      chunksInRedis = await channel.put(nextOffset, (room) => output.readInto(room, nextOffset));
      nextOffset += CHUNK_BYTES;
    }
  });
}

/** The client's side, which takes the output from the channel. */
export function outputReceiver(output: Collector, channel: ChunkChannel, signal: AbortSignal): OutputRelay {
  return oneAtATime(async (totalBytes) => {
    while (output.size < totalBytes) {
      const chunk = await channel.take(output.size, signal);
      signal.throwIfAborted();
      output.append(chunk);
    }
  });
}

function oneAtATime(relay: OutputRelay): OutputRelay {
  let latest = Promise.resolve();
  return (totalBytes) => {
    // The failure of an earlier call went to that call's caller.
    latest = latest.catch(() => {}).then(() => relay(totalBytes));
    return latest;
  };
}
