import type { Extent } from '../../model/source.js';
import type { Lease } from './pump-threads.js';

/** A pump thread's splicing of one extent into a pipe. */
export class ThreadFeed {
  readonly #lease: Lease;
  readonly #start: number;

  constructor(lease: Lease, pipe: { fd: number; bytes: number }, { fd, position, length }: Extent) {
    const { lane } = lease;
    this.#lease = lease;
    this.#start = position;
    lane.set('pipe', pipe.fd);
    lane.set('pipeBytes', pipe.bytes);
    lane.set('file', fd);
    lane.set('position', position);
    lane.set('end', position + length);
    lane.set('callAt', Infinity);
    lease.offer();
  }

  /** Holds the thread still, so that what `look` learns of the pipe fits the bytes fed so far. */
  inspect<Result>(look: (fedBytes: number) => Result): Result {
    const { lane } = this.#lease;
    const { wasReturned } = lane.reclaim();
    try {
      return look(lane.get('position') - this.#start);
    } finally {
      if (wasReturned) lane.leaveReturned();
      else this.#lease.offer();
    }
  }

  /** Says what was fed, and whether a splice failed. The thread touches neither descriptor afterwards. */
  end(): { fedBytes: number; hasFailed: boolean } {
    const { lane } = this.#lease;
    lane.reclaim();
    this.#lease.end();
    return { fedBytes: lane.get('position') - this.#start, hasFailed: lane.get('errors') > 0 };
  }
}
