import { openSync } from 'node:fs';
import { loadSystemLibrary } from './system-library.js';

const SEEK_SET = 0;
const HTS_LOG_OFF = 0;
/** A BGZF "virtual offset" has a block's place in the file above these bits. */
const WITHIN_BLOCK_BITS = 16n;
/** Twice Node's threads, so that none of them waits for the main thread. Each read holds a descriptor. */
const READS_MAX = 8;

type Call<Result> = (...args: unknown[]) => Result;

/** The BGZF reader of htslib, the library behind bgzip. With libdeflate it is twice as fast as zlib. */
export class Htslib {
  static #loaded: Htslib | 'missing' | undefined;
  readonly #open: Call<unknown>;
  readonly #seek: Call<number>;
  readonly #read: { async: Call<void> };
  readonly #close: Call<number>;
  #reads = 0;
  readonly #waiting: (() => void)[] = [];

  /** Unset where it is not installed. */
  static load(): Htslib | undefined {
    try {
      Htslib.#loaded ??= new Htslib();
    } catch {
      Htslib.#loaded = 'missing';
    }
    return Htslib.#loaded === 'missing' ? undefined : Htslib.#loaded;
  }

  private constructor() {
    const library = loadSystemLibrary('libhts.so.3');
    this.#open = library.func('void *bgzf_dopen(int fd, const char *mode)');
    this.#seek = library.func('int64_t bgzf_seek(void *file, int64_t offset, int whence)');
    this.#read = library.func('intptr_t bgzf_read(void *file, void *bytes, size_t length)');
    this.#close = library.func('int bgzf_close(void *file)');
    library.func('void hts_set_log_level(int level)')(HTS_LOG_OFF);
  }

  /**
   * Fills `into` on another thread, from the block at `position` on. Returns false where that fails for any
   * reason. `fdNow` gives the file's descriptor when the read's turn has come, or nothing if it is closed.
   */
  async unpack(fdNow: () => number | undefined, position: number, into: Buffer): Promise<boolean> {
    if (this.#reads < READS_MAX) this.#reads++;
    else await new Promise<void>((start) => this.#waiting.push(start));
    const file = this.#reopen(fdNow());
    try {
      if (!file || this.#seek(file, BigInt(position) << WITHIN_BLOCK_BITS, SEEK_SET) < 0) return false;
      return await new Promise((resolve) => {
        this.#read.async(file, into, into.length, (_: unknown, count: number) =>
          resolve(count === into.length),
        );
      });
    } finally {
      if (file) this.#close(file);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#reads--;
    }
  }

  /** htslib moves its descriptor's position, so it gets one that shares none. */
  #reopen(fd: number | undefined): unknown {
    if (fd === undefined) return null;
    let own: number;
    try {
      own = openSync(`/proc/self/fd/${fd}`, 'r');
    } catch {
      return null;
    }
    // From here on the descriptor is htslib's, which closes it on a failure too.
    return this.#open(own, 'r');
  }
}
