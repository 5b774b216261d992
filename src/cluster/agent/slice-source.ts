import { join } from 'node:path';
import { lastAtOrBefore } from '../../input/search.js';
import { FixedSizeSource } from '../../input/sources/fixed-size-source.js';
import { invariant } from '../../model/invariant.js';
import type { Cipher } from '../wire/cipher.js';
import { SealedFile } from '../wire/sealed-file.js';
import type { Slice } from '../wire/wire.js';

/** A work's range on an agent, as slices of files in the shared folder. It has one reader at a time. */
export class SliceSource extends FixedSizeSource {
  readonly #cipher: Cipher;
  readonly #folder: string;
  readonly #slices: readonly Slice[];
  /** The offset in this source of each slice. */
  readonly #starts: number[] = [];
  readonly #signal: AbortSignal;
  /** A reducer may have thousands of slices, so only one file is open at a time. */
  #open: { name: string; file: Promise<SealedFile> } | undefined;
  #failure: { error: unknown } | undefined;

  constructor(cipher: Cipher, folder: string, slices: readonly Slice[], start: number, signal: AbortSignal) {
    super(slices.reduce((end, slice) => end + slice.length, start));
    this.#cipher = cipher;
    this.#folder = folder;
    this.#slices = slices;
    this.#signal = signal;
    let offset = start;
    for (const slice of slices) {
      this.#starts.push(offset);
      offset += slice.length;
    }
  }

  /** Resolves once each file has been seen whole, so that no worker starts on an input that is not there. */
  async waitForFiles(): Promise<void> {
    for (const slice of this.#slices.toReversed()) await this.#fileOf(slice);
  }

  async read(into: Buffer, offset: number): Promise<Buffer> {
    const wantedBytes = Math.min(into.length, this.size - offset);
    let filled = 0;
    try {
      while (filled < wantedBytes)
        for (const piece of await this.#readFromOneSlice(offset + filled, wantedBytes - filled))
          filled += piece.copy(into, filled);
    } catch (error) {
      this.#failure ??= { error };
      throw error;
    }
    return into.subarray(0, filled);
  }

  override verify(): void {
    if (this.#failure) throw this.#failure.error;
  }

  override close(): void {
    // A file that could not be opened has failed its reader already.
    this.#open?.file.then((file) => file.close()).catch(() => {});
    this.#open = undefined;
  }

  async #readFromOneSlice(offset: number, bytesMax: number): Promise<Buffer[]> {
    const index = lastAtOrBefore(this.#starts, offset);
    const slice = this.#slices[index];
    const start = this.#starts[index];
    invariant(slice !== undefined && start !== undefined, 'a read before the first slice');
    const within = offset - start;
    const file = await this.#fileOf(slice);
    return file.read(slice.offset + within, Math.min(bytesMax, slice.length - within));
  }

  #fileOf({ name, fileSize }: Slice): Promise<SealedFile> {
    if (this.#open?.name === name) return this.#open.file;
    this.close();
    const file = SealedFile.open(this.#cipher, join(this.#folder, name), fileSize, this.#signal);
    this.#open = { name, file };
    return file;
  }
}
