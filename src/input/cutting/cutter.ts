import type { Format } from '../../model/format.js';
import { KiB, MiB } from '../../model/limits.js';
import type { Range } from '../../model/range.js';
import type { Source } from '../../model/source.js';
import { nextTurn } from '../../model/time.js';
import { cutScannerFor, descriptorOf } from '../../records/formats.js';
import type { Scanner } from '../../records/scanner.js';
import { lastAtOrBefore } from '../search.js';
import { SLICE_BYTES, scanSlice } from './slices.js';

/** Checkpoints lie about this far apart, which bounds the scan from one to a cut. */
const CHECKPOINT_BYTES = 256 * KiB;
const SCAN_AHEAD_BYTES_MAX = 64 * MiB;
/** How far past its target the first read for a cut goes. Each further read is longer. */
const FIRST_READ_BYTES = 4 * KiB;
const READ_GROWTH = 4;

/**
 * Finds exact record boundaries. A self-synchronizing format is read only at the cut. For any other, one main
 * scan runs from the start, ahead of the workers. It notes some boundaries as checkpoints, and a cut scans on
 * from one. A container's records are too dear to read for that, so its cuts scan on from the cut before.
 */
export class Cutter {
  /** The end of the header, which is never cut. Records are counted from here. */
  readonly recordsStart: number;
  protected readonly source: Source;
  protected readonly format: Format;
  readonly #isSelfSynchronizing: boolean;
  readonly #hasMainScan: boolean;
  readonly #checkpoints: number[];
  readonly #mainScanner: Scanner;
  /** The offset that the main scan has reached. */
  #scannedTo: number;
  /** The main scan's next slice, which all who wait share. */
  #scanning: Promise<void> | undefined;
  /** The last distant cut was found from the bytes just before it. */
  #isSparingMainScan = false;
  #closed = false;

  constructor(source: Source, format: Format, recordsStart: number) {
    this.recordsStart = recordsStart;
    this.#checkpoints = [recordsStart];
    this.#scannedTo = recordsStart;
    this.source = source;
    this.format = format;
    this.#isSelfSynchronizing =
      descriptorOf(format).isSelfSynchronizing(format) && !format.grouping?.isPaired;
    this.#hasMainScan = !this.#isSelfSynchronizing && descriptorOf(format).content !== 'contained';
    this.#mainScanner = cutScannerFor(format, recordsStart === 0);
    // A stream's bytes may be dropped before any cut needs them, so the main scan takes them as they arrive.
    let headerBytesLeft = recordsStart;
    const observe = (chunk: Buffer): void => {
      this.#advanceMainScan(chunk.subarray(headerBytesLeft));
      headerBytesLeft = Math.max(0, headerBytesLeft - chunk.length);
    };
    source.startReadAhead(this.#hasMainScan ? observe : undefined);
  }

  /**
   * The first boundary at or past `target`; `from` is an earlier one.
   * The input's end and `limit` count as boundaries too.
   */
  async next(from: number, target: number, limit: number = Infinity): Promise<number> {
    const source = this.source;
    await source.reach(Math.min(target, limit));
    const end = Math.min(limit, source.size);
    if (target >= end) return end;
    if (target <= this.recordsStart) return Math.min(this.recordsStart, end);
    let offset = target - 1;
    if (!this.#isSelfSynchronizing) {
      offset = await this.#boundaryBefore(from, target);
    }
    const scanner = cutScannerFor(this.format, offset === 0);
    for (let length = FIRST_READ_BYTES + target - offset; ; length *= READ_GROWTH) {
      await source.reach(offset + 1);
      const targetIndex = Math.max(0, target - offset);
      const { index, bytes } = await this.#scanSlice(offset, Math.min(length, limit - offset), (slice) => ({
        index: slice.length === 0 ? 0 : scanner.next(slice, 0, targetIndex),
        bytes: slice.length,
      }));
      if (index >= 0) return offset + index;
      offset += bytes;
      if (offset >= limit) return limit;
      if (bytes === SLICE_BYTES) await nextTurn();
    }
  }

  /** The last boundary among the bytes that have arrived, or `from` if there is none after it. */
  async lastArrived(from: number): Promise<number> {
    const { available } = this.source;
    if (descriptorOf(this.format).content === 'raw') return available;
    const start = this.#isSelfSynchronizing
      ? Math.max(from, available - SLICE_BYTES)
      : this.#knownBoundary(from, available);
    const scanner = cutScannerFor(this.format, start === 0);
    return this.#scanSlice(start, SLICE_BYTES, (slice) => {
      let last = this.#isSelfSynchronizing ? from : start;
      for (let end = scanner.next(slice, 0, 1); end >= 0; end = scanner.next(slice, end, end + 1))
        last = start + end;
      return last;
    });
  }

  /** Starts the main scan on the bytes that the next two cuts will need, if they are as long as this one. */
  scanAhead(from: number, cut: number): void {
    if (!this.#hasMainScan || this.#isSparingMainScan) return;
    const aheadBytes = Math.min(2 * (cut - from), SCAN_AHEAD_BYTES_MAX);
    // The cut that needs these bytes will meet any error again.
    this.#scanTo(cut + aheadBytes).catch(() => {});
  }

  close(): void {
    this.#closed = true;
  }

  protected requireOpen(): void {
    if (this.#closed) throw new Error('the input is closed');
  }

  /** A boundary from which the scan to `target` is short. */
  async #boundaryBefore(from: number, target: number): Promise<number> {
    const known = this.#knownBoundary(from, target - 1);
    if (target - known <= CHECKPOINT_BYTES) return known;
    const shown = await this.#shownBoundaryIn({ start: known, end: target - 1 });
    this.#isSparingMainScan = shown !== undefined;
    if (shown !== undefined) return shown;
    if (this.#hasMainScan) await this.#scanTo(target);
    return this.#knownBoundary(from, target - 1);
  }

  /** A boundary that the range's last bytes show, whatever came before them. */
  async #shownBoundaryIn({ start, end }: Range): Promise<number | undefined> {
    const format = this.format;
    const descriptor = descriptorOf(format);
    if (!descriptor.findBoundary || format.grouping?.isPaired) return undefined;
    for (const length of descriptor.probeBytes ?? [FIRST_READ_BYTES]) {
      if (end - length < start) break;
      const find = (slice: Buffer): number => descriptor.findBoundary?.(format, slice) ?? -1;
      const index = await this.#scanSlice(end - length, length, find);
      if (index >= 0) return end - length + index;
    }
    return undefined;
  }

  /** The last checkpoint at or before `offset`, or `from` if that is later. */
  #knownBoundary(from: number, offset: number): number {
    const checkpoint = this.#checkpoints[lastAtOrBefore(this.#checkpoints, offset)] ?? this.recordsStart;
    return Math.max(from, checkpoint);
  }

  async #scanTo(offset: number): Promise<void> {
    while (this.#scannedTo < Math.min(offset, this.source.available)) {
      this.#scanning ??= this.#scanNextSlice();
      await this.#scanning;
    }
  }

  async #scanNextSlice(): Promise<void> {
    try {
      await nextTurn();
      await this.#scanSlice(this.#scannedTo, SLICE_BYTES, (slice) => this.#advanceMainScan(slice));
    } finally {
      this.#scanning = undefined;
    }
  }

  /** `chunk` holds the bytes from `#scannedTo` on. */
  #advanceMainScan(chunk: Buffer): void {
    for (let index = 0; index >= 0 && index < chunk.length;) {
      const nextDue = (this.#checkpoints.at(-1) ?? 0) + CHECKPOINT_BYTES;
      index = this.#mainScanner.next(chunk, index, Math.max(index, nextDue - this.#scannedTo));
      if (index >= 0) this.#checkpoints.push(this.#scannedTo + index);
    }
    this.#scannedTo += chunk.length;
  }

  #scanSlice<Result>(offset: number, length: number, scan: (slice: Buffer) => Result): Promise<Result> {
    this.requireOpen();
    return scanSlice(this.source, offset, length, scan);
  }
}
