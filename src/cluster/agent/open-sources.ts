import { once } from 'node:events';
import type { SourceResources } from '../../input/sources/stored-input.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { openOffered } from '../wire/source-offer.js';
import type { SourceOffer } from '../wire/wire.js';

/** So many sources stay open with no work on them, since a job's next work is likely to come. */
const IDLE_SOURCES_MAX = 2;

export interface BorrowedSource {
  readonly source: Source;
  giveBack(): void;
}

interface Entry {
  /** Gives up an open that waits for a server. */
  readonly cancelled: AbortController;
  readonly opening: Promise<Source | undefined>;
  borrowers: number;
}

/** The sources that an agent has opened for one client. The works of a job share one. */
export class OpenSources {
  readonly #resources: SourceResources;
  /** By their offers, the oldest first. */
  readonly #entries = new Map<string, Entry>();
  #idleMax = IDLE_SOURCES_MAX;

  constructor(resources: SourceResources) {
    this.#resources = resources;
  }

  /** For a work on `range`. Unset where the agent does not have that source, or `signal` has aborted. */
  async borrow(offer: SourceOffer, range: Range, signal: AbortSignal): Promise<BorrowedSource | undefined> {
    if (signal.aborted) return undefined;
    const key = JSON.stringify(offer);
    const entry = this.#entries.get(key) ?? this.#open(offer);
    this.#entries.set(key, entry);
    entry.borrowers++;
    const aborted = once(signal, 'abort').then(() => undefined);
    const source = await Promise.race([entry.opening, aborted]);
    const giveBack = (): void => {
      source?.drop(range);
      entry.borrowers--;
      this.#closeIdle();
    };
    if (source) return { source, giveBack };
    // The next offer is looked at anew, since a server may be back by then.
    if (!signal.aborted && this.#entries.get(key) === entry) this.#entries.delete(key);
    giveBack();
    return undefined;
  }

  /** A source that is still borrowed is closed when it is given back. */
  close(): void {
    this.#idleMax = 0;
    this.#closeIdle();
  }

  #open(offer: SourceOffer): Entry {
    const cancelled = new AbortController();
    const onWait = (giveUp: () => void): void => cancelled.signal.addEventListener('abort', giveUp);
    return { cancelled, opening: openOffered(offer, { ...this.#resources, onWait }), borrowers: 0 };
  }

  #closeIdle(): void {
    const idle = [...this.#entries].filter(([, { borrowers }]) => borrowers === 0);
    for (const [key, { cancelled, opening }] of idle.slice(0, Math.max(0, idle.length - this.#idleMax))) {
      this.#entries.delete(key);
      cancelled.abort();
      void opening.then((source) => source?.close());
    }
  }
}
