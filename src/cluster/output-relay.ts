import type { Collector } from '../model/ports.js';
import type { Spool } from '../output/spool.js';
import { pause, type Parcel } from './parcel.js';
import { CHUNK_BYTES, WINDOW_CHUNKS } from './wire.js';

/** Moves an attempt's output, up to so many bytes, after what it was asked before. It rejects once its signal aborts. */
export type Relay = (bytes: number) => Promise<void>;

/** What is moved while the worker still runs, so that little is left for when the slot stands idle. */
export function wholeChunksOf(bytes: number): number {
  return bytes - (bytes % CHUNK_BYTES);
}

/** The agent's side. */
export function relayFrom(output: Spool, parcel: Parcel, signal: AbortSignal): Relay {
  let [sent, waiting] = [0, 0];
  return inTurn(async (bytes) => {
    for (; sent < bytes; sent += CHUNK_BYTES) {
      for (let pauses = 0; waiting >= WINDOW_CHUNKS && !signal.aborted; waiting = await parcel.count())
        await pause(pauses++);
      signal.throwIfAborted();
      waiting = await parcel.put(sent, (room) => output.readInto(room, sent));
    }
  });
}

/** The client's side. */
export function relayInto(output: Collector, parcel: Parcel, signal: AbortSignal): Relay {
  return inTurn(async (bytes) => {
    while (output.size < bytes) {
      const chunk = await parcel.take(output.size, signal);
      signal.throwIfAborted();
      output.append(chunk);
    }
  });
}

function inTurn(relay: Relay): Relay {
  let last = Promise.resolve();
  return (bytes) => (last = last.catch(() => {}).then(() => relay(bytes)));
}
