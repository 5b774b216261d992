import { throwTruncated } from '../input/read.js';
import { explain } from '../model/errors.js';
import { invariant } from '../model/invariant.js';
import { KiB, MiB } from '../model/limits.js';
import type { AttemptRequest } from '../model/ports.js';
import type { Extent, FeedSource, LentBytes, Source } from '../model/source.js';
import { steadyMs } from '../model/time.js';
import { writeSome } from '../posix/descriptor.js';
import { fillPipe } from '../posix/pipes/pipe.js';
import { Pump } from '../posix/pipes/pump.js';
import type { Child } from '../posix/processes/child.js';
import { leaseLane } from './pump-threads/pump-threads.js';
import { ThreadFeed } from './pump-threads/thread-feed.js';

/** How much is read at a time from a source that has no descriptor. */
const READ_BYTES = 256 * KiB;
/** A shorter extent is not worth handing to a pump thread. */
const THREAD_BYTES_MIN = 4 * MiB;

/**
 * Why a pass over the pipe ended. `needsRead`: the bytes have arrived, but must first be read into memory.
 */
type FillResult = 'pipeFull' | 'needsArrival' | 'needsRead' | 'done';

export interface FeedListener {
  /** Everything is in the pipe. It comes again after a trim that took bytes back. */
  fed(): void;
  failed(error: unknown): void;
}

/** Feeds one work into a child's stdin, as fast as the child reads and never blocking. */
export class Feed {
  /** Where the work ends. A trim moves it back. */
  end: number;
  /** From the feed's start to when the child was first seen to have read. */
  startupMs: number | undefined;
  readonly #child: Child;
  readonly #request: AttemptRequest<FeedSource>;
  readonly #listener: FeedListener;
  /** The bytes that go in front of the range, such as the header. */
  readonly #prefix: Buffer;
  readonly #startedMs = steadyMs();
  /** How much of the prefix and the range has been put in the pipe. */
  #fedBytes = 0;
  #roomWatch: Pump | undefined;
  /** Set while a pump thread feeds the bytes after `#fedBytes`. */
  #onThread: ThreadFeed | undefined;
  /** A thread can only splice, which some file systems refuse. */
  #hasThreadFailed = false;
  /** For a source with no descriptor: the bytes last read from it, and whether a read is under way. */
  #lastRead: { readonly offset: number; readonly bytes: Buffer; readonly lent?: LentBytes } | undefined;
  #isReading = false;
  #state: 'feeding' | 'trimming' | 'stopped' = 'feeding';

  constructor(child: Child, request: AttemptRequest<FeedSource>, prefix: Buffer, listener: FeedListener) {
    this.#child = child;
    this.#request = request;
    this.#prefix = prefix;
    this.#listener = listener;
    this.end = request.range.end;
  }

  /** How much of the prefix and the range the child has read. */
  get readBytes(): number {
    const readOf = (fedByThread: number): number => this.#fedBytes + fedByThread - this.#child.unread;
    const bytes = this.#onThread ? this.#onThread.inspect(readOf) : readOf(0);
    if (bytes > 0) this.sawReading();
    return bytes;
  }

  /**
   * The offset in the input that the child has read up to.
   * It is below the range's start while the child reads the prefix.
   */
  get readTo(): number {
    return this.#offsetAfter(this.readBytes);
  }

  get isAllRead(): boolean {
    return this.readTo >= Math.min(this.end, this.#request.source.size);
  }

  /** The child has read all that the stream has brought so far. */
  get isStarved(): boolean {
    return !this.isAllRead && this.readTo >= this.#request.source.available;
  }

  sawReading(): void {
    this.startupMs ??= steadyMs() - this.#startedMs;
  }

  pump(): void {
    if (this.#state !== 'feeding') return;
    this.#leaveThread();
    try {
      const next = this.#fill();
      if (next === 'pipeFull') this.#awaitRoom();
      else if (next === 'needsArrival') this.#awaitArrival();
      else if (next === 'needsRead') this.#readNext();
      else {
        this.#stopAwaitingRoom();
        this.#listener.fed();
      }
    } catch (error) {
      this.#fail(error);
    }
  }

  /**
   * Ends the work at a boundary past what the child has read, and says where.
   * Nothing that the child has read is lost or repeated.
   */
  trim(keepShare: number, onTrimmed: (end: number) => void): void {
    if (this.#state !== 'feeding') return;
    this.#state = 'trimming';
    this.#stopAwaitingRoom();
    // A stream's work ends where the stream has, and there is no share of one that has not.
    const workEnd = Math.min(this.end, this.#request.source.size);
    const target = (readTo: number): number =>
      workEnd === Infinity ? readTo : Math.ceil(readTo + keepShare * (workEnd - readTo));
    if (target(this.readTo) < this.#offsetAfter(this.#fedBytes)) this.#fedBytes -= this.#child.takeBack();
    const fedTo = this.#offsetAfter(this.#fedBytes);
    this.#request.boundary(Math.max(fedTo, target(this.readTo))).then(
      (end) => {
        if (this.#state !== 'trimming') return;
        this.#state = 'feeding';
        this.end = Math.min(this.end, end);
        onTrimmed(this.end);
        this.pump();
      },
      (error: unknown) => this.#fail(error),
    );
  }

  stop(): void {
    this.#state = 'stopped';
    this.#stopAwaitingRoom();
  }

  /**
   * Use only when there is something to write: a feed that is complete may be pumped after stdin has closed.
   */
  get #stdin(): number {
    const { stdin } = this.#child;
    invariant(stdin !== undefined, 'a feed into a stdin that was closed');
    return stdin;
  }

  /** The offset in the input that comes next once so many bytes have gone through the pipe. */
  #offsetAfter(bytes: number): number {
    return this.#request.range.start + bytes - this.#prefix.length;
  }

  #fill(): FillResult {
    const { source } = this.#request;
    while (this.#fedBytes < this.#prefix.length) {
      const count = writeSome(this.#stdin, this.#prefix.subarray(this.#fedBytes));
      if (count < 0) return 'pipeFull';
      this.#fedBytes += count;
    }
    for (let offset = this.#offsetAfter(this.#fedBytes); offset < Math.min(this.end, source.size);) {
      if (offset >= source.available) return 'needsArrival';
      const extent = this.#locate(offset);
      if (!extent) return 'needsRead';
      const length = Math.min(extent.length, this.end - offset, this.#child.stdinBytes);
      const count = Buffer.isBuffer(extent)
        ? writeSome(this.#stdin, extent.subarray(0, length))
        : fillPipe(this.#stdin, extent, length);
      if (count === 0) throwTruncated(source);
      if (count > 0) this.#fedBytes += count;
      if (count < length) return 'pipeFull';
      offset += count;
    }
    return 'done';
  }

  /** Where the bytes from `offset` on lie, in a file or in memory. Unset where they have yet to be read. */
  #locate(offset: number): Extent | Buffer | undefined {
    const { source } = this.#request;
    if (source.locate) return source.locate(offset);
    const part = 'partAt' in source ? source.partAt?.(offset) : undefined;
    if (part || !this.#lastRead) return part;
    const { bytes, offset: start } = this.#lastRead;
    return offset >= start && offset < start + bytes.length ? bytes.subarray(offset - start) : undefined;
  }

  #readNext(): void {
    const { source } = this.#request;
    this.#stopAwaitingRoom();
    if (this.#isReading || !('read' in source)) return;
    this.#read(source, this.#offsetAfter(this.#fedBytes)).then(
      () => this.pump(),
      (error: unknown) => this.#fail(error),
    );
  }

  async #read(source: Source, offset: number): Promise<void> {
    this.#isReading = true;
    this.#lastRead?.lent?.giveBack();
    this.#lastRead = undefined;
    const lent = await source.take?.({ start: offset, end: this.end });
    const bytes =
      lent?.bytes ?? (await source.read(Buffer.allocUnsafe(Math.min(READ_BYTES, this.end - offset)), offset));
    if (bytes.length === 0) throwTruncated(source);
    this.#lastRead = { offset, bytes, lent };
    this.#isReading = false;
  }

  #awaitRoom(): void {
    this.#roomWatch ??= new Pump(
      this.#stdin,
      'writable',
      this.#child.stdinBytes,
      () => {
        this.#leaveThread();
        const before = this.#fedBytes;
        if (this.startupMs === undefined && this.readBytes > 0) this.sawReading();
        this.pump();
        return this.#fedBytes - before;
      },
      { handOver: (bytes) => this.#handOver(bytes) },
    );
  }

  #handOver(bytes: number): boolean {
    if (this.#hasThreadFailed) return false;
    const { source } = this.#request;
    const offset = this.#offsetAfter(this.#fedBytes);
    if (this.#fedBytes < this.#prefix.length || offset >= source.available) return false;
    const extent = this.#locate(offset);
    if (!extent || Buffer.isBuffer(extent)) return false;
    const length = Math.min(extent.length, this.end - offset);
    const lease = length >= THREAD_BYTES_MIN && leaseLane('feed', bytes, () => this.#roomWatch?.transfer());
    if (!lease) return false;
    this.#onThread = new ThreadFeed(
      lease,
      { fd: this.#stdin, bytes: this.#child.stdinBytes },
      { ...extent, length },
    );
    return true;
  }

  #leaveThread(): void {
    if (!this.#onThread) return;
    const { fedBytes, hasFailed } = this.#onThread.end();
    this.#fedBytes += fedBytes;
    this.#hasThreadFailed = hasFailed;
    this.#onThread = undefined;
  }

  #awaitArrival(): void {
    const { source } = this.#request;
    this.#stopAwaitingRoom();
    source.reach(source.available + 1).then(
      () => this.pump(),
      (error: unknown) => this.#fail(error),
    );
  }

  #stopAwaitingRoom(): void {
    this.#leaveThread();
    this.#roomWatch?.close();
    this.#roomWatch = undefined;
  }

  #fail(error: unknown): void {
    if (this.#state === 'stopped') return;
    this.stop();
    this.#listener.failed(explain('cannot read the input', error));
  }
}
