import { Life } from './life.js';

const LANES_PER_THREAD = 16;
/** How many buffers a lane that collects can be given ahead. */
export const ROOMS = 16;

/** Whose turn it is to touch a lane's fields and descriptors. */
const OWNER = { main: 0, offered: 1, thread: 2, returned: 3 };
const FIELDS = ['pipe', 'pipeBytes', 'file', 'position', 'end', 'callAt', 'errors', 'turn'] as const;
/** The wake counter, and the thread's life. */
const HEAD_BYTES = 8;
const LANE_BYTES = 8 * (1 + FIELDS.length + ROOMS);

/**
 * `file` is the descriptor to splice from, or -1 where the pipe is to be read into the rooms. `position` and
 * `end` are offsets in that file, or in the output. The thread calls the main thread once `position` reaches
 * `callAt`. `errors` counts the transfers that failed in this use of the lane, and `turn` counts its uses.
 */
export type Field = (typeof FIELDS)[number];

export function newLaneMemory(): SharedArrayBuffer {
  return new SharedArrayBuffer(HEAD_BYTES + LANES_PER_THREAD * LANE_BYTES);
}

/** A counter that the main thread raises to wake the pump thread. */
export function wakeCounterOf(memory: SharedArrayBuffer): Int32Array {
  return new Int32Array(memory, 0, 1);
}

export function lifeOf(memory: SharedArrayBuffer): Life {
  return new Life(new Int32Array(memory, Int32Array.BYTES_PER_ELEMENT, 1));
}

export function lanesOf(memory: SharedArrayBuffer): Lane[] {
  return Array.from({ length: LANES_PER_THREAD }, (_, index) => new Lane(memory, index));
}

/** One pipe's state, in memory that the main thread shares with a pump thread. Only its owner may use it. */
export class Lane {
  readonly index: number;
  /** The addresses of the buffers to read into, in a ring. */
  readonly rooms: BigUint64Array;
  readonly #owner: Int32Array;
  readonly #fields: Float64Array;

  constructor(memory: SharedArrayBuffer, index: number) {
    const start = HEAD_BYTES + index * LANE_BYTES;
    this.index = index;
    this.#owner = new Int32Array(memory, start, 1);
    this.#fields = new Float64Array(memory, start + 8, FIELDS.length);
    this.rooms = new BigUint64Array(memory, start + 8 + this.#fields.byteLength, ROOMS);
  }

  get(field: Field): number {
    return this.#fields[FIELDS.indexOf(field)] ?? 0;
  }

  set(field: Field, value: number): void {
    this.#fields[FIELDS.indexOf(field)] = value;
  }

  /** For the main thread: lets the pump thread work on the lane. */
  offer(): void {
    Atomics.store(this.#owner, 0, OWNER.offered);
  }

  /** For the main thread. It waits for one transfer at most, and says whether the thread had given up. */
  reclaim(): { wasReturned: boolean } {
    for (;;) {
      const owner = Atomics.load(this.#owner, 0);
      if (owner === OWNER.thread) Atomics.wait(this.#owner, 0, OWNER.thread);
      else if (Atomics.compareExchange(this.#owner, 0, owner, OWNER.main) === owner)
        return { wasReturned: owner === OWNER.returned };
    }
  }

  /** For the main thread: undoes a `reclaim` of a returned lane, or returns one for a thread that died. */
  leaveReturned(): void {
    Atomics.store(this.#owner, 0, OWNER.returned);
  }

  /** For the pump thread: whether the lane was on offer, and is now its own. */
  take(): boolean {
    return Atomics.compareExchange(this.#owner, 0, OWNER.offered, OWNER.thread) === OWNER.offered;
  }

  /** For the pump thread, after one transfer. */
  putDown(how: 'offered' | 'returned'): void {
    Atomics.store(this.#owner, 0, OWNER[how]);
    Atomics.notify(this.#owner, 0);
  }
}
