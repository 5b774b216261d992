import type { Range } from '../../model/range.js';
import type { LineIndex, Source, SourceIdentity } from '../../model/source.js';
import { LazyLineIndex } from '../cutting/lazy-line-index.js';

/** For bytes that cannot be recognised again. */
export const NO_IDENTITY: SourceIdentity = { version: () => undefined };

/** A source whose bytes are all there from the start. A new one needs only `read`. */
export abstract class FixedSizeSource implements Source {
  readonly size: number;
  readonly available: number;
  readonly identity: SourceIdentity;
  readonly lines: LineIndex = new LazyLineIndex(this);
  readonly arrivesGradually = false;
  readonly isCompressedFile = false;

  constructor(size: number, identity: SourceIdentity = NO_IDENTITY) {
    this.size = size;
    this.available = size;
    this.identity = identity;
  }

  abstract read(into: Buffer, offset: number): Promise<Buffer>;

  get growth(): number {
    return 0;
  }

  reach(): Promise<void> {
    return Promise.resolve();
  }

  estimateSize(): number {
    return this.size;
  }

  onSized(): void {}

  startReadAhead(): void {}

  verify(): void {}

  drop(_range: Range): void {}

  close(): void {}
}
