import { explain } from '../model/errors.js';
import type { Order } from '../model/ports.js';
import type { Supply } from '../model/source.js';
import { throwShort } from '../input/read.js';
import { steadyMs } from '../model/time.js';
import type { Child } from '../posix/child.js';
import { writeSome } from '../posix/descriptor.js';
import { fillPipe } from '../posix/pipe.js';
import { Pump } from '../posix/pump.js';

export interface FeedListener {
  /** Everything is in the pipe. It comes again after a trim that took bytes back. */
  fed(): void;
  failed(error: unknown): void;
}

/** Feeds one work into a child's stdin, as fast as the child reads and never blocking. */
export class Feed {
  end: number;
  /** From the feed's start to when the child was first seen to have read. */
  startupMs: number | undefined;
  readonly #child: Child;
  readonly #order: Order<Supply>;
  readonly #listener: FeedListener;
  /** What goes in front of the range. */
  readonly #lead: Buffer;
  readonly #startedMs = steadyMs();
  /** Of the lead and the range together. */
  #fedBytes = 0;
  #watch: Pump | undefined;
  #state: 'feeding' | 'trimming' | 'stopped' = 'feeding';

  constructor(child: Child, order: Order<Supply>, lead: Buffer, listener: FeedListener) {
    this.#child = child;
    this.#order = order;
    this.#lead = lead;
    this.#listener = listener;
    this.end = order.range.end;
  }

  /** Of the lead and the range together. */
  get readBytes(): number {
    const bytes = this.#fedBytes - this.#child.unread;
    if (bytes > 0) this.sawReading();
    return bytes;
  }

  /** The offset in the input that the child has read up to. It is below the range's start while it reads the lead. */
  get readTo(): number {
    return this.#offsetAfter(this.readBytes);
  }

  get isAllRead(): boolean {
    return this.readTo >= Math.min(this.end, this.#order.source.size);
  }

  /** The child has read all that the stream has brought so far. */
  get isStarved(): boolean {
    return !this.isAllRead && this.readTo >= this.#order.source.available;
  }

  sawReading(): void {
    this.startupMs ??= steadyMs() - this.#startedMs;
  }

  pump(): void {
    if (this.#state !== 'feeding') return;
    try {
      const next = this.#fill();
      if (next === 'full') this.#awaitRoom();
      else if (next === 'dry') this.#awaitSource();
      else {
        this.#unwatch();
        this.#listener.fed();
      }
    } catch (error) {
      this.#fail(error);
    }
  }

  /** Ends the work at a boundary past what the child has read, and says where. Nothing that it has read is lost or repeated. */
  trim(keepShare: number, onTrimmed: (end: number) => void): void {
    if (this.#state !== 'feeding') return;
    this.#state = 'trimming';
    this.#unwatch();
    const target = (readTo: number): number => Math.ceil(readTo + keepShare * (this.end - readTo));
    if (target(this.readTo) < this.#offsetAfter(this.#fedBytes)) this.#fedBytes -= this.#child.takeBack();
    const fedTo = this.#offsetAfter(this.#fedBytes);
    this.#order.boundary(Math.max(fedTo, target(this.readTo))).then(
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
    this.#unwatch();
  }

  #offsetAfter(bytes: number): number {
    return this.#order.range.start + bytes - this.#lead.length;
  }

  #fill(): 'full' | 'dry' | 'done' {
    const { source } = this.#order;
    const pipe = this.#child.stdin!;
    while (this.#fedBytes < this.#lead.length) {
      const count = writeSome(pipe, this.#lead.subarray(this.#fedBytes));
      if (count < 0) return 'full';
      this.#fedBytes += count;
    }
    for (let offset = this.#offsetAfter(this.#fedBytes); offset < Math.min(this.end, source.size);) {
      if (offset >= source.available) return 'dry';
      const extent = source.locate(offset);
      const length = Math.min(extent.length, this.end - offset, this.#child.stdinBytes);
      const count = Buffer.isBuffer(extent)
        ? writeSome(pipe, extent.subarray(0, length))
        : fillPipe(pipe, extent, length);
      if (count === 0) throwShort(source);
      if (count > 0) this.#fedBytes += count;
      if (count < length) return 'full';
      offset += count;
    }
    return 'done';
  }

  #awaitRoom(): void {
    this.#watch ??= new Pump(this.#child.stdin!, 'writable', this.#child.stdinBytes, () => {
      const before = this.#fedBytes;
      if (this.startupMs === undefined && this.readBytes > 0) this.sawReading();
      this.pump();
      return this.#fedBytes - before;
    });
  }

  #awaitSource(): void {
    const { source } = this.#order;
    this.#unwatch();
    source.reach(source.available + 1).then(
      () => this.pump(),
      (error: unknown) => this.#fail(error),
    );
  }

  #unwatch(): void {
    this.#watch?.close();
    this.#watch = undefined;
  }

  #fail(error: unknown): void {
    if (this.#state === 'stopped') return;
    this.stop();
    this.#listener.failed(explain('cannot read the input', error));
  }
}
