import { constants, openSync } from 'node:fs';
import { BlockFile } from '../../posix/files/block-file.js';
import type { HeldBytes } from '../../protocol/journal-entries.js';
import { Spool, type SpoolStore, type SpoolView } from '../spool.js';
import { crcOf } from '../spool-crc.js';

const { O_CREAT, O_NOFOLLOW, O_RDWR } = constants;

/**
 * `FILE.gangsaw-held`: the output of works that are committed and not yet in the partial file. It owns its
 * blocks, and only lends views of them. The file is created when the first work is put in it.
 */
export class HeldFile {
  readonly #file: BlockFile;
  readonly #store: SpoolStore;

  constructor(path: string, store: SpoolStore) {
    this.#file = new BlockFile(path, () => openSync(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0o600));
    this.#store = store;
  }

  /** Unset until the file is first used. */
  get fd(): number | undefined {
    return this.#file.isOpen ? this.#file.fd : undefined;
  }

  /** Keeps these outputs of an earlier run. Every other block may be written over. */
  keepOnly(outputs: readonly HeldBytes[]): void {
    this.#file.adopt(outputs.flatMap(({ blocks }) => blocks));
  }

  /** Moves the spool's bytes here, and frees the spool. If that throws, the spool is still the caller's. */
  take(spool: Spool): HeldBytes {
    const crc = crcOf(spool);
    const blocks = spool.copyTo(this.#file);
    const held = { blocks, bytes: spool.size, crc };
    spool.free();
    return held;
  }

  /** The view can be read until `free` is called for `held`. */
  view(held: HeldBytes): SpoolView {
    return Spool.viewOf(this.#store, this.#file, held.blocks, held.bytes);
  }

  isIntact(held: HeldBytes): boolean {
    try {
      return crcOf(this.view(held)) === held.crc;
    } catch {
      // The file ends before these blocks do.
      return false;
    }
  }

  free(held: HeldBytes): void {
    for (const block of held.blocks) this.#file.free(block);
  }

  close(): void {
    this.#file.close();
  }
}
