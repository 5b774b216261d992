import { blockLengthAt } from '../../containers/bgzf.js';
import { GangsawError } from '../../model/errors.js';
import { MiB } from '../../model/limits.js';
import { lengthOf, type Range } from '../../model/range.js';
import type { LentBytes, LineIndex, Source, SourceDescription, SourceIdentity } from '../../model/source.js';
import { LazyLineIndex } from '../cutting/lazy-line-index.js';
import { readRange } from '../read.js';
import { SegmentCache } from '../sources/segment-cache.js';
import { inflateBlocks } from './bgzf-blocks.js';
import { BgzfIndex } from './bgzf-index.js';

/**
 * So much is indexed when a file is opened. The rest is indexed as it is needed, so that work starts soon.
 */
const INDEXED_AT_OPEN_BYTES = 2048 * MiB;
const SEGMENT_BYTES = MiB;

/**
 * A BGZF file's unpacked bytes. Any range is unpacked when it is read, on other threads, and only in memory.
 */
export class BgzfSource implements Source {
  readonly description: SourceDescription | undefined;
  readonly contentName: string | undefined;
  readonly identity: SourceIdentity;
  readonly lines: LineIndex = new LazyLineIndex(this);
  readonly arrivesGradually: boolean;
  readonly isCompressedFile = true;
  readonly #file: Source;
  readonly #index: BgzfIndex;
  readonly #cache: SegmentCache;

  /** Unset where the file is not whole BGZF. It is then read as any gzip file is, which names any damage. */
  static async open(
    file: Source,
    start: Buffer,
    indexedBytes: number = INDEXED_AT_OPEN_BYTES,
  ): Promise<BgzfSource | undefined> {
    if (blockLengthAt(start, 0) === undefined) return undefined;
    try {
      return await BgzfSource.over(file, indexedBytes, SEGMENT_BYTES);
    } catch (error) {
      if (error instanceof GangsawError) return undefined;
      throw error;
    }
  }

  /**
   * `file` has a descriptor, and may be a stream. Throws where it is not whole BGZF. A read unpacks at least
   * `segmentBytes`.
   */
  static async over(file: Source, indexedBytes: number, segmentBytes: number): Promise<BgzfSource> {
    const index = new BgzfIndex(file, segmentBytes);
    await index.extendTo(file.size === Infinity ? 1 : indexedBytes);
    return new BgzfSource(file, index);
  }

  private constructor(file: Source, index: BgzfIndex) {
    this.description = file.description;
    this.contentName = file.contentName;
    this.identity = file.identity;
    this.arrivesGradually = !index.isComplete || file.arrivesGradually;
    this.#file = file;
    this.#index = index;
    this.#cache = new SegmentCache(index, (segment) => this.#unpack(segment));
  }

  get size(): number {
    return this.#index.isComplete ? this.available : Infinity;
  }

  get available(): number {
    return this.#index.available;
  }

  get growth(): number {
    return this.#file.growth;
  }

  /** The unpacked bytes so far, for each byte of the file. */
  get expansion(): number {
    return this.available / this.#index.fileOffset;
  }

  async reach(offset: number): Promise<void> {
    await this.#index.extendTo(offset);
  }

  read(into: Buffer, offset: number): Promise<Buffer> {
    return this.#cache.read(into, offset);
  }

  take(range: Range): Promise<LentBytes> {
    return this.#cache.take(range);
  }

  estimateSize(): number {
    return this.#index.isComplete ? this.size : this.expansion * this.#file.estimateSize();
  }

  /** The part of a range that some whole blocks hold, and where those lie in the file. Unset if none does. */
  wholeBlocksIn({ start, end }: Range): (Range & { readonly packed: Range }) | undefined {
    const index = this.#index;
    const first = index.indexAt(start - 1) + 1;
    const afterLast = index.indexAt(end);
    if (first >= afterLast) return undefined;
    const packed = { start: index.fileRangeOf(first).start, end: index.fileRangeOf(afterLast).start };
    return { packed, start: index.rangeOf(first).start, end: index.rangeOf(afterLast).start };
  }

  onSized(listener: () => void): void {
    this.#index.onComplete = listener;
  }

  /**
   * A file's bytes can all be read again, and a BAM on a stream needs no scan, so no observer is shown any.
   */
  startReadAhead(): void {
    this.#file.startReadAhead();
  }

  verify(): void {
    this.#file.verify();
  }

  async verifyWhole(isAbandoned?: () => boolean): Promise<void> {
    await this.#file.verifyWhole?.(isAbandoned);
  }

  drop(range: Range): void {
    this.#cache.drop(range);
    if (this.#file.arrivesGradually) this.#index.drop(range);
  }

  close(): void {
    this.#index.isClosed = true;
    this.#cache.clear();
    this.#file.close();
  }

  async #unpack(segment: number): Promise<Buffer> {
    if (this.#index.isClosed) throw new Error('the input is closed');
    const blocks = await readRange(this.#file, this.#index.fileRangeOf(segment));
    try {
      return await inflateBlocks(blocks, lengthOf(this.#index.rangeOf(segment)));
    } catch (error) {
      // A file that is rewritten while it is read looks damaged, and the change is then the cause.
      if (!this.#index.isClosed) this.verify();
      throw error;
    }
  }
}
