import type { SourceResources } from '../input/stored-input.js';
import type { Source } from '../model/source.js';
import { openOffered } from './source-offer.js';
import type { SourceOffer } from './wire.js';

/** So many sources stay open with no work on them, since a job's next work is likely to come. */
const IDLE_SOURCES_MAX = 2;

export interface BorrowedSource {
  readonly source: Source;
  giveBack(): void;
}

interface Entry {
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

  /** Unset where the agent does not have that source. */
  async borrow(offer: SourceOffer): Promise<BorrowedSource | undefined> {
    const key = JSON.stringify(offer);
    const entry = this.#entries.get(key) ?? { opening: openOffered(offer, this.#resources), borrowers: 0 };
    this.#entries.set(key, entry);
    entry.borrowers++;
    const source = await entry.opening;
    if (!source) {
      this.#entries.delete(key);
      return undefined;
    }
    const giveBack = (): void => {
      entry.borrowers--;
      this.#closeIdle();
    };
    return { source, giveBack };
  }

  /** A source that is still borrowed is closed when it is given back. */
  close(): void {
    this.#idleMax = 0;
    this.#closeIdle();
  }

  #closeIdle(): void {
    const idle = [...this.#entries].filter(([, { borrowers }]) => borrowers === 0);
    for (const [key, { opening }] of idle.slice(0, Math.max(0, idle.length - this.#idleMax))) {
      this.#entries.delete(key);
      void opening.then((source) => source?.close());
    }
  }
}
