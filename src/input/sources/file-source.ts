import { closeSync } from 'node:fs';
import type { Range } from '../../model/range.js';
import type { Extent, SourceDescription, SourceIdentity } from '../../model/source.js';
import type { ChangeCheck } from '../changes/change-check.js';
import { readIntoSync } from '../read.js';
import { FixedSizeSource } from './fixed-size-source.js';

export interface FileOrigin {
  readonly description: SourceDescription;
  readonly identity: SourceIdentity;
  readonly check: ChangeCheck;
}

/** A regular file, as it was when opened: the descriptor survives a rename, and the size is fixed. */
export class FileSource extends FixedSizeSource {
  readonly description: SourceDescription;
  readonly #fd: number;
  readonly #check: ChangeCheck;
  /** Set for a small file, all of which has been read already. */
  readonly #bytes: Buffer | undefined;

  constructor(fd: number, size: number, origin: FileOrigin, bytes?: Buffer) {
    super(size, origin.identity);
    this.description = origin.description;
    this.#fd = fd;
    this.#bytes = bytes;
    this.#check = origin.check;
  }

  override get growth(): number {
    return this.#check.growth;
  }

  async read(into: Buffer, offset: number): Promise<Buffer> {
    if (this.#bytes) return into.subarray(0, this.#bytes.subarray(offset).copy(into));
    return readIntoSync(this, into, offset);
  }

  locate(offset: number): Extent {
    return { fd: this.#fd, position: offset, length: this.size - offset };
  }

  override verify(read?: Range): void {
    this.#check.verify(read);
  }

  verifyWhole(isAbandoned?: () => boolean): Promise<void> {
    return this.#check.verifyWhole(isAbandoned);
  }

  override close(): void {
    this.#check.close();
    if (this.#fd !== 0) closeSync(this.#fd);
  }
}
