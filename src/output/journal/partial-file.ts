import { closeSync, constants, ftruncateSync, openSync } from 'node:fs';
import { crc32 } from '../../model/crc.js';
import { MiB } from '../../model/limits.js';
import { readAt, writeAll } from '../../posix/descriptor.js';
import type { Prefix } from '../../protocol/journal-entries.js';

const { O_APPEND, O_NOFOLLOW, O_RDWR } = constants;

/** `FILE.gangsaw-partial`: the output so far. It is renamed to FILE once it is complete. */
export class PartialFile {
  readonly fd: number;
  #written: Prefix = { bytes: 0, crc: 0 };

  /** Opens the file, and cuts off whatever follows `kept`. */
  constructor(path: string, kept: Prefix) {
    this.fd = openSync(path, O_RDWR | O_APPEND | O_NOFOLLOW);
    try {
      this.cutBack(kept);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** What the file held after the last append that succeeded. */
  get written(): Prefix {
    return this.#written;
  }

  cutBack({ bytes, crc }: Prefix): void {
    ftruncateSync(this.fd, bytes);
    this.#written = { bytes, crc };
  }

  async append(buffers: readonly Buffer[]): Promise<void> {
    let { bytes, crc } = this.#written;
    // The checksum is worked out while another thread writes.
    const writing = writeAll(this.fd, buffers);
    for (const buffer of buffers) {
      if (buffer.length === 0) continue;
      bytes += buffer.length;
      crc = crc32(buffer, crc);
    }
    await writing;
    this.#written = { bytes, crc };
  }

  close(): void {
    closeSync(this.fd);
  }
}

export function fileStartsWith(path: string, prefix: Prefix): boolean {
  const fd = openSync(path, 'r');
  try {
    const scratch = Buffer.allocUnsafeSlow(MiB);
    let crc = 0;
    for (let offset = 0; offset < prefix.bytes; offset += MiB) {
      const chunk = scratch.subarray(0, prefix.bytes - offset);
      if (readAt(fd, chunk, offset) < chunk.length) return false;
      crc = crc32(chunk, crc);
    }
    return crc === prefix.crc;
  } finally {
    closeSync(fd);
  }
}
