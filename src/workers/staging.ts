// Writes a work's input to files, for a command that opens it by a path.
import { chmodSync, closeSync, createWriteStream, openSync, utimesSync } from 'node:fs';
import { finished } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { BGZF_END, storeBgzf } from '../containers/bgzf.js';
import { throwTruncated } from '../input/read.js';
import { invariant } from '../model/invariant.js';
import { MiB } from '../model/limits.js';
import type { AttemptRequest } from '../model/ports.js';
import type { FeedSource } from '../model/source.js';
import type { StagedFile } from '../model/worker.js';
import type { Format } from '../model/format.js';
import { packingCalled } from '../output/packing/packings.js';
import { writeAll } from '../posix/descriptor.js';
import type { Guard } from '../posix/processes/guard.js';
import { Helper } from '../posix/processes/helper.js';
import { scannerFor } from '../records/formats.js';
import { boundariesIn } from '../records/scanner.js';

interface FileWriter {
  write(bytes: Buffer): Promise<void>;
  end(): Promise<void>;
  /** Called last, whether or not `end` was. */
  close(): void | Promise<void>;
}

/** One work's way into its files. With two of them, its records go to each in turn. */
export class Staging {
  /** How much of the range has been written. */
  consumed = 0;
  /** A stream has yet to bring the next bytes. */
  isWaiting = false;
  readonly #request: AttemptRequest<FeedSource>;
  #isStopped = false;
  #wake: (() => void) | undefined;

  constructor(request: AttemptRequest<FeedSource>) {
    this.#request = request;
  }

  /** `onChunk` is shown the whole input, header and all. Once it is stopped, the files are of no use. */
  async run(
    targets: readonly StagedFile[],
    format: Format,
    guard: Guard,
    onChunk?: (chunk: Buffer) => void,
  ): Promise<void> {
    const writers: FileWriter[] = [];
    try {
      for (const target of targets) writers.push(await writerOf(target, guard));
      const share = targets.length === 1 ? (chunk: Buffer): Buffer[] => [chunk] : inTurn(format);
      for await (const chunk of this.#chunks()) {
        onChunk?.(chunk);
        await Promise.all(share(chunk).map((bytes, index) => writers[index]!.write(bytes)));
      }
      await Promise.all(writers.map((writer) => writer.end()));
    } finally {
      for (const writer of writers) await writer.close();
    }
    for (const { path, mode, mtimeMs } of targets) {
      // The input may be another user's, but the work's owner must be able to read this.
      if (mode !== undefined) chmodSync(path, (mode & 0o777) | 0o400);
      if (mtimeMs !== undefined) utimesSync(path, mtimeMs / 1000, mtimeMs / 1000);
    }
  }

  stop(): void {
    this.#isStopped = true;
    this.#wake?.();
  }

  async *#chunks(): AsyncGenerator<Buffer> {
    const { source, range, header } = this.#request;
    const buffer = Buffer.allocUnsafe(Math.min(MiB, range.end - range.start));
    if (header.length > 0) yield header;
    for (let offset = range.start; offset < Math.min(range.end, source.size);) {
      this.isWaiting = true;
      await new Promise<void>((wake, fail) => {
        this.#wake = wake;
        source.reach(offset + 1).then(wake, fail);
      });
      this.isWaiting = false;
      const length = Math.min(range.end, source.size) - offset;
      if (this.#isStopped || length <= 0) return;
      const chunk =
        'read' in source
          ? await source.read(buffer.subarray(0, Math.min(length, buffer.length)), offset)
          : source.locate(offset).subarray(0, length);
      if (chunk.length === 0) throwTruncated(source);
      yield chunk;
      offset += chunk.length;
      this.consumed += chunk.length;
    }
  }
}

/** Gives each chunk's share for the first file, and its share for the second. */
function inTurn(format: Format): (chunk: Buffer) => Buffer[] {
  const scanner = scannerFor(format, false);
  let turn = 0;
  return (chunk) => {
    const shares = [Buffer.allocUnsafe(chunk.length), Buffer.allocUnsafe(chunk.length)];
    const lengths = [0, 0];
    let start = 0;
    const giveUpTo = (end: number): void => {
      lengths[turn]! += chunk.copy(shares[turn]!, lengths[turn], start, end);
      start = end;
    };
    for (const end of boundariesIn(scanner, chunk)) {
      giveUpTo(end);
      turn = 1 - turn;
    }
    giveUpTo(chunk.length);
    return shares.map((share, index) => share.subarray(0, lengths[index]));
  };
}

/** The command will unpack the file at once, so it is packed as little as its format allows. */
async function writerOf({ path, packing }: StagedFile, guard: Guard): Promise<FileWriter> {
  if (packing === 'gzip') return gzipWriterOf(path);
  if (packing !== undefined && packing !== 'bgzf') return programWriterOf(path, packing, guard);
  const fd = openSync(path, 'wx');
  return {
    write: (bytes) => writeAll(fd, packing ? storeBgzf(bytes) : [bytes]),
    end: () => writeAll(fd, packing ? [BGZF_END] : []),
    close: () => closeSync(fd),
  };
}

/** It makes one member, since some readers stop after the first. */
function gzipWriterOf(path: string): FileWriter {
  const gzip = createGzip({ level: 0, chunkSize: MiB });
  const file = gzip.pipe(createWriteStream(path, { flags: 'wx' }));
  const written = finished(file);
  // A failure is met by the next write, or at the end.
  written.catch(() => {});
  return {
    write: (bytes) => Promise.race([written, new Promise<void>((done) => gzip.write(bytes, () => done()))]),
    end: () => {
      gzip.end();
      return written;
    },
    close: () => {
      gzip.destroy();
      file.destroy();
    },
  };
}

async function programWriterOf(path: string, packing: string, guard: Guard): Promise<FileWriter> {
  const packer = packingCalled(packing)?.packer;
  invariant(typeof packer === 'object', 'a staged input in an unknown packing');
  const argv = ['/bin/sh', '-c', 'exec "$@" -1 >"$0"', path, ...packer];
  const helper = await Helper.start({ argv, guard, onStderr: () => {} });
  return {
    write: (bytes) => helper.write(bytes),
    end: async () => {
      helper.endInput();
      await helper.output(packer[0]).next();
    },
    close: () => helper.close(),
  };
}
