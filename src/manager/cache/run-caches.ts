import { resolve } from 'node:path';
import { Store } from '../../cache/store.js';
import { reasonOf } from '../../model/errors.js';
import type { Summary } from '../../model/events.js';
import { CACHE_BYTES_DEFAULT } from '../../model/limits.js';
import { formatSize } from '../../model/units.js';
import type { Announcer } from '../messages/announcer.js';
import { bytesOf, type WorkOptions } from '../options.js';

/** The caches of one run's jobs, and what the run says of them. */
export class RunCaches {
  readonly allowsChanged: boolean;
  readonly #notice: Announcer['notice'];
  /** By their absolute paths. */
  readonly #stores = new Map<string, Store>();
  readonly #bytes = { reused: 0, all: 0 };
  #hasUnfinishedJob = false;
  #whyNothing: string | undefined;

  constructor(notice: Announcer['notice'], allowsChanged: boolean) {
    this.#notice = notice;
    this.allowsChanged = allowsChanged;
  }

  storeFor(directory: string, size: WorkOptions['cacheSize']): Store {
    const store =
      this.#stores.get(resolve(directory)) ?? new Store(directory, bytesOf(size) ?? CACHE_BYTES_DEFAULT);
    this.#stores.set(resolve(directory), store);
    return store;
  }

  /** `whyNothing` is asked only while the run has reused nothing. */
  async noteJob({ status, bytes, reused = 0 }: Summary, whyNothing: () => Promise<string>): Promise<void> {
    this.#bytes.reused += reused;
    this.#bytes.all += bytes;
    this.#hasUnfinishedJob ||= status !== 'done';
    if (this.#bytes.reused === 0 && bytes > 0) this.#whyNothing ??= await whyNothing();
  }

  /** Only the first reason is told. */
  noteUnstored(why: string): void {
    this.#notice('warning', `not all works are kept in the cache: ${why}`, 'not cached');
  }

  close(): void {
    try {
      for (const store of this.#stores.values()) store.sweep();
    } catch (error) {
      this.#notice('warning', `cannot keep the cache within its size: ${reasonOf(error)}`);
    }
    const { reused, all } = this.#bytes;
    const amount = this.#hasUnfinishedJob
      ? formatSize(reused)
      : `${shareOf(reused, all)} of ${formatSize(all)}`;
    if (reused > 0) this.#notice('info', `reused ${amount} from the cache`);
    else if (all > 0) this.#notice('info', `reused nothing from the cache: ${this.#whyNothing}`);
  }
}

/** It is rounded down, so that only all is "all". */
function shareOf(part: number, whole: number): string {
  if (part === whole) return 'all';
  const tenths = Math.floor((1000 * part) / whole);
  return tenths === 0 ? 'under 0.1%' : `${tenths / 10}%`;
}
